"""Settings that say how the two cameras line up. A rig file holds little else."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from streamfuse.config.section import Section
from streamfuse.limits import MAX_SIDE, MIN_SIDE

_MOST_SECONDS = 1e6


def _numbers(count: int | None, form: str) -> BeforeValidator:
    """Take numbers in one list, in rows, or as text such as 640x512 or 10,20,30,40."""

    def flatten(value: Any) -> list[Any]:
        if isinstance(value, str):
            return re.split(r"\s*[,x×]\s*|\s+", value.strip())
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list | tuple):
            return [number for part in value for number in flatten(part)]
        return [value]

    def read(value: Any) -> list[Any]:
        numbers = flatten(value)
        if count is not None and len(numbers) != count:
            raise ValueError(f"it should be {form}")
        return [numbers[:3], numbers[3:6], numbers[6:]] if count == 9 else numbers

    return BeforeValidator(read)


_Side = Annotated[int, Field(ge=MIN_SIDE, le=MAX_SIDE)]
_Number = Annotated[float, Field(ge=-1e12, le=1e12)]
_Row = tuple[_Number, _Number, _Number]
FrameSize = Annotated[tuple[_Side, _Side], _numbers(2, "[width, height]")]
Matrix = Annotated[tuple[_Row, _Row, _Row], _numbers(9, "3 rows of 3 numbers")]
Point = Annotated[
    tuple[float, float, float, float], _numbers(4, "4 numbers: infrared x, y, then visible x, y")
]


class LensSettings(Section):
    """A calibration as `cv2.calibrateCamera` returns it."""

    camera_matrix: Matrix
    """[[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels."""
    distortion: Annotated[tuple[_Number, ...], _numbers(None, "")]
    """k1, k2, p1, p2, then optionally k3, k4 to k6, s1 to s4, τx and τy."""

    @field_validator("camera_matrix")
    @classmethod
    def _is_camera(cls, matrix: tuple[_Row, _Row, _Row]) -> tuple[_Row, _Row, _Row]:
        (fx, _, _), (zero, fy, _), last = matrix
        if min(fx, fy) < 1 or zero or last != (0, 0, 1):
            raise ValueError("it should be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels")
        return matrix

    @field_validator("distortion")
    @classmethod
    def _has_known_length(cls, coefficients: tuple[float, ...]) -> tuple[float, ...]:
        if len(coefficients) not in (4, 5, 8, 12, 14):
            raise ValueError("it should be 4, 5, 8, 12 or 14 numbers, starting k1, k2, p1, p2")
        return coefficients


class AlignSettings(Section):
    main_key = "mode"

    mode: Literal["auto", "off"] = "auto"
    """`auto` uses the rig, or checks the pictures if there is none. `off` does neither."""
    follow: bool | None = None
    """Follow zooms and bumps, and correct parallax. By default all presets do but mchmm and nss."""
    homography: Matrix | None = None
    """From infrared pixels to visible pixels, both free of lens distortion."""
    points: tuple[Point, ...] = Field(default=(), max_length=200)
    """Matching places, each [infrared x, y, visible x, y], which take the homography's place."""
    ir_size: FrameSize | None = None
    """[width, height] that infrared pixels refer to, after any crop: the source's unless given."""
    vis_size: FrameSize | None = None
    """The same for visible pixels."""
    ir_lens: LensSettings | None = None
    vis_lens: LensSettings | None = None
    offset: float | Literal["auto"] | None = None
    """Seconds added to infrared timestamps. `auto` measures them, even with a rig."""
    drift: float = Field(default=0, ge=-0.05, le=0.05)
    """Seconds that the offset gains for each second of infrared."""
    max_offset: float = Field(default=30, gt=0, le=300)
    """The largest offset to look for, either way."""
    crop: bool = False
    """Cut the output to the part that both cameras see."""
    feather: float = Field(default=0.1, ge=0, le=0.5)
    """The width of thermal's fade at its border, as a share of the overlap's shorter side."""

    @property
    def has_mapping(self) -> bool:
        return bool(self.homography or self.points)

    def visible_time(self, ir_time: float) -> float:
        """When the visible camera saw what the infrared one saw at `ir_time`."""
        offset = self.offset if isinstance(self.offset, float) else 0.0
        return ir_time * (1 + self.drift) + offset

    @field_validator("mode", mode="before")
    @classmethod
    def _switch(cls, mode: Any) -> Any:
        if isinstance(mode, bool):
            return "auto" if mode else "off"
        return mode.lower() if isinstance(mode, str) else mode

    @field_validator("offset", mode="before")
    @classmethod
    def _seconds(cls, value: Any) -> Any:
        if value is None or value == "auto":
            return value
        try:
            if not isinstance(value, bool) and abs(float(value)) <= _MOST_SECONDS:
                return float(value)
        except (TypeError, ValueError):
            pass
        raise ValueError("it should be a number of seconds, such as -1.25, or auto")

    @model_validator(mode="after")
    def _is_invertible(self) -> Self:
        if self.homography is not None:
            (a, b, c), (d, e, f), (g, h, i) = self.homography
            terms = a * e * i, b * f * g, c * d * h, -c * e * g, -b * d * i, -a * f * h
            if abs(sum(terms)) <= 1e-9 * sum(map(abs, terms)):
                raise ValueError("the homography flattens the picture to a line. Check its numbers")
        return self
