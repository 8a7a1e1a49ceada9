"""Holding back the small changes in a fused picture that neither source accounts for."""

from streamfuse.compute.formula import Value, clip, maximum
from streamfuse.compute.plan import Plane
from streamfuse.fusion.interfaces import FramePlan, Pair

_HOLD = 0.95
"""Under 1, so that what was held back is let through over the next frames."""
_PAINT_SHARE, _FAINT_PAINT = 0.105, 20.0
"""Small enough that a new target has nine tenths of its contrast at once."""


def _steadied(
    fused: Value,
    sources: Pair[Value],
    last: tuple[Value, Pair[Value]],
    painted: Value,
    limit: Value,
) -> Value:
    limit += _PAINT_SHARE * maximum(abs(painted - sources.vis) - _FAINT_PAINT, 0)
    last_fused, last_sources = last
    explained = maximum(abs(sources.ir - last_sources.ir), abs(sources.vis - last_sources.vis))
    change = fused - last_fused
    return fused - _HOLD * clip(change - clip(change, -explained, explained), -limit, limit)


def steady(
    plan: FramePlan, fused: Plane, sources: Pair[Plane], painted: Plane, limit: float
) -> Plane:
    """No pixel ends further than `limit` grey levels from this frame's own, so nothing trails.

    `painted` is the visible picture as it was fused. Inside its paint, the limit is a little wider.
    """
    if last := plan.recall("steadying"):
        fused = plan.run(_steadied, fused, sources, last, painted, limit)
    plan.remember("steadying", (fused, sources))
    return fused
