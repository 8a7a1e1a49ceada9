"""The soft context V of a subband (Eq. 1–4): near 1 where its surroundings are rich in detail."""

from collections.abc import Sequence
from typing import NamedTuple

from streamfuse.compute.formula import LOG2_E, Sum, Value, decay, sqrt, square, total, where

# Keeps 0/0 out of a flat subband, and lies above the float32 rounding noise that one holds.
_LEAST_SIGMA = 1e-6


class Family[Item](NamedTuple):
    """Something of a subband, of the two directions beside it, and of its parent if it has one."""

    own: Item
    cousins: Sequence[Item]
    parent: Item | None

    @staticmethod
    def of(direction: int, level: Sequence[Item], parents: Sequence[Item]) -> "Family[Item]":
        count = len(level)
        cousins = [level[(direction + side) % count] for side in (-1, 1)]
        parent = parents[direction * len(parents) // count] if parents else None
        return Family(level[direction], cousins, parent)


def mean_energy(subbands: Sequence[Value], share: Value) -> list[Sum]:
    """Eq. 4."""
    return [Sum(square(subband) * share) for subband in subbands]


def _combine(
    direct: Value, diagonal: Value, energy: Family[Value], omega: Sequence[Value]
) -> Value:
    context = omega[0] * direct + omega[1] * diagonal + omega[3] * total(energy.cousins)
    return context if energy.parent is None else context + omega[2] * energy.parent


def threshold(mean: Family[Value], omega: Sequence[Value]) -> Value:
    """Eq. 3: t, the context's mean."""
    return _combine(4 * mean.own, 4 * mean.own, mean, omega)


def soft_context(
    subband: Family[Value], share: Value, omega: Sequence[Value], t: Value, spread: Value
) -> tuple[Value, Sum]:
    """Eq. 1 and 2, for a σ of `spread`·t. Also measures (σ/t)² on this frame."""
    own = square(subband.own)
    direct = own.at(-1, 0) + own.at(1, 0) + own.at(0, -1) + own.at(0, 1)
    diagonal = own.at(-1, -1) + own.at(-1, 1) + own.at(1, -1) + own.at(1, 1)
    parent = None if subband.parent is None else square(subband.parent)
    energy = Family(own, [square(cousin) for cousin in subband.cousins], parent)
    excess = _combine(direct, diagonal, energy, omega) - t

    tail = 0.5 * decay(square(excess) * (-0.5 * LOG2_E / square(spread * t + _LEAST_SIGMA)))
    relative = excess * (1 / (t + _LEAST_SIGMA))
    return where(excess >= 0, 1 - tail, tail), Sum(square(relative) * share)


def spread_of(relative_variance: Value) -> Value:
    return sqrt(relative_variance)
