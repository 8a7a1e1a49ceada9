"""Both cameras' pictures on one small grid over their overlap, as a rig lays them."""

from functools import cached_property

import cv2
import numpy as np

from streamfuse.align.geometry import (
    Size,
    between_nodes,
    magnification,
    nodes_of,
    overlap_points,
    project,
    resize,
    resizing,
    scaled,
    side_of,
    translation,
)
from streamfuse.align.rig import Rig

CELL = 8
"""Grid pixels along the side of a cell, which has one displacement."""
FINE_SIDE = 277
"""The grid has at most the area of a square of this side: half of 640×480 each way."""

_FEWEST_CELLS = 6
_MOST_ZOOM, _MOST_ENLARGEMENT = 0.7, 2.0
"""Grid pixels to a visible pixel, and to a thermal one."""
_REACH = 0.05


class Overlay:
    """The grid for one rig. `mask` is thermal-sized, and 0 where the picture is hidden.

    Use it only if it `is_usable`: the views may share too little.
    """

    def __init__(self, rig: Rig, mask: np.ndarray | None = None) -> None:
        self.rig, self._mask = rig, mask
        self._last: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None = None
        shared = overlap_points(rig.homography, rig.ir_size, rig.vis_size)
        self.is_usable = len(shared) >= 50
        if not self.is_usable:
            return
        low = shared.min(axis=0).round().clip(0).astype(int)
        high = np.minimum(shared.max(axis=0).round().astype(int) + 1, rig.vis_size)
        extent = int(high[0] - low[0]), int(high[1] - low[1])
        thermal_pixel = magnification(rig.homography, np.divide(rig.ir_size, 2))
        zoom = min(
            FINE_SIDE / max(side_of(extent), 1), _MOST_ENLARGEMENT / thermal_pixel, _MOST_ZOOM
        )
        self.cells = round(extent[0] * zoom / CELL), round(extent[1] * zoom / CELL)
        self.is_usable = min(self.cells) >= _FEWEST_CELLS
        if not self.is_usable:
            return
        self.size: Size = CELL * self.cells[0], CELL * self.cells[1]
        self.reach = max(round(_REACH * side_of(self.size)), 7)
        """The grid pixels by which a near thing may be displaced."""
        self.to_visible = translation(*low) @ resizing(self.size, extent)
        self._part = np.s_[low[1] : high[1], low[0] : high[0]]
        self._ir_size = scaled(rig.ir_size, min(zoom * thermal_pixel, 1))
        if abs(side_of(self._ir_size) / side_of(rig.ir_size) - 0.5) < 0.1:
            self._ir_size = scaled(rig.ir_size, 0.5)  # halving is much the fastest
        self.nodes = nodes = nodes_of(self.size)
        places = rig.to_infrared(project(self.to_visible, nodes.reshape(-1, 2)))
        places = project(resizing(rig.ir_size, self._ir_size), places).reshape(nodes.shape)
        self._maps = (
            between_nodes(places[..., 0], self.size),
            between_nodes(places[..., 1], self.size),
        )

    def of(self, rig: Rig) -> "Overlay":
        """The overlay of another rig for the same cameras."""
        return Overlay(rig, self._mask)

    def halves(self, ir: np.ndarray, vis: np.ndarray) -> list[np.ndarray]:
        """Every other pixel of `pictures`, smoothed."""
        return [cv2.pyrDown(picture) for picture in self.pictures(ir, vis)]

    def pictures(self, ir: np.ndarray, vis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A pair on the grid. Asking again for the same pair costs nothing."""
        if self._last is None or self._last[0] is not ir or self._last[1] is not vis:
            small = resize(ir, self._ir_size)
            thermal = cv2.remap(small, *self._maps, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            self._last = ir, vis, thermal, resize(vis[self._part], self.size)
        return self._last[2:]

    @cached_property
    def clear(self) -> np.ndarray:
        """uint8: 1 where thermal shows the scene, well away from its border and its masks."""
        shown = np.full(self._ir_size[::-1], 255, np.uint8)
        if self._mask is not None:
            shown[resize(self._mask.astype(np.float32), self._ir_size) < 0.5] = 0
        covered = cv2.remap(shown, *self._maps, cv2.INTER_NEAREST) > 0
        return cv2.erode(covered.view(np.uint8), np.ones((5, 5)))

    def cell_centres(self) -> np.ndarray:
        """rows×columns×2 grid positions."""
        return self.nodes[1:-2, 1:-2]
