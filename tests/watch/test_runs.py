"""Watching through the commands and the Python calls."""

import json

import cv2
import numpy as np
import pytest

from streamfuse import InputError
from streamfuse.batch import fuse_batch
from streamfuse.pipeline import Sink, fuse_streams, load_config
from streamfuse.pipeline.live import fuse_live
from streamfuse.watch.store import EventStore
from testbed.watch_scenes import walk, yard
from tests.clips import write_clip

SETTINGS = {"align": "off", "ir": {"fps": 8}, "vis": {"fps": 8}}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Somebody appears at 1 s, in a thermal picture of half the visible one's size."""
    folders = tmp_path_factory.mktemp("ir"), tmp_path_factory.mktemp("vis")
    visible = cv2.resize(yard(), (400, 320)).astype(np.uint8)
    for number, (_, ir) in enumerate(walk(yard(), 60, 120, 40, fps=8, seconds=3)):
        for folder, picture in zip(folders, (ir, visible), strict=True):
            cv2.imwrite(str(folder / f"{number:03}.png"), picture)
    return folders


class Samples(Sink):
    def __init__(self):
        self.samples = []

    def write(self, frame):
        pass

    def write_sample(self, sample):
        self.samples.append(sample)


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_footage_becomes_a_list_of_moments_with_no_output(pair, tmp_path):
    file = tmp_path / "events.jsonl"
    config = SETTINGS | {"watch": {"events": file}}
    report = fuse_streams(*pair, config=config)
    (event,) = lines_of(file)
    assert [event[key] for key in ("camera", "kind", "zone")] == ["camera", "warm", "all"]
    assert (event["start"], event["end"]) == (1, 2.875)
    assert report.working_size is None
    with pytest.raises(InputError, match="already exists"):
        fuse_streams(*pair, config=config)
    assert lines_of(file) == [event]


def test_times_are_the_output_s(pair):
    config = SETTINGS | {"start": 2, "warm_up": 2}
    (event,) = fuse_streams(*pair, config=config, on_event=lambda _: None).events
    assert (event["start"], event["end"]) == (0, 0.875)


@pytest.mark.parametrize(("layout", "left"), [("fused", 0), ("side-by-side", 800)])
def test_a_caller_gets_targets_and_events_where_the_marks_are(pair, layout, left):
    sink, events = Samples(), []
    config = SETTINGS | {"watch": {"mark": True}, "view": {"layout": layout}}
    fuse_streams(*pair, sink, config=config, on_event=events.append)
    assert [event.phase for event in events] == ["start", "end"]
    assert events[0].snapshot.startswith(b"\xff\xd8")
    assert [event for sample in sink.samples for event in sample.events] == events[:1]
    ((x, y, width, height),) = [target.box for target in sink.samples[-1].targets]
    assert (x + width / 2, y, height) == pytest.approx((left + 240, 160, 80), abs=6)
    rgb = sink.samples[-1].output.to_rgb().astype(int)
    is_yellow = (rgb[..., 0] - rgb[..., 2] > 150).view(np.uint8)
    marks = cv2.boundingRect(is_yellow)
    assert marks == pytest.approx((x - 4, y - 4, width + 8, height + 8), abs=2)


def test_boxes_follow_a_rig_and_a_cropped_output(pair):
    sink = Samples()
    align = {"homography": [[1.5, 0, 60], [0, 1.5, 40], [0, 0, 1]], "crop": True, "follow": False}
    fuse_streams(*pair, sink, config=SETTINGS | {"align": align, "watch": True})
    ((x, y, width, height),) = [target.box for target in sink.samples[-1].targets]
    assert (x + width / 2, y, height) == pytest.approx((180, 120, 60), abs=6)


def test_a_run_that_does_not_watch_has_no_such_stage(pair):
    assert "watch" not in fuse_streams(*pair, Samples(), config=SETTINGS).stage_seconds


def test_a_live_run_keeps_its_events_beside_its_recordings(pair, tmp_path):
    file, told = tmp_path / "events.jsonl", []
    file.write_text('{"id": "earlier"}\n')
    config = SETTINGS | {"record": {"folder": tmp_path, "name": "gate"}, "watch": {"events": file}}
    fuse_live(*pair, config=config, on_event=told.append)
    (stored,) = EventStore(tmp_path / "gate.events.sqlite").between()
    assert [event["id"] for event in lines_of(file)] == ["earlier", stored.id]
    assert (stored.camera, stored.id, stored.phase) == ("gate", told[-1].id, "end")


def test_a_batch_lists_the_events_of_all_its_pairs_on_every_run(tmp_path):
    walker = [ir for _, ir in walk(yard(), 60, 120, 40, fps=8, seconds=2)]
    file, config = tmp_path / "out" / "events.jsonl", {"align": "off", "preset": "fast"}
    (tmp_path / "card").mkdir()
    for names in ["east"], ["east", "west"]:
        for side, pictures in ("ir", walker), ("vis", walker[:1] * len(walker)):
            write_clip(tmp_path / "card" / f"{names[-1]}_{side}.mkv", pictures, fps=8)
        config["watch"] = {"events": file}
        report = fuse_batch(tmp_path / "card", None, file.parent, config=config, jobs=1, chunk=0.5)
        listed = [(event["camera"], event["file"], event["start"]) for event in lines_of(file)]
        assert listed == [(name, f"{name}.mp4", 1) for name in names]
    assert [pair.status for pair in report.pairs] == ["up to date", "done"]


def test_a_radiometric_camera_raises_a_hot_event(tmp_path):
    kelvin = 293.15 + yard() / 50
    kelvin[40:60, 100:120] = 393.15
    cv2.imwrite(str(tmp_path / "ir.png"), (100 * kelvin).round().astype(np.uint16))
    cv2.imwrite(str(tmp_path / "vis.png"), yard().astype(np.uint8))
    config = {"align": "off", "thermal": {"kelvin_per_count": 0.01}, "watch": {"hot": 80}}
    report = fuse_streams(tmp_path / "ir.png", tmp_path / "vis.png", config=config, on_event=print)
    found = [(event["kind"], event["celsius"], event["box"]) for event in report.events]
    assert found == [("hot", 120, (100, 40, 20, 20))]


def test_people_are_named_in_a_still(shared):
    pair = [min((shared / "data" / "msrs" / side).glob("*N.*")) for side in ("ir", "vis")]
    events = []
    config = {"align": "off", "watch": {"model": shared / "models" / "yolox_nano.onnx"}}
    fuse_streams(*pair, config=config, on_event=events.append)
    assert "person" in {event.kind for event in events}


def test_a_config_names_a_model_on_the_hub_or_beside_itself(tmp_path):
    (tmp_path / "own.onnx").touch()
    for name, meant in ("owner/name", "owner/name"), ("own.onnx", str(tmp_path / "own.onnx")):
        (tmp_path / "site.yaml").write_text(f"watch:\n  model: {name}\n")
        assert load_config(tmp_path / "site.yaml").watch.model == meant
