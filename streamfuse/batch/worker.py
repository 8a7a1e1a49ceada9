"""What a worker keeps between tasks, and how a task's messages and failures get home."""

import logging
import os
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

from streamfuse.config.job import Config
from streamfuse.errors import StreamfuseError

if TYPE_CHECKING:
    from streamfuse.fusion.fuser import RegisteredFuser

_KEPT_BYTES = 32 << 20
_thread = threading.local()
"""A Dask worker may run several tasks at once, each on its own thread."""


@dataclass
class Reply:
    value: Any = None
    failure: str | None = None
    warnings: list[str] = field(default_factory=list)


def perform(threads: int | None, task: Callable[..., Any], *arguments: object) -> Reply:
    """Run a task. `threads` holds the libraries of the whole process to that many."""
    if threads:
        _limit_libraries(threads)
    _keep_freed_memory()
    logging.getLogger("streamfuse").addFilter(_keep_for_reply)
    reply = _thread.reply = Reply()
    try:
        reply.value = task(*arguments)
    except (StreamfuseError, OSError) as error:
        reply.failure = str(error)
    except Exception as error:  # one bad pair must not stop the rest
        reply.failure = f"{type(error).__name__}: {error}"
    finally:
        _thread.reply = None
    return reply


def _keep_for_reply(record: logging.LogRecord) -> bool:
    reply = getattr(_thread, "reply", None)
    if reply and record.levelno >= logging.WARNING:
        reply.warnings.append(record.getMessage())
    return reply is None


@cache
def _limit_libraries(threads: int) -> None:
    cv2.setNumThreads(threads)
    threadpool_limits(threads)


@cache
def _keep_freed_memory() -> None:
    """glibc keeps twice the largest block freed so far, and takes page faults for the rest."""
    bytes(_KEPT_BYTES // 2)


def kept_fuser(config: Config) -> "RegisteredFuser":
    """This thread's fuser, whose plans and buffers serve one pair after another."""
    from streamfuse.pipeline.stages.stage import make_fuser

    key = config.fusion, config.device, config.threads
    if getattr(_thread, "key", None) != key:
        release_fuser()
        if (gpus := gpu_count(config.device)) > 1:
            import cupy

            cupy.cuda.Device(_seat() % gpus).use()
        _thread.fuser, _thread.key = make_fuser(config), key
    return _thread.fuser


def release_fuser() -> None:
    if getattr(_thread, "key", None):
        _thread.fuser.close()
        _thread.fuser = _thread.key = None


def gpu_count(device: str) -> int:
    if device == "cpu":
        return 0
    try:
        import cupy

        return int(cupy.cuda.runtime.getDeviceCount())
    except Exception:  # no CuPy, or no driver: choosing the device will say which
        return 0


def _seat() -> int:
    """The lowest number that no other worker on this machine holds. It is freed at death."""
    if not hasattr(_thread, "seat"):
        user = os.getuid() if hasattr(os, "getuid") else "own"
        for number in count():
            lock = FileLock(Path(tempfile.gettempdir(), f"streamfuse-{user}-{number}.lock"))
            try:
                lock.acquire(timeout=0)
            except Timeout:
                continue
            _thread.seat = number, lock
            break
    return _thread.seat[0]
