"""The array API."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamfuse import Fuser, InputError, fuse
from streamfuse.compute.plan import halved
from streamfuse.config.presets import preset_names
from streamfuse.prepare.palette import rgb_colours
from testbed.pictures import grey_levels, psnr
from testbed.targets import texture, with_figure
from tests.fusion.scenes import SHAPE, as_fused, pair, quick_fuser, still, video

every_preset = pytest.mark.parametrize("preset", preset_names())
IR, VIS = pair()
COLOUR = np.dstack([VIS // 4 + 110, VIS // 4 + 90, IR // 8 + 80])


def paints_warmth(fuser):
    return fuser.settings.low_band.rule == "warmth"


@every_preset
@settings(max_examples=6)
@given(st.tuples(st.integers(16, 70), st.integers(16, 70)))
@example((16, 16))
@example((17, 131))
def test_a_picture_fused_with_itself_keeps_its_detail_at_any_size(preset, shape):
    fuser = quick_fuser(preset)
    for frame, _ in video(2, shape):
        fused = fuser(frame, frame).astype(int)
        change = fused - frame
        # The other presets change the brightness smoothly, and `warmth` steepens what is warm.
        assert preset != "mchmm" or not change.any()
        for axis in (0, 1):
            given, kept = (np.diff(each * 1.0, axis=axis).ravel() for each in (frame, fused))
            gain = kept @ given / (given @ given) if paints_warmth(fuser) else 1
            assert 0.95 < gain < 1.5
            assert (kept - gain * given).std() < (
                0.2 if paints_warmth(fuser) else 0.1
            ) * given.std()


@every_preset
@pytest.mark.parametrize("dtype", ["uint16", "float16", "float32", "float64"])
def test_the_result_has_the_visible_frames_type(preset, dtype):
    vis = VIS * np.uint16(257) if dtype == "uint16" else (VIS / 255).astype(dtype)
    fused = still(IR, vis, preset)
    assert (fused.dtype, fused.shape) == (dtype, SHAPE)
    assert psnr(fused, still(IR, VIS, preset)) > 45
    assert 0 <= grey_levels(fused).min() <= grey_levels(fused).max() <= 255


@pytest.mark.parametrize(
    "arrange",
    [
        pytest.param(np.asfortranarray, id="column-major"),
        pytest.param(lambda a: a[::-1].copy()[::-1], id="flipped"),
        pytest.param(lambda a: np.broadcast_to(a, a.shape), id="read-only"),
        pytest.param(lambda a: a[..., None], id="one channel"),
    ],
)
def test_an_arrays_layout_changes_nothing(arrange):
    fused = still(arrange(IR), arrange(VIS))
    np.testing.assert_array_equal(fused, arrange(still(IR, VIS)), strict=True)


def test_thermal_may_be_floats_or_grey_stored_as_colour():
    assert psnr(still(IR / 255, VIS), still(IR, VIS)) > 60
    assert psnr(still(np.dstack([IR] * 3), VIS), still(IR, VIS)) > 60


@every_preset
def test_luma_is_fused_and_the_visible_colour_kept(preset):
    ir, fuser = IR // 4 + 96, quick_fuser(preset)
    fused, seen, given = (
        cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2YCrCb)
        for image in (fuser(ir, COLOUR), as_fused(fuser, COLOUR), COLOUR)
    )
    redder, bluer = np.moveaxis(fused[..., 1:] - seen[..., 1:], -1, 0) * 255
    if paints_warmth(fuser):
        assert -1 < redder.min() <= redder.max() < 10
        assert -10 < bluer.min() <= bluer.max() < 1
        return
    assert max(abs(redder).max(), abs(bluer).max()) < 1
    assert psnr(fused[..., 0], quick_fuser(preset)(ir, given[..., 0])) > 50


@every_preset
def test_bgr_gives_the_same_picture(preset):
    # The order of the luma's sum changes its last bit, which is enough to flip Max-L1.
    changes = {"low_band": {"rule": "smooth"}} if preset == "nss" else None
    fused = still(IR, COLOUR[..., ::-1], preset, channels="bgr", settings=changes)
    assert psnr(fused[..., ::-1], still(IR, COLOUR, preset, settings=changes)) > 60


@every_preset
def test_results_and_inputs_are_never_overwritten(preset):
    fuser, frames = quick_fuser(preset), video(4)
    kept = [(fused, fused.copy()) for fused in (fuser(*each) for each in frames)]
    for fused, copy in kept:
        np.testing.assert_array_equal(fused, copy)
        assert fused.flags.c_contiguous
    np.testing.assert_array_equal(frames, video(4))


@every_preset
def test_no_call_of_fuse_affects_another(preset):
    (ir, vis), similar = video(2)
    raw = ir * np.uint16(4) + 7000
    first = still(raw, vis, preset)
    still(raw + 100, similar[1], preset)
    np.testing.assert_array_equal(still(raw, vis, preset), first)


def test_ir_range_sets_black_and_white():
    expected = still(IR, VIS)
    assert psnr(still(IR * np.uint16(4) + 7000, VIS, ir_range=(7000, 8020)), expected) > 60
    assert psnr(still(IR / 4 - 20, VIS, ir_range=(-20, 43.75)), expected) > 60
    clipped = still(IR, VIS, ir_range=(64, 192), settings={"balance": 1})
    np.testing.assert_allclose(clipped, ((IR - 64.0) * 255 / 128).clip(0, 255), atol=0.51)


@every_preset
def test_raw_counts_are_tone_mapped(preset):
    shown = still(IR * np.uint16(4) + 7000, VIS, preset, settings={"balance": 1})
    assert np.ptp(shown) > 150
    assert (np.diff(shown.ravel()[IR.argsort(axis=None)].astype(int)) >= 0).all()


@every_preset
@pytest.mark.parametrize("kind", ["grey", "colour", "raw"])
def test_uncovered_pixels_are_visible_and_thermal_there_changes_nothing(preset, kind):
    weight = np.ones(SHAPE, np.float32)
    weight[:, 37:] = weight[:5] = 0
    fusers = [quick_fuser(preset) for _ in range(2)]
    for index, (ir, vis) in enumerate(video(3)):
        ir = ir * np.uint16(4) + 7000 if kind == "raw" else ir
        vis = COLOUR if kind == "colour" else vis
        rubbish = np.where(weight > 0, ir, 255 * (index % 2)).astype(ir.dtype)
        fused = fusers[0](ir, vis, weight=weight)
        np.testing.assert_array_equal(fused[weight == 0], as_fused(fusers[0], vis)[weight == 0])
        np.testing.assert_array_equal(fusers[1](rubbish, vis, weight=weight), fused)
        assert psnr(fused[weight > 0], vis[weight > 0]) < 35


@every_preset
def test_the_weight_runs_from_visible_through_plain_fusion_to_thermal(preset):
    for weight, expected in ((0, VIS), (1, still(IR, VIS, preset)), (2, IR)):
        assert psnr(still(IR, VIS, preset, weight=np.full(SHAPE, weight)), expected) > 60


@every_preset
def test_thermal_can_drop_out_and_come_back(preset):
    fuser, frames = quick_fuser(preset), video(8)
    for index, (ir, vis) in enumerate(frames):
        fused = fuser(ir, vis, weight=np.zeros(SHAPE) if index in (2, 3, 4) else None)
    steady = quick_fuser(preset)
    assert psnr(fused, [steady(*each) for each in frames[5:]][-1]) > 40


@every_preset
def test_balance_can_be_turned_between_frames(preset):
    fuser, distances = quick_fuser(preset), []
    for fuser.balance in (0, 0.25, 0.5, 0.75, 1):
        fused = fuser(IR, VIS)
        distances.append([abs(fused - source.astype(int)).mean() for source in (VIS, IR)])
    from_visible, from_thermal = np.transpose(distances)
    assert from_visible[0] == 0
    assert (np.diff(from_visible[:3]) > 1).all()
    assert (np.diff(from_thermal[2:]) < -1).all()
    np.testing.assert_array_equal(fused, IR)
    assert fuser.cold_frames == 1


@every_preset
@pytest.mark.parametrize("times", [1, 2])
def test_a_smaller_working_size_keeps_the_finest_visible_detail(preset, times):
    luma = np.random.default_rng(0).integers(80, 180, (67, 75), np.uint8)
    ir = pair(shape=halved(luma.shape, times))[0] // 4 + 96
    fuser = quick_fuser(preset)
    fused = fuser.fuse_planes(ir, luma)
    assert np.corrcoef(np.diff(fused * 1.0).ravel(), np.diff(luma * 1.0).ravel())[0, 1] > 0.95
    uncovered = fuser.fuse_planes(ir, luma, np.zeros(ir.shape))
    np.testing.assert_array_equal(uncovered, as_fused(fuser, luma))


@pytest.mark.parametrize(
    ("ir", "vis", "options", "message"),
    [
        (IR[:15], VIS[:15], {}, "ir is 64×15, but each side must be 16 to 8192"),
        (IR, np.broadcast_to(VIS[0, 0], (16, 8193)), {}, "vis is 8193×16"),
        (IR[:, :32], VIS, {}, "ir is 32×48 but vis is 64×48"),
        (None, VIS, {}, "ir is None"),
        ("ir.png", VIS, {}, "ir is 'ir.png'"),
        (IR, np.dstack([VIS] * 4), {}, "no alpha"),
        (IR, COLOUR.transpose(2, 0, 1), {}, "H×W×3"),
        (IR.astype(int), VIS, {}, "ir has dtype int64"),
        (IR, VIS * 1.0, {}, "vis runs from 0 to 255"),
        (IR * 1.0, VIS, {}, "pass ir_range"),
        (IR, VIS, {"ir_range": (9, 9)}, "low under high"),
        (IR, VIS, {"ir_range": 9}, "low under high"),
        (IR, VIS, {"weight": np.full(SHAPE, 255, np.uint8)}, "weight goes above 2"),
        (IR, VIS, {"weight": np.ones((4, 4))}, r"weight has shape \(4, 4\)"),
        (IR, VIS, {"channels": "yuv"}, "'rgb' or 'bgr'"),
        (IR, VIS, {"preset": "best"}, "no preset 'best'.*mchmm"),
        (IR, VIS, {"device": "gpu"}, "auto, cpu or cuda"),
        (IR, VIS, {"threads": 0}, "threads is 0"),
        (IR, VIS, {"settings": {"balance": 2}}, "balance"),
        (IR, VIS, {"settings": {"model": {"states": 9}}}, "states"),
        (IR, VIS, {"settings": {"model": {"sates": 3}}}, "states"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_clear_error(ir, vis, options, message):
    with pytest.raises(InputError, match=message):
        fuse(ir, vis, **{"preset": "mchmm", "device": "cpu"} | options)


def test_fusion_needs_no_video_web_or_window_library():
    program = """
import sys
sys.modules.update(dict.fromkeys(["av", "aiohttp", "pygame", "typer"]))
import numpy, streamfuse
frame = numpy.full((16, 16), 7, "uint8")
print(streamfuse.fuse(frame, frame, "mchmm", device="cpu").mean())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "7.0\n", done.stderr


@pytest.mark.parametrize("channels", ["rgb", "bgr"])
@pytest.mark.parametrize("palette", ["ironbow", "jet", "rainbow"])
def test_a_thermal_palette_is_undone(palette, channels):
    ir, vis = with_figure(texture(0, 70, 25)), texture(1, 110, 15)
    coloured = rgb_colours(palette)[ir][..., :: 1 if channels == "rgb" else -1]
    difference = fuse(coloured, vis, channels=channels).astype(int) - fuse(ir, vis)
    assert abs(difference).mean() < 1.5


def test_an_interval_that_is_no_number_is_refused():
    with pytest.raises(InputError, match="interval is None"):
        Fuser("fog")(*pair(), interval=None)
