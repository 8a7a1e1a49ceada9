"""One pair of cameras from start to end: its parts, its threads and its status."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from streamfuse.capture.shortfall import Clock, shortfall
from streamfuse.config.job import Config
from streamfuse.errors import StreamfuseError
from streamfuse.pipeline.alignment.alignment import Alignment
from streamfuse.pipeline.ending import concluding, extra_destination
from streamfuse.pipeline.inputs import Input
from streamfuse.pipeline.live.arrivals import Arrivals
from streamfuse.pipeline.live.cameras import Cameras
from streamfuse.pipeline.live.figures import LiveReport, RecentFigures
from streamfuse.pipeline.live.outputs import Outputs
from streamfuse.pipeline.live.unused import tell_of_unused
from streamfuse.pipeline.live.watchdog import Watchdog
from streamfuse.pipeline.stages.stage import Context
from streamfuse.pipeline.workers import start_thread
from streamfuse.sample import Sample
from streamfuse.sinks import Sink
from streamfuse.sinks.screen import Controls
from streamfuse.watch.event import Event

if TYPE_CHECKING:
    from streamfuse.web import CameraView

logger = logging.getLogger("streamfuse")

_PARTING_SECONDS = 0.2
_TOLERATED_DROPS = 0.25


class Session:
    """It feeds `view` and knows no server. `controls` are what the window is given."""

    def __init__(
        self,
        inputs: tuple[Input, Input],
        sinks: Sequence[Sink],
        config: Config,
        report_file: str | os.PathLike[str] | None,
        controls: Controls,
        view: "CameraView | None" = None,
        clock: Clock = time.monotonic,
        on_event: Callable[[Event], object] | None = None,
    ) -> None:
        self._clock, self._duration = clock, config.live.duration or math.inf
        self._detects = bool(config.watch and config.watch.enabled and config.watch.uses_detector)
        self._stopping = threading.Event()
        self._failure: BaseException | None = None
        self.cameras = cameras = Cameras(*inputs, config, self._fail, clock)
        thermal, visible = cameras.thermal.source, cameras.visible.source
        tell_of_unused(config, thermal, visible)
        paths = [*config.paths, *thermal.paths, *visible.paths]
        self._report_to = extra_destination("report", report_file, config, paths, [])
        self._outputs = Outputs(config, cameras, sinks, controls, view)
        self.report = LiveReport(thermal.name, visible.name, [], config.preset)
        alignment = Alignment(config, is_live=True)
        self.context = Context(config, alignment, is_live=True, inputs=paths, clock=clock)
        self.context.on_event, self.context.archive = on_event, self._outputs.archive
        self._arrivals = Arrivals(cameras, config.live.max_skew)
        self._stages = Watchdog(self.context, self.report, cameras)
        self._figures = RecentFigures(clock)
        self._last = Sample(-1.0, notices=("Starting",))
        self._shown_at = self.started = clock()
        """The clock's reading at which the samples' time is 0."""

    @contextmanager
    def running(self, address: str | None = None) -> Iterator[None]:
        """A failure in any thread is raised on leaving the block. `address` is the web view's."""
        try:
            with concluding(self.report, self._report_to, is_live=True), ExitStack() as stack:
                stack.callback(self._conclude)
                self._outputs.open(stack, self._fail)
                self.report.record(outputs=[*self._outputs.names(), *filter(None, [address])])
                self._start(stack)
                yield
                stack.close()
                if self._failure:
                    raise self._failure
        finally:  # Also after a signal, which is how most runs end.
            if self.report.status != "failed":
                logger.info("%s", self.report.summary())
        if self.report.problems:
            raise StreamfuseError(" ".join(self.report.problems))

    def wait(self) -> None:
        self._outputs.serve_main_thread()
        while not self._stopping.wait(0.5):  # Windows delivers Ctrl-C only between waits.
            pass

    def stop(self) -> None:
        self._stopping.set()

    def status(self) -> dict[str, Any]:
        cameras, now, of_sinks = self.cameras, self._clock(), self._outputs.troubles()
        is_stuck = now - self._shown_at > max(3, 3 * cameras.visible.interval)
        due, shown = cameras.visible.recent_frames.total, self._figures.frames.total
        causes = [
            *(f"{notice}." for notice in self._last.notices),
            *self._stages.problems(),
            "No picture is being made." if is_stuck else None,
            shortfall("Fusion is too slow", due - shown, due, _TOLERATED_DROPS),
            *(feed.problem or feed.shortfall for feed in cameras.feeds),
            *of_sinks.values(),
        ]
        controls = self.context.controls
        return {
            "healthy": not any(causes),
            "problems": [*filter(None, causes)],
            "idle": not self._outputs.needs_picture,
            "uptime": round(now - self.started, 3),
            "frames": self.report.frames,
            "dropped": self._arrivals.dropped,
            **self._figures.status(),
            "cameras": cameras.status(),
            "sinks": {
                kind: {"up": of_sinks[kind] is None, "dropped": worker.channel.dropped}
                for kind, worker in self._outputs.workers.items()
            },
            "balance": controls.balance,
            "colour": controls.view.colour,
            "layout": controls.view.layout,
            **self._stages.status(),
        }

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self.stop()

    def _start(self, stack: ExitStack) -> None:
        cameras = self.cameras
        stack.enter_context(cameras.thermal.listening(self._arrivals.add_thermal))
        stack.enter_context(
            cameras.visible.listening(self._arrivals.add_visible, self._needs_visible)
        )
        self._shown_at = self.started = self._clock()
        threads = [feed.thread for feed in cameras.feeds]
        stack.callback(self._stop_threads, threads)
        cameras.start()
        search = partial(self.context.alignment.search, cameras, self._stopping)
        threads.append(start_thread("live-fusion", partial(self._guard, self._stages.work)))
        threads.append(start_thread("live-align", partial(self._guard, search)))
        threads.append(start_thread("live-pairs", self._run))

    def _needs_visible(self) -> bool:
        """Keyframes are enough for health and alignment, and warm things are found in thermal."""
        return self._outputs.needs_picture or self._detects

    def _guard(self, job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as error:
            self._fail(error)

    def _run(self) -> None:
        self._guard(self._pass_samples)
        self.stop()
        self._outputs.finish(finished=self._failure is None)

    def _pass_samples(self) -> None:
        playhead = self.cameras.playhead
        while not (self._stopping.is_set() or self._arrivals.is_exhausted):
            if self._stages.ready.is_set() or not self.cameras.are_files:  # Files can wait for it.
                playhead.start(self._clock())
            if self._clock() - playhead.origin >= self._duration:
                return
            if sample := self._arrivals.wait():
                self._pass(sample)

    def _pass(self, sample: Sample) -> None:
        taken = self._clock()
        is_for_snapshots = self._detects and bool(self._last.targets)
        is_wanted = self._outputs.needs_picture or is_for_snapshots
        sample = replace(
            sample,
            time=max(sample.time - self.started, self._last.time + 1e-3, 0),
            utc=time.time() - (taken - sample.time),
            needs_picture=is_wanted and not sample.is_idle,
        )
        sample = self._stages(sample)
        if self._stopping.is_set() and not sample.fused:  # It was the stop that cut it short.
            return
        self._last, self._shown_at = sample, self._clock()
        self._outputs.offer(sample)
        if sample.thermal_frame or sample.visible_frame:
            self.report.count(sample, self.cameras.visible.interval)
            self._figures.count(sample, taken)

    def _stop_threads(self, threads: Sequence[threading.Thread]) -> None:
        """One that is stuck in a camera or the compiler is left to end by itself."""
        self.report.record(live=self.status())
        self.stop()
        self.cameras.stop()
        self._stages.stop()
        deadline = time.monotonic() + _PARTING_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(deadline - time.monotonic(), 0))
        self._outputs.finish(finished=self._failure is None)

    def _conclude(self) -> None:
        self._stages.close()
        silent = [feed for feed in self.cameras.feeds if not feed.frames and not self._failure]
        problems = [feed.problem or f"{feed.source.name} sent no picture." for feed in silent]
        problems += filter(None, (worker.problem for worker in self._outputs.workers.values()))
        for problem in problems:
            self.report.add_problem(problem)
        is_unfused = self.report.frames == self.report.frames_not_fused
        if is_unfused and self._last.mapping is None and self._last.thermal and self._last.visible:
            logger.warning(
                "Nothing was fused, because the run ended before the cameras were aligned. Let it "
                "run longer, or make a rig with `streamfuse align` and give it with --rig."
            )
