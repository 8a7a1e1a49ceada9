import json
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from streamfuse.align import space
from streamfuse.align.geometry import distance, size_of, translation
from streamfuse.align.space import find_mapping, looks_registered
from streamfuse.align.view import View
from tests.align.world import IR_SIZE, MOUNT, VIS_SIZE, look, mount


def scene(ir, vis, mask=None):
    return [(View([ir], mask=mask), View([vis]))]


@pytest.mark.parametrize("zoom", [0.7, 2.6], ids=["visible wider", "infrared wider"])
def test_either_camera_may_be_wider(zoom):
    truth = mount(zoom, tilt=-4)
    found = find_mapping(scene(look(0, homography=truth), look(1)))
    assert found.sure
    assert distance(truth, found.homography, IR_SIZE, VIS_SIZE) < 0.5


@pytest.mark.parametrize("kind", ["unrelated", "blank", "repeating"])
def test_no_single_answer_is_unsure(kind):
    tiles = np.tile(look(1)[:24, :24], (8, 12))
    ir, vis = {
        "unrelated": (look(0, seed=1), look(1)),
        "blank": (np.zeros((128, 160), np.uint8), look(1)),
        "repeating": (255 - tiles[10:138, 30:190], tiles),
    }[kind]
    assert not find_mapping(scene(ir, vis)).sure


def test_masked_pixels_have_no_say():
    ir, mask = look(0), np.ones(IR_SIZE[::-1], bool)
    ir[:, :100] = look(1, homography=translation(-30, 10) @ MOUNT, size=IR_SIZE)[:, :100]
    mask[:, :100] = False
    found = find_mapping(scene(ir, look(1), mask))
    assert distance(MOUNT, found.homography, IR_SIZE, VIS_SIZE) < 1


@pytest.mark.parametrize(("shift", "expected"), [(0, True), (5, True), (14, False), (60, False)])
def test_a_glance_knows_registered_pictures(shift, expected):
    ir = look(0, homography=translation(shift, 0), size=VIS_SIZE)
    assert looks_registered(scene(ir, look(1)), within=9) == expected


def test_a_glance_at_plainly_registered_pictures_matches_patches_once(monkeypatch):
    match = Mock(wraps=space.match_patches)
    monkeypatch.setattr(space, "match_patches", match)
    assert looks_registered(scene(look(0, homography=np.eye(3), size=VIS_SIZE), look(1)), within=9)
    assert match.call_count == 1


def test_a_real_pair_with_pixels_that_are_not_square(shared):
    folder = shared / "data/unregistered"
    ir, vis = (cv2.imread(str(folder / side / "00.png"), 0) for side in ("ir", "vis"))
    truth = np.array(json.loads((folder / "truth/00.json").read_text())["H_ir_to_vis"])
    found = find_mapping(scene(ir, vis))
    assert found.sure
    assert distance(truth, found.homography, size_of(ir), size_of(vis)) < 3


def test_near_things_are_no_rival_to_the_mapping_of_far_ones():
    truth = mount(1.3, 1.0, (4, -3), (256, 192), (400, 300))
    far, near = (
        look(0, homography=translation(parallax, 0) @ truth, size=(256, 192))
        for parallax in (0, 18)
    )
    ir = np.vstack([far[:100], near[100:]])
    found = find_mapping([(View([ir]), View([look(1, size=(400, 300))]))])
    assert found.sure
    assert distance(truth, found.homography, (256, 192), (400, 300)) < 19
