"""What the picture of `standard`, `fast` and `edges` must be like."""

import cv2
import numpy as np
import pytest

from streamfuse import Fuser, fuse
from streamfuse.config.fusion import preset_settings
from streamfuse.metrics import score
from testbed import datasets
from testbed.targets import AMBIENT, SHAPE, figure, halo_depth, texture, with_figure

both = pytest.mark.parametrize("preset", ["standard", "fast", "edges"])


def plain(level):
    return np.full(SHAPE, level, np.uint8)


def test_standard_is_the_default():
    ir, vis = with_figure(plain(AMBIENT)), texture(0, 120, 20)
    assert np.array_equal(fuse(ir, vis), fuse(ir, vis, "standard"))


def test_standard_keeps_directions_and_the_model_on_its_two_finest_levels():
    levels = preset_settings("standard").levels[:2]
    assert [(level.rule, level.directions > 1) for level in levels] == [("mchmm", True)] * 2


@both
@pytest.mark.parametrize("background", [0, 60, 128, 200, 255])
def test_a_warm_person_stands_out_against_any_background(preset, background):
    fused = fuse(with_figure(plain(AMBIENT)), plain(background), preset)
    assert abs(fused[figure()].mean() - np.median(fused)) > 50


@both
@pytest.mark.parametrize(("background", "deepest"), [(20, 5), (60, 5), (128, 8), (200, 12)])
def test_a_person_has_no_dark_halo(preset, background, deepest):
    assert halo_depth(Fuser(preset), background) <= deepest


@both
def test_a_large_warm_object_is_not_washed_out(preset):
    ir = plain(AMBIENT)
    ir[30:90, 50:110] = 200
    fused = fuse(ir, plain(90), preset).astype(int)
    assert fused[60, 80] - fused[5, 5] > 100


@both
def test_daylight_keeps_its_brightness_and_contrast(preset):
    vis = texture(0, 110, 30)
    fused = fuse(texture(1, AMBIENT, 2), vis, preset)
    assert fused.mean() > 0.92 * vis.mean()
    assert fused.std() > 0.95 * vis.std()


@both
def test_a_bright_cold_sky_is_neither_burnt_out_nor_dull(preset):
    ir, vis = plain(140), texture(0, 100, 20)
    ir[:60], vis[:60] = 15, texture(1, 240, 4)[:60]
    sky = fuse(ir, vis, preset)[:40]
    assert 190 < sky.mean() < 245
    assert sky.max() < 255


def mean_scores(preset, dataset, metrics):
    pairs = datasets.still_pairs(dataset)
    scores = [score(ir, vis, fuse(ir, vis, preset), metrics) for _, ir, vis in pairs]
    return {name: np.mean([each[name] for each in scores]) for name in metrics}


@pytest.mark.parametrize(
    ("preset", "dataset", "least"),
    [
        ("edges", "tno21_256", {"Qabf": 0.580, "MS_SSIM": 0.905, "Qw": 0.810, "Qe": 0.650}),
        ("edges", "vifb", {"Qabf": 0.640}),
        ("edges", "roadscene", {"Qabf": 0.585}),
        # The floors of `standard` are the scores of `mchmm`.
        ("standard", "tno21_256", {"Qabf": 0.516}),
        ("standard", "vifb", {"Qabf": 0.574}),
        ("standard", "roadscene", {"Qabf": 0.523}),
        ("fast", "tno21_256", {"Qabf": 0.513}),
        ("fast", "vifb", {"Qabf": 0.618}),
        ("fast", "roadscene", {"Qabf": 0.523}),
    ],
)
def test_scores_on_public_pairs(shared, preset, dataset, least):
    scores = mean_scores(preset, dataset, list(least))
    assert {name: value for name, value in scores.items() if value < least[name]} == {}


@both
def test_fine_detail_comes_from_the_source_that_has_it(preset):
    ir, vis = texture(0, 100, 25), texture(1, 100, 25)
    ir[:, 80:], vis[:, :80] = 100, 100
    detail = [cv2.Laplacian(each, cv2.CV_32F) for each in (ir, vis, fuse(ir, vis, preset))]
    for source, half in ((0, np.s_[:, :70]), (1, np.s_[:, 90:])):
        assert np.corrcoef(detail[source][half].ravel(), detail[2][half].ravel())[0, 1] > 0.98


@both
def test_a_feathered_border_makes_no_ridge(preset):
    weight = np.clip((np.arange(SHAPE[1]) - 60) / 20, 0, 1).astype(np.float32)
    fused = Fuser(preset).fuse_planes(plain(20), plain(230), np.tile(weight, (SHAPE[0], 1)))
    assert (np.diff(fused[60].astype(int)) <= 0).all()
    assert fused[60, 80] == fused[60, -1]
