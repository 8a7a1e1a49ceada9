"""What the visible camera shows stays, what it misses is brought in, and the two never cancel."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfuse import Fuser, fuse
from streamfuse.frame import Frame
from testbed import datasets
from testbed.pictures import psnr
from testbed.targets import (
    AMBIENT,
    border_step,
    figure,
    grain_resisted,
    texture,
    with_figure,
)

SHAPE = (240, 320)
both = pytest.mark.parametrize("preset", ["standard", "fast"])


def plain(level):
    return np.full((*SHAPE, *np.shape(level)), level, np.uint8)


def standing_out(picture):
    """The CIELAB distance from the figure to the ground beside it."""
    lab = cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    return np.linalg.norm(lab[figure()].mean((0, 1)) - lab[figure(100)].mean((0, 1)))


@both
@settings(max_examples=60)
@given(ground=st.integers(0, 255), coat=st.integers(0, 255), body=st.integers(130, 250))
def test_a_warm_person_shows_on_any_ground_in_any_coat(preset, ground, coat, body):
    vis = plain([ground] * 3)
    vis[figure()] = coat
    assert standing_out(fuse(with_figure(plain(AMBIENT), level=body), vis, preset)) > 12


@both
def test_a_dark_figure_on_snow_is_left_dark(preset):
    vis = plain(235)
    vis[figure()] = 40
    assert fuse(with_figure(plain(AMBIENT)), vis, preset)[figure()].mean() < 50


@both
def test_a_person_shows_in_a_shadow_beside_a_white_wall(preset):
    vis = plain(250)
    vis[36:84] = 10
    assert fuse(with_figure(plain(AMBIENT), level=130), vis, preset)[figure()].mean() > 70


@both
@pytest.mark.parametrize("left", [0, SHAPE[1] - 70])
def test_a_near_person_who_is_half_in_view_shows(preset, left):
    ir = plain(AMBIENT)
    ir[40:200, left : left + 70] = 150
    fused = fuse(ir, texture(0, 90, 20, SHAPE), preset)
    assert fused[60:180, left + 10 : left + 60].mean() > 150


@both
@pytest.mark.parametrize("ground", [25, 120, 230], ids=["night", "wall", "sky"])
def test_a_warm_red_sign_stays_red(preset, ground):
    ir = cv2.circle(plain(AMBIENT), (160, 120), 20, 220, cv2.FILLED)
    vis = cv2.circle(plain([ground] * 3), (160, 120), 20, (220, 35, 45), cv2.FILLED)
    middle = np.s_[108:132, 148:172]
    assert abs(fuse(ir, vis, preset)[middle] - vis[middle].astype(int)).max() < 15


@both
def test_daylight_with_nothing_warm_in_it_is_untouched(preset):
    ir, vis = plain(140), texture(0, 130, 25, SHAPE)
    ir[:100], vis[:100] = 15, 245
    fused = fuse(ir, vis, preset)
    for rows in (np.s_[:70], np.s_[130:]):
        assert abs(fused[rows] - vis[rows].astype(int)).max() <= 1


@both
def test_flat_thermal_gets_gain(preset):
    ir = with_figure(plain(AMBIENT), level=AMBIENT + 15)
    fused = fuse(ir, plain(15), preset)
    assert fused[figure()].mean() - np.median(fused) > 30


@both
def test_thermal_fills_a_dark_picture(preset):
    ir = plain(70)
    ir[120:] = 140
    fused = fuse(ir, plain(5), preset).astype(int)
    assert fused[200, 160] - fused[40, 160] > 25


@pytest.mark.parametrize("step", [1, 2], ids=["4:4:4", "4:2:0"])
def test_colour_carries_warmth_where_brightness_has_no_room(step):
    ir, vis = with_figure(plain(AMBIENT)), plain([215] * 3)
    expected = fuse(ir, vis)
    red, _, blue = expected[figure()].mean((0, 1))
    assert red > blue + 10

    fuser, neutral = Fuser(), plain(128)[::step, ::step].copy()
    luma = fuser.fuse_planes(ir, vis[..., 0].copy(), chroma=[neutral] * 2)
    assert psnr(Frame(0, luma, fuser.fused_chroma()).to_rgb(), expected) > 40


@pytest.mark.parametrize("thermal", [False, True], ids=["visible grain", "thermal stripes"])
def test_the_model_takes_out_noise(thermal):
    scene = with_figure(plain(AMBIENT)), plain(30)
    cleaned, left = (
        grain_resisted(Fuser(settings={"model": model}), *scene, thermal=thermal)
        for model in ({}, {"denoise": 0})
    )
    assert cleaned > left + 2


@both
@pytest.mark.parametrize("shape", [(16, 1700), (1700, 16), (801, 803)])
def test_any_shape_has_its_grid_of_cells(preset, shape):
    vis = np.dstack([texture(0, 120, 20, shape)] * 3)
    assert psnr(fuse(np.full(shape, AMBIENT, np.uint8), vis, preset), vis) > 45


@both
def test_no_rectangle_shows_round_thermal(shared, preset):
    fuser = Fuser(preset)
    steps = [border_step(fuser, *pair[1:]) for pair in datasets.still_pairs("roadscene")[::3]]
    assert np.mean(steps) <= 2.5


@both
def test_a_dark_figure_among_bright_warm_things_is_not_cancelled(preset):
    ir, vis = with_figure(plain(AMBIENT), level=130), plain(90)
    vis[figure()] = 15
    for left in (48, 90):
        ir[40:80, left : left + 16], vis[40:80, left : left + 16] = 230, 240
    assert abs(fuse(ir, vis, preset)[figure()].mean() - 90) > 35
