"""Cameras at rtsp:// and http:// addresses, with or without TLS."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

import av
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer
from av.video.stream import VideoStream

from streamfuse.capture.address import Address
from streamfuse.capture.camera import QUICK_START, Camera, CodedStream, without_backlog
from streamfuse.capture.source import CameraLostError
from streamfuse.capture.tls_trust import UntrustedError
from streamfuse.capture.tls_tunnel import NO_TLS, Tunnel
from streamfuse.config.streams import SourceSettings
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.media import LENIENT_TAGS

SCHEMES = ("rtsp", "rtsps", "http", "https")

_RTSP_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video"}
_UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
"""Their timestamps are made up by FFmpeg."""


class NetworkCamera(Camera):
    def __init__(self, url: str, settings: SourceSettings, timeout: float) -> None:
        self._address = Address(url, settings)
        if self._address.scheme not in SCHEMES:
            raise InputError(f"{self._address.name} is not an rtsp:// or http:// address.")
        super().__init__(self._address.name, timeout)
        self._tunnel: Tunnel | None = None

    @contextmanager
    def _connect(self) -> Iterator[CodedStream]:
        self._tunnel = container = None
        with ExitStack() as stack:
            if not self._address.is_encrypted:
                # FFmpeg fails in these two ways when a redirect or a playlist leads on to TLS.
                with suppress(av.ArgumentError, av.InvalidDataError):
                    container = self._open(self._address.url)
            if container is None:
                self._tunnel = stack.enter_context(closing(Tunnel(self._address.trust)))
                container = self._open(self._tunnel.local(self._address.url))
            yield self._video_of(stack.enter_context(container))

    def _open(self, url: str) -> InputContainer:
        options = QUICK_START | NO_TLS
        if self._address.scheme.startswith("rtsp"):
            options |= _RTSP_OPTIONS
        elif self._tunnel:
            options["http_proxy"] = "none"  # A proxy would get the request unencrypted.
        timeouts = self._opening_timeout, self._timeout
        return av.open(url, "r", container_options=options, timeout=timeouts, **LENIENT_TAGS)

    def _video_of(self, container: InputContainer) -> CodedStream:
        stream = next((each for each in container.streams.video if each.codec_context), None)
        if stream is None:
            raise CameraLostError(f"{self.name} sends no video that can be decoded.")
        kind, decoder = container.format.name, stream.codec_context
        # FFmpeg knows that such a frame is whole only when the next one begins.
        self.frames_late = int(kind == "rtsp" and decoder.name in ("h264", "hevc"))
        arrivals = self._until_silence(container.demux(stream))
        comes_ahead = bool(container.duration) or kind == "hls"
        skipped = deque[av.Packet]()
        coded = CodedStream(
            decoder,
            _paced(arrivals) if comes_ahead else without_backlog(arrivals, skipped),
            float(stream.sample_aspect_ratio or 1),
            is_timed=kind not in _UNTIMED_FORMATS,
            skipped=skipped,
        )
        headers = decoder.extradata or b""
        if decoder.name in ("h264", "hevc") and headers.startswith(b"\1"):  # as in FLV and MP4
            return replace(coded, bare=_with_start_codes(stream))
        return replace(coded, headers=headers)

    def _until_silence(self, packets: Iterator[av.Packet]) -> Iterator[tuple[av.Packet, float]]:
        """When a read times out, FFmpeg first gives up the frame it held, which is old by then."""
        asked = time.monotonic()
        for packet in packets:
            if (waited := time.monotonic() - asked) >= self._timeout:
                raise self._silence()
            yield packet, waited
            asked = time.monotonic()

    def _explain(self, error: av.FFmpegError) -> StreamfuseError:
        if failure := self._tunnel and self._tunnel.take_failure():
            kind = self._unusable if isinstance(failure, UntrustedError) else CameraLostError
            return kind(f"{self.name} cannot be read: {failure}.")
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return self._address.refusal()
        if isinstance(error, av.HTTPNotFoundError):
            return CameraLostError(f"{self.name} has no stream at that path.")
        return super()._explain(error)


def _with_start_codes(stream: VideoStream) -> Callable[[av.Packet], bytes]:
    """The filter also puts the headers before each keyframe."""
    convert = BitStreamFilterContext(f"{stream.codec_context.name}_mp4toannexb", stream)

    def bare(packet: av.Packet) -> bytes:
        with suppress(av.InvalidDataError):
            return b"".join(map(bytes, convert.filter(av.Packet(bytes(packet)))))
        return b""

    return bare


def _paced(arrivals: Iterator[tuple[av.Packet, float]]) -> Iterator[av.Packet]:
    """A file or a playlist on a web server comes faster than it plays."""
    origin = None
    for packet, _ in arrivals:
        if packet.dts is not None:
            wait = float(packet.dts * packet.time_base) - time.monotonic()
            origin = wait if origin is None or abs(wait - origin) > 2 else origin
            time.sleep(max(wait - origin, 0))
        yield packet
