"""The threads at both ends of a pipeline: one to read each recording, and one to feed each sink."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from typing import Self

from streamfuse.capture import DamagedSourceError, Source
from streamfuse.capture.shortfall import Clock, RecentCount, shortfall
from streamfuse.frame import Frame
from streamfuse.pipeline.channel import Channel
from streamfuse.sample import Sample
from streamfuse.sinks import Sink

Timer = Callable[[], AbstractContextManager[None]]

QUEUE_LENGTH = 4
_PATIENCE_SECONDS = 1.0
_STUCK_SECONDS = 5.0
_TOLERATED_DROPS = 0.1


def start_thread(name: str, job: Callable[[], None], *, daemon: bool = True) -> threading.Thread:
    """It inherits the caller's context variables."""
    thread = threading.Thread(target=copy_context().run, args=[job], name=name, daemon=daemon)
    thread.start()
    return thread


@contextmanager
def read_ahead(
    source: Source,
    on_damage: Callable[[str], None],
    stretch: tuple[float, float] = (0, math.inf),
    timer: Timer = nullcontext,
) -> Iterator[Iterator[Frame]]:
    """A source's frames, decoded on another thread. Errors other than damage are raised."""
    channel = Channel[Frame | BaseException](QUEUE_LENGTH)
    start, end = stretch

    def read() -> None:
        try:
            frames = iter(source.stretch(start if start > 0 else -math.inf, end))
            while True:
                with timer():
                    frame = next(frames, None)
                if frame is None or not channel.put(frame):
                    break
            if isinstance(frames, Generator):
                frames.close()
        except BaseException as error:
            channel.put(error)
        channel.close()

    def take() -> Iterator[Frame]:
        for item in channel:
            if isinstance(item, DamagedSourceError):
                on_damage(str(item))
            elif isinstance(item, BaseException):
                raise item
            else:
                yield item

    thread = start_thread("read", read)
    try:
        yield take()
    finally:
        channel.close()
        thread.join(_PATIENCE_SECONDS)  # a source that is stuck must not hold the exit up


class SinkWorker:
    """Opens a sink, feeds it from a channel, and closes it, all on one thread.

    As a context manager it waits for all of that, and raises the sink's error.
    """

    def __init__(
        self,
        sink: Sink,
        source: Source,
        channel: Channel[Sample],
        *,
        clock: Clock = time.monotonic,
        timer: Timer = nullcontext,
    ) -> None:
        self.sink, self.channel = sink, channel
        self._source, self._clock, self._timer = source, clock, timer
        self._written, self._lost = RecentCount(clock), RecentCount(clock)
        self._thread: threading.Thread | None = None
        self._failure: BaseException | None = None
        self._busy_since = self._deadline = math.inf
        self._is_finished = False

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException as error:
            self.__exit__(type(error))
            raise
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.finish(finished=failure is None)
        self.join()
        if self._failure and failure is None:
            raise self._failure

    def start(self, on_failure: Callable[[BaseException], None] = lambda _: None) -> None:
        """Returns once the sink is open, and raises the error if it does not open."""
        opened = threading.Event()

        def run() -> None:
            try:
                self.open()
                opened.set()
                try:
                    self.serve()
                except BaseException as error:
                    self._failure = error
                self.close()
            except BaseException as error:
                self._failure = self._failure or error
            if self._failure:
                on_failure(self._failure)
            self.channel.close()
            opened.set()

        self._thread = start_thread("write", run, daemon=self.channel.drops)
        opened.wait()
        if self._failure:
            raise self._failure

    def offer(self, sample: Sample) -> None:
        dropped = self.channel.dropped
        self.channel.put(sample)
        self._lost.add(self.channel.dropped - dropped)
        if self._failure and not self.channel.drops:
            raise self._failure

    def open(self) -> None:
        self.sink.open(self._source)

    def serve(self) -> None:
        for sample in self.channel:
            if self._clock() > self._deadline:
                return
            self._busy_since = self._clock()
            with self._timer():
                self.sink.write_sample(sample)
            self._busy_since = math.inf
            self._written.add()

    def close(self) -> None:
        with self._timer():
            self.sink.close(finished=self._is_finished and not self._failure)

    def finish(self, *, finished: bool, seconds: float = math.inf) -> None:
        """Take no more samples, and write those in the channel for at most `seconds`."""
        if self._deadline == math.inf:
            self._deadline, self._is_finished = self._clock() + seconds, finished
        self.channel.close()

    def join(self, seconds: float | None = None) -> None:
        if self._thread:
            self._thread.join(seconds)

    @property
    def problem(self) -> str | None:
        """A sink that hangs, as on a dead network disk, cannot say so itself."""
        is_stuck = self._clock() - self._busy_since > _STUCK_SECONDS
        stuck = f"Writing to {self.sink.name} hangs, and its frames are lost."
        return self.sink.problem or (stuck if is_stuck else None)

    @property
    def shortfall(self) -> str | None:
        """It writes, but loses too many frames. One that writes nothing has a `problem`."""
        step = f"Writing to {self.sink.name} is too slow"
        lost, written = self._lost.total, self._written.total
        return shortfall(step, lost, lost + written, _TOLERATED_DROPS) if written else None
