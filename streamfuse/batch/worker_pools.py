"""Where tasks run on this machine: in this process, or in processes of their own."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import Pipe, resource_tracker
from multiprocessing.connection import Connection

from streamfuse.batch.worker import Reply, perform, release_fuser

_ATTEMPTS = 3
_DIED = f"Its worker died {_ATTEMPTS} times. If memory ran out, use fewer --jobs."


@dataclass(frozen=True)
class WorkerPool:
    submit: Callable[..., "Future[Reply]"]
    """Takes a task and its arguments."""
    workers: int
    window: int
    """How many tasks to have under way, so that memory does not grow with the batch."""
    is_lost: Callable[[], bool] = lambda: False


@contextmanager
def this_process() -> Iterator[WorkerPool]:
    def submit(*call: object) -> "Future[Reply]":
        future: Future[Reply] = Future()
        future.set_result(perform(None, *call))  # type: ignore[arg-type]
        return future

    try:
        yield WorkerPool(submit, 1, 1)
    finally:
        release_fuser()


@contextmanager
def processes(count: int, threads: int) -> Iterator[WorkerPool]:
    """Each process has its own executor, since one that loses a process fails all its tasks."""
    import loky

    # loky renews a worker that has grown by 300 MB, as one does for a large pair. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="loky")
    lifeline, held_end = Pipe(duplex=False)
    executors: dict[int, loky.ProcessPoolExecutor] = {}
    start = partial(loky.ProcessPoolExecutor, 1, initializer=_watch, initargs=(lifeline,))

    def run(*call: object) -> Reply:
        feeder = threading.get_ident()
        for _ in range(_ATTEMPTS):
            if held_end.closed:
                break
            if feeder not in executors:
                executors[feeder] = start()
                _ignore_interrupts()
            try:
                return executors[feeder].submit(perform, threads, *call).result()
            except loky.BrokenProcessPool:
                executors.pop(feeder).shutdown()
        return Reply(failure=_DIED)

    feeders = ThreadPoolExecutor(count, thread_name_prefix="batch")
    try:
        yield WorkerPool(partial(feeders.submit, run), count, 2 * count)
    finally:
        held_end.close()
        feeders.shutdown(cancel_futures=True)
        for executor in executors.values():
            executor.shutdown()
        lifeline.close()


def _ignore_interrupts() -> None:
    """Processes that this thread starts inherit its mask, and so leave Ctrl-C to their parent."""
    if hasattr(signal, "pthread_sigmask"):
        resource_tracker.ensure_running()  # Starting it later would clear the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _watch(lifeline: Connection) -> None:
    """End this worker as soon as its parent lets go, or dies. loky would leave an orphan."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
