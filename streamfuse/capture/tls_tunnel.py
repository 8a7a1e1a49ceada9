"""TLS on FFmpeg's behalf: it speaks plainly to a port on loopback, and is barred from TLS itself.

FFmpeg's own checks differ by version and system, do not reach a playlist's segments, give no cause,
and cannot accept a camera's certificate that lacks its address. Each server gets one local port.
Addresses in redirects and playlists are replaced by local ones, so that those are checked too.
"""

import asyncio
import os
import re
import socket
import ssl
import threading
from asyncio import StreamReader, StreamWriter
from contextlib import ExitStack
from typing import NamedTuple
from urllib.parse import urlsplit

from streamfuse.capture.tls_trust import Trust, UntrustedError
from streamfuse.errors import StreamfuseError

NO_TLS = {"protocol_blacklist": "tls"}
"""FFmpeg's options for every connection, so that an address that slips past is not opened."""

_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_SERVER = rb"((?:(?:http|rtsp)s?:)?//[^/\s\"?#]+)"
_IN_HEAD = re.compile(rb"(^Location:[ \t]*)" + _SERVER, re.I | re.M)
_IN_PLAYLIST = re.compile(rb"(^|URI=\")" + _SERVER, re.I | re.M)
_PLAYLIST_START = b"#EXTM3U"
_CONNECTING_SECONDS = 10.0
_MOST_SERVERS = 64
_LONGEST_TEXT = 4_000_000
_CHUNK = 1 << 18


class TlsServer(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def is_encrypted(self) -> bool:
        return self.scheme.endswith("s")

    @property
    def host_header(self) -> bytes:
        host = f"[{self.host.partition('%')[0]}]" if ":" in self.host else self.host
        return (host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}").encode()


class Tunnel:
    def __init__(self, trust: Trust) -> None:
        self._trust = trust
        self._failure: StreamfuseError | None = None
        self._listeners: dict[TlsServer, socket.socket] = {}
        self._connections: set[asyncio.Task] = set()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="tls-tunnel", daemon=True)
        self._thread.start()

    def local(self, url: str) -> str:
        """The address at which FFmpeg reaches `url`."""
        scheme, login, place, rest = re.split(r"://([^/?#]*@)?([^/?#]*)", url, maxsplit=1)
        scheme, parts = scheme.lower(), urlsplit(f"//{place}")
        origin = TlsServer(scheme, parts.hostname or "", parts.port or _PORTS[scheme])
        if origin not in self._listeners:
            if len(self._listeners) == _MOST_SERVERS:
                raise StreamfuseError(f"it refers to more than {_MOST_SERVERS} servers")
            self._listeners[origin] = listener = socket.create_server(("127.0.0.1", 0))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            asyncio.run_coroutine_threadsafe(self._serve(listener, origin), self._loop)
        port = self._listeners[origin].getsockname()[1]
        return f"{scheme.removesuffix('s')}://{login or ''}127.0.0.1:{port}{rest}"

    def take_failure(self) -> StreamfuseError | None:
        """Why a connection was last dropped, as a clause. FFmpeg sees only that it was."""
        failure, self._failure = self._failure, None
        return failure

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(2)

    def _run(self) -> None:
        with self._runner:
            self._runner.run(self._wait_until_closed())

    async def _wait_until_closed(self) -> None:
        await self._closing.wait()
        if self._connections:  # FFmpeg's TEARDOWN may be on its way.
            await asyncio.wait(self._connections, timeout=0.3)

    async def _serve(self, listener: socket.socket, origin: TlsServer) -> None:
        def accept(reader: StreamReader, writer: StreamWriter) -> None:
            task = asyncio.create_task(self._carry(origin, reader, writer))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)

        await (await asyncio.start_server(accept, sock=listener)).serve_forever()

    async def _carry(self, origin: TlsServer, requests: StreamReader, client: StreamWriter) -> None:
        is_http = origin.scheme.startswith("http")
        with ExitStack() as stack:
            stack.callback(client.close)
            try:
                answers, server = await self._connect(origin)
                stack.callback(server.transport.abort)
                if is_http:
                    server.write(_addressed_to(origin, await _read_head(requests)))
                pass_answers = self._pass_http_answer if is_http else self._pass_rtsp_answers
                ways = _copy(requests, server), pass_answers(origin, answers, client)
                tasks = [asyncio.create_task(way) for way in ways]
                for task in tasks:
                    stack.callback(task.cancel)
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for error in [task.exception() for task in tasks if task.done()]:
                    if error:
                        raise error
            except StreamfuseError as failure:
                self._failure = failure
            except (OSError, EOFError, ValueError):
                pass  # FFmpeg reports a connection that breaks.

    async def _connect(self, origin: TlsServer) -> tuple[StreamReader, StreamWriter]:
        connect = self._trust.connect if origin.is_encrypted else asyncio.open_connection
        try:
            return await asyncio.wait_for(connect(origin.host, origin.port), _CONNECTING_SECONDS)
        except ssl.SSLError as error:
            cause = (
                f"the TLS handshake failed ({error.reason}). Check that this port is the one for "
                f"{origin.scheme}://, and that the device has TLS 1.2 or later"
            )
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0  # asyncio words a refusal obscurely.
            cause = os.strerror(number) if number > 0 else str(error) or "it does not answer"
        raise StreamfuseError(cause)

    async def _pass_rtsp_answers(
        self, origin: TlsServer, answers: StreamReader, client: StreamWriter
    ) -> None:
        """Redirects come before the first packet of video, which begins with a $."""
        while (first := await answers.readexactly(1)) != b"$":
            head = first if first.isspace() else first + await _read_head(answers)
            client.write(self._localised(_IN_HEAD, head, origin))
            client.write(await _read_text(answers, _content_length(head) or 0))
        client.write(first)
        await _copy(answers, client)

    async def _pass_http_answer(
        self, origin: TlsServer, answers: StreamReader, client: StreamWriter
    ) -> None:
        head = self._localised(_IN_HEAD, await _read_head(answers), origin)
        head, length, body = _with_header(head, b"Connection", b"close"), _content_length(head), b""
        if re.match(rb"\S+ 20[06]", head) and (length is None or length > len(_PLAYLIST_START)):
            body = await answers.readexactly(len(_PLAYLIST_START))
        if body == _PLAYLIST_START:
            body += await _read_text(answers, length and length - len(body))
            body = self._localised(_IN_PLAYLIST, body, origin)
            head = _with_header(head, b"Content-Length", b"%d" % len(body))
            whole = b"bytes 0-%d/%d" % (len(body) - 1, len(body))
            head = _with_header(head, b"Content-Range", whole)
        client.write(head + body)
        await _copy(answers, client)

    def _localised(self, pattern: re.Pattern[bytes], text: bytes, origin: TlsServer) -> bytes:
        def local(match: re.Match[bytes]) -> bytes:
            url = match[2].decode()
            url = f"{origin.scheme}:{url}" if url.startswith("//") else url
            if origin.is_encrypted and not url.partition(":")[0].lower().endswith("s"):
                raise UntrustedError(
                    f"it leads on to {url}, which is not encrypted, so nothing was sent there. "
                    "Correct the server's settings, or give an unencrypted address yourself"
                )
            return match[1] + self.local(url).encode()

        return pattern.sub(local, text)


