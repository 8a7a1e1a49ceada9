"""Telling that a step has lately lost too many of its frames."""

import threading
from collections import deque
from collections.abc import Callable

Clock = Callable[[], float]

WINDOW_SECONDS = 5.0
_LEAST_LOST = 5
"""Fewer frames are a hiccup, at any rate."""


class RecentCount:
    """How often something happened in the last seconds. Any thread may call."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._moments: deque[float] = deque()
        self._lock = threading.Lock()

    def add(self, number: int = 1) -> None:
        with self._lock:
            self._moments.extend([self._clock()] * number)
            self._forget()

    @property
    def total(self) -> int:
        with self._lock:
            self._forget()
            return len(self._moments)

    def _forget(self) -> None:
        since = self._clock() - WINDOW_SECONDS
        while self._moments and self._moments[0] <= since:
            self._moments.popleft()


def shortfall(step: str, lost: int, due: int, tolerated: float) -> str | None:
    """The problem, if more than the `tolerated` share of the frames that were due is lost."""
    if lost < _LEAST_LOST or lost <= tolerated * due:
        return None
    return f"{step}: {lost} of {due} frames were lost in the last {WINDOW_SECONDS:g} s."
