"""A few seconds of running feeds, held in memory so that they can be read like files."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from streamfuse.capture.feed import Feed
from streamfuse.capture.source import Source
from streamfuse.frame import Frame

_MOST_PIXELS = 600_000
"""Larger frames are held halved. Alignment looks at no more detail than that."""


class Excerpt(Source):
    def __init__(self, feed: Feed, start: float, most_fps: float) -> None:
        self.name = feed.source.name
        self.paths = feed.source.paths
        self.fps = min(1 / feed.interval, most_fps)
        self._start = start
        self._least_step = 0.7 / most_fps
        self._held: list[Frame] = []
        self._size: tuple[int, int] | None = None

    def __len__(self) -> int:
        return len(self._held)

    def add(self, frame: Frame) -> None:
        moment = frame.time - self._start
        self._size = self._size or (frame.width, frame.height)
        is_early = moment < (self._held[-1].time + self._least_step if self._held else 0)
        if is_early or frame.is_held or (frame.width, frame.height) != self._size:
            return
        while frame.width * frame.height > _MOST_PIXELS:
            frame = frame.resize(frame.width // 2, frame.height // 2)
        # Copies, because a decoder never gives back the buffers that it once needed.
        chroma = frame.chroma and (frame.chroma[0].copy(), frame.chroma[1].copy())
        self._held.append(replace(frame, time=moment, luma=frame.luma.copy(), chroma=chroma))
        self.duration = moment

    def frames(self) -> Iterator[Frame]:
        return (frame.resize(*self._size) for frame in self._held if self._size)

    def stretch(self, start: float, end: float = math.inf) -> Iterator[Frame]:
        """Excerpts share a clock, so their times do not count from their own first frames."""
        return (frame for frame in self.frames() if start <= frame.time < end)


def take_excerpts(
    feeds: Sequence[Feed], start: float, seconds: float, most_fps: float, stopping: threading.Event
) -> list[Excerpt]:
    """One for each feed, all counting from `start`. A feed named twice gives the same one."""
    excerpts = {feed: Excerpt(feed, start, most_fps) for feed in feeds}
    with ExitStack() as stack:
        for feed, excerpt in excerpts.items():
            stack.enter_context(feed.listening(excerpt.add))
        stopping.wait(seconds)
    return [excerpts[feed] for feed in feeds]
