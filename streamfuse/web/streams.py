"""The fused picture as MPEG-TS, for any number of readers and from the camera's shared encode."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import av

from streamfuse.canvas import scaled_size
from streamfuse.capture.source import Source
from streamfuse.config.streams import OutputSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.sinks.shared_encoder import SharedEncoders, Size
from streamfuse.sinks.sink import Sink
from streamfuse.sinks.stream_muxer import StreamMuxer

MAX_OWN_SIZES = 3
"""At one time for one camera, since each costs an encode."""
MAX_STREAM_SIDE = 4096
_MOST_WAITING_FRAMES = 150

AskedSize = tuple[int | None, int | None]


class StreamViewer:
    """The sink's thread fills `chunks`, one for each frame. An empty one ends the stream."""

    def __init__(self, asked: AskedSize) -> None:
        self.asked = asked
        self.chunks: asyncio.Queue[bytes] = asyncio.Queue()
        self.muxer: StreamMuxer | None = None
        self.has_left = False
        self._written = bytearray()
        self._loop = asyncio.get_running_loop()

    def write(self, content: bytes) -> int:
        """FFmpeg calls this."""
        self._written += content
        return len(content)

    def flush(self) -> None:
        if self._written:
            self._send(bytes(self._written))
            self._written.clear()

    def end(self) -> None:
        if self.muxer:
            self.muxer.close()
        self._send(b"")

    def _send(self, chunk: bytes) -> None:
        with suppress(RuntimeError):  # The server has closed.
            self._loop.call_soon_threadsafe(self.chunks.put_nowait, chunk)


class Streams(Sink):
    """Nothing is encoded for it while it has no reader."""

    name = "stream.ts"
    _source: Source
    _encoders: SharedEncoders
    _settings: OutputSettings

    def __init__(self) -> None:
        self._readers: list[StreamViewer] = []
        self._lock = threading.Lock()

    def share(self, encoders: SharedEncoders, settings: OutputSettings) -> None:
        self._encoders, self._settings = encoders, settings

    @contextmanager
    def reading(self, asked: AskedSize) -> Iterator[StreamViewer]:
        reader = StreamViewer(asked)
        with self._lock:
            sizes = {each.asked for each in (*self._readers, reader) if not each.has_left}
            if len(sizes - {(None, None)}) > MAX_OWN_SIZES:
                raise InputError(
                    f"This camera is being read at {MAX_OWN_SIZES} other sizes, which is the "
                    "most. Ask for one of those, or for no size."
                )
            self._readers.append(reader)
        try:
            yield reader
        finally:
            reader.has_left = True

    @property
    def needs_picture(self) -> bool:
        return bool(self._readers)

    def open(self, visible: Source) -> None:
        self._source = visible

    def write(self, frame: Frame) -> None:
        for reader in self._readers.copy():
            # H.264 cannot skip frames, so a reader that falls behind has to connect again.
            is_behind = reader.chunks.qsize() > _MOST_WAITING_FRAMES
            if reader.has_left or is_behind or not self._serve(reader, frame):
                self._dismiss(reader)

    def close(self, *, finished: bool) -> None:
        for reader in self._readers.copy():
            self._dismiss(reader)

    def _serve(self, reader: StreamViewer, frame: Frame) -> bool:
        """What one reader asks for must not fail the camera."""
        try:
            if reader.muxer is None:
                size = _size(frame, *reader.asked)
                reader.muxer = StreamMuxer(reader, "mpegts", self._encoders, self._settings, size)
            reader.muxer.write(frame, self._source.fps)
        except av.FFmpegError:
            return False
        reader.flush()
        return True

    def _dismiss(self, reader: StreamViewer) -> None:
        with self._lock:
            self._readers.remove(reader)
        reader.end()


def _size(frame: Frame, width: int | None, height: int | None) -> Size:
    """One side alone keeps the picture's shape, and does not enlarge it."""
    if width and height:
        return width, height
    scale = min((width or frame.width) / frame.width, (height or frame.height) / frame.height)
    return scaled_size(frame, scale) if scale < 1 else (frame.width, frame.height)
