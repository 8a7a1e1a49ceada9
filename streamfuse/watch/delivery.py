"""Telling a listener from a thread of its own, so that a slow or dead one delays nothing."""

import logging
import math
import threading
import time
from collections import deque
from contextvars import copy_context

from streamfuse.errors import StreamfuseError
from streamfuse.watch.event import Event, Listener

logger = logging.getLogger("streamfuse")

MOST_WAITING = 500
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 30.0
TIDY_SECONDS = 10.0


class Delivery(Listener):
    """Keeps the order, and tries again for as long as the listener raises StreamfuseError.

    `close` gives what is waiting one more try, for up to `patience` seconds.
    """

    def __init__(self, listener: Listener, patience: float) -> None:
        self._listener = listener
        self._patience = patience
        self._waiting: deque[Event] = deque(maxlen=MOST_WAITING)
        self._arrival = threading.Condition()
        self._is_closing = threading.Event()
        self._failure: str | None = None
        self._thread = threading.Thread(
            target=self._run, name="streamfuse-events", daemon=True, context=copy_context()
        )
        self._thread.start()

    @property
    def problem(self) -> str | None:  # type: ignore[override]
        return self._failure or self._listener.problem

    def tell(self, event: Event) -> None:
        with self._arrival:
            outdated = [e for e in self._waiting if (e.id, e.phase) == (event.id, "update")]
            for each in outdated:
                self._waiting.remove(each)
            self._waiting.append(event)
            self._arrival.notify()

    def close(self) -> None:
        with self._arrival:
            self._is_closing.set()
            self._arrival.notify()
        self._thread.join(self._patience)

    def _run(self) -> None:
        tidied = -math.inf
        try:
            while self._waiting or not self._is_closing.is_set():
                if time.monotonic() - tidied >= TIDY_SECONDS:
                    tidied = time.monotonic()
                    self._listener.tidy()
                if (events := self._next()) and not self._deliver(events):
                    return
                self._is_closing.wait(self._listener.gathers)
        finally:
            self._listener.close()

    def _next(self) -> list[Event]:
        with self._arrival:
            self._arrival.wait_for(lambda: self._waiting or self._is_closing.is_set(), TIDY_SECONDS)
            count = len(self._waiting) if self._listener.gathers else min(len(self._waiting), 1)
            return [self._waiting.popleft() for _ in range(count)]

    def _deliver(self, events: list[Event]) -> bool:
        pause = _FIRST_RETRY_SECONDS
        while True:
            try:
                self._listener.tell_all(events)
            except StreamfuseError as error:
                if self._failure is None:
                    logger.warning("%s Events wait until that works again.", error)
                self._failure = str(error)
            else:
                self._failure = None
                return True
            if self._is_closing.is_set():
                return False
            self._is_closing.wait(pause)
            pause = min(2 * pause, _LAST_RETRY_SECONDS)
