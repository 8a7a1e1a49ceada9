"""Live H.264 as a stream of bytes, for a pipe or a connection."""

from contextlib import suppress
from typing import Any

import av

from streamfuse.config.streams import OutputSettings
from streamfuse.frame import Frame
from streamfuse.sinks.shared_encoder import SharedEncoders, Size, Tap

STREAM_OPTIONS = {
    # With its length stated, a reader need not wait for the next frame to know that one is whole.
    "mpegts": {"flush_packets": "1", "omit_video_pes_length": "0"},
    # Both ends would remember every syncpoint, and so grow for ever.
    "nut": {"flush_packets": "1", "write_index": "0", "syncpoints": "none", "strict": "-2"},
}


class StreamMuxer:
    """It begins with a keyframe at time 0, and keeps its size, since a change cuts readers off."""

    def __init__(
        self,
        file: Any,
        format_name: str,
        encoders: SharedEncoders,
        settings: OutputSettings,
        size: Size,
    ) -> None:
        self.size = size
        options = dict(STREAM_OPTIONS[format_name])
        self._container = av.open(file, "w", format_name, container_options=options)
        self._tap = Tap(encoders)
        self._settings = settings
        self._origin: int | None = None

    def write(self, frame: Frame, fps: float) -> None:
        for encoded in self._tap.encode(frame, fps, self._settings, self.size):
            if self._origin is None:
                self._origin = encoded.pts
                self._stream = self._container.add_stream_from_template(encoded.template)
            self._container.mux(encoded.packet(self._stream, self._origin))

    def close(self) -> None:
        self._tap.close()
        with suppress(OSError, av.FFmpegError):
            self._container.close()
