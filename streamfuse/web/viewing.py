"""The live picture: as JPEG, MJPEG and H.264, and the temperature at a point of it."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress

from aiohttp import web
from pydantic import Field

from streamfuse.config.section import Section
from streamfuse.limits import MAX_SIDE, MIN_SIDE
from streamfuse.sample import ViewName
from streamfuse.web.camera import CameraView
from streamfuse.web.requests import query_as
from streamfuse.web.streams import MAX_STREAM_SIDE

_PATIENCE = 10.0
"""Seconds to wait for a picture, and for a viewer to take one."""
_SEND_BUFFER = 128 * 1024
"""Bytes. The system's own megabytes would put a slow viewer many seconds behind."""


class _Picture(Section):
    view: ViewName = "fused"
    after: int = 0
    width: int | None = Field(default=None, ge=MIN_SIDE, le=MAX_SIDE)


class _Stream(Section):
    width: int | None = Field(default=None, ge=MIN_SIDE, le=MAX_STREAM_SIDE)
    height: int | None = Field(default=None, ge=MIN_SIDE, le=MAX_STREAM_SIDE)


class _Point(Section):
    x: float = Field(ge=0, le=1)
    y: float = Field(ge=0, le=1)


async def frame(request: web.Request, camera: CameraView) -> web.Response:
    """The page asks for each picture when it has shown the last, so none waits in a buffer."""
    asked = query_as(_Picture, request)
    camera.require_running()
    number, jpeg = await _in_time(camera.pictures.next(asked.view, asked.after, asked.width))
    return web.Response(body=jpeg, content_type="image/jpeg", headers={"X-Frame": str(number)})


async def snapshot(request: web.Request, camera: CameraView) -> web.Response:
    response = await frame(request, camera)
    response.headers.update(camera.attachment(time.time(), ".jpg"))
    return response


async def mjpeg(request: web.Request, camera: CameraView) -> web.StreamResponse:
    asked = query_as(_Picture, request)
    camera.require_running()

    async def parts() -> AsyncIterator[bytes]:
        number = 0
        while True:
            number, jpeg = await camera.pictures.next(asked.view, number, asked.width)
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            yield head.encode() + jpeg + b"\r\n"

    return await _send(request, "multipart/x-mixed-replace; boundary=frame", parts())


async def transport_stream(request: web.Request, camera: CameraView) -> web.StreamResponse:
    asked = query_as(_Stream, request)
    camera.require_running()
    with camera.streams.reading((asked.width, asked.height)) as reader:

        async def chunks() -> AsyncIterator[bytes]:
            while chunk := await reader.chunks.get():
                yield chunk

        return await _send(request, "video/mp2t", chunks())


async def temperature(request: web.Request, camera: CameraView) -> web.Response:
    point = query_as(_Point, request)
    camera.require_running()
    _, sample = await _in_time(camera.pictures.newest())

    def measure() -> float | None:
        temperatures = sample.temperatures
        return temperatures.at(point.x, point.y) if temperatures else None

    return web.json_response({"celsius": await asyncio.to_thread(measure), "unit": camera.unit})


async def _in_time[Answer](waiting: Awaitable[Answer]) -> Answer:
    try:
        return await asyncio.wait_for(waiting, _PATIENCE)
    except TimeoutError:
        raise web.HTTPServiceUnavailable(text="There is no new picture.") from None


async def _send(
    request: web.Request, kind: str, chunks: AsyncIterator[bytes]
) -> web.StreamResponse:
    response, transport = web.StreamResponse(headers={"Content-Type": kind}), request.transport
    if transport is None or request.method == "HEAD":
        return response
    connection = transport.get_extra_info("socket")
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
    with suppress(ConnectionError, TimeoutError):
        await response.prepare(request)
        async for chunk in chunks:
            async with asyncio.timeout(_PATIENCE):
                await response.write(chunk)
    transport.abort()
    return response
