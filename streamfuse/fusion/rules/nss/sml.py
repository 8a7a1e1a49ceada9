"""The high-band rule of NSS: the coefficient with the largest sum-modified Laplacian wins."""

from collections.abc import Sequence

from streamfuse.compute.formula import Pixel, Value, line, square, total, where, window
from streamfuse.compute.plan import Plane, constant
from streamfuse.config.fusion import ChoiceSettings
from streamfuse.fusion.interfaces import FramePlan, Level, Pair
from streamfuse.fusion.rules.choice import choose

_TIE = 1e-9


def _squared_laplacian(subband: Value) -> Value:
    """The square of Eq. 11."""
    lines = (line(subband, 3, axis) for axis in (0, 1))
    return square(total(abs((own - before) + (own - after)) for before, own, after in lines))


def _sml(squared: Value, *, side: int) -> Value:
    """Eq. 12."""
    return total(window(squared, side))


def _lead(best: Value, winner: Value, score: Value, source: Value) -> tuple[Value, Pixel]:
    """Eq. 13, for one more source. A tie stays with the earlier one."""
    stays = score - best <= _TIE * (1 + score)
    return where(stays, best, score), Pixel([where(stays, winner, source)], "uint8")


def _take(kept: Value, candidate: Value, winner: Value, source: Value) -> Value:
    return where(winner >= source, candidate, kept)


def _laplacian_gap(subbands: Pair[Value]) -> Value:
    return _squared_laplacian(subbands.vis) - _squared_laplacian(subbands.ir)


def _larger_sml(choices: Pair[Value], gap: Value, *, side: int) -> Value:
    """Eq. 13 for two sources. Eq. 12 is a sum, so one window over their gap serves both."""
    return where(_sml(gap, side=side) <= _TIE, *choices)


class SmlRule:
    def __init__(self, side: int, choice: ChoiceSettings) -> None:
        self._side, self._choice = side, choice

    def fuse(self, plan: FramePlan, level: Level, parent: Level | None) -> list[Plane]:
        return [self._fuse(plan, k, subbands) for k, subbands in enumerate(level.subbands)]

    def select(self, plan: FramePlan, channels: Sequence[Sequence[Plane]]) -> list[Plane]:
        """Fuse one subband of any number of sources. The first channel decides for them all."""
        winner = self._winner(plan, channels[0])
        return [_taken(plan, sources, winner) for sources in channels]

    def _fuse(self, plan: FramePlan, direction: int, subbands: Pair[Plane]) -> Plane:
        if self._choice.softness:
            activity = Pair(*(plan.run(_squared_laplacian, subband) for subband in subbands))
            return choose(plan, (self, direction), subbands, activity, self._choice, self._side)
        gap = plan.run(_laplacian_gap, subbands)
        plan.expose((self, direction, "decision"), _larger_sml, Pair(1, 0), gap, side=self._side)
        return plan.run(_larger_sml, subbands, gap, side=self._side)

    def _winner(self, plan: FramePlan, sources: Sequence[Plane]) -> Plane:
        best, *scores = (
            plan.run(_sml, plan.run(_squared_laplacian, subband), side=self._side)
            for subband in sources
        )
        winner = constant(0)
        for source, score in enumerate(scores, 1):
            best, winner = plan.run(_lead, best, winner, score, source)
        return winner


def _taken(plan: FramePlan, sources: Sequence[Plane], winner: Plane) -> Plane:
    kept, *others = sources
    for source, candidate in enumerate(others, 1):
        kept = plan.run(_take, kept, candidate, winner, source)
    return kept
