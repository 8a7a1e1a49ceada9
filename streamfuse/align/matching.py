"""What a page needs, so that a user can match points in two pictures by eye."""

from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from pydantic import Field

from streamfuse.config.align import Point
from streamfuse.config.section import Section

_MOST_SECONDS = 1e6


class Choice(Section):
    """What the user has set on the page."""

    points: tuple[Point, ...] = ()
    """In pixels of the two sources, after any crop."""
    time: float = Field(default=0, ge=0, le=_MOST_SECONDS)
    """The moment that is shown, by the visible camera's clock."""
    offset: float = Field(default=0, ge=-_MOST_SECONDS, le=_MOST_SECONDS)
    drift: float = Field(default=0, ge=-0.05, le=0.05)
    view: Literal["outlines", "chequerboard", "fused"] = "outlines"


class Matching(Protocol):
    """Pictures are 8-bit, and grey or BGR. One thread at a time may call."""

    def describe(self) -> dict[str, Any]: ...

    def thermal(self, choice: Choice) -> np.ndarray: ...

    def visible(self, choice: Choice) -> np.ndarray: ...

    def preview(self, choice: Choice) -> np.ndarray: ...

    def measure_offset(self, choice: Choice) -> tuple[float, float]:
        """The offset and the drift, from the movement."""

    def save(self, choice: Choice) -> Path: ...
