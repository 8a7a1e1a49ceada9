"""Settings that say which temperatures are drawn, where the thermal input gives degrees."""

from typing import Any, Literal

from pydantic import Field, field_validator

from streamfuse.config.section import Section


class TemperatureSettings(Section):
    unit: Literal["C", "F"] = "C"
    """Degrees Celsius or Fahrenheit, for `isotherm` and for all that is shown or saved."""
    hottest: bool = False
    """Mark the hottest spot, with its value."""
    isotherm: float | None = Field(default=None, ge=-460, le=6000)
    """Colour whatever is above this temperature."""
    scale_bar: bool = False
    """Draw a scale bar, when the colour is `palette`."""

    @property
    def draws(self) -> bool:
        return self.hottest or self.scale_bar or self.isotherm is not None

    @field_validator("unit", mode="before")
    @classmethod
    def _usual_spelling(cls, unit: Any) -> Any:
        if not isinstance(unit, str):
            return unit
        return {"CELSIUS": "C", "FAHRENHEIT": "F"}.get(name := unit.upper().lstrip("°"), name)
