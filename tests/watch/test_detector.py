import threading
from dataclasses import replace
from itertools import count

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.config.watch import WatchSettings
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.watch.boxes import overlap, share_inside
from streamfuse.watch.detector import detect, tiles
from streamfuse.watch.lookout import Lookout
from streamfuse.watch.model import Yolox, load_model, model_file
from streamfuse.watch.scene import Scene
from streamfuse.watch.tracker import Tracker
from streamfuse.watch.watcher import Watcher
from testbed.cameras import wait_for
from testbed.datasets import clip_frames
from testbed.watch_scenes import as_sent, yard

pytest.importorskip("onnxruntime", reason="needs the `detect` extra")

WALKER = np.array([400, 115, 510, 345])
"""Model-labelled, at 2.6 s of the smoke clip."""


@pytest.fixture(scope="module")
def nano(shared):
    return str(shared / "models" / "yolox_nano.onnx")


@pytest.fixture(scope="module")
def smoke(shared):
    return [
        Scene(number / 30, (640, 480), ir, visible=Frame.from_array(vis))
        for number, (ir, vis) in enumerate(clip_frames("0117_1605", 79, colour=True))
    ][::3]


class Counted:
    def __init__(self, model):
        self.side, self.calls, self._model = model.side, 0, model
        self.may_run = threading.Event()
        self.may_run.set()

    def __call__(self, *arguments):
        self.calls += 1
        self.may_run.wait()
        return self._model(*arguments)


def test_a_walker_is_named_and_the_warm_event_goes_on(nano, smoke):
    events = []
    lookout = Lookout(WatchSettings(model=nano), "gate", on_event=events.append, threads=1)
    for scene in smoke:
        lookout(scene)
    lookout.close()
    (tall,) = [event for event in events if event.phase == "end" and event.box[3] > 150]
    assert (tall.kind, tall.score > 0.7) == ("person", True)
    assert tall.start < 1.3


def test_thermal_is_seen_through_its_mapping(nano, smoke):
    small = cv2.resize(smoke[-1].thermal, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    scene = replace(smoke[-1], thermal=small, visible=None)
    assert overlap(detect(load_model(nano, 1), scene, 0.5)[:, :4], WALKER).max() > 0.6


def test_a_moving_camera_keeps_its_person(nano, smoke):
    watcher, ids = Watcher(WatchSettings(), load_model(nano, 1)), []
    for step in range(12):
        scene = Scene(step / 8, (640, 480), np.roll(smoke[-1].thermal, -12 * step, 1))
        ids.append([target.id for target in watcher(scene) if target.kind == "person"])
    watcher.close()
    assert watcher.view == "moving"
    assert all(ids[0][0] in each for each in ids)


def test_the_detector_rests_while_nothing_moves(nano):
    model = Counted(load_model(nano, 1))
    watcher = Watcher(WatchSettings(), model)
    for number in range(30):
        assert watcher(Scene(number / 5, (200, 160), as_sent(yard()))) == []
    watcher.close()
    assert model.calls == 1


def test_a_stuck_detector_holds_up_no_live_frame(nano, smoke):
    model = Counted(load_model(nano, 1))
    model.may_run.clear()
    watcher = Watcher(WatchSettings(), model, waits=False)
    kinds = {target.kind for scene in smoke for target in watcher(scene)}
    assert (kinds, wait_for(lambda: model.calls)) == ({"warm"}, 1)
    model.may_run.set()
    watcher.close()


def test_a_slow_detector_s_box_keeps_up_with_its_walker(nano, smoke):
    model = Counted(load_model(nano, 1))
    model.may_run.clear()
    watcher = Watcher(WatchSettings(), model, waits=False)
    for number, scene in enumerate(smoke):
        if number in (15, len(smoke) - 1):  # Each turn lasts over a second.
            model.may_run.set()
            watcher._naming._turn[1].result()
            model.may_run.clear()
        targets = watcher(scene)
    model.may_run.set()
    watcher.close()
    ((x, _, width, _),) = [t.box for t in targets if t.kind == "person" and t.box[3] > 150]
    assert x + width / 2 == pytest.approx(WALKER[::2].mean(), abs=35)


@given(size=st.tuples(*[st.integers(16, 8192)] * 2), place=st.tuples(*[st.floats(0, 0.9)] * 2))
def test_tiles_cover_the_picture_and_what_moved(size, place):
    region = np.array([[*place, place[0] + 0.01, place[1] + 0.01]]) * np.tile(size, 2)
    for chosen in tiles(size, 416), tiles(size, 416, region):
        assert share_inside(region, chosen).sum() > 0.99
        assert len(chosen) <= 5


def test_a_missing_or_foreign_file_is_named(tmp_path):
    with pytest.raises(InputError, match="no model file"):
        model_file(str(tmp_path / "absent.onnx"))
    (tmp_path / "page.onnx").write_text("<html>")
    with pytest.raises(InputError, match=r"page\.onnx is not an ONNX model"):
        Yolox(tmp_path / "page.onnx", 1)


def test_a_failed_download_names_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(
        StreamfuseError, match=r"fetch object_detection_yolox_2022nov.onnx.*--model"
    ):
        model_file(None)


def test_a_track_keeps_the_score_that_made_it_a_target():
    tracker = Tracker(count(1))
    for step, score in enumerate([0.6, 0.3, 0.4]):
        tracker.update(WALKER[None] * 1.0, 0.2 * step, ["person"], [score], least_score=0.5)
    assert [track.score for track in tracker.tracks] == [0.6]
