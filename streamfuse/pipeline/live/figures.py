"""The figures of a live run. They take the same memory after a month as after a minute."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from streamfuse.capture.shortfall import Clock, RecentCount
from streamfuse.pipeline.report import Report
from streamfuse.sample import Sample

_RECENT_FRAMES = 250
_RATE_SECONDS = 2.0


@dataclass
class LiveReport(Report):
    live: dict[str, Any] = field(default_factory=dict)
    """What `Live.status` gave at the end."""
    frames_not_fused: int = 0
    """Of `frames`, those that carried a red band."""
    frames_spared: int = 0
    """Of the other frames, those that were not fused because nobody needed them."""

    def count(self, sample: Sample, interval: float) -> None:
        self.frames_not_fused += bool(sample.notices)
        self.frames_spared += not (sample.notices or sample.needs_picture)
        super().count(sample, interval)

    def summary(self) -> str:
        dropped = self.live.get("dropped", 0)
        counts = {"dropped": dropped, "shown unfused": self.frames_not_fused}
        counts["not needed"] = self.frames_spared
        fused = self.frames - self.frames_not_fused - self.frames_spared
        rest = ", ".join(f"{number} {fate}" for fate, number in counts.items() if number)
        return (
            f"Fused {fused} of {self.frames + dropped} frames in "
            f"{self.seconds:.1f} s{rest and f' ({rest})'}: {', '.join(self.outputs)}"
        )


class RecentFigures:
    def __init__(self, clock: Clock) -> None:
        self.frames = RecentCount(clock)
        self._clock = clock
        self._shown: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._recent: dict[str, deque[float]] = {
            name: deque(maxlen=_RECENT_FRAMES) for name in ("delay", "fusion_time", "skew")
        }

    def count(self, sample: Sample, taken: float) -> None:
        """`taken` is when work on the sample began."""
        now = self._clock()
        self._shown.append(now)
        self.frames.add()
        self._recent["delay"].append(now - sample.arrived)
        if sample.fused and not sample.notices:
            self._recent["fusion_time"].append(now - taken)
        if sample.skew is not None:
            self._recent["skew"].append(sample.skew)

    def status(self) -> dict[str, float | None]:
        """The rate, and the 95th percentiles of the latest frames."""
        since = self._clock() - _RATE_SECONDS
        shown = [moment for moment in tuple(self._shown) if moment > since]
        figures: dict[str, float | None] = {"fps": len(shown) / _RATE_SECONDS}
        for name, recent in self._recent.items():
            values = sorted(recent)
            figures[name] = round(values[len(values) * 95 // 100], 4) if values and shown else None
        return figures
