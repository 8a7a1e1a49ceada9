"""Fusion on a thread of its own, so that a slow frame holds nothing else up."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING

from streamfuse.compose.shot import Shot
from streamfuse.config.job import Config
from streamfuse.errors import InputError, NotAlignedError, StreamfuseError
from streamfuse.pipeline.live.aligning import Aligning
from streamfuse.pipeline.pairing import FramePair
from streamfuse.pipeline.report import Report

if TYPE_CHECKING:
    from streamfuse.fusion.fuser import Fuser
    from streamfuse.pipeline.processor import Processor

_LEAST_PATIENCE, _MOST_PATIENCE = 0.5, 2.0


class Fusing:
    """Importing the fuser and compiling its kernels take seconds, and so can each new size."""

    def __init__(
        self,
        config: Config,
        report: Report,
        aligning: Aligning,
        fail: Callable[[BaseException], None],
    ) -> None:
        self.view = config.view
        self.balance = config.fusion.balance
        self.thread = threading.Thread(target=self._run, name="live-fusion", daemon=True)
        self._config = config
        self._report = report
        self._aligning = aligning
        self._fail = fail
        self._jobs: queue.SimpleQueue[tuple[FramePair, Future[Shot]] | None] = queue.SimpleQueue()
        self._rehearsal: Callable[[], FramePair | None] = lambda: None
        self._ready = threading.Event()
        self._overdue: Future[Shot] | None = None
        self._durations = deque([0.0], maxlen=3)

    def start(self, rehearsal: Callable[[], FramePair | None] | None = None) -> None:
        """The pair that `rehearsal` gives is fused ahead of time, and not shown."""
        self._rehearsal = rehearsal or self._rehearsal
        self.thread.start()

    def stop(self) -> None:
        self._jobs.put(None)

    @property
    def is_ready(self) -> bool:
        return self._ready.is_set()

    def fuse(self, pair: FramePair) -> Shot | None:
        """None if it takes so long that the picture would stand still."""
        if not self.is_ready or (self._overdue and not self._overdue.done()):
            return None
        overdue, self._overdue = self._overdue, None
        if overdue:
            overdue.result()  # Its picture is old by now, but its error is not.
        job: Future[Shot] = Future()
        self._jobs.put((pair, job))
        patience = min(max(2 * min(self._durations), _LEAST_PATIENCE), _MOST_PATIENCE)
        if wait([job], patience).done:
            return job.result()
        self._overdue = job
        return None

    def _run(self) -> None:
        try:
            from streamfuse.pipeline.processor import Processor, warm_up

            with _open_fuser(self._config) as fuser:
                warm_up(fuser)
                processor = Processor(self._config, self._report, fuser=fuser)
                self._rehearse(processor)
                self._ready.set()
                for pair, job in iter(self._jobs.get, None):
                    try:
                        job.set_result(self._process(processor, pair))
                    except Exception as error:
                        job.set_exception(error)
        except BaseException as error:
            self._fail(error)

    def _rehearse(self, processor: "Processor") -> None:
        if pair := self._rehearsal():
            with suppress(NotAlignedError):
                processor(pair)
                processor(pair)  # A warm frame has kernels of its own.
            processor.start_afresh(self._aligning.settings)

    def _process(self, processor: "Processor", pair: FramePair) -> Shot:
        start = time.monotonic()
        processor.view, processor.fuser.balance = self.view, self.balance
        processor.prepare.alignment = self._aligning.settings
        picture = processor(pair)
        prepared = processor.prepared
        placed = prepared.thermal
        if placed:
            self._durations.append(time.monotonic() - start)
        return Shot(picture, placed.heat.picture if placed else None, prepared.visible)


def _open_fuser(config: Config) -> "Fuser":
    from streamfuse.pipeline.processor import make_fuser

    try:
        return make_fuser(config)
    except InputError as error:
        # The settings are checked by now, so it is the GPU, whose driver may not be loaded yet.
        raise StreamfuseError(str(error)) from None
