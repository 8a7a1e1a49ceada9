"""What the visible camera shows of the warm things round each cell."""

from typing import NamedTuple

from streamfuse.compute.formula import Value, minimum, mix, sqrt, square
from streamfuse.compute.plan import Plan, Plane
from streamfuse.fusion.grid import WIDE, averaged, blur, ramp, shrink
from streamfuse.fusion.interfaces import Pair
from streamfuse.fusion.resample import under
from streamfuse.fusion.warmth.heat import warmth_of

_UPRIGHT = (4, 2)
"""A window of a person's shape, so that one verdict holds from head to foot."""
_FULL_WARMTH, _FAINT_WARMTH = 100.0, 15.0
"""With the gain: where a pixel counts wholly as a thing's, and where it counts half as ground."""
_WIDE_SHARE = 0.08
"""The weight of the wide surroundings, which give the ground inside a near person."""
_SHADOW, _NO_OUTLINE = (90.0, 40.0), (0.3, 0.1)
_THERMAL_NOISE, _VISIBLE_NOISE = 10.0, 30.0
"""Squared gradients under these are no outline."""


class Evidence[Item](NamedTuple):
    ground: Item
    """The visible level beside warm things."""
    contrast: Item
    """Their own visible level, less the ground's."""
    warmth: Item
    """How far they stand above the thermal threshold."""
    likeness: Item
    """The share of thermal's outlines that the visible picture has too, in either polarity."""
    correlation: Item
    """Of the two pictures' gradients, from −1 to 1."""
    detail: Item
    """The visible picture's mean gradient."""


def _gradient(plane: Value) -> tuple[Value, Value]:
    return 0.5 * (plane.at(0, 1) - plane.at(0, -1)), 0.5 * (plane.at(1, 0) - plane.at(-1, 0))


def _outline_sums(sources: Pair[Value]) -> list[Value]:
    (ir_x, ir_y), (vis_x, vis_y) = map(_gradient, sources)
    products = (
        ir_x * vis_x + ir_y * vis_y,
        square(ir_x) + square(ir_y),
        square(vis_x) + square(vis_y),
    )
    return list(map(averaged, products))


def _level_sums(ir: Value, vis: Value, threshold: Value, gain: Value) -> list[Value]:
    """Weights for things and for the ground, and what they weigh. `threshold` is halved."""
    terms = []
    for level, seen in zip(under(ir), under(vis), strict=True):
        warmth = warmth_of(level, threshold)
        thing = square(minimum(warmth * gain, _FULL_WARMTH)) + 1
        ground = 1 / (1 + square(square(warmth * (gain * (1 / _FAINT_WARMTH)))))
        terms.append((thing, thing * seen, thing * warmth, ground, ground * seen))
    return [0.25 * (a + b + c + d) for a, b, c, d in zip(*terms, strict=True)]


def _explained(both: Value, vis: Value) -> Value:
    """The thermal gradient energy that a cell's visible gradients account for."""
    return square(both) / (vis + _VISIBLE_NOISE)


def _evidence(
    levels: list[Value], wide: list[Value], outlines: list[Value], own: Value, gain: Value
) -> Evidence[Value]:
    thing, thing_level, thing_warmth, *near = levels
    weight, level = (a + _WIDE_SHARE * b for a, b in zip(near, wide, strict=True))
    ground = (level + 1e-3 * own) / (weight + 1e-3)
    both, ir, vis, explained = outlines
    ir += _THERMAL_NOISE / square(gain)
    inside, correlation = thing_level / thing, both / sqrt(ir * (vis + _VISIBLE_NOISE))
    # Darkness without the thing's own outline is a shadow that it stands in, and so its ground.
    is_shadow = ramp(inside, *_SHADOW) * ramp(-correlation, *_NO_OUTLINE)
    ground = mix(ground, minimum(inside, ground), is_shadow)
    return Evidence(
        ground,
        contrast=inside - ground,
        warmth=thing_warmth / thing,
        likeness=explained / ir,
        correlation=correlation,
        detail=sqrt(vis),
    )


def gather_evidence(
    plan: Plan, sources: Pair[Plane], ir: Plane, vis_cells: Plane, threshold: Plane, gain: Plane
) -> Evidence[Plane]:
    """`sources` have 4×4 samples to a cell and `threshold` 2×2. `ir` is 0 where it is missing."""
    levels = [shrink(plan, p) for p in plan.run(_level_sums, ir, sources.vis, threshold, gain)]
    outlines = [shrink(plan, p) for p in plan.run(_outline_sums, sources, grid=threshold.shape)]
    outlines.append(plan.run(_explained, outlines[0], outlines[2]))
    wide = [blur(plan, plane, WIDE) for plane in levels[-2:]]
    levels, outlines = ([blur(plan, p, _UPRIGHT) for p in each] for each in (levels, outlines))
    return plan.run(_evidence, levels, wide, outlines, vis_cells, gain)
