import weakref
from contextlib import contextmanager

import av
import pytest

from streamfuse.capture.camera import Camera, CodedStream
from streamfuse.capture.source import CameraLostError


class Ending(Camera):
    @contextmanager
    def _connect(self):
        stream = CodedStream(av.CodecContext.create("h264", "r"), iter(()), 1.0)
        self.stream = weakref.ref(stream)
        yield stream


def test_a_lost_connection_frees_its_decoder_at_once():
    camera = Ending("camera", timeout=1)
    with pytest.raises(CameraLostError, match="ended the stream"):
        next(camera.frames())
    assert camera.stream() is None
