"""Waiting for each visible frame's partner, and dropping frames that fusion has no time for."""

import threading
from collections import deque
from typing import NamedTuple
from weakref import WeakKeyDictionary

from streamfuse.frame import Frame
from streamfuse.pipeline.live.cameras import Cameras
from streamfuse.pipeline.pairing import Pairer
from streamfuse.sample import Sample

_WAIT_SHARE = 0.7
"""Of a visible interval: a nearer thermal frame that is due so soon is waited for."""
_STALE_SHARE = 0.85
"""Of a thermal interval: rather than take a partner that old, the next one is waited for."""
_LATE_SHARE = 0.9
"""Of a visible interval: a pair that has waited longer for fusion gives way to a newer one."""
_LONGEST_WAIT = 0.2
_SPARE_SECONDS = 0.5
_LOOK_AGAIN = 0.25
"""Seconds between samples while both cameras are lost."""


class _Arrival(NamedTuple):
    frame: Frame
    arrived: float


class Arrivals:
    """Turns two cameras' frames into samples, by the cameras' clock. Any thread may call."""

    def __init__(self, cameras: Cameras, max_skew: float) -> None:
        self.dropped = 0
        self._cameras, self._clock = cameras, cameras.clock
        self._pairer = Pairer(max_skew)
        self._thermal_arrived: WeakKeyDictionary[Frame, float] = WeakKeyDictionary()
        self._visible: deque[_Arrival] = deque()
        self._shown: Frame | None = None
        self._given_at = self._clock()
        self._news = threading.Condition()

    def add_thermal(self, frame: Frame) -> None:
        with self._news:
            self._thermal_arrived[frame] = self._clock()
            self._pairer.add(frame, memory=max(self._cameras.offset, 0) + _SPARE_SECONDS)
            self._news.notify()

    def add_visible(self, frame: Frame) -> None:
        with self._news:
            self._visible.append(_Arrival(frame, self._clock()))
            self._drop_late()
            self._news.notify()

    def take(self) -> Sample | None:
        """The sample that is due now, if there is one."""
        with self._news:
            self._drop_late()
            if self._visible:
                is_due = self._due(self._visible[0]) <= self._clock()
                return self._paired(self._visible.popleft()) if is_due else None
            if thermal := self._thermal_alone():
                return self._sample(thermal, None, self._clock())
            is_dark = all(feed.state != "live" for feed in self._cameras.feeds)
            if is_dark and self._clock() >= self._given_at + _LOOK_AGAIN and not self.is_exhausted:
                return self._sample(None, None, self._clock())
            return None

    def wait(self) -> Sample | None:
        """As `take`, but with none it waits a moment, for a frame to arrive or to fall due."""
        with self._news:
            if (sample := self.take()) is None:
                pause = self._due(self._visible[0]) - self._clock() if self._visible else 1
                self._news.wait(min(pause, _LOOK_AGAIN / 4))
            return sample

    @property
    def is_exhausted(self) -> bool:
        return self._cameras.visible.state == "ended" and not self._visible

    def _drop_late(self) -> None:
        waiting, now = self._visible, self._clock()
        late = now - _LATE_SHARE * self._cameras.visible.interval
        while len(waiting) > 1 and self._due(waiting[0]) < late and self._due(waiting[1]) <= now:
            waiting.popleft()
            self.dropped += 1

    def _due(self, visible: _Arrival) -> float:
        """When a visible frame has its partner, or has waited enough for it."""
        cameras = self._cameras
        ready = visible.arrived + max(-cameras.offset, 0)  # All wait while thermal lags.
        thermal, brief = cameras.thermal, _WAIT_SHARE * cameras.visible.interval
        if thermal is cameras.visible or (thermal.state != "live" and thermal.frames):
            return ready
        behind = max(thermal.lag - cameras.visible.lag, 0) + thermal.interval / 2
        patience = ready + min(max(behind, brief), _LONGEST_WAIT)
        moment = visible.frame.time - cameras.offset
        if (nearest := self._pairer.nearest(moment)) is None:
            return patience
        age, arrived = (moment - nearest.time) / thermal.interval, self._thermal_arrived[nearest]
        is_imminent = arrived + thermal.interval <= ready + brief
        if nearest is self._pairer.latest and age > (0.5 if is_imminent else _STALE_SHARE):
            return patience
        return min(max(ready, arrived), patience)

    def _paired(self, visible: _Arrival) -> Sample:
        cameras, (frame, arrived) = self._cameras, visible
        if cameras.thermal is cameras.visible:
            return self._sample(frame, frame, arrived, 0.0)
        moment = frame.time - cameras.offset
        if partner := self._pairer.partner(moment, 1.25 * cameras.thermal.interval):
            arrived = max(arrived, self._thermal_arrived[partner])
            return self._sample(partner, frame, arrived, abs(partner.time - moment))
        return self._sample(None, frame, arrived)

    def _thermal_alone(self) -> Frame | None:
        cameras, latest = self._cameras, self._pairer.latest
        # A visible file that is about to begin, or has just ended, is not missing.
        missing = ("lost",) if cameras.are_files else ("lost", "connecting")
        is_alone = cameras.visible.state in missing and cameras.thermal.state == "live"
        return latest if is_alone and latest is not self._shown else None

    def _sample(
        self, ir: Frame | None, vis: Frame | None, arrived: float, skew: float | None = None
    ) -> Sample:
        self._shown, self._given_at = ir or self._shown, self._clock()
        notices = tuple(
            f"{role.title()} camera {'late' if feed.condition == 'live' else feed.condition}"
            for (role, feed), frame in zip(self._cameras.roles.items(), (ir, vis), strict=True)
            if feed.is_frozen or frame is None
        )
        time = leading.time if (leading := vis or ir) else arrived
        return Sample(time, ir, vis, arrived=arrived, skew=skew, notices=notices)
