"""Decoding a camera's keyframes alone, for as long as nobody needs its other frames."""

import math
import time
from collections import deque

import av
from av.video.codeccontext import VideoCodecContext

_SECONDS_BETWEEN_KEYFRAMES = 0.9
"""Keyframes that come sooner, as each frame of MJPEG does, are spared too."""
_MOST_WAITING = 300
"""Packets. Without a keyframe among so many, they are decoded, so that the picture is checked."""
_CATCH_UP_SECONDS = 0.02
"""For each packet that arrives. Reading must go on meanwhile, or the camera would seem lost."""


class SparingDecoder:
    """It keeps the packets since the last keyframe, so it can resume before the next one."""

    def __init__(self, decoder: VideoCodecContext) -> None:
        self.is_resuming = False
        """Packets have been spared since the last picture."""
        self._decoder = decoder
        self._waiting: deque[av.Packet] = deque()
        self._is_due = True
        self._shown = -math.inf

    def decode(
        self, packet: av.Packet, stamp: float, *, may_spare: bool
    ) -> list[av.VideoFrame] | None:
        """The pictures that are current with this packet. None if it is left for later."""
        waiting = self._waiting
        if packet.is_keyframe:
            self._is_due |= abs(stamp - self._shown) >= _SECONDS_BETWEEN_KEYFRAMES
            if waiting:
                waiting.clear()
                self._decoder.flush_buffers()
        waiting.append(packet)
        self._is_due |= len(waiting) > _MOST_WAITING
        pictures = self._catch_up() if self._is_due or not may_spare else None
        if pictures is None:
            self.is_resuming = True
        elif pictures:
            self._shown, self._is_due, self.is_resuming = stamp, False, False
        return pictures

    def _catch_up(self) -> list[av.VideoFrame] | None:
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while True:
            try:
                pictures = self._decoder.decode(self._waiting.popleft())
            except av.FFmpegError:  # The next keyframe repairs it.
                pictures = []
            if not self._waiting:
                return pictures
            if time.monotonic() > deadline:
                return None
