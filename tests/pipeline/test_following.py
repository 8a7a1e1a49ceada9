"""Zooms, new shapes, parallax and contradiction, through whole runs."""

import numpy as np
import pytest

import streamfuse
from streamfuse.align.geometry import distance, resizing, size_of, translation
from streamfuse.pipeline import Sink, fuse_streams, load_config
from streamfuse.pipeline.live import Live
from testbed.cameras import FakeCamera, Watcher, quick_config, wait_for
from testbed.misalignment import zoom
from tests.align.test_following import IR, MOUNT, VIS, pair
from tests.align.world import look
from tests.clips import ArraySource

FPS = 10
RIG = {"homography": MOUNT, "ir_size": IR, "vis_size": VIS}
MISMATCH = "The cameras' views do not match"


class Samples(Sink):
    def __init__(self):
        self.all = []

    def write(self, frame):
        raise AssertionError

    def write_sample(self, sample):
        self.all.append(sample)


def run(pairs, preset="fast", **align):
    sink, sources = Samples(), (ArraySource(each, fps=FPS) for each in zip(*pairs, strict=True))
    config = load_config(preset=preset, threads=1, align=align, thermal={"detect_black_hot": False})
    report = fuse_streams(*sources, sink, config=config)
    return sink.all, report


def error(settings, truth):
    return distance(truth, np.array(settings.homography), settings.ir_size, settings.vis_size)


@pytest.mark.parametrize("crop", [False, True])
def test_a_zoom_is_followed_at_one_working_size_and_alike_every_time(crop):
    zooms = [zoom(VIS, factor) for factor in np.interp(range(30), (5, 20), (0.8, 1.3))]
    pairs = [pair(vis=each) for each in zooms]
    rig = {**RIG, "homography": zooms[0] @ MOUNT, "crop": crop}
    (samples, report), (again, _) = run(pairs, **rig), run(pairs, **rig)
    assert max(error(s.mapping, z @ MOUNT) for s, z in zip(samples, zooms, strict=True)) < 4
    assert len({(size_of(s.warped.plane), size_of(s.output.luma)) for s in samples}) == 1
    assert np.array_equal(samples[-1].output.luma, again[-1].output.luma)
    assert report.alignment["moves"] == 1
    assert np.array_equal(report.alignment["last"]["homography"], samples[-1].mapping.homography)


@pytest.mark.parametrize(
    "change", [translation(0, -24), resizing(IR, (256, 144))], ids=["cut", "stretched"]
)
def test_a_camera_that_takes_another_shape_is_found_again(change):
    truth, (ir, vis) = MOUNT @ np.linalg.inv(change), pair()
    reshaped = look(0, homography=truth, size=(256, 144))
    samples, _ = run([(ir, vis)] * 2 + [(reshaped, vis)] * 2 + [(ir, vis)], **RIG)
    assert error(samples[2].mapping, truth) < 1
    assert samples[-1].mapping is samples[0].mapping
    assert not any(sample.notices for sample in samples)


def test_another_place_gets_no_thermal_but_a_mark_and_a_line_in_the_report(caplog):
    ir, elsewhere = pair()[0], pair(seed=1)[1]
    samples, report = run([(ir, elsewhere)] * 3, **RIG)
    assert [sample.notices for sample in samples] == [(MISMATCH,)] * 3
    assert np.abs(samples[-1].picture.to_grey() - elsewhere.astype(int)).max() <= 1
    assert report.alignment["confirmed"] is False
    assert report.alignment["contradicted"] == [[0, 0.2]]
    assert caplog.text.count("thermal is left out") == 1


@pytest.mark.parametrize(
    ("preset", "align", "is_moved"),
    [
        ("fast", {}, True),
        ("fast", {"mode": "off"}, False),
        ("fast", {"follow": False}, False),
        ("mchmm", {}, False),
    ],
)
def test_the_few_pixels_of_a_registered_pair_are_taken_out(preset, align, is_moved):
    size = (240, 176)
    true, off = (look(0, homography=h, size=size) for h in (np.eye(3), translation(3, -2)))
    (sample,), _ = run([(off, look(1, size=size))], preset, **align)
    missed = np.abs(sample.warped.plane - (true if is_moved else off).astype(int))
    assert missed[20:-20, 20:-20].mean() <= (2.5 if is_moved else 0)


def test_a_fuser_follows_a_bump_in_buffers_that_are_used_again(tmp_path):
    (tmp_path / "rig.yaml").write_text(f"align: {{homography: {MOUNT.tolist()}}}")
    bump, (ir, vis) = translation(16, -12), pair()
    with streamfuse.Fuser("fast", rig=tmp_path / "rig.yaml", balance=1) as fuser:
        for frame in range(12):
            ir[:] = pair(ir=bump)[0] if frame == 4 else ir
            picture = fuser(ir, vis, interval=0.1)
    true = look(0, homography=np.eye(3), size=VIS)
    assert np.corrcoef(*(each[70:-70, 70:-70].ravel() for each in (picture, true)))[0, 1] > 0.9


def test_live_cameras_are_unhealthy_until_they_show_one_place_again():
    thermal, visible = FakeCamera(10, pair()[0]), FakeCamera(10, pair(seed=1)[1])
    watcher, moved = Watcher(), zoom(VIS, 1.4)
    with Live(thermal, visible, watcher, config=quick_config(align=RIG)) as live:
        assert watcher.wait_for_notices(MISMATCH).warped is None
        assert f"{MISMATCH}." in live.status()["problems"]
        visible.picture = pair(vis=moved)[1]
        sample = wait_for(lambda: (now := watcher.sample).warped and now, 60)
        assert error(sample.mapping, moved @ MOUNT) < 2
        assert live.status()["alignment"]["unsaved"]
