"""Settings of the fusion stage. The defaults are those of NSST-MCHMM as published."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, model_validator

from streamfuse.config.presets import read_preset
from streamfuse.config.section import Section, validate
from streamfuse.errors import InputError


def _odd(side: int) -> int:
    if side % 2 == 0:
        raise ValueError("it should be odd")
    return side


Window = Annotated[int, Field(ge=3, le=7), AfterValidator(_odd)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[NonNegativeFloat, Field(le=100)]
HighRule = Literal["mchmm", "energy", "sml"]
LowRule = Literal["regional_energy", "warmth", "natural", "sparse", "smooth", "nss"]


class LevelSettings(Section):
    pyramid: Literal["maxflat", "9-7", "binomial", "decimated"] | None = None
    """How the level is split off: as the transform was published, unless given.

    After `decimated`, the next level has half the size.
    """
    directions: int = Field(default=1, ge=1, le=16)
    """Directional subbands that the level is split into."""
    rule: HighRule = "mchmm"
    """What measures each source's activity: the model, or the window's energy or its SML."""
    window: Window = 3
    """Side of the rule's window."""
    pooling: Annotated[int, Field(ge=1, le=9), AfterValidator(_odd)] = 1
    """Side of a window that the model's activity is summed over before the choice."""


class ChoiceSettings(Section):
    softness: Share = 0
    """Sources are blended while their activity differs by less than this share. 0 is choose-max."""
    agreement: Share = 0
    """How far each direction's activity is drawn to the level's mean, to keep edges whole."""


class ModelSettings(Section):
    states: int = Field(default=4, ge=2, le=8)
    """Hidden states, from smooth to rich in detail."""
    omega: tuple[Weight, Weight, Weight, Weight] = (0.8, 0.6, 0.2, 0.4)
    """ω: the context's weights for direct neighbours, diagonal ones, the parent and the cousins."""
    activity: Literal["saliency", "variance"] = "saliency"
    """What is compared: the published multi-state saliency, or the model's expected variance."""
    alpha: Share = 0.5
    """α: how much the model's saliency counts against the context."""
    denoise: float = Field(default=0, ge=0, le=10)
    """With `variance`, detail under this multiple of the quietest state's is taken for noise."""
    epsilon: float = Field(default=1e-6, ge=1e-9, le=1)
    """ε of the context weights."""
    global_steps: int = Field(default=20, ge=1, le=100)
    """Global EM steps on a cold frame."""
    local_steps: int = Field(default=5, ge=1, le=20)
    """Local EM steps on a cold frame."""
    warm_global_steps: int = Field(default=1, ge=1, le=100)
    """Global EM steps on a warm frame."""
    warm_local_steps: int = Field(default=1, ge=0, le=20)
    """Local EM steps on a warm frame. With 0, the global fit is averaged over the window."""


class LowBandSettings(Section):
    rule: LowRule = "regional_energy"
    """MCHMM's weights, or the rule of `standard`, of `edges`, of NSS, or weights by contrast.

    `warmth` also guides the choice of details. `nss` is `sparse` on stills, and `smooth` on video.
    """
    settle_frames: float = Field(default=30, ge=1)
    """Frames over which `warmth` and `natural` follow the thermal picture's level."""
    window: Window = 3
    """Side of the regional energy's window."""


class FogSettings(Section):
    strength: Share = 0
    """How much of the fog that is found is taken out of the visible picture."""
    lean: Share = 0
    """How much more of thermal is shown where fog or glare hides the visible scene."""
    max_gain: float = Field(default=6, ge=1, le=10)
    """The most that contrast is multiplied by."""
    settle_seconds: float = Field(default=0.25, gt=0, le=60)
    """The time in which the estimates follow two thirds of a change."""

    @property
    def is_on(self) -> bool:
        return bool(self.strength or self.lean)


class HighBandSettings(Section):
    rule: HighRule | None = None
    """One rule for every level, in place of each level's own."""


class FusionSettings(Section):
    transform: Literal["nsst", "nsct"] = "nsst"
    """Shearlets or contourlets."""
    levels: tuple[LevelSettings, ...] = Field(min_length=1, max_length=8)
    """The detail levels, finest first."""
    direction_filter: Annotated[int, Field(ge=3, le=65), AfterValidator(_odd)] = 33
    """Side of the shearlets' directional filters."""
    model: ModelSettings = ModelSettings()
    choice: ChoiceSettings = ChoiceSettings()
    high_band: HighBandSettings = HighBandSettings()
    low_band: LowBandSettings = LowBandSettings()
    fog: FogSettings = FogSettings()
    steadying: float = Field(default=0, ge=0, le=8)
    """Grey levels of change from frame to frame that are held back if no source explains them."""
    balance: Share = 0.5
    """0 shows the visible picture alone, 1 the thermal one, and 0.5 the plain fusion."""
    warm_start: bool = True
    """Start each frame from the state of the one before. Without it, each is a still."""

    @property
    def uses_chroma(self) -> bool:
        return self.fog.is_on or self.low_band.rule == "warmth"

    def for_stills(self) -> Self:
        return self.model_copy(update={"warm_start": False})

    @model_validator(mode="after")
    def _check_directions(self) -> Self:
        if self.transform == "nsct" and any(n.directions.bit_count() > 1 for n in self.levels):
            raise ValueError("each level of the nsct needs 1, 2, 4, 8 or 16 directions")
        return self


def checked_balance(balance: float) -> float:
    if not 0 <= balance <= 1:
        raise InputError(f"balance is {balance}. Use a number from 0 (visible) to 1 (thermal).")
    return float(balance)


def preset_settings(
    preset: str, changes: FusionSettings | Mapping[str, Any] | None = None
) -> FusionSettings:
    if isinstance(changes, FusionSettings):
        return changes
    layers = {f"preset {preset}": read_preset(preset)["fusion"], "settings": changes or {}}
    return validate(FusionSettings, layers)
