"""Where tasks run: in this process, in processes of its own, or on a Dask cluster."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from streamfuse.batch.worker import Reply, perform, release_fuser
from streamfuse.errors import InputError, StreamfuseError

if TYPE_CHECKING:
    from distributed import Client

logger = logging.getLogger("streamfuse")

_ATTEMPTS = 3
_CONNECT_SECONDS = 10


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
    """Each process is a pool of one, since a pool that loses a process fails all its tasks."""
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    own, pools = threading.local(), []

    def run(*call: object) -> Reply:
        for _ in range(_ATTEMPTS):
            if held_end.closed:
                break
            if getattr(own, "pool", None) is None:
                own.pool = ProcessPoolExecutor(1, context, _watch, (lifeline,))
                pools.append(own.pool)
                _ignore_interrupts()
            try:
                return own.pool.submit(perform, threads, *call).result()
            except BrokenProcessPool:
                own.pool = None
        return Reply(
            failure=f"Its worker died {_ATTEMPTS} times. If memory ran out, use fewer --jobs. A "
            "script must call fuse_batch under `if __name__ == '__main__':`."
        )

    feeders = ThreadPoolExecutor(count, thread_name_prefix="batch")
    try:
        yield WorkerPool(partial(feeders.submit, run), count, 2 * count)
    finally:
        held_end.close()
        feeders.shutdown(cancel_futures=True)
        for pool in pools:
            pool.shutdown()
        lifeline.close()


def _ignore_interrupts() -> None:
    """Processes that this thread starts inherit its mask, and so leave Ctrl-C to their parent."""
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _watch(lifeline: Connection) -> None:
    """End this worker as soon as its parent lets go, or dies."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def cluster(address: str, threads: int) -> Iterator[WorkerPool]:
    with _dask_silenced(), _connect(address) as client:
        if not (workers := sum(client.nthreads().values())):
            logger.warning("The cluster has no workers yet. Waiting for `dask worker %s`.", address)
        executor = client.get_executor(pure=False)
        try:
            # The window leaves work for workers that join later.
            submit = partial(executor.submit, perform, threads)
            yield WorkerPool(
                submit, workers or 1, 64 + 4 * workers, lambda: client.status != "running"
            )
        finally:
            with suppress(Exception):  # the scheduler may be gone
                executor.shutdown(wait=False)


def _connect(address: str) -> "Client":
    from distributed import Client, Security
    from distributed.comm import connect

    async def knock() -> None:
        """A client that fails to connect hangs as it is cleaned up."""
        arguments = Security().get_connection_args("client")
        (await connect(address, _CONNECT_SECONDS, **arguments)).abort()

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop running
            thread.submit(asyncio.run, knock()).result()
        return Client(address, set_as_default=False)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot use the scheduler {address}: {str(error).rstrip('.')}. Give one such as "
            "tcp://HOST:8786, or for tls:// name the certificates in Dask's configuration."
        ) from None
    except OSError:
        raise StreamfuseError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or check "
            "the address and any certificates."
        ) from None


@contextmanager
def _dask_silenced() -> Iterator[None]:
    """Its tracebacks would bury our own word of a lost scheduler or worker."""
    try:
        import_module("distributed")  # which sets the levels
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Run `pip install '.[cluster]'` in the streamfuse checkout."
        ) from None
    with ExitStack() as stack:
        for log in map(logging.getLogger, ("distributed", "distributed.client", "tornado")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        yield
