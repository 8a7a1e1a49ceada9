"""What a recorder has on disk, by time."""

import threading
import time
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from operator import attrgetter
from pathlib import Path

from streamfuse.sinks.segment_files import Segment, list_segments

_SMALLEST_GAP = 2.0
"""Seconds. A segment's name has its start only to the second."""
_SETTLING_SECONDS = 3.0
"""Some file systems keep a folder's time so coarsely that a later change leaves it the same."""
_START = attrgetter("start")


class Footage:
    """The fused segments with one of `names`. Any thread may call.

    Their names alone put them in order, so only those of the hours asked for are ever opened.
    """

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        self._folder = folder
        self._names = names
        self._segments: list[Segment] = []
        self._listed_at: float | None = None
        self._lock = threading.Lock()

    def segments(self) -> list[Segment]:
        """Oldest first. A folder that is gone has none."""
        with self._lock:
            try:
                changed = self._folder.stat().st_mtime
                if changed != self._listed_at:
                    is_settled = abs(time.time() - changed) > _SETTLING_SECONDS
                    self._segments = self._list()
                    self._listed_at = changed if is_settled else None
            except OSError:
                self._segments, self._listed_at = [], None
            return self._segments

    def between(self, start: float, end: float) -> list[Segment]:
        """Those with any footage from `start` to `end`, in seconds since 1970."""
        segments = self.segments()
        first = max(bisect_right(segments, start, key=_START) - 1, 0)
        near = segments[first : bisect_left(segments, end, key=_START)]
        return [segment for segment in near if segment.end > max(start, segment.start)]

    def spans(self, start: float, end: float) -> list[tuple[float, float]]:
        """The unbroken stretches of footage."""
        spans: list[tuple[float, float]] = []
        for segment in self.between(start, end):
            since, until = segment.start, segment.end
            if spans and since - spans[-1][1] < _SMALLEST_GAP:
                since, until = spans[-1][0], max(until, spans.pop()[1])
            spans.append((since, until))
        return spans

    def _list(self) -> list[Segment]:
        """Those that were listed before are kept, because they remember their lengths."""
        known = {segment.name: segment for segment in self._segments}
        listed = list_segments(self._folder, self._names)
        return [known.get(each.name, each) for each in listed if each.name.endswith("_fused.mp4")]
