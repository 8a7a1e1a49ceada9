"""One live encode for all the sinks of a camera that want the same size and quality.

It has no thread of its own. Whichever sink comes to a frame first encodes it, and the others find
the packet waiting. So a sink that hangs holds up no other, and what nobody wants is not encoded.
"""

import io
import math
import threading
from dataclasses import dataclass

import av
from av.video.stream import VideoStream

from streamfuse.canvas import letterbox
from streamfuse.config.streams import OutputSettings
from streamfuse.frame import Frame
from streamfuse.sinks.encoder import TICK, Encoder

Size = tuple[int, int]

QUEUE_LENGTH = 25
"""Frames, for each sink that shares. With a shorter queue, one could skip another's frames."""
_MOST_WAITING_PACKETS = 4 * QUEUE_LENGTH
_PATIENCE = 3.0
"""Seconds by which a sink may be behind before the others go on without it."""


@dataclass(frozen=True)
class EncodedFrame:
    """A muxer changes the packets that it is given, so each makes its own from this."""

    content: bytes
    pts: int
    duration: int
    is_keyframe: bool
    template: VideoStream
    """The codec's parameters. It is another object after each change of size or quality."""
    delay: int = 0
    """Ticks by which it is decoded before it is shown, which only a camera's B-frames need."""

    @property
    def time(self) -> float:
        return float(self.pts * TICK)

    def packet(self, stream: VideoStream, origin: int = 0) -> av.Packet:
        packet: av.Packet = av.Packet(self.content)
        packet.stream, packet.time_base, packet.is_keyframe = stream, TICK, self.is_keyframe
        packet.pts, packet.dts = self.pts - origin, self.pts - origin - self.delay
        packet.duration = self.duration
        return packet


class SharedEncoders:
    """Those of one stream of frames, by what they make."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads
        self._encoders: dict[object, _SharedEncoder] = {}
        self._lock = threading.Lock()

    @property
    def count(self) -> int:
        return len(self._encoders)

    def _join(
        self, tap: "Tap", key: object, first: Frame, fps: float, settings: OutputSettings
    ) -> "_SharedEncoder":
        with self._lock:
            if key not in self._encoders:
                self._encoders[key] = _SharedEncoder(key, first, fps, settings, self._threads)
            encoder = self._encoders[key]
            encoder.add(tap)
            return encoder

    def _leave(self, tap: "Tap", encoder: "_SharedEncoder") -> None:
        with self._lock:
            encoder.remove(tap)
            if not encoder.waiting:
                del self._encoders[encoder.key]


class Tap:
    """One sink's share. What it gives begins with a keyframe, also after any break."""

    def __init__(self, encoders: SharedEncoders) -> None:
        self._encoders = encoders
        self._encoder: _SharedEncoder | None = None
        self._previous = math.inf

    def encode(
        self, frame: Frame, fps: float, settings: OutputSettings, size: Size | None = None
    ) -> list[EncodedFrame]:
        """All that has been encoded since the last call, which may be none or several frames."""
        size = size or (frame.width, frame.height)
        samples = (frame.luma.dtype, frame.subsampling()) if settings.lossless else None
        key = size, samples, settings
        rest = []
        if self._encoder is None or self._encoder.key != key:
            rest = self.close()
            first = frame if settings.lossless else letterbox(frame.to_8bit(), *size)
            self._encoder = self._encoders._join(self, key, first, fps, settings)
        previous, self._previous = self._previous, frame.time
        return rest + self._encoder.take(self, frame, previous)

    def want_keyframe(self) -> None:
        if self._encoder:
            self._encoder.wants_keyframe = True

    def close(self) -> list[EncodedFrame]:
        """Give what is still waiting. The tap can be used again."""
        encoder, self._encoder, self._previous = self._encoder, None, math.inf
        if encoder is None:
            return []
        rest = encoder.waiting[self]
        self._encoders._leave(self, encoder)
        return rest or []


class _SharedEncoder:
    def __init__(
        self, key: object, first: Frame, fps: float, settings: OutputSettings, threads: int | None
    ) -> None:
        self.key = key
        self.wants_keyframe = False
        self.waiting: dict[Tap, list[EncodedFrame] | None] = {}
        """None for a tap that can only begin with a keyframe."""
        # It is never written to. Raw H.264 repeats its headers at each keyframe, as streams need.
        self._container = av.open(io.BytesIO(), "w", "matroska" if settings.lossless else "h264")
        self._encoder = Encoder(self._container, first, fps, settings, threads, live=True)
        self._container.start_encoding()
        self._time = -math.inf
        self._last_tap: Tap | None = None
        self._lock = threading.Lock()

    def add(self, tap: Tap) -> None:
        with self._lock:
            self.waiting[tap], self.wants_keyframe = None, True

    def remove(self, tap: Tap) -> None:
        with self._lock:
            del self.waiting[tap]

    def take(self, tap: Tap, frame: Frame, previous: float) -> list[EncodedFrame]:
        with self._lock:
            # A newcomer may be ahead of the recorder, whose frames it must not skip.
            is_next = previous <= self._time < frame.time
            is_overdue = frame.time - self._time > _PATIENCE
            if is_next or is_overdue or self._last_tap is tap or len(self.waiting) == 1:
                self._encode(frame)
                self._time, self._last_tap = frame.time, tap
            taken = self.waiting[tap]
            if taken:
                self.waiting[tap] = []
            return taken or []

    def _encode(self, frame: Frame) -> None:
        keyframe, self.wants_keyframe = self.wants_keyframe, False
        for packet in self._encoder.encode(frame, keyframe=keyframe):
            timing = packet.pts or 0, packet.duration or 0
            encoded = EncodedFrame(bytes(packet), *timing, packet.is_keyframe, self._encoder.stream)
            for tap, waiting in self.waiting.items():
                if waiting is not None and len(waiting) < _MOST_WAITING_PACKETS:
                    waiting.append(encoded)
                else:
                    self.waiting[tap] = [encoded] if encoded.is_keyframe else None
