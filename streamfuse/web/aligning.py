"""Alignment by hand: the same paths serve `streamfuse align --web` and each live camera."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from threading import Event

import cv2
import numpy as np
from aiohttp import web

from streamfuse.align.matching import Choice, Matching
from streamfuse.config.live import WebSettings
from streamfuse.web.requests import body_as
from streamfuse.web.server import Server

_IDLE_SECONDS = 1800.0
"""After so long without a request, the footage that a live camera lent is let go."""
_QUALITY = 92

type Answer = Callable[[Aligner, web.Request], Awaitable[web.StreamResponse]]


class Aligner:
    """Answers the page from what `begin` gives, which for cameras takes a few seconds."""

    def __init__(self, begin: Callable[[], Matching]) -> None:
        self.saved = Event()
        self._begin = begin
        self._matching: Matching | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._turn = asyncio.Lock()
        """A source is read by one request at a time."""

    def forget(self) -> None:
        self._matching = None

    async def start(self, _: web.Request) -> web.Response:
        self._matching = matching = await self._run(self._begin)
        return web.json_response(matching.describe())

    async def thermal(self, request: web.Request) -> web.Response:
        return await self._picture(self._current().thermal, request)

    async def visible(self, request: web.Request) -> web.Response:
        return await self._picture(self._current().visible, request)

    async def preview(self, request: web.Request) -> web.Response:
        return await self._picture(self._current().preview, request)

    async def offset(self, request: web.Request) -> web.Response:
        measure = partial(self._current().measure_offset, await body_as(Choice, request))
        offset, drift = await self._run(measure)
        return web.json_response({"offset": offset, "drift": drift})

    async def save(self, request: web.Request) -> web.Response:
        path: Path = await self._run(partial(self._current().save, await body_as(Choice, request)))
        response = web.json_response({"file": str(path)})
        try:  # The server may close once the rig is saved, so the answer leaves first.
            await response.prepare(request)
            await response.write_eof()
        finally:
            self.forget()
            self.saved.set()
        return response

    def _current(self) -> Matching:
        if self._matching is None:
            raise web.HTTPConflict(text="These pictures are gone. Take new ones, or reload.")
        return self._matching

    async def _picture(
        self, draw: Callable[[Choice], np.ndarray], request: web.Request
    ) -> web.Response:
        choice, options = await body_as(Choice, request), [cv2.IMWRITE_JPEG_QUALITY, _QUALITY]
        jpeg = await self._run(lambda: cv2.imencode(".jpg", draw(choice), options)[1].tobytes())
        return web.Response(body=jpeg, content_type="image/jpeg")

    async def _run[T](self, work: Callable[[], T]) -> T:
        async def in_turn() -> T:
            async with self._turn:
                return await asyncio.to_thread(work)

        if self._expiry:
            self._expiry.cancel()
        self._expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.forget)
        return await asyncio.shield(in_turn())  # A closed tab must not end its thread's turn.


PATHS: dict[str, Answer] = {
    "align/start": Aligner.start,
    "align/thermal.jpg": Aligner.thermal,
    "align/visible.jpg": Aligner.visible,
    "align/preview.jpg": Aligner.preview,
    "align/offset": Aligner.offset,
    "align/save": Aligner.save,
}
"""Each takes a POST."""


def serve_until_saved(settings: WebSettings, matching: Matching) -> None:
    aligner = Aligner(lambda: matching)
    routes = [web.post(f"/{path}", partial(answer, aligner)) for path, answer in PATHS.items()]
    with Server(settings, routes, page="align.html", title="The page for matching points"):
        while not aligner.saved.wait(0.5):  # Windows delivers Ctrl-C only between waits.
            pass
