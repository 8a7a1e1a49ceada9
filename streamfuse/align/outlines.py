"""How well the two cameras' outlines match, cell by cell, under each of a list of shifts."""

import inspect
from functools import cached_property

import cv2
import numba
import numpy as np

from streamfuse.align.overlay import CELL
from streamfuse.align.view import edge_planes
from streamfuse.compute.cpu.cache import keep_on_disk

_VISIBLE_GRADIENT, _FIRM_GRADIENT = 2.0, 3.0
"""Grey levels to a grid pixel. Smoke, haze and a codec's blocks stay below the second."""


class Outlines:
    """The edge directions of one picture on an `Overlay`, where it is `clear`."""

    def __init__(self, picture: np.ndarray, clear: np.ndarray | None = None) -> None:
        *planes, self._squared_gradient = edge_planes(picture)
        self.directions = np.empty((2, *picture.shape), np.float32)
        for plane, out in zip(planes, self.directions, strict=True):
            np.subtract(plane, cv2.blur(plane, (19, 19)), out=out)
        if clear is not None and cv2.countNonZero(clear) < clear.size:
            self.directions *= clear
            self._squared_gradient *= clear

    @cached_property
    def energy(self) -> np.ndarray:
        """The mean square of the directions in each cell."""
        along, across = self.directions
        return cell_means(along * along + across * across)

    @cached_property
    def contrast(self) -> np.ndarray:
        """The root-mean-square gradient in each cell."""
        return np.sqrt(cell_means(self._squared_gradient))

    @property
    def mean_contrast(self) -> float:
        return float(np.sqrt(self._squared_gradient.mean()))

    @cached_property
    def visibility(self) -> np.ndarray:
        """0..1 for each cell. What is faint leaves no ghost, and need not move."""
        return np.minimum(self.contrast / _VISIBLE_GRADIENT, 1)

    @cached_property
    def firmness(self) -> np.ndarray:
        """0..1 for each cell: whether it holds a sharp outline. Grain has no one direction."""
        is_sharp = self._squared_gradient > _FIRM_GRADIENT**2
        along, across = (cv2.blur(plane * is_sharp, (5, 5)) for plane in self.directions)
        return np.minimum(cell_means(along * along + across * across) / 0.05, 1)

    def likeness(self, other: "Outlines") -> float:
        """The correlation of two whole pictures as they lie, times the root of their area.

        Unrelated pictures scatter by about 2.5, whatever their size.
        """
        ours, theirs = (each.directions.reshape(2, -1) for each in (self, other))
        norms = cv2.norm(ours) * cv2.norm(theirs) + 1e-6
        return float(np.einsum("ij,ij", ours, theirs) / norms * np.sqrt(ours.shape[1]))


def correlate(ir: Outlines, vis: Outlines, shifts: np.ndarray) -> np.ndarray:
    """shifts×rows×columns: each thermal cell's mean product with the visible one so far away."""
    reach_x, reach_y = reach = np.abs(shifts).max(axis=0)
    padded = np.pad(vis.directions, ((0, 0), (reach_y, reach_y), (reach_x, reach_x)))
    products = np.empty((len(shifts), *ir.energy.shape), np.float32)
    starts = np.ascontiguousarray(shifts + reach, np.uint64)
    _correlate(ir.directions, padded, starts, np.empty(padded.shape[2], np.float32), products)
    return products


def _correlate_cells(
    ir: np.ndarray, vis: np.ndarray, starts: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    # Unsigned indices cannot count from the end, which would stop the loops being vectorised.
    for row in range(out.shape[1]):
        for shift in range(len(starts)):
            right, down = starts[shift, 0], starts[shift, 1]
            for x in range(np.uint64(ir.shape[2])):
                total = np.float32(0)
                for line in range(CELL):
                    y = np.uint64(CELL * row + line)
                    total += ir[0, y, x] * vis[0, y + down, x + right]
                    total += ir[1, y, x] * vis[1, y + down, x + right]
                columns[x] = total
            for cell in range(out.shape[2]):
                total = np.float32(0)
                for column in range(CELL):
                    total += columns[np.uint64(CELL * cell + column)]
                out[shift, row, cell] = total * np.float32(1 / CELL**2)


_correlate = keep_on_disk(
    numba.njit(_correlate_cells, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}),
    inspect.getsource(_correlate_cells),
    f"CELL = {CELL}",
)


def cell_means(plane: np.ndarray, scale: int = 1) -> np.ndarray:
    """Of a plane whose pixels are `scale` grid pixels wide."""
    for _ in range((CELL // scale).bit_length() - 1):
        plane = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return plane
