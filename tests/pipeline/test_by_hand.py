import numpy as np
import pytest

from streamfuse.align.geometry import project
from streamfuse.align.matching import Choice
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.pipeline import load_config
from streamfuse.pipeline.alignment.by_hand import PointMatching
from streamfuse.pipeline.alignment.sampling import StillSource
from streamfuse.pipeline.live import Live, by_hand
from testbed.cameras import quick_config, wait_for
from tests.align.world import IR_SIZE, MOUNT, VIS_SIZE, Camera, look
from tests.clips import ListSink, textures, write_clip

PLACES = np.array([[0.2, 0.2], [0.8, 0.2], [0.8, 0.8], [0.2, 0.8]]) * IR_SIZE
POINTS = np.hstack([PLACES, project(MOUNT, PLACES)])


def matching(ir, vis, **align):
    return PointMatching(ir, vis, load_config(align=align), keep=lambda settings: settings)


def test_the_offset_is_measured_and_shows_the_same_moment():
    late = matching(Camera(0, 7, start=1.2, walkers=3), Camera(1, 7, walkers=3))
    offset, _ = late.measure_offset(Choice(points=POINTS.tolist()))
    assert offset == pytest.approx(1.2, abs=0.03)
    in_step = matching(Camera(0, 7, walkers=3), Camera(1, 7, walkers=3))

    def difference(offset):
        shown = late.thermal(Choice(time=3, offset=offset)).astype(int)
        return np.abs(shown - in_step.thermal(Choice(time=3))).mean()

    assert difference(1.2) < min(difference(1.0), difference(1.4))
    with pytest.raises(InputError, match="no thermal picture"):
        late.thermal(Choice(time=0, offset=1.2))


def test_stills_have_no_time_and_start_from_points_of_another_resolution():
    stills = (StillSource(Frame.from_array(look(side), 0)) for side in (0, 1))
    halved = (POINTS + 0.5) / 2 - 0.5
    sizes = {"ir_size": np.array(IR_SIZE) // 2, "vis_size": np.array(VIS_SIZE) // 2}
    pair = matching(*stills, points=halved.tolist(), **sizes)
    described = pair.describe()
    assert (described["duration"], described["offsets"]) == (0, None)
    assert np.array(described["points"]) == pytest.approx(POINTS)
    choice = Choice(points=described["points"], view="chequerboard")
    assert pair.preview(choice).shape == (*VIS_SIZE[::-1], 3)
    assert pair.save(choice).ir_size == IR_SIZE


def test_a_live_offset_outlasts_a_later_nudge_and_a_restart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(by_hand, "_SECONDS", 0.5)
    for name in ("ir.mkv", "vis.mkv"):
        write_clip(name, textures(6))

    def start():
        return Live("ir.mkv", "vis.mkv", ListSink(), config=quick_config(live={"loop": True}))

    with start() as live:
        wait_for(lambda: live.status()["healthy"], 120)
        live.match_points().save(Choice(points=[[5, 5, 8, 5], [40, 30, 43, 30]], offset=0.1))
        live.nudge(x=1)
        rig = live.save_rig()
        assert live.cameras.offset == 0.1
    align = load_config(rig).align
    assert (align.offset, align.homography[0]) == (0.1, pytest.approx((1, 0, 4)))
    assert start().cameras.replay_offset == 0.1
