"""The figures of a live run. They take the same memory after a month as after a minute."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from streamfuse.capture.shortfall import Clock, RecentCount
from streamfuse.compose.shot import Shot
from streamfuse.frame import Frame
from streamfuse.pipeline.live.pairing import Moment
from streamfuse.pipeline.report import Report

_RECENT_FRAMES = 250
_RATE_SECONDS = 2.0


@dataclass
class LiveReport(Report):
    live: dict[str, Any] = field(default_factory=dict)
    """What `Live.status` gave at the end."""
    frames_not_fused: int = 0
    """Of `frames`, those that carried a red band."""

    def summary(self) -> str:
        dropped = self.live.get("dropped", 0)
        counts = {"dropped": dropped, "shown unfused": self.frames_not_fused}
        rest = ", ".join(f"{number} {fate}" for fate, number in counts.items() if number)
        return (
            f"Fused {self.frames - self.frames_not_fused} of {self.frames + dropped} frames in "
            f"{self.seconds:.1f} s{rest and f' ({rest})'}: {', '.join(self.outputs)}"
        )


class Tally:
    def __init__(self, report: LiveReport, clock: Clock = time.monotonic) -> None:
        self.recent_frames = RecentCount(clock)
        self._clock = clock
        self._report = report
        self._shown: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._recent: dict[str, deque[float]] = {
            name: deque(maxlen=_RECENT_FRAMES) for name in ("delay", "fusion_time", "skew")
        }
        self._partner: Frame | None = None

    def count(self, moment: Moment, shot: Shot, taken: float) -> None:
        """`taken` is when work on the moment began."""
        if not (moment.visible or moment.thermal):
            return
        now, report = self._clock(), self._report
        self._shown.append(now)
        self.recent_frames.add()
        report.frames += 1
        report.frames_not_fused += bool(shot.notices)
        report.frames_without_thermal += moment.thermal is None
        report.thermal_frames += moment.thermal not in (None, self._partner)
        self._partner = moment.thermal
        self._recent["delay"].append(now - moment.decoded)
        if not shot.notices:
            self._recent["fusion_time"].append(now - taken)
        if moment.skew is not None:
            self._recent["skew"].append(moment.skew)

    def figures(self) -> dict[str, float | None]:
        """The rate, and the 95th percentiles of the latest frames."""
        since = self._clock() - _RATE_SECONDS
        shown = [moment for moment in tuple(self._shown) if moment > since]
        figures: dict[str, float | None] = {"fps": len(shown) / _RATE_SECONDS}
        for name, recent in self._recent.items():
            values = sorted(recent)
            figures[name] = round(values[len(values) * 95 // 100], 4) if values and shown else None
        return figures
