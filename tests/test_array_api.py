"""The front door: rigs, colours and balances for arrays."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

import streamfuse
from streamfuse.align.geometry import distance
from tests.align.world import IR_SIZE, MOUNT, VIS_SIZE, look
from tests.clips import ArraySource, ListSink, colour_texture, flat, texture

IR, VIS = look(0), look(1)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    file = tmp_path_factory.mktemp("rig") / "rig.yaml"
    return streamfuse.find_rig(IR, VIS, file), file


def difference(one, other):
    return np.abs(one.astype(float) - other).mean()


def test_every_name_is_there_and_the_import_loads_nothing_heavy():
    assert all(getattr(streamfuse, name) for name in streamfuse.__all__)
    code = "import sys, streamfuse; sys.exit(bool({'numpy', 'pydantic'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_rig_is_found_in_arrays_or_refused(found):
    assert distance(MOUNT, np.array(found[0].settings.homography), IR_SIZE, VIS_SIZE) < 2
    assert streamfuse.align_streams(IR, VIS).settings == found[0].settings
    with pytest.raises(streamfuse.StreamfuseError, match="No sure mapping"):
        streamfuse.find_rig(flat(90, *IR_SIZE), VIS)


def test_a_rig_is_found_in_degrees(found):
    rig = streamfuse.find_rig(IR / 10 + 5, VIS, ir_range=(5, 30.5))
    assert rig.settings == found[0].settings


def test_a_rig_its_file_and_auto_all_put_thermal_in_its_place(found):
    truth = cv2.warpPerspective(IR, MOUNT, VIS_SIZE)
    middle = np.s_[VIS_SIZE[1] // 2 - 40 :, VIS_SIZE[0] // 2 - 40 :]
    for rig in (*found, str(found[1]), MOUNT, "auto"):
        fused = streamfuse.fuse(IR, VIS, "fast", rig=rig, balance=1)
        assert fused.shape == VIS.shape
        assert difference(fused[middle][:80, :80], truth[middle][:80, :80]) < 5


def test_arrays_get_what_files_get(found):
    vis = cv2.merge([VIS, VIS // 2, VIS // 3])
    settings = {"rig": found[1], "view": {"colour": "tint"}, "fusion": {"balance": 0.6}}
    config = streamfuse.load_config(preset="fast", **settings)
    sources = ArraySource([IR] * 2), ArraySource([vis] * 2)
    streamfuse.fuse_streams(*sources, sink := ListSink(), config=config)
    fuser = streamfuse.Fuser("fast", rig=found[1], colour="tint", balance=0.6, channels="bgr")
    for frame in sink.frames:
        assert np.array_equal(fuser(IR, vis[..., ::-1])[..., ::-1], frame.to_rgb())


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f8", 1)])
@pytest.mark.parametrize("channels", [(), (1,), (3,)])
def test_two_sizes_of_one_view_give_the_form_of_vis(dtype, white, channels):
    picture = colour_texture() if channels == (3,) else texture().reshape(48, 64, *channels)
    vis = (picture * (white / 255)).astype(dtype)
    fused = streamfuse.fuse(texture(1, 32, 24) / 255, vis, "fast", weight=np.zeros((48, 64)))
    assert (fused.shape, fused.dtype) == (vis.shape, vis.dtype)
    assert difference(fused, vis) < white / 255


def test_no_call_affects_the_next(found):
    pair = texture(0), texture(1)
    before = streamfuse.fuse(*pair, "fast")
    assert streamfuse.fuse(IR, VIS, "fast", rig=found[0], colour="palette", balance=1).ndim == 3
    assert np.array_equal(streamfuse.fuse(*pair, "fast"), before)


@pytest.mark.parametrize(
    ("ir", "options", "words"),
    [
        (flat(9, 48, 48), {}, "48×48 but vis is 64×48.*rig='auto'"),
        (flat(9, 48, 48), {"rig": "auto"}, "no sure mapping.*find_rig"),
        (flat(9), {"rig": "missing.yaml"}, "missing.yaml"),
        (flat(9), {"rig": 3}, "Give the result of find_rig"),
        (flat(9), {"rig": np.eye(2)}, "homography"),
        (flat(9), {"colour": "sepia"}, "tint"),
        (flat(9), {"balance": 2}, "balance"),
        (flat(9) * np.nan, {"colour": "tint"}, "NaN"),
    ],
)
def test_bad_input_is_named(ir, options, words):
    with pytest.raises(streamfuse.InputError, match=words):
        streamfuse.fuse(ir, flat(9), "fast", **options)
