"""What network and USB cameras share. One pass over `frames` is one connection."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from fractions import Fraction

import av
from av.video.codeccontext import VideoCodecContext

from streamfuse.capture.decoded import FrameMaker, deinterlaced
from streamfuse.capture.source import CameraLostError, Source
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.limits import check_frame_size

QUICK_START = {"analyzeduration": "100000", "fpsprobesize": "0"}
"""FFmpeg would otherwise study a stream for seconds before it gives the first frame."""
TICK = Fraction(1, 90_000)

_LEAST_OPENING_SECONDS = 6.0
"""Servers take seconds to refuse a password, and that must not pass for silence."""
_LONGEST_KEYFRAME_WAIT = 20.0
_LONGEST_BACKLOG = 1.0


@dataclass(frozen=True)
class CodedStream:
    decoder: VideoCodecContext
    packets: Iterator[av.Packet]
    pixel_aspect: float
    is_timed: bool = True
    """Its timestamps are the camera's. Otherwise frames are timed as they arrive."""


class Camera(Source):
    """Raises CameraLostError where another try may help, and InputError where it cannot."""

    is_live = True
    codec = ""
    """The codec and pixel format of the latest connection."""

    def __init__(self, name: str, timeout: float) -> None:
        self.name = name
        self._timeout = timeout
        self._opening_timeout = max(timeout, _LEAST_OPENING_SECONDS)
        self._has_worked = False

    def frames(self) -> Iterator[Frame]:
        try:
            with self._connect() as stream:
                yield from self._read(stream)
            failure: StreamfuseError = CameraLostError(f"{self.name} ended the stream.")
        except av.FFmpegError as error:
            failure = self._explain(error)
        raise failure  # Out here it is not chained to PyAV's error, which holds the password.

    def _connect(self) -> AbstractContextManager[CodedStream]:
        raise NotImplementedError

    def _explain(self, error: av.FFmpegError) -> StreamfuseError:
        if isinstance(error, av.ExitError | av.TimeoutError):
            return self._silence()
        return CameraLostError(f"{self.name} cannot be read: {error.strerror}.")

    def _silence(self) -> CameraLostError:
        return CameraLostError(f"{self.name} does not answer.")

    def _unusable(self, message: str) -> StreamfuseError:
        """What is a mistake in the settings at first must not end a run that has worked."""
        return CameraLostError(message) if self._has_worked else InputError(message)

    def _read(self, stream: CodedStream) -> Iterator[Frame]:
        stream.decoder.thread_type = "SLICE"  # Frame threads would each hold a frame back.
        make_frame = FrameMaker(stream.pixel_aspect)
        start = None
        for picture in deinterlaced(self._pictures(stream)):
            try:
                check_frame_size(self.name, width=picture.width, height=picture.height)
            except InputError as error:
                raise self._unusable(str(error)) from None
            self.codec = f"{stream.decoder.name}, {picture.format.name}"
            self._has_worked, self.gave_keyframe = True, bool(picture.key_frame)
            taken = picture.time or 0
            start = taken if start is None else start
            yield make_frame(picture, taken - start)

    def _pictures(self, stream: CodedStream) -> Iterator[av.VideoFrame]:
        last_picture = time.monotonic()
        pts = 0
        for packet in stream.packets:
            try:
                pictures = stream.decoder.decode(packet)
            except av.FFmpegError:  # The next keyframe repairs it.
                pictures = []
            for picture in pictures:
                last_picture = time.monotonic()
                if not stream.is_timed:
                    pts = round(last_picture / TICK)
                elif picture.time is not None:
                    pts = round(picture.time / TICK)
                picture.pts, picture.time_base = pts, TICK
                yield picture
            if not pictures and time.monotonic() - last_picture > _LONGEST_KEYFRAME_WAIT:
                raise CameraLostError(f"{self.name} sends nothing that can be decoded.")


def without_backlog(arrivals: Iterator[tuple[av.Packet, float]]) -> Iterator[av.Packet]:
    """Skip ahead to a keyframe when reading has not had to wait for a while, and so is behind.

    Each packet comes with the seconds for which it was awaited.
    """
    caught_up = time.monotonic()
    is_skipping = False
    for packet, waited in arrivals:
        now = time.monotonic()
        caught_up = now if waited > 0.002 else caught_up
        is_behind = now - caught_up > _LONGEST_BACKLOG
        is_skipping = is_behind or (is_skipping and not packet.is_keyframe)
        if not is_skipping:
            yield packet