def _addressed_to(origin: TlsServer, request: bytes) -> bytes:
    """In HTTP/1.0 the answer is not cut into chunks, and ends with the connection."""
    request = request.replace(b" HTTP/1.1\r\n", b" HTTP/1.0\r\n", 1)
    return _with_header(_with_header(request, b"Host", origin.host_header), b"Connection", b"close")


def _with_header(head: bytes, name: bytes, value: bytes) -> bytes:
    lines = [line for line in head.splitlines() if not re.match(name + b":|$", line, re.I)]
    return b"\r\n".join([*lines, name + b": " + value, b"", b""])


def _content_length(head: bytes) -> int | None:
    match = re.search(rb"^Content-Length:[ \t]*(\d+)", head, re.I | re.M)
    return int(match[1]) if match else None


async def _read_head(reader: StreamReader) -> bytes:
    head = bytearray()
    while not head.endswith((b"\n\r\n", b"\n\n")):
        if not (line := await reader.readline()):
            raise EOFError
        head += line
        _check_length(len(head))
    return bytes(head)


async def _read_text(reader: StreamReader, length: int | None) -> bytes:
    """To the end of the connection, if the length is not known."""
    if length is not None:
        _check_length(length)
        return await reader.readexactly(length)
    text = bytearray()
    while chunk := await reader.read(_CHUNK):
        text += chunk
        _check_length(len(text))
    return bytes(text)


def _check_length(length: int) -> None:
    if length > _LONGEST_TEXT:
        raise StreamfuseError("it sends a header or a playlist of over 4 MB")


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    while chunk := await reader.read(_CHUNK):
        writer.write(chunk)
        await writer.drain()
