"""Recorded footage. A request names times and never a file, so only a recorder's own are read."""

import asyncio
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, Self

from aiohttp import web
from pydantic import model_validator

from streamfuse.config.section import Section
from streamfuse.errors import StreamfuseError
from streamfuse.sinks.footage import Footage
from streamfuse.sinks.playback import clip_seconds, piece_after, piece_at, write_clip
from streamfuse.web.camera import CameraView
from streamfuse.web.requests import UnixTime, body_as, query_as
from streamfuse.web.server import ACCESS
from streamfuse.web.watching import MOST_EVENTS, events_between

_DAY = 86400
_CLIP_WRITER = ThreadPoolExecutor(1, thread_name_prefix="clip")
"""One clip at a time, so that downloads cannot crowd out the cameras."""


class _Span(Section):
    start: UnixTime | None = None
    end: UnixTime | None = None


class _Position(Section):
    at: UnixTime = 0
    after: str | None = None


class _ClipRequest(Section):
    start: UnixTime
    end: UnixTime

    @model_validator(mode="after")
    def _ends_after_its_start(self) -> Self:
        if self.end <= self.start:
            raise ValueError("a clip should end after its start")
        return self


async def timeline(request: web.Request, camera: CameraView) -> web.Response:
    span, now, footage = query_as(_Span, request), time.time(), camera.footage
    end = now if span.end is None else span.end
    start = end - _DAY if span.start is None else span.start

    def describe() -> dict[str, Any]:
        events = []
        with suppress(StreamfuseError):  # A damaged store must not hide the footage.
            events = events_between(camera, start, end, MOST_EVENTS + 1)
        return {
            "first": next((each.start for each in footage.segments()), None) if footage else None,
            "spans": footage.spans(start, end) if footage else [],
            "events": events[:MOST_EVENTS],
            "more_events": len(events) > MOST_EVENTS,
        }

    found = await asyncio.to_thread(describe)
    return web.json_response({"now": now, "start": start, "end": end, **found})


async def piece(request: web.Request, camera: CameraView) -> web.Response:
    position, footage = query_as(_Position, request), _footage(camera)
    if position.after is None:
        found = await asyncio.to_thread(piece_at, footage, position.at)
    else:
        found = await asyncio.to_thread(piece_after, footage, position.after)
    if found is None:
        return web.Response(status=204)
    headers = {
        "X-Start": str(found.start),
        "X-Duration": str(found.duration),
        "X-Codec": found.codec,
        "X-Bookmark": found.bookmark,
    }
    return web.Response(body=found.content, content_type="video/mp4", headers=headers)


async def clip_link(request: web.Request, camera: CameraView) -> web.Response:
    """A browser's download sends no header, and would keep a token in its history."""
    asked = await body_as(_ClipRequest, request)
    seconds = await asyncio.to_thread(clip_seconds, _footage(camera), asked.start, asked.end)
    target = request.rel_url.with_name("clip.mp4").with_query(asked.model_dump())
    link = request.app[ACCESS].with_ticket(target)
    return web.json_response({"url": f"clip.mp4?{link.raw_query_string}", "seconds": seconds})


async def clip(request: web.Request, camera: CameraView) -> web.Response:
    asked, loop = query_as(_ClipRequest, request), asyncio.get_running_loop()
    file, start = await loop.run_in_executor(_CLIP_WRITER, _clip_file, _footage(camera), asked)
    headers = camera.attachment(start, ".mp4")
    return web.Response(body=file, content_type="video/mp4", headers=headers)


def _clip_file(footage: Footage, asked: _ClipRequest) -> tuple[IO[bytes], float]:
    """The clip, and the time at which its footage begins.

    An ordinary MP4 is finished at its start, so it cannot be sent while it is made.
    """
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    try:
        spans = footage.spans(asked.start, asked.end)
        write_clip(footage, asked.start, asked.end, file)
        file.seek(0)
    except BaseException:
        file.close()
        raise
    return file, max(asked.start, spans[0][0]) if spans else asked.start


def _footage(camera: CameraView) -> Footage:
    if camera.footage is None:
        raise web.HTTPNotFound(text="This camera is not recorded. Start it with --record.")
    return camera.footage
