"""The stages of a live run, where neither a slow frame nor a wrong one may stop the picture."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from streamfuse.errors import InputError, NotAlignedError, StreamfuseError
from streamfuse.pipeline.channel import Channel
from streamfuse.pipeline.inputs import refuse_swapped
from streamfuse.pipeline.live.cameras import Cameras
from streamfuse.pipeline.report import Report
from streamfuse.pipeline.runtime import Pipeline
from streamfuse.pipeline.stages import STAGES
from streamfuse.pipeline.stages.decode import Decode
from streamfuse.pipeline.stages.stage import Context
from streamfuse.sample import Sample

logger = logging.getLogger("streamfuse")

_LEAST_PATIENCE, _MOST_PATIENCE = 0.5, 2.0
_START_SECONDS = 60.0
"""For so long, and until a pair has been fused, settings that do not fit end the run."""


class Watchdog:
    """Runs the stages, and goes on without those that may stall whenever they take too long.

    These run in `work`, on another thread: compiling their kernels takes seconds.
    """

    def __init__(self, context: Context, report: Report, cameras: Cameras) -> None:
        self._context, self._report, self._cameras = context, report, cameras
        slow = [place for place, stage in enumerate(STAGES) if stage.may_stall]
        self._before = Pipeline(context, report, STAGES[: slow[0]])
        self._guarded: Callable[[], Pipeline] = lambda: Pipeline(
            context, report, STAGES[slow[0] : slow[-1] + 1]
        )
        self._after = Pipeline(context, report, STAGES[slow[-1] + 1 :])
        self._pipelines = [self._before, self._after]
        self.ready = threading.Event()
        self._jobs = Channel[tuple[Sample, Future[Sample]]](1)
        self._stopped: Future[Sample] = Future()
        self._overdue: Future[Sample] | None = None
        self._durations = deque([0.0], maxlen=3)
        self._has_fused = self._is_order_checked = False
        self._started = context.clock()
        self._problem: str | None = None
        """Why the cameras' pictures do not fit the settings any more."""

    def __call__(self, sample: Sample) -> Sample:
        is_pair = bool(sample.thermal_frame and sample.visible_frame)
        try:
            if is_pair and not self._is_order_checked:
                self._check_order(sample)
            sample = self._in_time(self._before(sample))
            self._problem = None if is_pair else self._problem
        except InputError as error:
            if not self._has_fused and self._context.clock() - self._started < _START_SECONDS:
                raise
            if self._problem is None:
                logger.error("%s", error)
            self._problem = str(error)
            visible = sample.visible_frame and sample.visible_frame.to_8bit()
            sample = replace(sample, visible=visible).with_notice("Not fused: check the settings")
        return self._after(sample)

    def work(self) -> None:
        try:
            _ = self._context.fuser
        except InputError as error:
            # The settings are checked by now, so it is the GPU, whose driver may not be loaded yet.
            raise StreamfuseError(str(error)) from None
        with closing(self._guarded()) as stages:
            self._pipelines.append(stages)
            self._rehearse(stages)
            self.ready.set()
            for sample, job in self._jobs:
                start = self._context.clock()
                try:
                    done = stages(sample)
                except Exception as error:
                    job.set_exception(error)
                    continue
                if done.warped:
                    self._durations.append(self._context.clock() - start)
                job.set_result(done)

    def stop(self) -> None:
        self._jobs.close()
        self._stopped.set_result(Sample())

    def close(self) -> None:
        for pipeline in self._pipelines:  # `work` may be stuck, and never get to record its own
            pipeline.record_findings()
        with closing(self._before):
            self._after.close()

    def status(self) -> dict[str, Any]:
        return {key: value for each in self._pipelines for key, value in each.status().items()}

    def problems(self) -> list[str]:
        of_stages = [problem for each in self._pipelines for problem in each.problems()]
        return [*filter(None, [self._problem]), *of_stages]

    def _in_time(self, sample: Sample) -> Sample:
        if sample.visible is None or sample.mapping is None:
            return sample
        if self.ready.is_set() and (self._overdue is None or self._overdue.done()):
            overdue, self._overdue = self._overdue, None
            if overdue:
                overdue.result()  # Its picture is old by now, but its error is not.
            if sample.is_idle:
                return sample
            job: Future[Sample] = Future()
            self._jobs.put((sample, job))
            patience = min(max(2 * min(self._durations), _LEAST_PATIENCE), _MOST_PATIENCE)
            if job in wait([job, self._stopped], patience, FIRST_COMPLETED).done:
                self._has_fused |= job.result().warped is not None
                return job.result()
            self._overdue = job
        return sample.with_notice("Fusion is busy" if self._has_fused else "Fusion is starting")

    def _check_order(self, sample: Sample) -> None:
        thermal, visible = self._cameras.thermal.source, self._cameras.visible.source
        frames = {visible: sample.visible_frame, thermal: sample.thermal_frame}
        refuse_swapped(thermal, visible, self._context.config, frames.get)
        self._is_order_checked = True

    def _rehearse(self, stages: Pipeline) -> None:
        """Files can wait, so their first pair is fused ahead of time, and not shown."""
        if not self._cameras.are_files:
            return
        frames = [next(iter(feed.source.frames()), None) for feed in self._cameras.roles.values()]
        sample = Sample(0, frames[0], frames[1], mapping=self._context.alignment.settings)
        sample = Decode(self._context, quiet=True)(sample)
        with suppress(NotAlignedError):
            for _ in ("cold", "warm"):
                stages(sample)
        stages.reset()
