"""Settings that say how to read the thermal camera's pictures."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from streamfuse.config.section import Location, Section

ProfileName = Literal["auto", "none", "boson", "infiray", "lepton", "p2pro", "tc001"]
PaletteName = Literal[
    "auto",
    "grey",
    "black-hot",
    "ironbow",
    "ironblack",
    "lava",
    "arctic",
    "glowbow",
    "rainbow-hc",
    "rainbow",
    "opencv-rainbow",
    "jet",
    "turbo",
    "hot",
    "inferno",
    "magma",
    "plasma",
    "viridis",
]

_OTHER_SPELLINGS = {
    "gray": "grey",
    "white-hot": "grey",
    "whitehot": "grey",
    "blackhot": "black-hot",
    "iron": "ironbow",
    "iron-red": "ironbow",
    "p2-pro": "p2pro",
}


class ThermalSettings(Section):
    profile: ProfileName = "auto"
    """The camera, for frames that hold more than the picture. `none` takes frames as they are."""
    palette: PaletteName = "auto"
    """The camera's palette. `white-hot` or `grey` takes the brightness as it is."""
    detect_black_hot: bool = True
    """Invert a grey picture whose scene shows that it is black-hot, unless a palette is named."""
    reverse: bool = False
    """The camera runs its palette from hot to cold."""
    kelvin_per_count: float | None = Field(default=None, gt=0, le=1)
    """Gives degrees for a camera whose counts are kelvin, such as 0.01 for a radiometric Boson."""
    range: tuple[float, float] | None = None
    """Lock the raw counts that are shown as black and white."""
    min_span: float = Field(default=400, ge=1, le=65535)
    """The fewest raw counts that may be stretched from black to white."""
    settle: float = Field(default=2, gt=0)
    """Seconds that the brightness takes to follow the scene."""
    masks: tuple[tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt], ...] = ()
    """Rectangles to hide, each [x, y, width, height] in thermal pixels."""
    mask_picture: Location = None
    """A picture that is white where the thermal picture is to be hidden."""
    fade_frozen: bool = True
    """While the thermal picture is frozen, fade it where the visible one has moved."""

    @field_validator("profile", "palette", mode="before")
    @classmethod
    def _usual_spelling(cls, name: Any) -> Any:
        if not isinstance(name, str):
            return name
        name = "-".join(name.lower().replace("_", " ").split())
        return _OTHER_SPELLINGS.get(name, name)

    @field_validator("range")
    @classmethod
    def _rising(cls, counts: tuple[float, float] | None) -> tuple[float, float] | None:
        if counts is not None and not 0 <= counts[0] < counts[1] <= 65535:
            raise ValueError("give two counts from 0 to 65535, the lower one first")
        return counts
