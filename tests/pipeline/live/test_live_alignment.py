import numpy as np
import pytest

from streamfuse.align.geometry import distance, project
from streamfuse.pipeline import load_config
from streamfuse.pipeline.alignment import alignment
from streamfuse.pipeline.alignment.rig import align_streams
from streamfuse.pipeline.live import Live, cameras
from testbed.cameras import FakeCamera, Watcher, quick_config, wait_for
from tests.align.world import IR_SIZE, MOUNT, VIS_SIZE, look
from tests.clips import flat


def error_of(rig):
    return distance(MOUNT, np.array(load_config(rig=rig).align.homography), IR_SIZE, VIS_SIZE)


def test_unsure_cameras_stand_side_by_side_until_the_scene_tells(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(alignment, "_FIRST_LOOK", 0.3)
    monkeypatch.setattr(alignment, "_LATER_LOOKS", 0.4)
    caplog.set_level("INFO", "streamfuse")
    (tmp_path / "rig.yaml").write_text("somebody else's")
    thermal, watcher = FakeCamera(9, flat(90, *IR_SIZE)), Watcher()
    with Live(thermal, FakeCamera(25, look(1)), watcher, config=quick_config(align="auto")) as live:
        assert watcher.wait_for_notices("Not aligned").output.luma.shape == (180, 640)
        wait_for(lambda: "no sure alignment yet" in caplog.text, 30)
        thermal.picture = look(0)
        wait_for(lambda: live.status()["healthy"], 60)
        assert live.save_rig().name == "rig-2.yaml"
    assert error_of("rig-2.yaml") < 2


def test_align_takes_cameras(tmp_path, monkeypatch):
    monkeypatch.setattr(cameras, "_ALIGNMENT_SECONDS", 0.6)
    align_streams(FakeCamera(9, look(0)), FakeCamera(25, look(1)), tmp_path / "rig.yaml")
    assert error_of(tmp_path / "rig.yaml") < 2


def test_nudges_go_into_the_rig_at_the_sizes_that_it_was_made_for(tmp_path):
    rig, gate = tmp_path / "rig.yaml", tmp_path / "gate.yaml"
    rig.write_text(
        "align:\n  points: [[9, 9, 9, 9], [99, 99, 99, 99]]\n  offset: 0.05  # measured\n"
        "  ir_size: [192, 128]\n  vis_size: [192, 128]\n"
    )
    gate.write_text("rig: rig.yaml\n")
    watcher = Watcher()
    with Live(FakeCamera(), FakeCamera(), watcher, config=quick_config(gate, align={})) as live:
        watcher.wait_for_fusion()
        live.nudge(x=30)
        wait_for(
            lambda: (thermal := watcher.sample.thermal_picture) and not thermal.luma[:, :20].any()
        )
        live.undo_nudges()
        live.nudge(scale=1.5, degrees=90)
        live.nudge(x=3, y=-2)
        live.nudge(y=9)
        live.undo_nudge()
        assert live.save_rig() == rig
    saved = load_config(gate).align
    assert project(np.array(saved.homography), np.array([[105.5, 63.5]]))[0] == pytest.approx(
        [95.5 + 6, 63.5 + 15 - 4], abs=0.01
    )
    assert (saved.points, gate.read_text()) == ((), "rig: rig.yaml\n")
    assert "offset: 0.05  # measured" in rig.read_text()
