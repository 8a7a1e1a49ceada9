"""What network and USB cameras share. One pass over `frames` is one connection."""

import heapq
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from fractions import Fraction

import av
from av.video.codeccontext import VideoCodecContext

from streamfuse.capture.decoded import FrameMaker, deinterlaced
from streamfuse.capture.packets import BARE_FORMATS, CodedPacket, Coding, Sent
from streamfuse.capture.source import CameraLostError, Source
from streamfuse.capture.sparing import SparingDecoder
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
_MOST_SKIPPED_BYTES = 50_000_000


@dataclass(frozen=True)
class CodedStream:
    decoder: VideoCodecContext
    packets: Iterator[av.Packet]
    pixel_aspect: float
    is_timed: bool = True
    """Its timestamps are the camera's. Otherwise frames are timed as they arrive."""
    headers: bytes = b""
    bare: Callable[[av.Packet], bytes] = bytes
    """The headers, and a packet's content, as a stream with no container has them."""
    skipped: deque[av.Packet] = field(default_factory=deque)
    """Those that were left out of `packets` since the last one. They are still recorded."""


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
        # Raised out here, it is not chained to PyAV's error, which holds the password, and its
        # traceback does not keep the decoder and its threads alive.
        raise (yield from self._until_failure())

    def _until_failure(self) -> Generator[Frame, None, StreamfuseError]:
        try:
            with self._connect() as stream:
                yield from self._read(stream)
        except av.FFmpegError as error:
            return self._explain(error)
        return CameraLostError(f"{self.name} ended the stream.")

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
        make_frame, unsent = FrameMaker(stream.pixel_aspect), list[CodedPacket]()
        start = last = None
        for number, picture in enumerate(deinterlaced(self._pictures(stream, unsent))):
            taken = picture.time or 0
            start = taken if start is None else start
            if last and picture is last[0]:
                frame = replace(last[1], time=taken - start, is_held=True)
            else:
                self._note(picture, stream)
                frame = make_frame(picture, taken - start)
                last = picture, frame
            self.gave_packets = _sent(stream, picture, tuple(unsent), number)
            unsent.clear()
            yield frame

    def _note(self, picture: av.VideoFrame, stream: CodedStream) -> None:
        try:
            check_frame_size(self.name, width=picture.width, height=picture.height)
        except InputError as error:
            raise self._unusable(str(error)) from None
        self.codec = f"{stream.decoder.name}, {picture.format.name}"
        self._has_worked, self.gave_keyframe = True, bool(picture.key_frame)

    def _pictures(self, stream: CodedStream, unsent: list[CodedPacket]) -> Iterator[av.VideoFrame]:
        """For a packet that is spared, the last picture comes again with a new time."""
        decoder, is_copied = SparingDecoder(stream.decoder), stream.decoder.name in BARE_FORMATS
        last: av.VideoFrame | None = None
        worked, stamp, shown = time.monotonic(), 0.0, 0.0
        unshown: list[float] = []
        for packet in stream.packets:
            for each in (*stream.skipped, packet):
                if not stream.is_timed:
                    stamp = time.monotonic()
                elif each.pts is not None:
                    stamp = float(each.pts * each.time_base)
                if is_copied and each.size and (content := stream.bare(each)):
                    unsent.append(CodedPacket(content, stamp, each.is_keyframe))
            stream.skipped.clear()
            heapq.heappush(unshown, stamp)
            while len(unshown) > stream.decoder.reorder_depth:
                shown = heapq.heappop(unshown)
            # The deinterlacer needs each picture's neighbours.
            may_spare = self.may_spare and is_copied and not (last and last.interlaced_frame)
            pictures = decoder.decode(packet, stamp, may_spare=may_spare)
            if pictures != []:
                worked = time.monotonic()
            elif time.monotonic() - worked > _LONGEST_KEYFRAME_WAIT:
                raise CameraLostError(f"{self.name} sends nothing that can be decoded.")
            for last in pictures or ():
                yield _at(last, last.time if stream.is_timed and last.time is not None else shown)
            if last and decoder.is_resuming:
                self.gave_keyframe = packet.is_keyframe and not stream.decoder.reorder_depth
                yield _at(last, shown)


def _at(picture: av.VideoFrame, stamp: float) -> av.VideoFrame:
    picture.pts, picture.time_base = round(stamp / TICK), TICK
    return picture


def _sent(
    stream: CodedStream, picture: av.VideoFrame, packets: tuple[CodedPacket, ...], number: int
) -> Sent | None:
    decoder, size = stream.decoder, (picture.width, picture.height)
    if decoder.name not in BARE_FORMATS:
        return None
    coding = Coding(decoder.name, stream.headers, size, decoder.reorder_depth)
    return Sent(coding, packets, number, picture.time or 0)


def without_backlog(
    arrivals: Iterator[tuple[av.Packet, float]], skipped: deque[av.Packet]
) -> Iterator[av.Packet]:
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
        elif sum(each.size for each in skipped) < _MOST_SKIPPED_BYTES:
            skipped.append(packet)
