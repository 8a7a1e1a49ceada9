import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse import metrics
from tests.clips import colour_texture, flat, texture

SIGN = np.s_[10:30, 10:30]
RED_TO_WHITE = 114.5
"""From sRGB red, at L*a*b* (53.2, 80.1, 67.2), to white."""


def street(sign=(255, 0, 0)):
    picture = flat((119, 119, 119))
    picture[SIGN] = sign
    return picture


def test_colour_is_the_distance_over_vivid_pixels_alone():
    whitened = flat((255, 255, 255))
    assert metrics.colour(flat(0), street(), whitened) == pytest.approx(RED_TO_WHITE, abs=0.1)
    whitened[SIGN] = street()[SIGN]
    assert metrics.colour(flat(0), street(), whitened) == 0


@pytest.mark.parametrize("vis", [flat(119), street((140, 120, 110)), street((0, 0, 90))])
def test_colour_has_no_value_on_grey_pale_or_dark_pictures(vis):
    assert metrics.colour(flat(0), vis, street()) is None
    assert list(metrics.score(flat(0), vis, street(), ["Daylight", "COLOUR", "sd"])) == [
        "daylight",
        "SD",
    ]


def test_daylight_is_the_change_of_lightness_where_nothing_is_warm():
    ir, marked = flat(30), flat(119)
    ir[:, 40:], marked[:, 56:] = 200, 255
    assert metrics.daylight(ir, flat(119), marked) == pytest.approx(0, abs=0.01)
    # Level 119 has an L* of 50.
    assert metrics.daylight(ir, flat(255), flat(119)) == pytest.approx(50, abs=0.2)


def test_the_default_is_the_published_metrics_even_in_colour():
    assert tuple(metrics.score(texture(), street(), street())) == metrics.NAMES
    assert len(metrics.NAMES) == 20


@given(st.integers(0, 1000))
def test_channel_order_and_dtype_do_not_matter(seed):
    ir, vis, fused = texture(seed), street(), colour_texture(seed)
    expected = metrics.score(ir, vis, fused, metrics.COLOUR_NAMES)
    turned = vis[..., ::-1] / 255, fused[..., ::-1].astype(np.uint16) * 257
    assert metrics.score(ir, *turned, metrics.COLOUR_NAMES, channels="bgr") == expected


@pytest.mark.parametrize("data", ["roadscene", "vifb"])
def test_both_agree_with_their_definition(shared, data):
    judge = runpy.run_path(shared / "judge/usefulness.py")

    def average(ir, vis):
        return ir[..., None] // 2 + vis // 2

    for ir, vis in list(judge["stills"](data).values())[::5]:
        scores = metrics.score(ir, vis, average(ir, vis), metrics.COLOUR_NAMES)
        expected = judge["daylight"](average, [("D", ir, vis, None)])
        if "colour" in scores:
            expected |= judge["colour"](average, [(ir, vis)])
        assert scores == pytest.approx(expected, abs=1e-3)
