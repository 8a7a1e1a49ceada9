"""A real Dask scheduler and its workers, with every port on 127.0.0.1."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

_LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


@contextmanager
def dask_cluster(folder, count=2):
    """Gives the scheduler's address, and its process followed by those of the workers."""
    from distributed import Client

    file = folder / "scheduler.json"
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK]
            process = subprocess.Popen(
                [*command, "--scheduler-file", file], env=environment, stderr=subprocess.DEVNULL
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        started = [start("scheduler", "--port", "0")]
        started += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(count)]
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)
        yield address, started
