"""From the two sources' activity to a fused subband."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from streamfuse.compute.formula import Value, as_value, clip, line, mix, square, total, where
from streamfuse.compute.plan import Plane
from streamfuse.config.fusion import ChoiceSettings
from streamfuse.fusion.interfaces import FramePlan, Level, Pair
from streamfuse.fusion.resample import Ladder


class Noise[Item](NamedTuple):
    variances: Pair[Item]
    """Scalars: a subband's activity under which it is mostly noise."""
    darkness: Item
    """How much of the visible noise is to go. In good light it may be texture."""


def agree(activities: Sequence[Pair[Value]], agreement: Value) -> list[Pair[Value]]:
    """Draw each direction's activity towards the level's mean, so that an edge stays whole."""
    means = [total(source) * (1 / len(source)) for source in zip(*activities, strict=True)]
    return [
        Pair(mix(ir, means[0], agreement), mix(vis, means[1], agreement)) for ir, vis in activities
    ]


def _pool_columns(activity: Pair[Value], *, side: int, squared: bool) -> Pair[Value]:
    return Pair(*(total(line(square(a) if squared else a, side, axis=0)) for a in activity))


def _choose_max(subbands: Pair[Value], activity: Pair[Value]) -> Value:
    """Eq. 29."""
    return where(activity.ir >= activity.vis, subbands.ir, subbands.vis)


def _cleaning(variance: Value, noise: Value) -> Value:
    """Wiener's gain, made steeper so that real detail keeps its strength."""
    return square(variance) / (square(variance) + square(noise) + 1e-9)


def _weighed(
    columns: Pair[Value], trust: Value | None, noise: Noise[Value] | None, side: int
) -> tuple[Pair[Value], Pair[Value]]:
    """The factor on each source's coefficient, and its activity with that factor."""
    ir, vis = (total(line(column, side, axis=1)) for column in columns)
    factors = Pair(as_value(1) if trust is None else trust, as_value(1))
    if noise is not None:
        clean_ir, clean_vis = (
            _cleaning(activity, level * side**2)
            for activity, level in zip((ir, vis), noise.variances, strict=True)
        )
        factors = Pair(factors.ir * clean_ir, mix(1, clean_vis, noise.darkness))
    return factors, Pair(ir * square(factors.ir), vis * square(factors.vis))


def _share(activity: Pair[Value], softness: Value) -> Value:
    """The infrared's share of the fused coefficient. A near-tie blends, so noise cannot flip it."""
    ir, vis = activity
    return clip(0.5 + (ir - vis) / (ir + vis + 1e-3) * (0.5 / softness), 0, 1)


def _decision(
    columns: Pair[Value],
    softness: Value,
    trust: Value | None,
    noise: Noise[Value] | None,
    *,
    side: int,
) -> Value:
    return _share(_weighed(columns, trust, noise, side)[1], softness)


def _choose_softly(
    subbands: Pair[Value],
    columns: Pair[Value],
    softness: Value,
    trust: Value | None,
    noise: Noise[Value] | None,
    *,
    side: int,
) -> Value:
    factors, activity = _weighed(columns, trust, noise, side)
    return mix(subbands.vis * factors.vis, subbands.ir * factors.ir, _share(activity, softness))


def _winner(activity: Pair[Value]) -> Value:
    return where(activity.ir >= activity.vis, 1, 0)


def choose(
    plan: FramePlan,
    key: tuple[Hashable, ...],
    subbands: Pair[Plane],
    activity: Pair[Plane] | None,
    settings: ChoiceSettings,
    side: int,
    trust: Ladder | None = None,
    noise: Noise[Plane] | None = None,
) -> Plane:
    """Fuse by the activity summed over a window of this side. With none given, it is the energy."""
    grid = subbands.ir.shape
    guides = trust[grid] if trust and grid in trust else None, noise
    if settings.softness == 0 and side == 1 and activity is not None and not any(guides):
        plan.expose((*key, "decision"), _winner, activity)
        return plan.run(_choose_max, subbands, activity)
    columns = activity or subbands
    if side > 1 or activity is None:
        columns = plan.run(_pool_columns, columns, side=side, squared=activity is None)
    softness = max(settings.softness, 1e-6)
    plan.expose((*key, "decision"), _decision, columns, softness, *guides, side=side)
    return plan.run(_choose_softly, subbands, columns, softness, *guides, side=side)


class EnergyRule:
    """The source with more energy in the window wins."""

    def __init__(self, side: int, choice: ChoiceSettings) -> None:
        self._side, self._choice = side, choice

    def fuse(self, plan: FramePlan, level: Level, parent: Level | None) -> list[Plane]:
        return [
            choose(plan, (self, direction), subbands, None, self._choice, self._side, level.trust)
            for direction, subbands in enumerate(level.subbands)
        ]
