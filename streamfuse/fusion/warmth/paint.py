"""Painting warmth into the visible picture, whose details then compete with thermal's."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from streamfuse.compute.formula import Block, Value, maximum, minimum
from streamfuse.compute.plan import Plane, Shape, halved
from streamfuse.config.fusion import LowBandSettings
from streamfuse.fusion.grid import NEAR, averaged, blur, fitted, halvings_to_cells, ramp
from streamfuse.fusion.interfaces import FramePlan, Level, Pair
from streamfuse.fusion.resample import Ladder, add_expanded, expanded, under
from streamfuse.fusion.warmth.colour import find_signs
from streamfuse.fusion.warmth.evidence import gather_evidence
from streamfuse.fusion.warmth.heat import find_heat, warmth_of
from streamfuse.fusion.warmth.verdict import CEILING, DEEPEST, decide

_SURROUNDINGS = (5, 3)
"""Cells: wider than a dark coat, and narrow enough that a headlight has only a local effect."""
_FLOOR = 10.0
_FILL, _FILL_MEAN, _FILL_CEILING = 0.7, 80.0, 150.0
"""In the dark: thermal's share, the most that its mean is shown as, and the most for any of it."""
_BLACK = 15.0
"""Thermal levels under this fill nothing in. They would only turn a black night grey."""
_ENOUGH_CONTRAST, _HUE_PER_LEVEL = 70.0, 0.45


class Painting(NamedTuple):
    visible: Plane
    hue: Plane | None
    """How much warm colour to add, at half the size."""
    trust: Ladder
    darkness: Ladder


def _paint(
    sources: Pair[Value],
    local: Sequence[Value],
    mean: Value,
    colour: tuple[Value, Value] | None,
) -> tuple[Value, Value | None]:
    """The change of brightness and, in a colour picture, the hue."""
    ir, vis = sources
    threshold, darkness, ground, strength, brighter, darker, relief = local
    warmth = warmth_of(ir, threshold)
    wanted = warmth * strength
    behind = minimum(minimum(mean, _FILL_MEAN) + 0.7 * (ir - warmth - mean), _FILL_CEILING)
    fill = _FILL * darkness * maximum(behind - _BLACK - vis, 0)

    up = fitted(wanted, CEILING - vis - fill)
    # Part of the paint would only lift a dark pixel to its ground's level.
    up *= 1 - ramp(ground - vis, 10, 40) * ramp(brighter, 0.85, 0.55)
    lacking = maximum(minimum(wanted, DEEPEST) - 1.2 * maximum(ground - vis - 8, 0), 0)
    down = fitted(lacking, vis - _FLOOR)
    paint = fill + relief + brighter * up - darker * down
    if colour is None:
        return paint, None
    sign, hue = colour
    free = 1 - sign
    paint *= free
    missing = minimum(0.8 * wanted, _ENOUGH_CONTRAST) - abs(vis + paint - ground)
    return paint, _HUE_PER_LEVEL * maximum(missing, 0) * hue * free


def _paint_under(
    sources: Pair[Value],
    local: Sequence[Value],
    mean: Value,
    colour: tuple[Value, Value] | None,
) -> list[Block | None]:
    """`_paint` for `sources` that are twice as fine as the rest, whose doubles are never stored."""
    colours: Any = zip(*map(expanded, colour), strict=True) if colour else [None] * 4
    fields = zip(*map(expanded, local), strict=True)
    places = zip(under(sources.ir), under(sources.vis), fields, colours, strict=True)
    painted = [_paint(Pair(ir, vis), field, mean, each) for ir, vis, field, each in places]
    paints, hues = zip(*painted, strict=True)
    return [Block(paints), Block(hues) if colour else None]


def _usable(cover: Value) -> Value:
    """As `pixels.load` has it, thermal is wholly its own from a quarter of the weight."""
    return averaged(minimum(4 * cover, 1))


def _only_usable(ir: Value, usable: Value) -> Value:
    return ir * ramp(usable, 0.9, 1)


def _unprotected(trust: Value, sign: Value) -> Value:
    return trust * (1 - sign)


class WarmthRule:
    """A low-band rule that first changes the visible picture, and then keeps its low band."""

    def __init__(self, settings: LowBandSettings) -> None:
        self._rate = 1 / settings.settle_frames

    def fuse(self, plan: FramePlan, low: Level) -> Plane:
        return low.subbands[0].vis

    def paint(
        self, plan: FramePlan, sources: Pair[Plane], cover: Plane | None, tints: Sequence[Plane]
    ) -> Painting:
        """`tints` are R − Y and B − Y at a quarter of the size or more. Grey has none."""
        ladder = partial(Ladder, plan, finest=sources.ir.shape)
        halvings = halvings_to_cells(sources.ir.shape)
        half, quarter, fourfold, twofold, cells = (
            halved(sources.ir.shape, times)
            for times in (1, 2, halvings - 2, halvings - 1, halvings)
        )
        ir, vis = map(ladder, sources)
        usable = ladder(plan.run(_usable, cover, grid=half)) if cover else None

        @cache
        def usable_ir(grid: Shape) -> Plane:
            return plan.run(_only_usable, ir[grid], usable[grid]) if usable else ir[grid]

        heat = find_heat(plan, ir[cells], usable[cells] if usable else None, self._rate)
        threshold = ladder(heat.threshold)
        samples = Pair(ir[fourfold], vis[fourfold]), usable_ir(fourfold)
        seen = gather_evidence(plan, *samples, vis[cells], threshold[twofold], heat.gain)
        surroundings = blur(plan, vis[cells], _SURROUNDINGS)
        verdict, signs = plan.run(decide, heat, seen, surroundings, plan.recall(self))
        plan.remember(self, signs)

        trust, sign = ladder(blur(plan, verdict.trust, NEAR)), None
        if tints:
            tints = [ladder(tint)[twofold] for tint in tints]
            sign = ladder(find_signs(plan, tints, seen.ground, seen.contrast))
            trust = ladder(plan.run(_unprotected, trust[twofold], sign[twofold]))
        darkness = ladder(verdict.darkness)
        cellwise = seen.ground, verdict.strength, verdict.brighter, verdict.darker, verdict.relief
        paint, hue = plan.run(
            _paint_under,
            Pair(usable_ir(half), vis[half]),
            (
                threshold[quarter],
                darkness[quarter],
                *(ladder(plane)[quarter] for plane in cellwise),
            ),
            heat.mean,
            (sign[quarter], ladder(verdict.hue)[quarter]) if sign else None,
        )
        return Painting(plan.run(add_expanded, sources.vis, paint), hue, trust, darkness)
