"""From the correlations of cells to a smooth field of shifts, in pixels of an `Overlay`."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from streamfuse.align.outlines import Outlines
from streamfuse.align.overlay import CELL

NEAR = 2.5
"""Grid pixels from its resting place at which a thing counts as near."""

_WINDOWS = (1.3, 2.5)
"""Gaussians, in cells. The small one fits a person, and the large one outvotes chance."""
_CACHED_SHIFTS = 24
_SHARPNESS = 180.0
"""How fast a shift loses its say as its correlation falls below the best."""
_USUAL_SHIFT = 8.0
_FAINT, _PLAIN = 0.08, 0.23
"""Correlations at which a cell begins to count, and counts in full."""
_FINEST_VARIANCE = 3.0
_OUTLIER = 6.0
_WIDE, _NARROW = (3.0, 0.012), (1.3, 0.02)
"""A Gaussian in cells, and the weight of votes that it takes to move halfway."""
_BODY = (2.3, 0.9)
"""A Gaussian down and across, over which what stands out in thermal moves as one."""


class Votes(NamedTuple):
    weight: np.ndarray
    """rows×columns, from 0 to 1."""
    shift: np.ndarray
    """2×rows×columns: how far right and down the visible picture shows each thermal cell."""

    def summed(self) -> np.ndarray:
        """3×rows×columns: the form in which votes add up over time."""
        return np.stack([self.weight, *(self.weight * self.shift)])

    @classmethod
    def from_sums(cls, sums: np.ndarray) -> "Votes":
        return cls(sums[0], sums[1:] / (sums[0] + 1e-6))


def vote(
    products: np.ndarray, shifts: np.ndarray, ir: Outlines, vis: Outlines, *, least_peak: float
) -> Votes:
    """Each cell's soft maximum over the `shifts` of `correlate`. It uses `products` up.

    A long edge or a regular texture matches at many shifts, so the best must stand out from the
    rest by `least_peak` deviations.
    """
    stress = _prominence(ir)
    chance = stress * stress * ir.energy * (vis.energy + 0.02)
    gains = [0.5 / np.sqrt(blur(chance, window / 2**0.5) + 0.06**2) for window in _WINDOWS]
    for first in range(0, len(products), _CACHED_SHIFTS):
        part = products[first : first + _CACHED_SHIFTS]
        part *= stress
        small, large = (blur(part, window) for window in _WINDOWS)
        np.add(small * gains[0], large * gains[1], out=part)
    match = products.reshape(len(shifts), -1)
    best = match.max(axis=0)
    weight = np.clip((best - _FAINT) / (_PLAIN - _FAINT), 0, 1)
    scatter = np.sqrt(np.einsum("sc,sc->c", match, match) / len(shifts))
    weight *= np.clip(best / (scatter + 0.0025) - least_peak, 0, 1)
    sharpness, shift = soft_maximum(match, shifts, _SHARPNESS)
    return Votes((weight * sharpness).reshape(stress.shape), shift.reshape(2, *stress.shape))


def soft_maximum(match: np.ndarray, shifts: np.ndarray, gain: float) -> Votes:
    """For each column of `match`, which is used up: how sharp its peak is, and where it lies."""
    match -= match.max(axis=0)
    match *= gain
    odds = np.exp(np.maximum(match, -40, out=match), out=match)
    squares = (shifts**2).sum(axis=1)
    prior = np.exp(-np.sqrt(squares) / _USUAL_SHIFT)
    terms = np.stack([np.ones(len(shifts)), *shifts.T, squares]) * prior
    total, *moments = terms.astype(np.float32) @ odds
    x, y, square = moments / total
    variance = (square - x * x - y * y) / 2
    return Votes(1 / (1 + variance / _FINEST_VARIANCE) ** 2, np.stack([x, y]))


def spread(votes: Votes, ir: Outlines, resting: np.ndarray) -> np.ndarray:
    """A shift for every cell, which falls back to `resting` away from the votes."""
    weight, shift = votes.weight * blur(_prominence(ir), 1.0), votes.shift - resting
    kept = weight
    for _ in range(2):  # A chance match has no neighbours that agree with it.
        around = _mean(shift, kept, 2.5, _WIDE[1])
        kept = weight / (1 + ((shift - around) ** 2).sum(axis=0) / _OUTLIER**2) ** 2
    wide = _mean(shift, kept, *_WIDE)
    return resting + wide + _mean(shift - wide, kept, *_NARROW)


def where_shown(field: np.ndarray, ir: Outlines, ignored: np.ndarray | float = 0.0) -> np.ndarray:
    """The shifts by the cell that they arrive in, and even over whatever stands out in thermal.

    A warm thing rules both where it was and where it goes, so it is neither bent nor shown twice,
    and the stretching falls on plain ground, where it cannot be seen.
    """
    rows, columns = field.shape[1:]
    weight = (ir.contrast * (1 - ignored) + 1) ** 3
    sums = carried(np.stack([weight, *(weight * field)]), field)
    sums = _gaussian(rows, _BODY[0]) @ sums @ _gaussian(columns, _BODY[1])
    return sums[1:] / sums[0]


def carried(planes: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Each cell's values where it is, and once more where `field` takes it."""
    rows, columns = shape = field.shape[1:]
    down, across = np.indices(shape) + np.rint(field[::-1] / CELL).astype(int)
    arrivals = (down.clip(0, rows - 1) * columns + across.clip(0, columns - 1)).ravel()
    for plane in planes:
        plane += np.bincount(arrivals, plane.ravel(), plane.size).reshape(shape)
    return planes


def _prominence(ir: Outlines) -> np.ndarray:
    """Thermal contrast against its surroundings'. What stands out leaves the worst ghost."""
    contrast = ir.contrast
    return (contrast + 0.5) / (_mean(contrast, np.ones_like(contrast), 3.0, 0) + 0.5)


def _mean(values: np.ndarray, weight: np.ndarray, sigma: float, pull: float) -> np.ndarray:
    return blur(values * weight, sigma) / (blur(weight, sigma) + pull)


def blur(planes: np.ndarray, sigma: float) -> np.ndarray:
    """Over the last two axes. On so few cells, matrix products are the fastest way."""
    rows, columns = planes.shape[-2:]
    return _gaussian(rows, sigma) @ (planes @ _gaussian(columns, sigma))


@lru_cache(maxsize=64)
def _gaussian(length: int, sigma: float) -> np.ndarray:
    apart = np.subtract.outer(np.arange(length), np.arange(length)) / sigma
    bell = np.exp(-(apart**2) / 2) / (sigma * np.sqrt(2 * np.pi))
    return np.where(np.abs(apart) < 5, bell, 0).astype(np.float32)  # denormals are slow
