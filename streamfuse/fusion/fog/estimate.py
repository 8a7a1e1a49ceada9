"""Estimating airlight and transmission, in the haze model I = J·t + A·(1 − t).

The transmission follows the dark channel prior of He, Sun and Tang (doi:10.1109/TPAMI.2010.168),
taken on luma. By itself that prior finds fog in every pale road and wall, so it is believed only as
far as the whole frame looks foggy. Values are grey levels on a 0..255 scale.
"""

from collections.abc import Sequence
from typing import NamedTuple

from streamfuse.compute.formula import Pixel, Value, clip, line, maximum, minimum, mix, square
from streamfuse.compute.plan import Plane, halved
from streamfuse.config.fusion import FogSettings
from streamfuse.fusion.fog.air import Air, measure_air
from streamfuse.fusion.grid import averaged, blur, follow, ramp
from streamfuse.fusion.interfaces import FramePlan
from streamfuse.fusion.resample import under

_PATCH = 5
"""Cells along the side of the dark channel's patch."""
_HORIZON = (0.35, 0.65)
"""The heights in the frame between which the ground is taken to end."""
_NEAR_SHARE = 0.25
"""The road at the bottom of the frame is near, so it can need only this share of the boost."""
_SKY_DIMMING = 0.11
"""The share of its light that the sky may lose."""
_BRIGHT_SHARE = 0.5
"""What is brighter than the airlight is mostly the glow of lamps, and is restored only in part."""
_TEXTURE = (1.3, 3.0)
"""A cell's variance in units of the grain: where it may show something, and where it does."""
_PLAIN_DETAIL = 4.0
"""The deviation within a cell from which the visible picture needs little help from thermal."""
_GLARE = (200.0, 245.0)
"""A cell with nothing darker than this in it is glare."""


class Estimate(NamedTuple):
    boost: Plane
    offset: Plane
    """The restored luma is I + boost·I + offset."""
    hidden: Plane
    """Two channels in 0..1: how thick the fog or glare is, and how little detail it has left."""
    tints: Sequence[Plane]
    """The airlight's value in each colour plane."""


def _merged(mean: Value, mean_square: Value, least: Value) -> tuple[Value, Value, Value]:
    return averaged(mean), averaged(mean_square), minimum(*under(least))


def _moments(grey: Value) -> tuple[Value, Value, Value]:
    return _merged(grey, square(grey), grey)


def _cell(mean: Value, mean_square: Value, least: Value) -> tuple[Value, Value, Value]:
    """The mean, the variance and the least value."""
    mean, mean_square, least = _merged(mean, mean_square, least)
    return mean, maximum(mean_square - square(mean), 0), least


def _least_along(plane: Value, *, axis: int) -> Value:
    return minimum(*line(plane, _PATCH, axis))


def _traits(variance: Value, least: Value, grain: Value) -> tuple[Value, Value, Value]:
    """Whether a cell shows more than its grain, is too faint to go by, and lies in glare."""
    faint = 1 / (1 + variance * _PLAIN_DETAIL**-2)
    return ramp(variance / grain, *_TEXTURE), faint, ramp(least, *_GLARE)


def _correction(
    mean: Value,
    dark_now: Value,
    height: Value,
    steady: Sequence[Value],
    air: Air[Value],
    strength: Value,
) -> tuple[Value, Value, Pixel]:
    dark, texture, faint, glare = steady
    # Something dark that comes into view must not be crushed while the estimate catches up.
    depth = air.light - minimum(dark, dark_now)
    transmission = clip(depth / maximum(air.light - air.black, 1), 0, 1)
    cap = mix(1, air.max_gain, mix(_NEAR_SHARE, 1, ramp(height, 0, _HORIZON[1])))
    boost = (1 / maximum(transmission, 1 / cap) - 1) * air.fogginess * strength

    sky_loss = maximum(boost * (air.light - air.sky) - _SKY_DIMMING * air.sky, 0)
    change = boost * (mean - air.light)
    darkening = minimum(change + sky_loss * ramp(height, *_HORIZON), 0)
    # A flat area loses its veil, but its grain is not lifted.
    detail_boost = boost * texture
    offset = darkening + _BRIGHT_SHARE * maximum(change, 0) - detail_boost * mean

    thickness = maximum(air.fogginess * (1 - transmission), glare)
    return detail_boost, offset, Pixel([thickness, faint])


def estimate(
    plan: FramePlan,
    grey: Plane,
    colours: Sequence[Plane],
    height: Plane,
    rate: Plane,
    settings: FogSettings,
) -> Estimate:
    """`grey` has 4×4 samples to a cell. `height` runs from 0 at the frame's bottom to 1."""
    moments = plan.run(_moments, grey, grid=halved(grey.shape))
    mean, variance, least = plan.run(_cell, *moments, grid=height.shape)
    dark = plan.run(_least_along, plan.run(_least_along, least, axis=0), axis=1)
    air, tints = measure_air(plan, (mean, variance, dark), colours, rate, settings.max_gain)

    traits = plan.run(_traits, variance, least, air.grain)
    local = [blur(plan, plane) for plane in (dark, *traits)]
    planes = blur(plan, mean), local[0], height, follow(plan, "cells", local, rate)
    boost, offset, hidden = plan.run(_correction, *planes, air, settings.strength)
    return Estimate(boost, offset, hidden, tints)
