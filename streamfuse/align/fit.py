"""The homography that patch matches call for, and how firmly they fix it."""

import numpy as np

from streamfuse.align.geometry import grid_points, side_of, translation
from streamfuse.align.patches import Matches

_TRIALS = 300
_EXPECTED_SHAPE = np.array([0.03, 0.008, 0.008, 0.008])
"""Typical stretch, shear and the two keystones between cameras that sit side by side."""
_INDEPENDENT_SHARE = 0.25
"""Patches overlap and neighbours share their parallax, so they count for less than their number."""


def correct(
    matches: Matches, homography: np.ndarray, *, tolerance: float = 1.5, consensus: bool = False
) -> tuple[np.ndarray, float]:
    """A better homography, and its standard error over the overlap as a share of its side.

    Patches further than about `tolerance` grid pixels from the fit lose their say. `consensus`
    starts from the best of many trials, for a `homography` that may be far off.
    """
    half = side_of(matches.size) / 2
    to_unit = np.diag([1 / half, 1 / half, 1]) @ translation(*-np.divide(matches.size, 2))
    basis = _basis((matches.centres - np.divide(matches.size, 2)) / half) * half
    shifts, curvature = matches.peaks()
    firmness = np.trace(curvature, axis1=1, axis2=2)
    direction = curvature / firmness[:, None, None]
    change = _consensus(matches, basis, shifts, firmness) if consensus else np.zeros(8)

    frame = to_unit @ matches.to_grid
    shape = _shape(frame @ homography, np.linalg.inv(frame @ homography)[:, 2])
    prior = np.diag([0, 0, 0, 0, *_EXPECTED_SHAPE**-2]) + 1e-6 * np.eye(8)
    for _ in range(8):
        misses = shifts - basis @ change
        squared = np.einsum("ni,nij,nj->n", misses, direction, misses)
        weights = firmness / (1 + squared / tolerance**2) ** 2
        variance = max(weights @ squared / weights.sum() * 2, 0.05)
        trust = _INDEPENDENT_SHARE * weights * weights.sum() / (weights @ weights) / variance
        weighted = (direction * trust[:, None, None] @ basis).reshape(-1, 8)
        normal = weighted.T @ basis.reshape(-1, 8) + prior
        change = np.linalg.solve(normal, weighted.T @ shifts.ravel() - prior @ shape)

    everywhere = _basis((grid_points(matches.size) - np.divide(matches.size, 2)) / half)
    spread = np.sqrt((everywhere @ np.linalg.inv(normal) * everywhere).sum(axis=(1, 2))).mean()
    corrected = np.linalg.inv(frame) @ _as_homography(change) @ frame @ homography
    return corrected / corrected[2, 2], float(spread / 2)


def _basis(points: np.ndarray) -> np.ndarray:
    """N×2×8: how points move with shift (2), zoom, tilt, stretch, shear and keystone (2)."""
    x, y = points.T
    one, zero = np.ones_like(x), np.zeros_like(x)
    along_x = [one, zero, x, -y, x, y, -x * x, -x * y]
    along_y = [zero, one, y, x, -y, x, -x * y, -y * y]
    return np.array([along_x, along_y]).transpose(2, 0, 1)


def _as_homography(change: np.ndarray) -> np.ndarray:
    x, y, zoom, tilt, stretch, shear, keystone_x, keystone_y = change
    return np.array(
        [
            [1 + zoom + stretch, shear - tilt, x],
            [shear + tilt, 1 + zoom - stretch, y],
            [keystone_x, keystone_y, 1],
        ]
    )


def _shape(homography: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """How far a mapping is from a similarity around `centre`, in the terms of `_basis`."""
    centred = homography @ translation(*centre[:2] / centre[2])
    (a, b, _), (c, d, _), (g, h, _) = centred / centred[2, 2]
    similarity = complex(a + d, c - b) / 2
    skew = complex(a - d, b + c) / 2 / similarity.conjugate()
    keystone = complex(g, h) / similarity.conjugate()
    return np.array([0, 0, 0, 0, skew.real, skew.imag, keystone.real, keystone.imag])


def _consensus(
    matches: Matches, basis: np.ndarray, shifts: np.ndarray, firmness: np.ndarray
) -> np.ndarray:
    """Fit random triples of patches, and keep the fit under which all patches correlate best."""
    chances = firmness**2 / (firmness @ firmness)
    triples = np.random.default_rng(0).choice(len(shifts), (_TRIALS, 3), p=chances)
    rows = basis[triples][..., :5].reshape(_TRIALS, 6, 5)
    normal = rows.swapaxes(1, 2) @ rows + np.diag([1e-3, 1e-3, 1, 1, 400])
    trials = np.linalg.solve(normal, rows.swapaxes(1, 2) @ shifts[triples].reshape(_TRIALS, 6, 1))
    trials = np.vstack([np.zeros(8), np.pad(trials[..., 0], ((0, 0), (0, 3)))])
    proposed = np.moveaxis(trials @ basis.transpose(1, 2, 0), 0, -1)
    return trials[matches.support(proposed).argmax()]
