"""The coarse grid of cells that fog and warmth are judged on, and formulas that both use."""

from collections.abc import Hashable, Sequence
from typing import Any

from streamfuse.compute.formula import (
    Number,
    Value,
    clip,
    correlate,
    maximum,
    mix,
    rsqrt,
    square,
    total,
)
from streamfuse.compute.plan import Plan, Plane, Shape, halved
from streamfuse.fusion.interfaces import FramePlan
from streamfuse.fusion.resample import under

_MAX_CELLS = 96
"""Along the longer side, whatever the frame's size."""

NEAR, WIDE = (1, 1), (10, 10)
"""Radii for `blur`: a cell's neighbours, and its surroundings."""


def halvings_to_cells(shape: Shape) -> int:
    return next(times for times in range(3, 16) if max(halved(shape, times)) <= _MAX_CELLS)


def ramp(value: Value, start: float, end: float) -> Value:
    """0 at `start` and 1 at `end`, which may be the smaller."""
    return clip((value - start) * (1 / (end - start)), 0, 1)


def fitted(amount: Value, room: Number) -> Value:
    """Small amounts pass, and large ones approach `room`."""
    return amount * rsqrt(1 + square(amount / maximum(room, 1)), rough=True)


def averaged(fine: Value) -> Value:
    return total(under(fine)) * 0.25


def shrink(plan: Plan, plane: Plane) -> Plane:
    return plan.run(averaged, plane, grid=halved(plane.shape))


def _blurred_along(plane: Value, *, axis: int, radius: int) -> Value:
    taps = [(radius + 1 - abs(step)) / (radius + 1) ** 2 for step in range(-radius, radius + 1)]
    return correlate(plane, taps, axis)


def blur(plan: Plan, plane: Plane, radii: Sequence[int] = (2, 2)) -> Plane:
    """Average over a triangular window that reaches so many cells up and sideways."""
    for axis, radius in enumerate(radii):
        plane = plan.run(_blurred_along, plane, axis=axis, radius=radius)
    return plane


def _followed(now: tuple[Value, ...], last: tuple[Value, ...], rate: Value) -> list[Value]:
    return [mix(old, new, rate) for old, new in zip(last, now, strict=True)]


def follow(plan: FramePlan, key: Hashable, now: Sequence[Plane], rate: Plane | float) -> Any:
    """Planes, or scalars, that move from the last frame's towards these by the share `rate`."""
    last = plan.recall(key)
    followed = now if last is None else plan.run(_followed, now, last, rate)
    plan.remember(key, followed)
    return followed
