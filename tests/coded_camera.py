"""A camera that sends a file's packets, in simulated time."""

from contextlib import contextmanager

import av
import pytest

from streamfuse.capture.camera import Camera, CodedStream
from streamfuse.capture.feed import Feed, Playhead
from tests.clips import write_clip

FPS = 25
CODINGS = {
    "h264": ("libx264", "yuv420p", {"g": "50", "bf": "0", "sc_threshold": "0"}),
    "b-frames": ("libx264", "yuv420p", {"g": "50", "bf": "3", "b_strategy": "0"}),
    "hevc": ("libx265", "yuv420p", {"x265-params": "keyint=50:open-gop=0:log-level=none"}),
    "mjpeg": ("mjpeg", "yuvj420p", {}),
}


def write_stream(folder, pictures, coding="h264", name="stream"):
    codec, pix_fmt, options = CODINGS[coding]
    path = folder / f"{name}.{'avi' if codec == 'mjpeg' else 'ts'}"
    write_clip(path, pictures, fps=FPS, codec=codec, pix_fmt=pix_fmt, options=options)
    return path


class CodedCamera(Camera):
    """Its packet of number n arrives at `arrival(n)`, which then is `now`."""

    def __init__(self, path, arrival=lambda number: number / FPS):
        super().__init__(path.name, 1)
        self.fps, self.now = FPS, arrival(0)
        self._path, self._arrival = path, arrival
        self.feed = Feed(self, Playhead(), pytest.fail, clock=lambda: self.now)

    def play(self, listener, needs_pictures=lambda: True):
        with self.feed.listening(listener, needs_pictures):
            self.feed._stay_connected()

    @contextmanager
    def _connect(self):
        with av.open(self._path) as file:
            yield CodedStream(file.streams.video[0].codec_context, self._packets(file), 1)

    def _packets(self, file):
        for number, packet in enumerate(file.demux()):
            if packet.size:
                self.now = max(self.now, self._arrival(number))
                yield packet
        self.feed.stop()
