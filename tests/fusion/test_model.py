"""The published method, and its settings."""

import cv2
import numpy as np
import pytest

from streamfuse import Fuser, fuse
from streamfuse.compute.float64 import Float64Device
from streamfuse.config.presets import preset_names
from testbed.pictures import psnr
from tests.fusion.scenes import pair, video

SMALL = {"levels": [{"directions": 4}, {"directions": 2}], "direction_filter": 11}
QUICK = {"global_steps": 3, "local_steps": 2}


def in_float64(ir, vis, model=None, **changes):
    settings = SMALL | changes | {"model": QUICK | (model or {})}
    return Fuser("mchmm", Float64Device(), settings=settings)(ir, vis / 255)


def test_mchmm_matches_the_reference_results(shared):
    scores = []
    for path in sorted((shared / "reference" / "mchmm").glob("*.png")):
        sources = [shared / "data" / "tno21_256" / side / path.name for side in ("ir", "vis")]
        ir, vis, expected = (cv2.imread(str(p), cv2.IMREAD_GRAYSCALE) for p in (*sources, path))
        scores.append(psnr(fuse(ir, vis, "mchmm", device="cpu"), expected))
    assert len(scores) == 21
    # One local step too few still gives 59 dB.
    assert min(scores) > 70


@pytest.mark.parametrize("preset", preset_names())
def test_float32_matches_float64_cold_and_warm(preset):
    fast, exact = Fuser(preset, "cpu"), Fuser(preset, Float64Device())
    for frames in video(3, (33, 41)):
        assert psnr(fast(*frames), exact(*frames)) > 60


@pytest.mark.parametrize("states", range(2, 9))
def test_any_number_of_states_takes_each_half_from_the_source_with_detail_there(states):
    detail = np.random.default_rng(0).integers(-50, 50, (24, 64))
    left = np.arange(64) < 32
    ir, vis = ((128 + detail * half).astype(np.uint8) for half in (left, ~left))
    fuser = Fuser("mchmm", Float64Device(), settings=SMALL | {"model": QUICK | {"states": states}})
    for _ in ("cold", "warm"):
        errors = np.delete(fuser(ir, vis) - detail, np.s_[28:36], axis=1)  # Not at the seam.
        assert errors.std() < 4  # The plain average is out by 14 grey levels.


@pytest.mark.parametrize(
    "change",
    [
        {"model": {"states": 3}},
        {"model": {"omega": (0.1, 0.1, 2, 2)}},
        {"model": {"alpha": 0.9}},
        {"model": {"epsilon": 0.5}},
        {"model": {"global_steps": 9}},
        {"model": {"local_steps": 1}},
        {"levels": [{"directions": 4}]},
        {"levels": [{"directions": 3}, {"directions": 2}]},
        {"levels": [{"directions": 4, "window": 5}, {"directions": 2}]},
        {"low_band": {"window": 7}},
        {"direction_filter": 17},
    ],
    ids=str,
)
def test_each_setting_changes_the_picture_but_does_not_wreck_it(change):
    frames = pair(shape=(24, 32))
    assert 20 < psnr(in_float64(*frames, **change), in_float64(*frames)) < 90
