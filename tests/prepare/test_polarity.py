import logging

import cv2
import numpy as np
import pytest

from streamfuse.capture import open_source
from streamfuse.config.thermal import ThermalSettings
from streamfuse.frame import Frame
from streamfuse.prepare.polarity import is_black_hot
from streamfuse.prepare.thermal import ThermalDecoder


def ground(seed, level, people):
    random = np.random.default_rng(seed)
    plane = np.full((128, 160), float(level))
    for cells, most in (3, 12), (12, 8), (128, 5):
        noise = random.normal(0, random.uniform(1, most), (cells, cells))
        plane += cv2.resize(noise, (160, 128), interpolation=cv2.INTER_CUBIC)
    for x, y in random.integers((10, 50), (150, 118), (4, 2)).tolist():
        cv2.ellipse(plane, (x, y), (3, 8), 0, 0, 360, people, -1)
    return plane.clip(0, 255).astype(np.uint8)


def field(seed=0):
    """Warm people under a cold sky."""
    plane = ground(seed, 110, 230)
    plane[:30] = 30
    return plane


def test_black_hot_is_inverted_and_named_and_decided_once(caplog):
    caplog.set_level(logging.INFO, "streamfuse")
    decoder = ThermalDecoder()
    decoder(Frame(0, np.full((128, 160), 255, np.uint8)))
    assert np.array_equal(decoder(Frame(1, ~field())).plane, field())
    assert np.array_equal(decoder(Frame(5, field())).plane, ~field())
    assert caplog.text.count("black-hot") == 1


def test_a_stated_polarity_is_not_doubted():
    for settings, expected in ({"palette": "white-hot"}, ~field()), ({"reverse": True}, field()):
        plane = ThermalDecoder(ThermalSettings(**settings))(Frame(0, ~field())).plane
        assert np.array_equal(plane, expected)


@pytest.mark.parametrize("level", [140, 170, 200, 215])
def test_people_on_hotter_ground_are_left_alone(level):
    assert not any(is_black_hot(ground(seed, level, 70)) for seed in range(30))


@pytest.mark.parametrize("rows", [8, 10, 12])
def test_a_bright_title_bar_is_no_sky(rows):
    for seed in range(10):
        plane = ground(seed, 140, 70)
        plane[:rows] = 235
        assert not is_black_hot(plane)


def test_no_real_white_hot_picture_is_flipped_and_most_inverses_are(shared):
    paths = sorted((shared / "data").glob("*/ir/*.*"))
    planes = [next(open_source(path).frames()).to_grey() for path in paths]
    for path, plane in zip(paths, planes, strict=True):
        # Many cameras equalise, and one that looks down has warm walls where the sky would be.
        views = plane, cv2.equalizeHist(plane), cv2.equalizeHist(plane[len(plane) * 3 // 7 :])
        assert not any(map(is_black_hot, views)), path
    assert np.mean([is_black_hot(~plane) for plane in planes]) > 0.5


@pytest.mark.parametrize("start", [field(), ~field()])
def test_a_later_decoder_keeps_the_polarity_of_the_start(start):
    first = ThermalDecoder()
    first(Frame(0, start))
    later = ThermalDecoder(first.decided_settings())
    assert np.array_equal(later(Frame(9, ~start)).plane, ~field())
