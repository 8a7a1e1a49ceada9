"""Making a camera's own packets fit for a file, on the host's clock and from a keyframe on."""

import heapq
import io
import math

import av
from av.video.stream import VideoStream

from streamfuse.capture.packets import BARE_FORMATS, CodedPacket, Coding, Sent
from streamfuse.sinks.encoder import TICK
from streamfuse.sinks.shared_encoder import EncodedFrame

_SETTLING_SECONDS = 0.5
"""A connection's first frames come late and in a burst, so their times are not trusted."""
_LONGEST_STEP = 1.0
"""Seconds between two frames' stamps, beyond which the camera's clock may have been set."""
_TOLERANCE = 0.01
_SLEW = 0.1
"""Beyond the tolerance in seconds, a drifting clock is followed by this share of each interval."""


class Copier:
    """One unbroken series of packets. After a break it takes a new copier."""

    def __init__(self) -> None:
        self._last: Sent | None = None
        self._settled_at = math.inf
        self._lead = 0.0
        """Seconds from the camera's clock to the host's."""
        self._early: list[tuple[CodedPacket, Coding]] = []
        self._template: tuple[Coding, VideoStream] | None = None
        self._undecoded: list[int] = []
        """A heap of the times of those pictures that a decoder would still hold back."""
        self._dts: int | None = None
        self._duration = 0

    def takes(self, sent: Sent) -> bool:
        return self._last is None or sent.number == self._last.number + 1

    def copy(self, sent: Sent, time: float, fps: float) -> list[EncodedFrame]:
        """`time` is that of the frame with which the packets came."""
        self._follow_clock(sent, time)
        self._last, self._duration = sent, round(1 / fps / TICK)
        self._early += [(packet, sent.coding) for packet in sent.packets]
        return self.rest() if time >= self._settled_at else []

    def rest(self) -> list[EncodedFrame]:
        early, self._early = self._early, []
        return [*filter(None, (self._timed(*each) for each in early))]

    def _follow_clock(self, sent: Sent, time: float) -> None:
        """Gently, so that frames keep the camera's even pace through the network's jitter."""
        self._settled_at = min(self._settled_at, time + _SETTLING_SECONDS)
        error = time - sent.stamp - self._lead
        step = sent.stamp - self._last.stamp if self._last else math.inf
        if time < self._settled_at or abs(step) > _LONGEST_STEP:
            self._lead += error
        elif abs(error) > _TOLERANCE:
            self._lead += math.copysign(min(_SLEW * abs(step), abs(error)), error)

    def _timed(self, packet: CodedPacket, coding: Coding) -> EncodedFrame | None:
        if packet.is_keyframe and (self._template is None or self._template[0] != coding):
            self._template = coding, _described(coding, packet)
        if self._template is None:
            return None
        pts = round((packet.stamp + self._lead) / TICK)
        if self._dts is None:
            self._undecoded = [pts - n * self._duration for n in range(coding.reorder_depth, 0, -1)]
        dts = heapq.heappushpop(self._undecoded, pts)
        self._dts = dts = dts if self._dts is None else max(dts, self._dts + 1)
        pts, template = max(pts, dts), self._template[1]
        return EncodedFrame(
            packet.content, pts, self._duration, packet.is_keyframe, template, pts - dts
        )


def _described(coding: Coding, keyframe: CodedPacket) -> VideoStream:
    """FFmpeg reads the size, the colours and the headers from a stream of one keyframe."""
    bare = io.BytesIO(coding.headers + keyframe.content)
    return av.open(bare, "r", BARE_FORMATS[coding.codec]).streams.video[0]
