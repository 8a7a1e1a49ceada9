"""What is carried from frame to frame, and when it is dropped."""

import tracemalloc

import cv2
import numpy as np
import pytest

from streamfuse import Fuser, InputError, fuse
from streamfuse.compute.cpu.device import CpuDevice
from streamfuse.compute.cpu.workspace import CpuWorkspace
from streamfuse.config.presets import preset_names
from streamfuse.demo.scene import RoadScene
from testbed.likelihood import mean_log_likelihood
from testbed.pictures import psnr
from testbed.targets import first_frame_contrast
from tests.fusion.scenes import SHAPE, pair, quick_fuser, still, video

every_preset = pytest.mark.parametrize("preset", preset_names())


@pytest.fixture(scope="module")
def drive():
    scene = RoadScene(160, 120)
    return [
        (scene.thermal(index), cv2.cvtColor(scene.visible(index), cv2.COLOR_RGB2GRAY))
        for index in range(12)
    ]


def last_of(fuser, frames):
    return [fuser(*each) for each in frames][-1]


def fit(frames, **settings):
    fuser = Fuser("mchmm", "cpu", settings=settings)
    last_of(fuser, frames)
    return mean_log_likelihood(fuser, *frames[-1])


def test_one_warm_step_fits_as_well_as_twenty_cold_ones(drive):
    cold = fit(drive[-1:])
    assert fit(drive) > cold - 0.005
    assert fit(drive[-1:], model={"global_steps": 1}) < cold - 0.05


def test_the_fit_comes_back_after_a_fade_from_black(drive):
    ir, vis = drive[0]
    fade = [tuple((f * gain).astype(np.uint8) for f in (ir, vis)) for gain in np.linspace(0, 1, 30)]
    frames = [fade[0]] * 30 + fade + [(ir, vis)] * 20
    assert fit(frames) > fit([(ir, vis)]) - 0.005


@pytest.mark.parametrize("local_steps", [0, 1])
def test_a_warm_picture_is_close_to_the_cold_one(drive, local_steps):
    cold = fuse(*drive[-1], "mchmm", device="cpu")
    fuser = Fuser("mchmm", "cpu", settings={"model": {"warm_local_steps": local_steps}})
    assert 44 < psnr(last_of(fuser, drive), cold) < 90


def test_a_warm_frame_shows_a_new_target_at_once():
    assert first_frame_contrast(Fuser("mchmm", "cpu")) > 0.98


@every_preset
def test_with_warm_start_off_every_frame_is_a_still(preset):
    fuser = quick_fuser(preset, settings={"warm_start": False})
    for frames in video(3):
        np.testing.assert_array_equal(fuser(*frames), still(*frames, preset))
    assert fuser.cold_frames == 3


@every_preset
@pytest.mark.parametrize("event", ["cut", "thermal cut", "size", "reset"])
def test_nothing_is_carried_past_a_cut_a_new_size_or_a_reset(preset, event):
    before = video(3)
    after = {
        "cut": video(2, seed=1),
        "thermal cut": [(pair(1)[0], vis) for _, vis in before[:2]],
        "size": [tuple(frame[:-1] for frame in frames) for frames in before[:2]],
        "reset": before[:2],
    }[event]
    used, fresh = quick_fuser(preset), quick_fuser(preset)
    last_of(used, before)
    if event == "reset":
        used.reset()
    for frames in after:
        np.testing.assert_array_equal(used(*frames), fresh(*frames))
    assert used.cold_frames == 2


def test_a_pan_is_no_cut():
    scene = RoadScene(400, 240)
    ir, vis = scene.thermal(0), scene.visible(0)[..., 1]
    fuser = quick_fuser("mchmm")
    # Three quarters of the view a second.
    for left in range(0, 40, 8):
        fuser(ir[:, left : left + 320], vis[:, left : left + 320])
    assert fuser.cold_frames == 1


def test_a_headlight_is_no_cut(drive):
    ir, vis = drive[0]
    glare = cv2.GaussianBlur(cv2.circle(np.zeros_like(vis), (60, 70), 30, 255, -1), (0, 0), 6)
    fuser = quick_fuser("mchmm")
    last_of(fuser, [(ir, vis), (ir, cv2.add(vis, glare)), (ir, vis)])
    assert fuser.cold_frames == 1


@every_preset
@pytest.mark.parametrize("levels", [(0, 0), (255, 255), (0, 255), (90, 140)], ids=str)
def test_constant_frames_stay_constant_and_leave_no_trace(preset, levels):
    fuser = quick_fuser(preset)
    for _ in range(4):
        fused = fuser(*(np.full(SHAPE, level, np.uint8) for level in levels))
        assert int(fused.max()) - fused.min() <= 1
        assert min(levels) <= fused.min() <= fused.max() <= max(levels)
    assert psnr(last_of(fuser, video(3)), last_of(quick_fuser(preset), video(3))) > 44


@every_preset
@pytest.mark.parametrize("name", ["ir", "vis", "weight"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_is_refused_and_does_not_poison_later_frames(preset, name, bad):
    first, second = (
        {"ir": ir / 255, "vis": vis / 255, "weight": np.ones(SHAPE)} for ir, vis in video(2)
    )
    spoiled = first | {name: first[name].copy()}
    spoiled[name][1, 2] = bad
    fuser, undisturbed = quick_fuser(preset), quick_fuser(preset)
    fuser(**first)
    undisturbed(**first)
    with pytest.raises(InputError, match=f"{name} holds NaN"):
        fuser(**spoiled)
    np.testing.assert_array_equal(fuser(**second), undisturbed(**second))


@every_preset
def test_spectra_plans_and_buffers_are_made_once(preset, monkeypatch):
    frames, fuser = video(4, (240, 320)), quick_fuser(preset)
    last_of(fuser, frames)
    monkeypatch.delattr(CpuDevice, "filter_bank")
    monkeypatch.delattr(CpuWorkspace, "load")
    fuser.reset()
    tracemalloc.start()
    try:
        for each in frames:
            fuser(*each)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 240 * 320 * 4, "as much as a float32 plane was allocated"
