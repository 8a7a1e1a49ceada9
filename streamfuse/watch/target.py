"""What watching is given at one moment, and what it finds there."""

from dataclasses import dataclass, field

import numpy as np

from streamfuse.config.watch import Kind
from streamfuse.frame import Frame


@dataclass(frozen=True, eq=False)
class Scene:
    """Its pictures may be kept, and so must not be written to afterwards."""

    time: float
    size: tuple[int, int]
    """The fused picture's width and height, whether or not it was made."""
    thermal: np.ndarray | None = None
    """uint8, hot is bright, in its own view. It is the same object until it changes."""
    mapping: np.ndarray = field(default_factory=lambda: np.eye(3))
    """The homography from thermal pixels to those of the fused picture."""
    celsius: np.ndarray | None = None
    visible: Frame | None = None
    picture: Frame | None = None
    """The fused picture, or whatever stands in for it."""
    origin: tuple[int, int] = (0, 0)
    """Where the fused picture lies in the output."""
    utc: float | None = None


@dataclass(frozen=True)
class Target:
    id: int
    """The same for as long as it is followed."""
    kind: Kind
    box: tuple[int, int, int, int]
    """x, y, width and height in output pixels."""
    zones: tuple[str, ...]
    since: float
    seen: float
    """When it was first and last seen. The box is carried on from the last sighting."""
    score: float | None = None
    celsius: float | None = None


def output_box(box: np.ndarray, origin: tuple[int, int]) -> tuple[int, int, int, int]:
    left, top, right, bottom = (round(float(value)) for value in box)
    return left + origin[0], top + origin[1], max(right - left, 1), max(bottom - top, 1)
