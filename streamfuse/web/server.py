"""The socket and thread of a web server, with the page's files and the guard before all else."""

import asyncio
import errno
import logging
import os
import socket
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from streamfuse.config.live import WebSettings
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.web.access import Access

logger = logging.getLogger("streamfuse")

ACCESS = web.AppKey("access", Access)
_RUNNER = web.AppKey("runner", web.AppRunner)
_USUAL_PORT = 8080
_CLOSING_SECONDS = 0.5
"""A request that hangs on a dead disk is left behind."""
_LARGEST_BODY = 512 * 1024
_STATIC = Path(__file__).with_name("static")
# The system's own table is not asked, because on Windows it may call JavaScript plain text.
_KINDS = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".webmanifest": "application/manifest+json",
}


class Server:
    """Serves `routes` for the length of a `with` block. `page` is the static file at /."""

    address: str
    url: str
    """The address with the token, if there is one."""

    def __init__(
        self,
        settings: WebSettings,
        routes: Iterable[web.RouteDef],
        page: str = "index.html",
        title: str = "The live view",
    ) -> None:
        self._settings, self._title = settings, title
        self._access = Access(settings)
        self._files = {
            f"/static/{path.relative_to(_STATIC).as_posix()}": (path.read_bytes(), kind)
            for path in _STATIC.rglob("*")
            if (kind := _KINDS.get(path.suffix))
        }
        self._files["/"] = self._files[f"/static/{page}"]
        self._files["/align.html"] = self._files["/static/align.html"]
        self._app = web.Application(middlewares=[self._guard], client_max_size=_LARGEST_BODY)
        self._app[ACCESS] = self._access
        self._app.on_response_prepare.append(self._add_headers)
        self._app.add_routes([*(web.get(path, self._file) for path in self._files), *routes])

    def __enter__(self) -> Self:
        listener = self._listen()
        host, port = listener.getsockname()[:2]
        host = socket.gethostname() if host in ("0.0.0.0", "::") else host
        started: Future[None] = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(listener, started)], name="web", daemon=True
        )
        self._thread.start()
        started.result()
        self.address = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        token = self._access.token
        self.url = f"{self.address}?token={quote(token, safe='')}" if token else self.address
        logger.info("%s is at %s", self._title, self.address)
        if self._access.is_generated:
            logger.info("It needs a token. The address with a new one is printed once.")
            print(self.url, flush=True)  # Not through the log, which others may read.
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_CLOSING_SECONDS)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._access.check_site(request)
        if request.path not in self._files and not self._access.admits(request):
            raise web.HTTPUnauthorized(text="A token is needed.")
        try:
            return await handler(request)
        except StreamfuseError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except OSError as error:
            raise web.HTTPServiceUnavailable(text=f"The server failed: {error.strerror}.") from None

    async def _file(self, request: web.Request) -> web.Response:
        """These hold nothing secret. Without a token, the page asks for one."""
        body, kind = self._files[request.path]
        status = 401 if request.path == "/" and not self._access.admits(request) else 200
        return web.Response(body=body, status=status, headers={"Content-Type": kind})

    async def _add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        ancestors = " ".join(self._settings.frame_ancestors) or "'none'"
        response.headers.update(
            {
                "Cache-Control": "no-store",
                "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
                f"media-src 'self' blob:; frame-ancestors {ancestors}",
                "Cross-Origin-Resource-Policy": "same-origin",
                "Referrer-Policy": "no-referrer",
                "X-Content-Type-Options": "nosniff",
            }
        )

    def _listen(self) -> socket.socket:
        host, port = self._settings.address
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        if port is None:
            with suppress(OSError):
                return socket.create_server((host, _USUAL_PORT), family=family)
        try:
            return socket.create_server((host, port or 0), family=family)
        except OSError as error:
            code = error.errno or 0
            cause = os.strerror(code) if code > 0 else "The host is unknown"
            # A port comes free, and an address or a name comes with the network.
            kind = InputError if code == errno.EACCES else StreamfuseError
            raise kind(
                f"Cannot serve the view on {host}:{port}. {cause}. Give --web another address."
            ) from None

    async def _serve(self, listener: socket.socket, started: Future[None]) -> None:
        try:
            self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
            runner = self._app[_RUNNER] = web.AppRunner(
                self._app,
                access_log=None,
                logger=_quiet_logger(),
                handler_cancellation=True,
                shutdown_timeout=0.05,
                keepalive_timeout=30,
            )
            await runner.setup()
            await web.SockSite(runner, listener).start()
        except BaseException as error:
            listener.close()
            started.set_exception(error)
            return
        started.set_result(None)
        await self._closing.wait()
        for connection in runner.server.connections if runner.server else ():
            if connection.transport:
                connection.transport.abort()
        await runner.cleanup()


def count_viewers(request: web.Request) -> int:
    server = request.app[_RUNNER].server
    return len(server.connections) if server else 0


def _quiet_logger() -> logging.Logger:
    """aiohttp quotes malformed requests, and with them their tokens."""
    return logging.Logger("streamfuse.web", logging.CRITICAL)
