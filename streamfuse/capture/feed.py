"""Keeping a source flowing on a thread of its own, with its frames on the host's clock."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from itertools import count
from typing import Literal

from streamfuse.capture.freeze import FreezeWatch
from streamfuse.capture.host_clock import StreamClock
from streamfuse.capture.retry import Retries
from streamfuse.capture.shortfall import Clock, RecentCount, shortfall
from streamfuse.capture.source import CameraLostError, DamagedSourceError, Source, checked_frame
from streamfuse.errors import InputError
from streamfuse.frame import Frame

logger = logging.getLogger("streamfuse")

State = Literal["connecting", "live", "lost", "ended"]
Listener = Callable[[Frame], None]

_STEADY_SECONDS = 1.0
"""A connection that lasts so long has worked."""
_GAP_SECONDS = 0.4
"""A wait for a frame that is longer, and over three intervals, is no jitter of the network."""
_LONGEST_GAP_COUNTED = 1.0
"""So that one pause, as for a shutter, is over when it is over."""
_TOLERATED_GAPS = 0.5
_SILENCE = 0.7
"""Seconds without a frame, and at least three intervals, after which a camera counts as lost."""


class Playhead:
    """Where the replay of files stands, so that two of them keep in step."""

    def __init__(self, period: float | None = None) -> None:
        self.period = period
        """Seconds after which the files start over, if they do."""
        self.origin = math.inf

    def start(self, now: float) -> None:
        self.origin = min(self.origin, now)


class Feed:
    """Hands each frame to the listeners, timed by `clock`. They must not block.

    A camera is connected anew whenever it is lost, and rarely if it refuses after its first try.
    Other sources are replayed at their own pace, with their times mapped by `retime`. Any other
    failure goes to `fail`. `wait` lets seconds of `clock` pass, and says if the feed was stopped.
    """

    def __init__(
        self,
        source: Source,
        playhead: Playhead,
        fail: Callable[[BaseException], None],
        retime: Callable[[float], float] = float,
        *,
        clock: Clock = time.monotonic,
        wait: Callable[[float], bool] | None = None,
    ) -> None:
        self.source = source
        self.frames = 0
        self.reconnections = 0
        self.problem: str | None = None
        self.latest: Frame | None = None
        self.recent_frames = RecentCount(clock)
        self._missed = RecentCount(clock)
        self._clock = clock
        self._playhead = playhead
        self._fail = fail
        self._retime = retime
        self._listeners: dict[Listener, Callable[[], bool]] = {}
        self._lock = threading.Lock()
        self._intervals: deque[float] = deque([1 / source.fps], maxlen=25)
        self._heard = self._last_time = -math.inf
        self._has_ended = False
        self._freeze = FreezeWatch()
        self._stopping = threading.Event()
        self._wait = wait or self._stopping.wait
        self.thread = threading.Thread(
            target=self._run, name="live-feed", daemon=True, context=copy_context()
        )

    @property
    def interval(self) -> float:
        """The usual seconds between frames."""
        intervals = sorted(self._intervals)
        return intervals[len(intervals) // 2]

    @property
    def lag(self) -> float:
        """Seconds that frames are known to be on their way, which their times make up for."""
        return self.source.frames_late * self.interval

    @property
    def state(self) -> State:
        if self._has_ended:
            return "ended"
        if self._clock() - self._heard < max(_SILENCE, 3 * self.interval):
            return "live"
        return "lost" if self.frames or self.problem else "connecting"

    @property
    def is_frozen(self) -> bool:
        """It is live, but keeps sending one picture."""
        return self._freeze.is_frozen and self.state == "live"

    @property
    def condition(self) -> State | Literal["frozen"]:
        return "frozen" if self.is_frozen else self.state

    @property
    def shortfall(self) -> str | None:
        """It comes in fits and starts, as over a poor link or when decoding cannot keep up."""
        missed, step = self._missed.total, f"{self.source.name} keeps stalling"
        return shortfall(step, missed, missed + self.recent_frames.total, _TOLERATED_GAPS)

    @contextmanager
    def listening(
        self, listener: Listener, needs_pictures: Callable[[], bool] = lambda: True
    ) -> Iterator[None]:
        """While no listener needs its pictures, a camera decodes only its keyframes."""
        with self._lock:
            self._listeners = {**self._listeners, listener: needs_pictures}
        try:
            yield
        finally:
            with self._lock:
                self._listeners = {k: v for k, v in self._listeners.items() if k is not listener}

    def stop(self) -> None:
        """The thread ends with the next frame, or when a silent camera times out."""
        self._stopping.set()

    def _run(self) -> None:
        try:
            self._stay_connected() if self.source.is_live else self._replay()
        except BaseException as error:
            self._fail(error)
        self._has_ended = True

    def _stay_connected(self) -> None:
        host_time, retries = StreamClock(), Retries()
        told: set[str] = set()
        while not self._stopping.is_set():
            host_time.restart()
            try:
                for frame in self._read():
                    self._deliver(frame, host_time(frame.time, self._clock()))
                    if frame.time > _STEADY_SECONDS:
                        retries.succeeded()
                raise CameraLostError(f"{self.source.name} ended the stream.")
            except CameraLostError as error:
                problem, pause = str(error), retries.after_loss()
                news = f"{problem} Trying again."
            except InputError as error:
                if not (self.frames or self.problem):  # At the first try, the settings are wrong.
                    raise
                pause = retries.after_refusal()
                wait = f"{pause:g} s" if pause < 60 else f"{pause / 60:g} minutes"
                problem = news = f"{error} To keep the account open, the next try is after {wait}."
            if self.problem is None:
                told.clear()
            if news not in told and not self._stopping.is_set():  # each cause once an outage
                logger.warning("%s", news)
                told.add(news)
            self.problem = problem
            self._wait(pause)

    def _replay(self) -> None:
        while self._playhead.origin == math.inf and not self._wait(0.01):
            pass
        period = self._playhead.period
        for lap in count() if period else (0,):
            start = self._playhead.origin + lap * (period or 0)
            if self._wait(min(start - self._clock(), threading.TIMEOUT_MAX)):
                return
            try:
                self._play(start, period or math.inf)
            except DamagedSourceError as error:
                if not period:
                    raise
                if lap == 0:
                    logger.warning("%s", error)

    def _play(self, start: float, length: float) -> None:
        for frame in self._read():
            moment = self._retime(frame.time)
            if moment >= length or self._wait(start + moment - self._clock()):
                return
            if moment >= 0:
                self._deliver(frame, start + moment)

    def _read(self) -> Iterator[Frame]:
        frames = iter(self.source.frames())
        try:
            for frame in frames:
                if self._stopping.is_set():
                    return
                yield checked_frame(frame, self.source)
        finally:
            if isinstance(frames, Generator):
                frames.close()

    def _deliver(self, frame: Frame, host_time: float) -> None:
        if self.source.is_live and self.problem is None and self.state == "lost":
            silence = self._clock() - self._heard  # too short for a new connection
            logger.warning("%s sent nothing for %.1f s, and is back.", self.source.name, silence)
        if self.problem is not None:
            logger.info("%s is %s.", self.source.name, "back" if self.frames else "connected")
            self.reconnections += self.frames > 0
            self.problem = None
        elif self.latest and self.source.is_live and host_time - self._last_time > 0.002:
            self._count_missed(host_time - self._last_time)
            self._intervals.append(host_time - self._last_time)
            self.source.fps = 1 / self.interval
        self._last_time = host_time
        earliest = self.latest.time + 1e-4 if self.latest else -math.inf
        self.latest = frame = replace(frame, time=max(host_time - self.lag, earliest))
        if self.source.is_live:
            self._watch_for_freeze(frame)
        self.frames += 1
        self.recent_frames.add()
        self._heard = self._clock()
        listeners = self._listeners
        for listener in listeners:
            listener(frame)
        self.source.may_spare = bool(listeners) and not any(needs() for needs in listeners.values())

    def _count_missed(self, gap: float) -> None:
        if gap > max(_GAP_SECONDS, 3 * self.interval):
            self._missed.add(int(min(gap, _LONGEST_GAP_COUNTED) / self.interval))

    def _watch_for_freeze(self, frame: Frame) -> None:
        was_frozen = self._freeze.is_frozen
        self._freeze.see(frame, is_keyframe=self.source.gave_keyframe)
        if self._freeze.is_frozen and not was_frozen:
            logger.warning("%s keeps sending one picture. Restart the camera.", self.source.name)
        elif was_frozen and not self._freeze.is_frozen:
            logger.info("%s sends new pictures again.", self.source.name)
