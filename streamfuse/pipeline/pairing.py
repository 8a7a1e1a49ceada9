"""Finding each visible frame's thermal partner, by time."""

import math
from collections import deque
from collections.abc import Iterator

from streamfuse.frame import Frame

MAX_SKEW = 0.5
"""Seconds that a recorded partner may be away, unless its source's frames are further apart."""
_ROUNDING = 0.002
"""Matroska rounds times to the millisecond."""
_TIE = 1e-6


class Pairer:
    """Holds the latest thermal frames."""

    def __init__(self, max_skew: float = MAX_SKEW) -> None:
        self._max_skew = max_skew
        self._held: deque[Frame] = deque(maxlen=256)

    @property
    def latest(self) -> Frame | None:
        return self._held[-1] if self._held else None

    def add(self, frame: Frame, memory: float = 0.0) -> None:
        """Two frames at least are kept, and all of the last `memory` seconds."""
        self._held.append(frame)
        while len(self._held) > 2 and self._held[0].time <= frame.time - memory:
            self._held.popleft()

    def nearest(self, time: float) -> Frame | None:
        """On a tie the earlier frame wins, as it is the one that a player would be showing."""
        return min(
            self._held, key=lambda f: abs(f.time - time) + _TIE * (f.time > time), default=None
        )

    def partner(self, time: float, interval: float) -> Frame | None:
        """The nearest frame, unless it is further away than both `max_skew` and `interval`."""
        nearest = self.nearest(time)
        is_near = nearest and abs(nearest.time - time) <= max(self._max_skew, interval)
        return nearest if is_near else None


class Timeline(Pairer):
    """Pairs with a recording, which it reads as far as is needed. Times must rise."""

    def __init__(self, frames: Iterator[Frame], fps: float) -> None:
        super().__init__()
        self._frames, self._interval = frames, 1 / fps
        self.has_ended = False
        self._read_past(-math.inf)
        self.start = self.latest.time if self.latest else 0.0

    def at(self, time: float) -> Frame | None:
        """The nearest frame, or None in a gap, and outside the time of the first and last one."""
        self._read_past(time)
        lasts = max(self._interval - _ROUNDING, self._interval / 2)
        if self.has_ended and self.latest and time - self.latest.time > lasts:
            return None
        if time < self.start - self._interval / 2 - _ROUNDING:
            return None
        return self.partner(time, self._interval)

    def _read_past(self, time: float) -> None:
        while not self.has_ended and (self.latest is None or self.latest.time <= time):
            if frame := next(self._frames, None):
                self.add(frame)
            else:
                self.has_ended = True
