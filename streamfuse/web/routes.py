"""Every path that the live server answers."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from time import time
from urllib.parse import quote

from aiohttp import web

from streamfuse.camera_log import CAMERA
from streamfuse.config.live import WebSettings
from streamfuse.web import aligning, control, looking_back, viewing, watching
from streamfuse.web.camera import CameraView
from streamfuse.web.metrics import prometheus_text
from streamfuse.web.server import Server

CameraHandler = Callable[[web.Request, CameraView], Awaitable[web.StreamResponse]]


async def _align(
    answer: aligning.Answer, request: web.Request, camera: CameraView
) -> web.StreamResponse:
    return await answer(camera.aligner, request)


CAMERA_ROUTES: list[tuple[Callable[..., web.RouteDef], str, CameraHandler]] = [
    (web.get, "status", control.status),
    (web.post, "control", control.control),
    (web.get, "frame.jpg", viewing.frame),
    (web.get, "snapshot.jpg", viewing.snapshot),
    (web.get, "stream.mjpg", viewing.mjpeg),
    (web.get, "stream.ts", viewing.transport_stream),
    (web.get, "temperature", viewing.temperature),
    (web.get, "events", watching.events),
    (web.get, "events/{event}.jpg", watching.event_snapshot),
    (web.get, "zones", watching.zones),
    (web.put, "zones", watching.set_zones),
    (web.get, "timeline", looking_back.timeline),
    (web.get, "piece.mp4", looking_back.piece),
    (web.post, "clip", looking_back.clip_link),
    (web.get, "clip.mp4", looking_back.clip),
    *((web.post, path, partial(_align, answer)) for path, answer in aligning.PATHS.items()),
]
"""Under /cameras/NAME/, and with a single camera also under /."""


@contextmanager
def serve(
    settings: WebSettings, cameras: Sequence[CameraView], *, is_site: bool = False
) -> Iterator[Server]:
    """With `is_site`, as for a config with `cameras`, health and metrics name each camera."""
    with ExitStack() as stack:
        for camera in cameras:
            stack.callback(camera.pictures.close)
        server = stack.enter_context(Server(settings, _Site(cameras, is_site).routes()))
        for camera in cameras:
            camera.name = server.address + (_path(camera) if is_site else "")
            camera.streams.name = f"{camera.name}stream.ts"
        yield server


class _Site:
    def __init__(self, cameras: Sequence[CameraView], is_site: bool) -> None:
        self._cameras = {camera.camera: camera for camera in cameras}
        self._is_site = is_site

    def routes(self) -> Iterator[web.RouteDef]:
        yield web.get("/cameras", self._list)
        if len(self._cameras) > 1:
            yield web.get("/status", self._list)
        yield web.get("/cameras/{camera}/", self._page)
        for start in ("/", "/cameras/{camera}/"):
            yield web.get(f"{start}healthz", self._health)
            yield web.get(f"{start}metrics", self._metrics)
            for method, path, handler in CAMERA_ROUTES:
                if start + path != "/status" or len(self._cameras) == 1:
                    yield method(start + path, partial(self._answer, handler))

    def _named(self, request: web.Request) -> list[CameraView]:
        """The camera in the path, or else all."""
        name = request.match_info.get("camera")
        if name is None:
            return list(self._cameras.values())
        if name not in self._cameras:
            raise web.HTTPNotFound(text=f"The cameras are {', '.join(self._cameras)}.")
        return [self._cameras[name]]

    async def _answer(self, handler: CameraHandler, request: web.Request) -> web.StreamResponse:
        camera, *others = self._named(request)
        if others:
            example = _path(camera) + request.path[1:]
            raise web.HTTPNotFound(text=f"There are several cameras. Name one, as in /{example}.")
        CAMERA.set(camera.camera if self._is_site else None)
        return await handler(request, camera)

    async def _page(self, request: web.Request) -> web.Response:
        """The address is relative, so that it holds behind a proxy too."""
        (camera,) = self._named(request)
        query = f"?{request.rel_url.raw_query_string}".rstrip("?")
        place = f"../../{query}#camera={quote(camera.camera, safe='')}"
        return web.Response(status=302, headers={"Location": place})

    async def _list(self, request: web.Request) -> web.Response:
        cameras = [{**control.facts(request, c), "path": _path(c)} for c in self._named(request)]
        return web.json_response({"now": time(), "cameras": cameras})

    async def _health(self, request: web.Request) -> web.Response:
        statuses = {camera.camera: camera.status() for camera in self._named(request)}
        healthy = {name: status["healthy"] for name, status in statuses.items()}
        answer = {
            "healthy": all(healthy.values()),
            "problems": [
                f"{name}: {problem}" if self._is_site else problem
                for name, status in statuses.items()
                for problem in status["problems"]
            ],
        } | ({"cameras": healthy} if self._is_site else {})
        return web.json_response(answer, status=200 if answer["healthy"] else 503)

    async def _metrics(self, request: web.Request) -> web.Response:
        statuses = [control.facts(request, camera) for camera in self._named(request)]
        kind = "text/plain; version=0.0.4; charset=utf-8"
        text = prometheus_text(statuses, is_site=self._is_site)
        return web.Response(body=text, headers={"Content-Type": kind})


def _path(camera: CameraView) -> str:
    return f"cameras/{quote(camera.camera, safe='')}/"
