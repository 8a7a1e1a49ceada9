"""`standard` holds still where the scene does, and follows at once where it does not."""

from itertools import islice

import cv2
import numpy as np
import pytest

from streamfuse import Fuser
from streamfuse.metrics import flicker, qabf
from testbed import datasets
from testbed.targets import AMBIENT, SHAPE, figure, first_frame_contrast, texture, with_figure


def flicker_of(fuser, frames):
    return flicker(*zip(*[(ir, vis, fuser(ir, vis)) for ir, vis in frames][5:], strict=True))


def test_near_ties_do_not_flip_with_noise():
    rng, scene = np.random.default_rng(0), (texture(0, 100, 10), texture(1, 100, 10))
    frames = [
        [(each + rng.normal(0, 1, SHAPE)).round().astype(np.uint8) for each in scene]
        for _ in range(20)
    ]
    unsteadied = Fuser(settings={"steadying": 0, "choice": {"softness": 0}})
    assert flicker_of(Fuser(), frames) < min(0.05, flicker_of(unsteadied, frames) / 4)


@pytest.mark.parametrize("level", [70, 110, 210])
def test_a_new_target_shows_at_once(level):
    assert first_frame_contrast(Fuser(), level) >= 0.9


@pytest.mark.parametrize("pan", [0, 3])
def test_a_moving_target_leaves_no_trail(pan):
    wide = (SHAPE[0], SHAPE[1] + 60)
    ir, vis, fuser = texture(0, AMBIENT, 4, wide), texture(1, 110, 15, wide), Fuser()
    for step in range(12):
        view = np.s_[:, pan * step : pan * step + SHAPE[1]]
        frames = with_figure(ir[view], 10 + 10 * step), vis[view]
        fused = fuser(*frames)
    assert fuser.cold_frames == 1
    # Warm too, since a cold frame fits the model differently, but with no past.
    pastless = Fuser(settings={"steadying": 0})
    difference = fused.astype(np.float32) - [pastless(*frames) for _ in range(2)][-1]
    now = figure(10 + 10 * step)
    assert abs(difference[now].mean()) < 0.1 * (fused[now].mean() - np.median(fused))
    difference[38:82, now[1].start - 2 : now[1].stop + 2] = 0  # the figure with its soft rim
    assert abs(cv2.blur(difference, (5, 5))).max() < 3


def test_a_headlight_changes_only_its_own_surroundings():
    ir, vis, fuser, unlit = texture(0, 100, 10), texture(1, 25, 5), Fuser(), Fuser()
    for each in [fuser, unlit] * 5:
        each(ir, vis)
    lit = cv2.circle(vis.copy(), (25, 60), 22, 255, cv2.FILLED)
    for _ in range(30):
        assert abs(fuser(ir, lit)[:, 90:].astype(int) - unlit(ir, vis)[:, 90:]).max() <= 1


def test_a_hot_object_does_not_make_the_rest_jump():
    ir, vis, fuser = texture(0, 60, 10), texture(1, 120, 15), Fuser()
    hot = ir.copy()
    hot[30:90, :40] = 250
    means = [fuser(each, vis)[:, 120:].mean() for each in [ir] * 3 + [hot] * 30]
    assert abs(np.diff(means)).max() < 1


@pytest.mark.parametrize(("preset", "least"), [("edges", 0.700), ("standard", 0.635)])
def test_public_clips_are_steady_and_keep_their_edges(shared, preset, least):
    """`standard` is held to the Qabf of `mchmm`."""
    flickers, edges = [], []
    for name in datasets.clip_names():
        fuser = Fuser(preset)
        fused = ((ir, vis, fuser(ir, vis)) for ir, vis in datasets.clip_frames(name, 50))
        triples = list(islice(fused, 39, None))
        flickers.append(flicker(*zip(*triples, strict=True)))
        edges += [qabf(*triple) for triple in triples[1:]]
    assert np.mean(flickers) <= 0.10
    assert np.mean(edges) >= least
