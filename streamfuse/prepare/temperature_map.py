"""A thermal picture's degrees, read at places of the fused picture."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np


class Spot(NamedTuple):
    x: int
    y: int
    celsius: float


@dataclass(frozen=True, eq=False)
class TemperatureMap:
    """Degrees are interpolated between thermal pixels, and are NaN where none was measured."""

    celsius: np.ndarray
    """float32, in the thermal camera's own view."""
    positions: tuple[np.ndarray, np.ndarray]
    """float32: the x and y in `celsius` of each pixel of the working grid."""
    cover: np.ndarray | None
    """On the working grid, and 0 where thermal does not reach. None is everywhere."""
    size: tuple[int, int]
    """The width and height of the fused picture."""

    def at(self, x: float, y: float) -> float | None:
        """°C at a place that is given as fractions of the fused picture's width and height."""
        if not (0 <= x <= 1 and 0 <= y <= 1):
            return None
        column, row = (
            min(int(share * side), side - 1) for share, side in zip((x, y), self.size, strict=True)
        )
        if self.cover is not None and not self.cover[row // self._step, column // self._step]:
            return None
        place = (column + 0.5) / self._step - 0.5, (row + 0.5) / self._step - 0.5
        across, down = (cv2.getRectSubPix(plane, (1, 1), place) for plane in self.positions)
        value = float(_sampled(self.celsius, across, down)[0, 0])
        return None if math.isnan(value) else value

    def plane(self) -> np.ndarray:
        """°C for each pixel of the fused picture."""
        across, down = map(self.enlarged, self.positions)
        cover = None if self.cover is None else self.enlarged(self.cover, cv2.INTER_NEAREST)
        return _within(_sampled(self.celsius, across, down), cover)

    def on_grid(self) -> np.ndarray:
        """°C on the working grid, which is quicker."""
        return _within(_sampled(self.celsius, *self.positions), self.cover)

    def enlarged(self, plane: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
        """From the working grid, whose last pixels may overhang, to the fused picture."""
        whole = cv2.resize(plane, None, fx=self._step, fy=self._step, interpolation=method)
        return whole[: self.size[1], : self.size[0]]

    def hottest(self) -> Spot | None:
        """The hottest thermal pixel that the fused picture shows, with its measured value."""
        # Each pixel is spread over its neighbours, so that a coarser grid cannot step over it.
        spread = np.ones((2 * math.ceil(self._stride / 2) + 1,) * 2, np.uint8)
        peaks = cv2.dilate(np.nan_to_num(self.celsius, nan=-1e4), spread)
        shown = _sampled(peaks, *self.positions, cv2.INTER_NEAREST)
        seen = None if self.cover is None else (self.cover > 0).view(np.uint8)
        _, highest, _, place = cv2.minMaxLoc(shown, seen)
        if highest <= -1e4 or place[0] < 0:
            return None
        patches = (shown == highest).view(np.uint8)
        *_, (left, top, width, height) = cv2.floodFill(patches, None, place, (2,), flags=8)
        rows, columns = np.nonzero(patches[top : top + height, left : left + width] == 2)
        x, y = (left + columns.mean() + 0.5) * self._step, (top + rows.mean() + 0.5) * self._step
        return Spot(min(int(x), self.size[0] - 1), min(int(y), self.size[1] - 1), highest)

    @property
    def _step(self) -> int:
        return round(self.size[0] / self.positions[0].shape[1])

    @property
    def _stride(self) -> float:
        """The most thermal pixels between two neighbours on the working grid."""
        across, down = (plane[::8, ::8] for plane in self.positions)
        steps = (np.hypot(np.diff(across, axis=n), np.diff(down, axis=n)) for n in (0, 1))
        return max(1, *(float(each.max(initial=0)) / 8 for each in steps))


def _sampled(
    plane: np.ndarray, x: np.ndarray, y: np.ndarray, method: int = cv2.INTER_LINEAR
) -> np.ndarray:
    return cv2.remap(plane, x, y, method, borderMode=cv2.BORDER_REPLICATE)


def _within(plane: np.ndarray, cover: np.ndarray | None) -> np.ndarray:
    if cover is not None:
        plane[cover == 0] = np.nan
    return plane
