"""Cameras that nobody looks at, behind a real RTSP server."""

import json
import urllib.request

import av
import cv2
import numpy as np
import pytest

from streamfuse import fuse_streams
from streamfuse.frame import Frame
from streamfuse.pipeline.live import Live
from testbed.cameras import Watcher, fetch, quick_config, taken_at, wait_for
from tests.clips import ListSink


class Bystander(Watcher):
    needs_picture = False


def is_idle(sink):
    return sink.sample and sink.sample.is_idle


def test_viewers_wake_it_and_get_no_old_picture(rtsp, tmp_path):
    config = quick_config(web=0, watch=True, record={"folder": tmp_path, "raw_only": True})
    with Live(rtsp.url("ir"), rtsp.url("vis"), sink := Bystander(), config=config) as live:
        wait_for(lambda: json.loads(fetch(f"{live.web_url}status")[2])["healthy"], 60)
        wait_for(lambda: is_idle(sink))
        assert live.status()["idle"]
        assert live.report.frames == live.report.frames_spared + live.report.frames_not_fused
        visible = live.cameras.visible
        wait_for(lambda: visible.latest.time - taken_at(visible.latest) > 0.5)
        keyframe = taken_at(visible.latest)
        jpeg = fetch(f"{live.web_url}snapshot.jpg?view=visible")[2]
        picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert taken_at(Frame(0, picture)) > keyframe + 0.1
        wait_for(lambda: is_idle(sink))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{live.web_url}stream.ts") as reader:
            assert reader.read(1) == b"G"
            wait_for(lambda: sink.sample.fused)
        wait_for(lambda: is_idle(sink))


def test_the_recordings_are_the_cameras_own_and_fuse_in_step(rtsp, tmp_path):
    class Skews(ListSink):
        def write_sample(self, sample):
            if sample.thermal_frame:
                self.frames.append(taken_at(sample.thermal_frame) - taken_at(sample.visible_frame))

    config = quick_config(record={"folder": tmp_path, "raw_only": True, "segment_seconds": 2})
    with Live(rtsp.url("ir"), rtsp.url("vis"), config=config) as live:
        wait_for(lambda: live.cameras.visible.frames > 100 and live.cameras.thermal.frames > 36)
    assert not list(tmp_path.glob("*_fused.*"))
    for path in tmp_path.glob("*.mp4"):
        with av.open(path) as file:  # Encoding would have made it High.
            assert file.streams.video[0].profile == "Constrained Baseline"
    inputs = tmp_path / "*_thermal.*", tmp_path / "*_visible.*"
    fuse_streams(*inputs, sink := Skews(), config=quick_config())
    assert len(sink.frames) > 50
    assert np.median(sink.frames) == pytest.approx(0, abs=0.5 / 9)
