"""The time and memory that whole commands take."""

import os
import subprocess
import sys
import time
from pathlib import Path

STREAMFUSE = [sys.executable, "-m", "streamfuse"]
# Mertens allocates on every call, and is up to four times slower if that memory is paged in anew.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": "1000000000", "MALLOC_MMAP_THRESHOLD_": "1000000000"}


def restart_with_steady_allocator() -> None:
    if not ALLOCATOR.items() <= os.environ.items():  # The allocator reads them at start-up only.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | ALLOCATOR)


def seconds_of(command: list, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


# A child's peak starts at the size of the process that started it, so a small one has to do that.
_PEAK_OF_CHILD = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def peak_megabytes(*arguments: str | Path) -> float:
    """The peak resident memory of a `streamfuse` command, with the allocator as users have it."""
    environment = {name: value for name, value in os.environ.items() if name not in ALLOCATOR}
    command = [sys.executable, "-c", _PEAK_OF_CHILD, *STREAMFUSE, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return int(done.stdout.split()[-1]) * (1 if sys.platform == "darwin" else 1024) / 1e6
