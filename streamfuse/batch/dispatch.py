"""Handing each pair's tasks to a pool, and putting finished outputs in place."""

import math
import queue
import shutil
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from streamfuse.batch import tasks
from streamfuse.batch.records import Record, Records
from streamfuse.batch.report import Outcome
from streamfuse.batch.settings import UsedSettings
from streamfuse.batch.survey import PlannedOutput
from streamfuse.batch.worker import Reply
from streamfuse.batch.worker_pools import WorkerPool
from streamfuse.config.job import Config
from streamfuse.errors import StreamfuseError
from streamfuse.sinks.opening import VIDEO_FORMATS

_LOST = "The scheduler was lost. Run the batch again to go on from here."


@dataclass
class _Work:
    entry: PlannedOutput
    job: tasks.Job
    split: tasks.ChunkedPair | None = None
    chunks: dict[int, tasks.Chunk] = field(default_factory=dict)


@dataclass(frozen=True)
class _Step:
    work: _Work
    call: tuple[object, ...]
    number: int = 0
    """Of the chunk."""


class Dispatcher:
    """A pair is begun, and if it is long its chunks and their join follow, ahead of other pairs."""

    def __init__(
        self,
        entries: list[PlannedOutput],
        records: Records,
        config: Config,
        settings: UsedSettings,
        pool: WorkerPool,
        chunk: float | None,
    ) -> None:
        self._records, self._settings, self._pool = records, settings, pool
        self._overwrite = config.output.overwrite
        self._waiting: deque[_Step] = deque()
        suffixes = [PurePosixPath(entry.name).suffix for entry in entries]
        videos = sum(suffix.lower() in VIDEO_FORMATS for suffix in suffixes)
        # Many videos keep all workers busy as they are, and every chunk costs a warm-up.
        shares = pool.workers // math.gcd(pool.workers, videos) if videos < 4 * pool.workers else 1
        for entry, suffix in zip(entries, suffixes, strict=True):
            ir, vis = entry.pair.ir.absolute(), entry.pair.vis.absolute()
            job = tasks.Job(ir, vis, suffix, config, records.workplace(entry.recipe), chunk, shares)
            self._waiting.append(_Step(_Work(entry, job), (tasks.begin, job)))

    def run(
        self, settled: Callable[[Outcome], None], progress: Callable[[int, int], None] | None
    ) -> None:
        ended: queue.SimpleQueue[Future[Reply]] = queue.SimpleQueue()
        running: dict[Future[Reply], _Step] = {}
        done = 0
        while self._waiting or running:
            if progress:
                progress(done, done + len(running) + len(self._waiting))
            if self._pool.is_lost():
                raise StreamfuseError(_LOST)
            if self._waiting and len(running) < self._pool.window and ended.empty():
                step = self._waiting.popleft()
                if step.work.entry.outcome.status == "to do":
                    running[future := self._pool.submit(*step.call)] = step
                    future.add_done_callback(ended.put)
                continue
            try:
                step, done = running.pop(future := ended.get(timeout=1)), done + 1
            except queue.Empty:
                continue
            outcome = step.work.entry.outcome
            if outcome.status == "to do":
                self._take(step, _reply_of(future))
                if outcome.status != "to do":
                    settled(outcome)

    def _take(self, step: _Step, reply: Reply) -> None:
        work, outcome = step.work, step.work.entry.outcome
        outcome.warnings += [text for text in reply.warnings if text not in outcome.warnings]
        if reply.failure is not None:
            outcome.fail(reply.failure)
        elif isinstance(reply.value, tasks.ChunkedPair):
            work.split = split = reply.value
            for number in reversed(range(len(split.stretches))):
                call = tasks.fuse_chunk, work.job, split, number
                self._waiting.appendleft(_Step(work, call, number))
        elif isinstance(reply.value, tasks.Chunk):
            work.chunks[step.number] = reply.value
            if work.split and len(work.chunks) == len(work.split.stretches):
                chunks = [work.chunks[number] for number in sorted(work.chunks)]
                self._waiting.appendleft(_Step(work, (tasks.join, work.job, work.split, chunks)))
        else:
            self._publish(work, reply.value)

    def _publish(self, work: _Work, finished: tasks.Finished) -> None:
        entry, outcome = work.entry, work.entry.outcome
        record = Record(
            output=entry.name,
            footage=entry.footage,
            settings=self._settings,
            stamp=finished.stamp,
            frames=finished.frames,
            problems=finished.problems,
            events=finished.events,
            warnings=outcome.warnings,
        )
        try:
            self._records.publish(finished.path, record, overwrite=self._overwrite)
        except (StreamfuseError, OSError) as error:
            outcome.fail(str(error))
            return
        outcome.status = "partial" if finished.problems else "done"
        outcome.frames, outcome.chunks = finished.frames, finished.chunks
        outcome.problems, outcome.holds_position = finished.problems, finished.holds_position
        shutil.rmtree(work.job.workplace, ignore_errors=True)


def _reply_of(future: "Future[Reply]") -> Reply:
    try:
        return future.result()
    except CancelledError:
        raise StreamfuseError(_LOST) from None
    except Exception as error:  # Dask gives up on a task that kills its workers
        return Reply(failure=f"The worker failed. {type(error).__name__}: {error}")
