"""One photo as the visible side of a whole thermal series."""

from collections.abc import Iterator
from dataclasses import replace

from streamfuse.capture.sequence import SequenceSource
from streamfuse.capture.source import Source
from streamfuse.frame import Frame


class HeldStill(Source):
    can_reread = True

    def __init__(self, still: Source, series: SequenceSource) -> None:
        self.name, self.paths = still.name, still.paths
        self.fps, self.duration = series.fps, series.duration
        self._picture, self._times = next(still.frames()), series.times

    def frames(self) -> Iterator[Frame]:
        return (replace(self._picture, time=float(time), name=None) for time in self._times)
