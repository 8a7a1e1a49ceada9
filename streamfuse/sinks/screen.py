"""Sinks that somebody watches, and the controls that they are given."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, Protocol

from streamfuse.align.matching import Matching
from streamfuse.frame import Frame
from streamfuse.sample import Sample
from streamfuse.sinks.sink import Sink


class Controls(Protocol):
    """A live run, as its operator sees it. Any thread may call."""

    def status(self) -> dict[str, Any]: ...

    def adjust(self, *, balance: float | None = None, colour: str | None = None) -> None: ...

    def nudge(
        self, *, x: float = 0, y: float = 0, scale: float = 1, degrees: float = 0
    ) -> None: ...

    def undo_nudge(self) -> None: ...

    def undo_nudges(self) -> None: ...

    def save_rig(self) -> Path: ...

    def match_points(self) -> Matching: ...

    def stop(self) -> None: ...


class Screen(Sink):
    """Gets the sources with the fused picture, and only ever the newest."""

    needs_main_thread = False

    @abstractmethod
    def write_sample(self, sample: Sample) -> None: ...

    def write(self, frame: Frame) -> None:
        self.write_sample(Sample(frame.time, picture=frame))
