"""The time and memory that whole commands take."""

import os
import subprocess
import sys
from collections.abc import Sequence
from operator import sub
from pathlib import Path
from typing import NamedTuple

STREAMFUSE = [sys.executable, "-m", "streamfuse"]
FFMPEG = ["ffmpeg", "-nostdin", "-loglevel", "error", "-y"]
# Mertens allocates on every call, and is up to four times slower if that memory is paged in anew.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": "1000000000", "MALLOC_MMAP_THRESHOLD_": "1000000000"}


def restart_with_steady_allocator() -> None:
    if not ALLOCATOR.items() <= os.environ.items():  # The allocator reads them at start-up only.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | ALLOCATOR)


class Cost(NamedTuple):
    cpu: float
    """Seconds, over all of a command's threads and processes."""
    elapsed: float


def as_users_run(command: Sequence[object]) -> list[str]:
    """The command, with the usual allocator, and with bytecode kept as an install has it."""
    unset = (f"-u{name}" for name in (*ALLOCATOR, "PYTHONDONTWRITEBYTECODE"))
    return ["env", *unset, *map(str, command)]


def cost_of(command: Sequence[object], folder: Path | None = None) -> Cost:
    before = os.times()
    _output_of(command, folder)
    _, _, user, system, elapsed = map(sub, os.times(), before)
    return Cost(user + system, elapsed)


def _output_of(command: Sequence[object], folder: Path | None = None) -> str:
    done = subprocess.run(as_users_run(command), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


# A child's peak starts at the size of the process that started it, so a small one has to do that.
_PEAK_OF_CHILD = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def peak_megabytes(*arguments: str | Path) -> float:
    """The peak resident memory of a `streamfuse` command."""
    printed = _output_of([sys.executable, "-c", _PEAK_OF_CHILD, *STREAMFUSE, *arguments])
    return int(printed.split()[-1]) * (1 if sys.platform == "darwin" else 1024) / 1e6
