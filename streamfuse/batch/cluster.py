"""A Dask cluster as a pool of workers."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from streamfuse.batch.worker import perform
from streamfuse.batch.worker_pools import WorkerPool
from streamfuse.errors import InputError, StreamfuseError

if TYPE_CHECKING:
    from distributed import Client

logger = logging.getLogger("streamfuse")

_CONNECT_SECONDS = 10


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
