"""The output's clock: it starts with the first frame kept, and skips the long gaps of a drive."""

import math
from collections.abc import Iterator
from dataclasses import replace

from streamfuse.capture import Source
from streamfuse.capture.source import EARLY
from streamfuse.config.job import Config
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.sample import Sample


class EmptyStretchError(InputError):
    """No frame lies between `start` and `end`."""


class Playback(Source):
    """The visible source as the output shows it. Its sound is placed once a frame has been."""

    def __init__(self, visible: Source, config: Config) -> None:
        self._visible = visible
        self.name, self.fps, self.paths = visible.name, visible.fps, visible.paths
        self.is_still, self.audio, self.footage = visible.is_still, visible.audio, visible.footage
        start, end = config.start, config.end or math.inf
        self.is_cut = bool(config.start or config.end)
        self.is_retimed = self.is_cut or visible.is_drive
        self.start, self.end = visible.recorded_time(start), visible.recorded_time(end)
        """On the source's own clock, as is `read_from`."""
        self.read_from = visible.recorded_time(max(start - config.warm_up, 0))
        self.origin = None if start else 0.0
        """The played time of the first frame kept."""
        length = visible.duration and visible.played_time(visible.duration)
        self.duration = max(min(length, end) - start, 0) if length else None
        self._nothing = f"{self.name} gave no frames."
        if self.is_cut:
            lasts = f", and lasts {length:.2f} s" if length else ""
            self._nothing = (
                f"{self.name} has no frame in the stretch from {start:g} s{lasts}. "
                "Check --start and --end."
            )

    def frames(self) -> Iterator[Frame]:
        return map(self.shown, self._visible.stretch(self.start, self.end))

    def timed(self, sample: Sample) -> Sample:
        """A sample on the output's clock. Those before the start only warm the stages up."""
        assert sample.visible_frame is not None
        if self.start and sample.time < self.start - EARLY:
            return replace(sample, time=sample.time - self.start, is_warm_up=True)
        return replace(sample, time=self.shown(sample.visible_frame).time)

    def shown(self, frame: Frame) -> Frame:
        if not self.is_retimed:
            return frame
        time = self._visible.played_time(frame.time)
        return replace(frame, time=time - self.begin_at(time))

    def begin_at(self, time: float) -> float:
        """Take this played time for the output's 0, unless it has one. Returns the one it has."""
        if self.origin is None:
            self.origin = time
            tracks = (
                tuple(piece.earlier(time) for piece in track if piece.until > time)
                for track in self.audio
            )
            self.audio = tuple(filter(None, tracks))
            self.footage = tuple(each.earlier(time) for each in self.footage if each.until > time)
        return self.origin

    def emptiness(self) -> EmptyStretchError:
        return EmptyStretchError(self._nothing)
