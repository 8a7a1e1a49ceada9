"""The threads that share a frame's work."""

import os
import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Job:
    def __init__(self, task: Callable[[int], None], threads: int) -> None:
        self.failures: list[BaseException] = []
        self._task: Callable[[int], None] | None = task
        self._at_work = {thread: threading.Lock() for thread in range(1, threads)}
        self._busy: set[int] = set()

    def help(self, thread: int) -> None:
        with self._at_work[thread]:
            self._busy.add(thread)
            try:
                if task := self._task:
                    task(thread)
            except BaseException as error:
                self.failures.append(error)
            self._busy.remove(thread)

    def close(self) -> None:
        """Turn away the helpers that have not begun, and wait for the others."""
        self._task = None
        # Ctrl-C can leave a lock held, so none is taken unless its helper has it now.
        for thread in list(self._busy):
            with self._at_work[thread]:
                pass


_Inbox = SimpleQueue[tuple[_Job, int] | None]


def _serve(inbox: _Inbox) -> None:
    for job, thread in iter(inbox.get, None):
        job.help(thread)
    inbox.put(None)  # for the next helper


class Workers:
    """The calling thread and up to `count - 1` more.

    Numba's parallel mode is not safe to fork. A ThreadPoolExecutor can lose track of a job, or
    keep a lock for good, when Ctrl-C lands inside it, and a video goes there all the time.
    """

    _job: _Job | None

    def __init__(self, count: int) -> None:
        self.count = count
        self._start_over()

    def share(self, task: Callable[[int], None], threads: int) -> None:
        """Call `task(0)` to `task(threads - 1)` at once, each taking work until none is left.

        A thread that has not woken by then is not waited for.
        """
        self.settle()
        while len(self._helpers) < threads - 1:
            helper = threading.Thread(target=_serve, args=[self._inbox], name="fusion", daemon=True)
            helper.start()
            self._helpers.append(helper)
        job = self._job = _Job(task, threads)
        try:
            for thread in range(1, threads):
                self._inbox.put((job, thread))
            task(0)
        finally:
            job.close()
        if job.failures:
            raise job.failures[0]

    def map[Item](self, task: Callable[[int], Item], count: int) -> list[Item]:
        """The results of `task(0)` to `task(count - 1)`."""
        waiting, results = iter(range(count)), {}

        def take(thread: int) -> None:
            for index in waiting:
                results[index] = task(index)

        self.share(take, min(self.count, count) or 1)
        return [results[index] for index in range(count)]

    def settle(self) -> None:
        """Wait for helpers that an interruption left at work. Call it before touching buffers."""
        if self._owner != os.getpid():  # Threads do not survive a fork.
            self._start_over()
        elif self._job:
            self._job.close()

    def close(self) -> None:
        self.settle()
        self._dismiss()
        for helper in self._helpers:
            helper.join()
        self._start_over()

    def _start_over(self) -> None:
        self._owner = os.getpid()
        self._job = None
        self._helpers: list[threading.Thread] = []
        self._inbox: _Inbox = SimpleQueue()
        self._dismiss = weakref.finalize(self, self._inbox.put, None)
