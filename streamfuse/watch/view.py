"""Whether a camera still shows the view that it did, and how far it has swayed."""

import cv2
import numpy as np

_CELLS = 12, 9
_FEWEST_WITNESSES = 16
"""Of the cells. Fewer than this that change together may be one large target."""
_SAME, _EXACT = 0.6, 0.9
"""Correlations of a cell's detail: it shows the same thing, and it has not shifted at all."""
_LARGEST_SWAY = 0.025
"""Of the picture's width."""
STILL = np.zeros(2)


def quantile(values: np.ndarray, share: float = 0.5) -> float:
    """Without interpolation. On small arrays NumPy's own takes several times as long."""
    return float(np.sort(values, axis=None)[int(share * values.size)])


def noise_level(plane: np.ndarray) -> float:
    """The standard deviation of white noise, from the median of a fine checker pattern."""
    rows, columns = plane.shape[0] // 4 * 4, plane.shape[1] // 4 * 4
    a, b, c, d = (plane[y:rows:4, x:columns:4] for y in (0, 1) for x in (0, 1))
    return quantile(abs(a - b - c + d)) / (2 * 0.6745)


def shifted_back(plane: np.ndarray, sway: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Along the edge that it no longer covers, it differs from `known` as it does further in.

    A seam there would pass for an outline.
    """
    height, width = plane.shape
    change = cv2.warpAffine(plane, np.column_stack([np.eye(2), -sway]), (width, height)) - known
    (left, top), (right, bottom) = np.ceil([-sway, sway]).clip(0).astype(int)
    covered = change[top : height - bottom, left : width - right]
    return known + cv2.copyMakeBorder(covered, top, bottom, left, right, cv2.BORDER_REPLICATE)


class KnownView:
    """The fine detail of a float32 picture, which later ones are compared with cell by cell."""

    def __init__(self, plane: np.ndarray, noise: float) -> None:
        self._detail = _detail(plane)
        self._energy = _cell_means(self._detail**2)
        self._floor = 0.8 + 0.5 * noise
        self._has_detail = self._energy > self._floor**2
        self._has_changed = np.zeros_like(self._has_detail)

    def sway(self, plane: np.ndarray, is_target: np.ndarray) -> np.ndarray | None:
        """The shift (x, y) from the known picture to this one, or None if the view is another."""
        witnesses = self._has_detail & (_cell_means(is_target.astype(np.float32)) < 0.02)
        detail = _detail(plane)
        sway, likeness = STILL, self._likeness(detail)
        if witnesses.sum() >= _FEWEST_WITNESSES and quantile(likeness[witnesses]) < _EXACT:
            # Clipped, so that the scene outvotes a bright target.
            known, seen = (
                each.clip(-3 * self._floor, 3 * self._floor) for each in (self._detail, detail)
            )
            shift = np.array(cv2.phaseCorrelate(known, seen)[0])
            if 0.3 < abs(shift).max() < _LARGEST_SWAY * plane.shape[1]:
                shifted = self._likeness(shifted_back(detail, shift, self._detail))
                if quantile((shifted - likeness)[witnesses]) > 0:
                    sway, likeness = shift, shifted
        self._has_changed = self._has_detail & (likeness < _SAME + 0.15)
        changed = np.sum(likeness[witnesses] < _SAME)
        return None if changed >= max(_FEWEST_WITNESSES, witnesses.sum() / 2) else sway

    def changed_pixels(self) -> np.ndarray:
        """Where the last picture had lost the known detail, as where somebody has left."""
        cells, size = self._has_changed.view(np.uint8), self._detail.shape[::-1]
        return cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST).view(bool)

    def _likeness(self, detail: np.ndarray) -> np.ndarray:
        energies = self._energy * _cell_means(detail**2)
        return _cell_means(self._detail * detail) / np.sqrt(energies + 1e-6)


def _detail(plane: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(plane, (3, 3), 0) - cv2.blur(plane, (7, 7))


def _cell_means(plane: np.ndarray) -> np.ndarray:
    across, down = _CELLS
    rows, columns = plane.shape[0] // down * down, plane.shape[1] // across * across
    return cv2.resize(plane[:rows, :columns], _CELLS, interpolation=cv2.INTER_AREA)
