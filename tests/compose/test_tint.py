import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamfuse
from streamfuse.compose import HeatPicture, colourise
from streamfuse.frame import Frame

HEIGHT, WIDTH = 240, 320
WALKER = np.s_[130:170, 60:72]


def plain(level):
    return np.full((HEIGHT, WIDTH, *np.shape(level)), level, np.uint8)


def noisy(picture, sigma=2, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, picture.shape)
    return np.rint(picture + noise).clip(0, 255).astype(np.uint8)


def tint(ir, vis=None, cover=None):
    """By how many levels the tint changes each pixel."""
    visible = Frame.from_array(plain((90, 100, 110)) if vis is None else vis)
    tinted = colourise(visible, HeatPicture(ir, cover), visible, "tint", cover)
    return cv2.absdiff(tinted.to_rgb(), visible.to_rgb()).max(axis=2)


def is_marked(change):
    return np.median(change) > 60


def street():
    """A cloud in a cold sky, a sunlit wall, and hot tarmac that runs into the distance."""
    ir = plain(110)
    ir[:80] = 20
    cv2.ellipse(ir, (120, 30), (25, 12), 0, 0, 360, 85, -1)
    ir[40:120, 200:] = 200
    cv2.fillPoly(ir, [np.array([(130, 125), (220, 125), (319, 239), (70, 239)])], 215)
    return cv2.GaussianBlur(ir, (0, 0), 1)


def test_a_walker_is_marked_and_hotter_tarmac_walls_and_clouds_are_not():
    ir = street()
    ir[WALKER] = 195
    change = tint(noisy(ir))
    assert is_marked(change[WALKER])
    change[WALKER] = 0
    assert change.max() <= 10


@pytest.mark.parametrize(("height", "width"), [(6, 3), (40, 12), (200, 64)])
@pytest.mark.parametrize(("ground", "warmth"), [(12, 30), (120, 30), (60, 150), (215, 35)])
def test_far_and_near_people_are_marked_on_dark_flat_and_bright_thermal(
    height, width, ground, warmth
):
    ir, person = plain(ground), np.s_[20 : 20 + height, 101 : 101 + width]
    ir[person] += warmth
    assert is_marked(tint(noisy(ir, 1))[person])


@pytest.mark.parametrize("sigma", [0, 2, 4])
@pytest.mark.parametrize("level", [0, 12, 128, 255])
def test_an_empty_scene_is_not_marked(level, sigma):
    assert (tint(noisy(plain(level), sigma)) > 30).mean() < 0.002


@pytest.mark.parametrize("colour", [(200, 30, 30), (30, 60, 200), (40, 220, 140), (255, 255, 255)])
def test_a_warm_sign_or_lamp_keeps_its_colour_and_its_letters(colour):
    ir, vis, sign = plain(60), plain((70, 70, 70)), np.s_[40:60, 200:220]
    ir[sign], ir[WALKER], vis[sign] = 220, 220, colour
    vis[48:52, 203:217] = 255
    change = tint(ir, vis)
    assert change[sign].max() <= 2
    assert is_marked(change[WALKER])


@pytest.mark.parametrize("ground", [(60, 160, 40), (170, 130, 60), (255, 255, 255), (0, 0, 0)])
def test_grass_lamplight_glare_and_darkness_hide_nobody(ground):
    ir = plain(60)
    ir[WALKER] = 140
    assert is_marked(tint(ir, plain(ground))[WALKER])


def test_a_traffic_light_against_the_day_sky_is_not_marked():
    ir, vis, housing = plain(170), plain((120, 120, 120)), np.s_[20:44, 150:158]
    ir[:100], vis[:100] = 30, 240
    ir[housing], vis[housing] = 190, 60
    assert tint(ir, vis).max() == 0


@given(st.integers(0, 255), st.integers(40, 80), st.integers(0, 60))
def test_the_border_of_a_narrower_thermal_view_is_not_marked(beyond, left, top):
    cover = np.zeros((HEIGHT, WIDTH), np.float32)
    cover[top:200, left:240] = 1
    ir, person = plain(70), np.s_[100:140, left + 2 : left + 14]
    ir[:, 180:], ir[person] = 190, 220
    change = tint(np.where(cover, ir, np.uint8(beyond)), cover=cover)
    assert is_marked(change[person])
    change[person] = 0
    assert change.max() == 0


def test_someone_who_comes_near_does_not_dim_a_faint_walker():
    ir = plain(40)
    ir[WALKER] = 62
    alone = tint(noisy(ir))[WALKER].mean()
    ir[30:, 200:260] = 250
    assert alone > 60
    assert tint(noisy(ir))[WALKER].mean() == pytest.approx(alone, rel=0.15)


def test_the_mark_is_steady_as_a_walker_crosses_the_cells():
    strengths = []
    for step in range(8):
        ir, walker = plain(40), np.s_[130:170, 60 + step : 72 + step]
        ir[walker] = 62
        strengths.append(tint(noisy(ir, seed=step))[walker].mean())
    assert np.ptp(strengths) < 0.1 * np.mean(strengths)


@pytest.mark.parametrize("preset", ["fast", "standard"])
def test_the_warm_hue_that_fusion_gives_is_not_taken_for_a_sign(preset):
    ir = plain(60)
    ir[WALKER] = 200
    red, _, blue = cv2.split(streamfuse.fuse(ir, plain((190, 200, 205)), preset, colour="tint"))
    assert np.median(cv2.subtract(red, blue)[WALKER]) > 150


def test_labelled_people_are_marked_on_real_streets(shared):
    marked, elsewhere = [], []
    for labels in sorted((shared / "data/msrs/labels").iterdir())[::8]:
        ir, vis = (next(shared.glob(f"data/msrs/{side}/{labels.stem}.*")) for side in ("ir", "vis"))
        ir, vis = cv2.imread(ir, cv2.IMREAD_GRAYSCALE), cv2.imread(vis, cv2.IMREAD_COLOR_RGB)
        is_tinted = tint(ir, vis) > 40
        rest = is_tinted.copy()
        for kind, x, y, width, height in np.loadtxt(labels, ndmin=2) * [1, 640, 480, 640, 480]:
            corners = np.rint([y - height / 2, y + height / 2, x - width / 2, x + width / 2])
            top, bottom, left, right = corners.clip(0).astype(int)
            if kind == 0:
                marked.append(is_tinted[top:bottom, left:right].mean() > 0.05)
                rest[top:bottom, left:right] = False
        elsewhere.append(rest.mean())
    assert np.mean(marked) > 0.9
    assert np.mean(elsewhere) < 0.025
