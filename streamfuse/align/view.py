"""What one camera sees, in a form that is alike in infrared and visible light."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamfuse.align.geometry import (
    Size,
    magnification,
    resize,
    resizing,
    scaled,
    side_of,
    size_of,
)

SHARP_SIDE = 640
"""Frames need no more pixels than a square of this side."""

_ZOOMS_PER_OCTAVE = 3


def edge_directions(image: np.ndarray) -> np.ndarray:
    """(gx + i·gy)² over the local gradient energy, as H×W×2, for grey levels 0..255.

    Doubling the angle makes an edge look the same whichever side is brighter.
    """
    return cv2.merge(edge_planes(image)[:2])


def edge_planes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two planes of `edge_directions`, and the squared gradient."""
    gx = cv2.Sobel(image, cv2.CV_32F, 1, 0, scale=1 / 8)
    gy = cv2.Sobel(image, cv2.CV_32F, 0, 1, scale=1 / 8)
    xx, yy = gx * gx, gy * gy
    energy = xx + yy
    divisor = cv2.addWeighted(energy, 1, cv2.blur(energy, (9, 9)), 0.5, 0.5)
    return (xx - yy) / divisor, cv2.multiply(gx, gy, scale=2) / divisor, energy


def _turned(field: np.ndarray, homography: np.ndarray, size: Size) -> np.ndarray:
    """Warp a field of edge directions, which turn twice as fast as the picture."""
    angle = np.arctan2(homography[1, 0] - homography[0, 1], homography[0, 0] + homography[1, 1])
    warped = cv2.warpPerspective(field, homography, size)
    return (warped.view(np.complex64) * np.complex64(np.exp(2j * angle))).view(np.float32)


class View:
    """One grey frame, or several from a fixed camera, whose edges are then averaged.

    Grey levels run from 0 to 255. `size` is the camera's own, if the frames were shrunk. `mask` is
    true or above 0.5 where the picture shows the scene, and may have any resolution.
    """

    def __init__(
        self,
        frames: Sequence[np.ndarray],
        *,
        size: Size | None = None,
        mask: np.ndarray | None = None,
    ) -> None:
        self.size = size or size_of(frames[0])
        self.detail = frames[0].shape[1] / self.size[0]
        """Pixels held for each of the camera's."""
        self._frames = frames
        self._mask = None if mask is None else (mask > 0.5).astype(np.float32)
        self._fields: dict[int, np.ndarray] = {}

    def on_grid(self, to_grid: np.ndarray, size: Size) -> np.ndarray:
        """Edge directions, found at about the grid's scale and then warped onto it."""
        zoom = magnification(to_grid, np.divide(self.size, 2))
        # Steps count from a fixed size, so that two cameras of one shape get equal grids.
        unit = SHARP_SIDE / side_of(self.size)
        step = round(_ZOOMS_PER_OCTAVE * np.log2(min(zoom / unit, 2)))
        level = scaled(self.size, unit * 2 ** (step / _ZOOMS_PER_OCTAVE))
        if step not in self._fields:
            self._fields[step] = self._describe(level)
        return _turned(self._fields[step], to_grid @ resizing(level, self.size), size)

    def _describe(self, size: Size) -> np.ndarray:
        field = edge_directions(resize(self._frames[0], size))
        for frame in self._frames[1:]:
            field += edge_directions(resize(frame, size))
        field /= len(self._frames)
        if self._mask is None:
            return field - cv2.blur(field, (19, 19))
        clear = cv2.erode(resize(self._mask, size), np.ones((5, 5)))[..., None] > 0.99
        field *= clear
        return (field - cv2.blur(field, (19, 19))) * clear


Scene = Sequence[tuple[View, View]]
"""Infrared and visible views, in pairs that show the same thing. One mapping fits them all."""
