"""Which of a video's jobs are due. It goes by the frames' own times, so runs are repeatable."""

import math
from typing import NamedTuple


class Interval(NamedTuple):
    """Both must pass between two turns of a job, so that a slow video does each less often."""

    seconds: float
    frames: int


class Schedule:
    def __init__(self) -> None:
        self.time = 0.0
        """Seconds of video so far. A gap or a step back counts for one at most."""
        self._frame = 0
        self._last_time: float | None = None
        self._turns: dict[str, tuple[float, int]] = {}

    def advance(self, time: float) -> None:
        if self._last_time is not None:
            self.time += min(abs(time - self._last_time), 1)
        self._last_time, self._frame = time, self._frame + 1

    def since(self, time: float) -> float:
        return self.time - time

    def takes_turn(self, job: str, interval: Interval) -> bool:
        time, frame = self._turns.get(job, (-math.inf, -interval.frames))
        is_due = self.since(time) >= interval.seconds and self._frame - frame >= interval.frames
        if is_due:
            self._turns[job] = self.time, self._frame
        return is_due

    def make_due(self, job: str) -> None:
        self._turns.pop(job, None)
