"""What thermal shows: its gain, its background, and how far compact things stand above that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamfuse.compute.formula import Sum, Value, clip, line, maximum, minimum, mix, where
from streamfuse.compute.plan import Plane, Shape, constant
from streamfuse.fusion.coverage import share_of
from streamfuse.fusion.grid import NEAR, WIDE, blur, follow, ramp
from streamfuse.fusion.interfaces import FramePlan

_HOT_ABOVE_MEAN = 40.0
"""Hotter cells count as this much, so that a near person does not make all else seem cold."""
_USUAL_SPREAD, _MOST_GAIN = 28.0, 3.0
"""A picture whose mean deviation is under the first is stretched, by up to the second."""
_WIDEST = 13
"""Cells. A thing is compact if it is narrower than this, however tall it is."""
_CLUTTER_SHARE, _MARGIN = 0.6, 3.0
"""Warmth counts from this share of what is usual nearby, and a margin for noise."""
_BORDER_MARGIN = 45.0
"""With the gain. At thermal's border only what is plainly warm is painted, or it would show."""
_MOST_CLUTTER = 70.0
"""With the gain. A passing person must not dim everything nearby."""
_SKY = (20.0, 60.0)
"""So far under the mean, with the gain, thermal shows only sky."""


class Heat[Item](NamedTuple):
    mean: Item
    gain: Item
    """Scalars. The others are cells."""
    forms: Item
    """The background, which is thermal without its compact warm things, less its surroundings."""
    threshold: Item
    """The level from which a pixel belongs to one."""
    clutter: Item
    """How much compact warmth is usual nearby, as among branches or windows."""
    sky: Item
    """From 0 to 1."""
    inland: Item
    """From 0 at thermal's border to 1 well inside it."""


def warmth_of(ir: Value, threshold: Value) -> Value:
    return maximum(ir - threshold, 0)


def _capped_mean(ir: Value, share: Value, mean: Value) -> Sum:
    return Sum(minimum(ir, mean + _HOT_ABOVE_MEAN) * share)


def thermal_mean(plan: FramePlan, ir: Plane, share: Plane) -> Plane:
    return plan.run(_capped_mean, ir, share, plan.run(_capped_mean, ir, share, 255.0))


def _spread(ir: Value, share: Value, mean: Value) -> Sum:
    return Sum(abs(ir - mean) * share)


def _gain(spread: Value) -> Value:
    return clip(_USUAL_SPREAD / (spread + 1e-3), 1, _MOST_GAIN)


def _is_whole(cover: Value) -> Value:
    return where(cover >= 0.95, 1, 0)


def _inner_columns(shape: Shape) -> Plane:
    def ones_inside() -> np.ndarray:
        plane = np.zeros(shape, np.float32)
        plane[:, 1:-1] = 1
        return plane

    return Plane(shape, name=("inner columns", shape), contents=ones_inside)


def _eroded(ir: Value, whole: Value, inner: Value, mean: Value) -> Value:
    """Beyond a border it is taken to be mild, so that a person who is half in view is compact."""
    known = mix(minimum(mix(mean, ir, whole), mean), ir, whole * inner)
    return whole * minimum(*line(known, _WIDEST, axis=1))


def _dilated(eroded: Value, whole: Value) -> Value:
    """It reaches a cell further than the erosion each way, so that a wide area has no warm rim."""
    return whole * maximum(*line(maximum(*line(eroded, 3, axis=0)), _WIDEST + 2, axis=1))


def _background(ir: Value, whole: Value, opened: Value, weight: Value, gain: Value) -> list[Value]:
    """The background, then it and the clutter where cells are whole."""
    background = where(weight <= 0, 255, opened / (weight + 1e-9))
    clutter = minimum(warmth_of(ir, background), _MOST_CLUTTER / gain)
    return [background, whole * background, whole * clutter]


def _heat(
    background: Value, wide: Sequence[Value], around: Value, mean: Value, gain: Value
) -> list[Value]:
    wide_background, clutter, covered = wide
    inland = ramp(covered, 0.55, 1)
    margin = _MARGIN + (1 - inland) * _BORDER_MARGIN / gain
    return [
        background - wide_background / (covered + 1e-9),
        background + _CLUTTER_SHARE * clutter + margin,
        clutter,
        ramp((mean - around) * gain, *_SKY),
        inland,
    ]


def find_heat(plan: FramePlan, ir: Plane, cover: Plane | None, rate: float) -> Heat[Plane]:
    """`ir` and `cover` are cells. The mean and gain follow the scene by `rate` in each frame."""
    whole = plan.run(_is_whole, cover) if cover else constant(1.0, ir.shape)
    share = share_of(plan, cover and whole, ir.shape)
    mean = thermal_mean(plan, ir, share)
    gain = plan.run(_gain, plan.run(_spread, ir, share, mean))
    mean, gain = follow(plan, "thermal level", (mean, gain), rate)

    # An opening along rows only: people are narrow, and roads, walls and skylines are wide.
    eroded = plan.run(_eroded, ir, whole, _inner_columns(ir.shape), mean)
    opened = plan.run(_dilated, eroded, whole)
    smooth = blur(plan, opened, NEAR), blur(plan, whole, NEAR)
    background, *parts = plan.run(_background, ir, whole, *smooth, gain)
    wide = [blur(plan, plane, WIDE) for plane in (*parts, whole)]
    return Heat(mean, gain, *plan.run(_heat, background, wide, blur(plan, ir), mean, gain))
