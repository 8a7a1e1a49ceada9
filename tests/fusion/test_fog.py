"""The fog preset, on a street whose clear picture is known."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfuse import Fuser, InputError
from streamfuse.compute.float64 import Float64Device
from streamfuse.compute.plan import halved
from streamfuse.config.presets import read_preset
from streamfuse.frame import Frame
from testbed.pictures import psnr
from tests.fusion.scenes import quick_fuser, still
from tests.fusion.street import PERSON, SHAPE, SKY, clear, foggy, grey, thermal

IR = thermal()


def restored(frames, interval=1 / 30):
    """With no thermal there is no scene cut, so the estimates have to follow by themselves."""
    fuser = quick_fuser("fog")
    return [fuser.without_thermal(grey(frame), interval=interval) for frame in frames]


def standing_out(picture):
    rows, columns = PERSON
    beside = picture[rows, columns.stop + 3 : columns.stop + 12]
    return abs(picture[PERSON].mean() - beside.mean())


def test_the_preset_is_standard_with_fog_settings():
    fusion = read_preset("fog")["fusion"]
    assert fusion.pop("fog")
    assert fusion == read_preset("standard")["fusion"]


@pytest.mark.parametrize("depth", [0.8, 1.4, 2.2])
def test_a_foggy_pair_comes_nearer_to_the_clear_one(depth):
    truth, frame = still(IR, clear(), "standard"), foggy(depth)
    assert psnr(still(IR, frame, "fog"), truth) > psnr(still(IR, frame, "standard"), truth) + 1


@pytest.mark.parametrize("exposure", [0.25, 1], ids=["night", "day"])
def test_a_clear_pair_is_fused_as_by_standard(exposure):
    frame = (clear() * exposure).astype(np.uint8)
    assert psnr(still(IR, frame, "fog"), still(IR, frame, "standard")) > 40


@pytest.mark.parametrize("noise", [1, 5])
@pytest.mark.parametrize("depth", [1, 2.5])
def test_the_sky_stays_light_and_its_noise_is_not_lifted(depth, noise):
    frame = foggy(depth, noise=noise)
    before, after = grey(frame)[SKY] * 1.0, restored([frame])[0][SKY] * 1.0
    assert after.mean() > 0.88 * before.mean()
    assert np.diff(after).std() < 1.15 * np.diff(before).std()


def test_compression_blocks_in_the_sky_are_not_lifted():
    frame = cv2.imdecode(
        cv2.imencode(".jpg", foggy(2, noise=3), [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 1
    )
    before, after = grey(frame)[SKY] * 1.0, restored([frame])[0][SKY] * 1.0
    assert abs(np.diff(after)).max() <= abs(np.diff(before)).max() + 1


def test_black_bars_and_a_printed_clock_do_not_hide_the_fog():
    frame, plain = foggy(1.6), restored([foggy(1.6)])[0]
    frame[:8] = 0
    cv2.putText(frame, "12:30:45", (4, SHAPE[0] - 4), 0, 0.3, (255, 255, 255))
    middle = slice(60, 110)
    assert psnr(restored([frame])[0][middle], plain[middle]) > psnr(grey(frame), plain) + 3


@pytest.mark.parametrize("veil", ["fog", "glare"])
def test_a_hidden_person_stands_out_more_than_with_standard(veil):
    glare = cv2.GaussianBlur(cv2.circle(0 * clear(), (100, 75), 45, (255,) * 3, -1), (0, 0), 4)
    frame = foggy(3) if veil == "fog" else cv2.add(clear() // 3, glare)
    plain, fog = (standing_out(still(IR, frame, preset)) for preset in ("standard", "fog"))
    assert fog > plain + 8 > 30


def test_colours_grow_stronger_and_keep_their_hue():
    frame = foggy(1.4)
    fused = still(IR, frame, "fog")
    before, after = (cv2.cvtColor(each, cv2.COLOR_RGB2HSV)[68, 30] * 1.0 for each in (frame, fused))
    assert after[1] > 1.5 * before[1]
    assert abs(after[0] - before[0]) < 5


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize("change", ["into fog", "out of fog", "into a tunnel"])
def test_a_change_is_followed_within_a_second(change, fps):
    before, after = {
        "into fog": (clear(), foggy(1.6)),
        "out of fog": (foggy(1.6), clear()),
        "into a tunnel": (foggy(1.6), clear() // 4),
    }[change]
    frames, (settled,) = restored([before] + [after] * fps, 1 / fps), restored([after])
    assert psnr(frames[-1], settled) > 38
    assert min(frame.mean() for frame in frames[1:]) > 0.85 * settled.mean()


def test_one_odd_frame_hardly_moves_the_estimates():
    frames = restored([foggy(1.6), foggy(1.6), foggy(1.3), foggy(1.6)])
    assert psnr(frames[3], frames[1]) > 42


def test_a_still_scene_stays_steady_under_noise():
    frames = restored([foggy(1.6, noise=3, seed=seed) for seed in range(12)])
    patches = np.array([cv2.resize(f * 1.0, (8, 6), interpolation=cv2.INTER_AREA) for f in frames])
    assert abs(np.diff(patches, axis=0)).mean() < 0.4


def test_float32_matches_float64_in_fog():
    fast, exact = quick_fuser("fog"), quick_fuser("fog", Float64Device())
    for seed in range(2):
        frame = foggy(1.4 + seed / 10, seed=seed)
        assert psnr(fast(IR, frame), exact(IR, frame)) > 50
        assert psnr(fast.restored(), exact.restored()) > 60


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_every_type_and_channel_order_is_restored_alike(dtype):
    frame = foggy(1.4)
    given = frame * np.uint16(257) if dtype == "uint16" else (frame / 255).astype(dtype)
    fused = still(IR, given[..., ::-1], "fog", channels="bgr")[..., ::-1]
    assert psnr(fused, still(IR, frame, "fog")) > 45


@pytest.mark.parametrize("times", [0, 1])
def test_video_planes_are_restored_as_rgb_is(times):
    fuser, picture = quick_fuser("fog"), foggy(1.4)
    fuser(IR, picture)
    expected = fuser.restored()
    frame = Frame.from_array(picture).to_range(full=False)
    height, width = halved(SHAPE, times)
    ir, chroma = cv2.resize(IR, (width, height)), frame.chroma_at(width, height)
    fuser.fuse_planes(ir, frame.luma, luma_range=frame.luma_range, chroma=chroma)
    found = Frame(0, fuser.restored(), fuser.fused_chroma(), full_range=False).to_rgb()
    assert psnr(found, expected) > 34 > psnr(picture, expected) + 5


def test_where_thermal_is_missing_the_restored_picture_shows():
    fuser, frame = quick_fuser("fog"), grey(foggy(1.4))
    fused = fuser(IR, frame, weight=np.zeros(SHAPE))
    np.testing.assert_array_equal(fused, fuser.restored())
    np.testing.assert_array_equal(fused, fuser.without_thermal(frame))


@settings(max_examples=10)
@given(st.integers(16, 140), st.integers(16, 200), st.integers(0, 3))
def test_any_size_and_working_size_is_restored(height, width, times):
    luma = cv2.resize(grey(foggy(1.4)), (width, height), interpolation=cv2.INTER_AREA)
    ir = cv2.resize(IR, halved(luma.shape, times)[::-1])
    fuser = Fuser("fast", "cpu", settings={"fog": {"strength": 1, "lean": 0.6}})
    assert fuser.fuse_planes(ir, luma).shape == luma.shape
    assert fuser.restored().std() >= luma.std()


def test_misuse_gets_a_clear_error():
    fuser, luma = quick_fuser("fog"), grey(clear())
    with pytest.raises(InputError, match="Nothing is restored"):
        fuser.restored()
    with pytest.raises(InputError, match="two uint8 planes"):
        fuser.fuse_planes(IR, luma, chroma=(luma[:, ::2], luma[:, ::2]))
    with pytest.raises(InputError, match="interval is -1"):
        fuser(IR, luma, interval=-1)
