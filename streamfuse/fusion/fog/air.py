"""What a whole frame says of the air: its light, and whether there is fog in it at all.

Extremes are weighted means, which unlike percentiles need no sorting and never jump.
"""

from collections.abc import Sequence
from typing import NamedTuple

from streamfuse.compute.formula import Sum, Value, exp2, maximum, minimum, sqrt, square
from streamfuse.compute.plan import Plane
from streamfuse.fusion.grid import follow, ramp
from streamfuse.fusion.interfaces import FramePlan

_LIGHT_SPREAD, _BLACK_SPREAD = 25.0, 8.0
"""A patch this much further from the haziest, or from the darkest, counts half as much."""
_LIGHT_MARGIN = 1.05
"""Some of the scene shows through even the haziest patch, so the airlight is brighter still."""
_BLACK_SHARE, _PALEST_BLACK = 0.85, 0.48
"""Without fog, the darkest things have at most these shares of their level and of the airlight."""
_CONTRAST = (0.22, 0.14)
"""Local contrast as a share of the dark channel: where fog begins, and where it is certain."""
_THICK_CONTRAST = (0.065, 0.04)
"""So little contrast is fog, whatever else the frame shows."""
_CLEAR_CONTRAST, _LEAST_CAP = 0.1, 2.0
"""The frame's contrast is not raised past the first, unless by a gain under the second."""
_BLOWN = (235.0, 250.0)
_BLOWN_SHARE, _GLARE_DOUBT = 0.02, 0.85
"""Glare lifts the blacks as fog does, but it burns out part of the frame, and fog seldom does."""
_SHARPEST = 35.0
"""The most deviation that a cell counts with, so that a printed clock does not hide the fog."""
_LEAST_GRAIN = 0.2
_SOME_SCENE = (1.0, 1.3)
"""The frame's variance in units of the grain. Under this it is blank, and is left as it is."""


class Air[Item](NamedTuple):
    light: Item
    black: Item
    """What the darkest thing in each patch is restored to."""
    sky: Item
    """The level of the haziest patches."""
    fogginess: Item
    """From 0 in clear air to 1."""
    max_gain: Item
    grain: Item
    """The variance within a cell that noise and compression account for."""


def _weighted(weight: Value, *values: Value) -> list[Sum]:
    return [Sum(weight), *(Sum(weight * value) for value in values)]


def _sums(cells: Sequence[Value], colours: Sequence[Value]) -> list[list[Sum]]:
    mean, variance, dark = cells
    blank = square(mean + 1) / square(variance + _LEAST_GRAIN)  # A black bar has no grain.
    return [
        _weighted(exp2(dark * (1 / _LIGHT_SPREAD)), mean, *colours),
        _weighted(exp2(dark * (-1 / _BLACK_SPREAD)), dark),
        _weighted(blank, variance),
        [Sum(dark), Sum(minimum(variance, _SHARPEST**2)), Sum(ramp(mean, *_BLOWN))],
    ]


def _air(sums: Sequence[Sequence[Value]], per_cell: Value, max_gain: Value) -> list[Value]:
    *weighted, totals = sums
    (haziest, *tints), (darkest,), (grain,) = (
        [each / weight for each in values] for weight, *values in weighted
    )
    dark, variance, blown = (each * per_cell for each in totals)
    grain += _LEAST_GRAIN
    light = minimum(haziest * _LIGHT_MARGIN, 255)
    contrast = sqrt(variance) / (dark + 1) + 1e-6
    doubt = _GLARE_DOUBT * ramp(blown, 0, _BLOWN_SHARE) * (1 - ramp(contrast, *_THICK_CONTRAST))
    air = Air(
        light,
        black=minimum(_BLACK_SHARE * darkest, _PALEST_BLACK * light),
        sky=haziest,
        fogginess=ramp(contrast, *_CONTRAST) * (1 - doubt) * ramp(variance / grain, *_SOME_SCENE),
        max_gain=minimum(maximum(_CLEAR_CONTRAST / contrast, _LEAST_CAP), max_gain),
        grain=grain,
    )
    return [*air, *tints]


def measure_air(
    plan: FramePlan, cells: Sequence[Plane], colours: Sequence[Plane], rate: Plane, max_gain: float
) -> tuple[Air[Plane], Sequence[Plane]]:
    """The air, and its light in each colour plane. `cells` are mean, variance and dark."""
    rows, columns = cells[0].shape
    found = plan.run(_air, plan.run(_sums, cells, colours), 1 / (rows * columns), max_gain)
    steady, count = follow(plan, "air", found, rate), len(Air._fields)
    return Air(*steady[:count]), steady[count:]
