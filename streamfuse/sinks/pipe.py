"""`-o -`: H.264 in MPEG-TS on the standard output, which needs no seeking to be written or read."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import av

from streamfuse.capture.source import Source
from streamfuse.config.streams import OutputSettings
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.sinks.audio import AudioCopy
from streamfuse.sinks.encoder import Encoder
from streamfuse.sinks.nvenc import nvenc_options
from streamfuse.sinks.shared_encoder import SharedEncoders
from streamfuse.sinks.sink import Sink
from streamfuse.sinks.stream_muxer import StreamMuxer


class _StandardOutput:
    """FFmpeg writes through this, so that a slow reader does not hold the interpreter's lock."""

    def __init__(self) -> None:
        if os.isatty(1):
            raise InputError("-o - writes video, and not to a terminal. Pipe it: `… | ffplay -`.")
        self._failure: OSError | None = None

    def write(self, content: bytes) -> int:
        rest = memoryview(content)
        try:
            while rest and not self._failure:
                rest = rest[os.write(1, rest) :]
        except OSError as error:
            self._failure = error
        return len(content)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise StreamfuseError(f"Cannot encode for the pipe: {error.strerror}.") from None
        if isinstance(self._failure, BrokenPipeError):
            raise StreamfuseError("The program that was reading the pipe has closed it.")
        if self._failure:
            raise StreamfuseError(f"Cannot write to the pipe: {self._failure.strerror}.")


class LivePipe(Sink):
    """It takes the encode that is recorded and published."""

    name = "the pipe"
    _source: Source

    def __init__(self, encoders: SharedEncoders, settings: OutputSettings) -> None:
        self._output = _StandardOutput()
        self._encoders, self._settings = encoders, settings
        self._muxer: StreamMuxer | None = None

    def open(self, visible: Source) -> None:
        self._source = visible

    def write(self, frame: Frame) -> None:
        size = frame.width, frame.height
        with self._output.explained():
            self._muxer = self._muxer or StreamMuxer(
                self._output, "mpegts", self._encoders, self._settings, size
            )
            self._muxer.write(frame, self._source.fps)

    def close(self, *, finished: bool) -> None:
        if self._muxer:
            self._muxer.close()


class FilePipe(Sink):
    """It is encoded as a file would be, with the visible file's sound."""

    name = "the pipe"
    _source: Source

    def __init__(self, settings: OutputSettings, threads: int | None) -> None:
        nvenc_options(settings)  # refuses a demand for NVENC before any work
        self._output = _StandardOutput()
        self._settings, self._threads = settings, threads
        self._encoder: Encoder | None = None
        self._sound: list[AudioCopy] = []
        self._closing = ExitStack()
        self._end = -math.inf

    def open(self, visible: Source) -> None:
        self._source = visible
        self._container = self._closing.enter_context(av.open(self._output, "w", "mpegts"))

    def write(self, frame: Frame) -> None:
        with self._output.explained():
            self._encoder = self._encoder or self._add_streams(frame)
            self._end = frame.time + 1 / self._source.fps
            self._mux(self._encoder.encode(frame))

    def close(self, *, finished: bool) -> None:
        excused = () if finished else (StreamfuseError,)  # The run has an error of its own to tell.
        with suppress(*excused), self._output.explained(), self._closing:
            if self._encoder:
                self._mux(self._encoder.flush())

    def _add_streams(self, first: Frame) -> Encoder:
        container, settings, fps = self._container, self._settings, self._source.fps
        encoder = Encoder(container, first, fps, settings, self._threads, on_gpu=self.fused_on_gpu)
        for track in self._source.audio if settings.audio else ():
            self._sound.append(AudioCopy(track, container, lossless=False))
            self._closing.callback(self._sound[-1].close)
        return encoder

    def _mux(self, packets: list[av.Packet]) -> None:
        self._container.mux(packets)
        for track in self._sound:
            self._container.mux(list(track.until(self._end)))
