from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.compose import HeatPicture, arranged, colourise
from streamfuse.config.streams import ViewSettings
from streamfuse.frame import Frame
from tests.clips import colour_texture, flat, texture

BLUE = (60, 90, 160)
PERSON = np.s_[20:40, 24:36]


def compose(fused, heat, visible, view, weight=None):
    picture = colourise(replace(visible, luma=fused), heat, visible, view.colour, weight)
    return arranged(picture, heat and heat.picture, visible, view.layout)


def scene():
    heat = texture() // 4 + 40
    heat[PERSON] = 235
    return HeatPicture(heat), Frame.from_array(flat(BLUE), time=1.5)


def shown(thermal, visible, weight=None, **view):
    return compose(visible.luma, thermal, visible, ViewSettings(**view), weight)


def test_natural_copies_nothing():
    thermal, visible = scene()
    fused = texture()
    frame = compose(fused, thermal, visible, ViewSettings())
    assert (frame.luma is fused, frame.chroma is visible.chroma, frame.time) == (True, True, 1.5)


def test_grey_has_no_colour():
    assert shown(*scene(), colour="grey").chroma is None


def test_tint_turns_the_warm_orange_and_leaves_the_rest():
    warm_wall, visible = flat(40), scene()[1]
    warm_wall[:12], warm_wall[PERSON] = 235, 235
    rgb = shown(HeatPicture(warm_wall), visible, colour="tint").to_rgb().astype(int)
    assert (rgb[PERSON][..., 0] - rgb[PERSON][..., 2]).min() > 120
    assert np.array_equal(rgb[:16], visible.to_rgb()[:16])


def test_the_palette_shows_temperature_and_visible_detail():
    thermal, _ = scene()
    sign = flat(80)
    sign[4:12, 10:12] = 200
    frame = shown(thermal, Frame(0, sign), colour="palette")
    rgb = frame.to_rgb().astype(int)
    assert rgb[30, 30, 0] > rgb[30, 30, 2] + 80
    assert rgb[30, 5, 2] > rgb[30, 5, 1] + 40
    assert frame.luma[8, 10] > frame.luma[8, 16] + 60


@pytest.mark.parametrize("colour", ["tint", "palette"])
def test_where_thermal_does_not_reach_the_colours_are_the_visible_ones(colour):
    thermal, visible = scene()
    weight = np.zeros(visible.luma.shape, np.float32)
    for frame in (
        shown(thermal, visible, weight, colour=colour),
        shown(None, visible, colour=colour),
    ):
        assert np.array_equal(frame.to_rgb(), visible.to_rgb())


def test_side_by_side_is_thermal_visible_fused_in_one_range():
    visible = Frame.from_array(flat(BLUE)).to_range(full=False)
    view = ViewSettings(layout="side-by-side", colour="grey")
    rgb = compose(flat(235), HeatPicture(flat(40)), visible, view).to_rgb().astype(int)
    assert np.abs(rgb[40, [32, 96, 160]] - [(40,) * 3, BLUE, (255,) * 3]).max() <= 2


def test_picture_in_picture_has_a_source_in_each_top_corner():
    view = ViewSettings(layout="picture-in-picture")
    grey = compose(flat(120), HeatPicture(flat(250)), Frame(0, flat(10)), view).to_grey()
    assert (grey[8, 10], grey[8, 54], grey[30, 32]) == (250, 10, 120)


@pytest.mark.parametrize("layout", ["fused", "side-by-side", "picture-in-picture"])
@pytest.mark.parametrize("colour", ["natural", "grey", "tint", "palette"])
@given(st.integers(16, 600), st.integers(16, 40), st.sampled_from([0, 1, 2]), st.booleans())
def test_every_view_takes_every_size(layout, colour, width, height, step, halve):
    visible = Frame.from_array(colour_texture(0, width, height))
    chroma = visible.chroma_at(-(-width // step), -(-height // step)) if step else None
    thermal = HeatPicture(texture(5, -(-width >> halve), -(-height >> halve)))
    frame = shown(thermal, Frame(0, visible.luma, chroma), colour=colour, layout=layout)
    assert frame.to_rgb().shape == (height, width * (3 if layout == "side-by-side" else 1), 3)
