"""Cameras that nobody looks at: in simulated time, and behind real servers."""

import json
import threading
import urllib.request
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np
import pytest

from streamfuse import fuse_streams
from streamfuse.align.geometry import distance, translation
from streamfuse.frame import Frame
from streamfuse.pipeline.alignment.alignment import Alignment
from streamfuse.pipeline.live import Live
from streamfuse.pipeline.runtime import Pipeline
from streamfuse.pipeline.stages import Align, Decode, Watch
from streamfuse.pipeline.stages.stage import Context
from streamfuse.sample import Sample
from testbed.cameras import Watcher, fetch, quick_config, taken_at, wait_for
from testbed.watch_scenes import walk, yard
from tests.align.test_following import IR, MOUNT, VIS, pair
from tests.clips import ListSink, flat, read_frames, textures, write_clip


class Bystander(Watcher):
    needs_picture = False


def is_idle(sink):
    return sink.sample and sink.sample.is_idle


def test_viewers_wake_it_and_get_no_old_picture(rtsp, tmp_path):
    config = quick_config(web=0, record={"folder": tmp_path, "raw_only": True})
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


def idly(config, pairs, fps, events=None):
    """The samples of a visible camera with a keyframe each 2 s. The rest hold a black picture."""
    context = Context(config, Alignment(config), on_event=events)
    stages = Pipeline(context, stages=[Decode, Align, Watch])
    for number, (ir, vis) in enumerate(pairs):
        time = number / fps
        visible = Frame(time, vis)
        if number % (2 * fps):
            visible = replace(visible, luma=np.zeros_like(vis), is_held=True)
        yield stages(Sample(time, Frame(time, ir), visible))


def test_keyframes_are_enough_to_follow_a_bump_and_to_notice_another_view():
    bump = translation(18, -11)
    pairs = [pair()] * 20 + [pair(vis=bump)] * 30 + [(pair()[0], pair(seed=1)[1])] * 80
    samples = list(idly(quick_config(align={"homography": MOUNT.tolist()}), pairs, 2))
    assert not any(sample.notices for sample in samples[:50])
    assert distance(np.array(samples[49].mapping.homography), bump @ MOUNT, IR, VIS) < 2
    assert all(sample.is_misaligned for sample in samples[-10:])


def test_an_event_s_snapshot_shows_its_own_moment():
    scenes, events = walk(yard(), 60, 120, 40, fps=8, seconds=3), []
    pairs = [(ir, flat(0, 6 * ir.shape[1], 6 * ir.shape[0])) for _, ir in scenes]
    list(idly(quick_config(watch=True), pairs, 8, events.append))
    picture = cv2.imdecode(np.frombuffer(events[0].snapshot, np.uint8), cv2.IMREAD_COLOR)
    scale = picture.shape[1] / pairs[0][1].shape[1]
    x, y, width, height = box = [round(value * scale) for value in events[0].box]
    assert np.median(picture[y : y + height, x : x + width]) > np.median(picture) + 20
    is_yellow = (picture[..., 2].astype(int) - picture[..., 0] > 100).view(np.uint8)
    assert cv2.boundingRect(is_yellow) == pytest.approx(np.add(box, [-4, -4, 8, 8]), abs=3)


def test_a_detector_keeps_the_visible_camera_decoded(rtsp, shared):
    config = quick_config(watch={"model": shared / "models" / "yolox_nano.onnx"})
    with Live(rtsp.url("ir"), rtsp.url("vis"), Bystander(), config=config) as live:
        frames, visible = [], live.cameras.visible
        with visible.listening(frames.append, lambda: False):
            wait_for(lambda: len(frames) > 30)
    assert not any(frame.is_held for frame in frames)


def test_flv_over_http_is_copied_too(tmp_path):
    write_clip(clip := tmp_path / "gate.flv", textures(30), options={"g": "10"})
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        urls = [f"http://127.0.0.1:{server.server_port}/gate.flv?{role}" for role in "tv"]
        config = quick_config(record={"folder": tmp_path, "raw_only": True})
        try:
            with Live(*urls, config=config) as live:
                wait_for(lambda: live.cameras.visible.reconnections)
        finally:
            server.shutdown()
    kept = b"".join(
        f.luma.tobytes() for p in tmp_path.glob("*_visible.mp4") for f in read_frames(p)
    )
    assert all(frame.luma.tobytes() in kept for frame in read_frames(clip))
