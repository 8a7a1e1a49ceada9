"""The newest sample as JPEG: made when a viewer asks, and once for all who do."""

import asyncio
import math
import time
from concurrent.futures import ThreadPoolExecutor

import cv2

from streamfuse.canvas import scaled_size
from streamfuse.sample import Sample, ViewName

_MOST_KEPT = 16
"""Pictures of different views and widths."""
_LINGERING_SECONDS = 3.0
"""For so long after a request, the next one is expected."""


class Pictures:
    """It belongs to the server's event loop, except for `are_wanted`, `offer` and `forget`."""

    _loop: asyncio.AbstractEventLoop

    def __init__(self, quality: int) -> None:
        self.encoded = 0
        self._quality = quality
        self._newest: tuple[int, Sample | None] = 0, None
        self._jpegs: dict[tuple[ViewName, int | None], tuple[int, asyncio.Future[bytes]]] = {}
        self._waiting = 0
        self._asked = -math.inf
        self._arrival = asyncio.Event()
        self._encoder = ThreadPoolExecutor(1, thread_name_prefix="jpeg")

    @property
    def are_wanted(self) -> bool:
        return self._waiting > 0 or time.monotonic() - self._asked < _LINGERING_SECONDS

    def offer(self, sample: Sample) -> None:
        if not sample.needs_picture:
            self.forget()
            return
        self._newest = self._newest[0] + 1, sample
        if self._waiting:  # With no viewer, the loop sleeps on.
            self._loop.call_soon_threadsafe(self._arrival.set)

    def forget(self) -> None:
        """The last picture of a camera that is stopped or idle must not pass for a live one."""
        self._newest = self._newest[0], None

    async def newest(self, after: int = 0) -> tuple[int, Sample]:
        """The newest sample and its number, once that is another than number `after`."""
        self._loop = asyncio.get_running_loop()
        self._waiting += 1
        try:
            number, sample = self._newest
            while sample is None or number == after:
                self._arrival.clear()
                await self._arrival.wait()
                number, sample = self._newest
            return number, sample
        finally:
            self._asked = time.monotonic()
            self._waiting -= 1

    async def next(self, view: ViewName, after: int, width: int | None = None) -> tuple[int, bytes]:
        """As `newest`, but the sample's picture."""
        number, sample = await self.newest(after)
        made = self._jpegs.pop((view, width), None)
        # One that is still being made is shared too, so that work never piles up.
        if made is None or (made[0] != number and (made[1].done() or made[0] == after)):
            work = self._loop.run_in_executor(self._encoder, self._encode, sample, view, width)
            made = number, work
        self._jpegs[view, width] = made
        if len(self._jpegs) > _MOST_KEPT:
            del self._jpegs[next(iter(self._jpegs))]
        return made[0], await asyncio.shield(made[1])

    def close(self) -> None:
        self._encoder.shutdown(cancel_futures=True)

    def _encode(self, sample: Sample, view: ViewName, width: int | None) -> bytes:
        frame = sample.view(view)
        if width and width < frame.width:
            frame = frame.resize(*scaled_size(frame, width / frame.width))
        self.encoded += 1
        pixels = frame.to_grey() if frame.chroma is None else frame.to_rgb()
        if pixels.ndim == 3:
            cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR, pixels)
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1].tobytes()
