"""Keeping a forked child from inheriting the locks and half-done work of other threads.

A fork first waits for the threads that are inside `fusing()` or `loading()`. The sections are bare
locks, one for each thread, because a thread can enter those again wherever Ctrl-C has landed.
"""

from __future__ import annotations

import logging  # noqa: F401 (imported while a fork waits, it would get half of its fork hooks)
import os
import threading
import time
from contextlib import ExitStack
from typing import Any
from weakref import WeakSet

_locks: WeakSet[Any] = WeakSet()


def fork_safe_lock() -> threading.RLock:
    """A reentrant lock that is free in a forked child, unless the thread that forked holds it."""
    lock = threading.RLock()
    _locks.add(lock)
    return lock


def _is_mine(lock: Any) -> bool:
    return lock._is_owned()


class _Section:
    """Any number of threads may be inside at once. A fork waits up to `seconds` for them."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._entrance = fork_safe_lock()
        self._threads_locks: WeakSet[threading.RLock] = WeakSet()
        self._thread = threading.local()

    def __call__(self) -> threading.RLock:
        lock = getattr(self._thread, "lock", None)
        if lock is None or not _is_mine(lock):
            with self._entrance:  # A waiting fork goes first.
                lock = self._thread.lock = lock or fork_safe_lock()
                self._threads_locks.add(lock)
        return lock

    def empty_and_close(self, held: ExitStack) -> None:
        held.enter_context(self._entrance)
        deadline = time.monotonic() + self.seconds
        for lock in list(self._threads_locks):
            if lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
                held.callback(lock.release)


fusing = _Section(seconds=5)
"""Round a frame. Its wait is short, as a caller's own rule may be waiting for the child."""
loading = _Section(seconds=120)
"""Round an import or a compile, which a child can neither finish nor begin again."""

_forking = threading.local()


def _before_fork() -> None:
    _forking.held = ExitStack()
    for section in (fusing, loading):  # in this order, as a frame may have to compile
        section.empty_and_close(_forking.held)


def _after_fork() -> None:
    getattr(_forking, "held", ExitStack()).close()


def _after_fork_in_child() -> None:
    _after_fork()
    for lock in list(_locks):
        if not _is_mine(lock):
            lock._at_fork_reinit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child
    )
