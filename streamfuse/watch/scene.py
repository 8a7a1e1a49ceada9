"""What watching is given at one moment."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from streamfuse.align.displacement import Displacement
from streamfuse.align.geometry import Size, between_nodes, nodes_of, project, size_of
from streamfuse.align.rig import Rig
from streamfuse.config.align import AlignSettings
from streamfuse.frame import Frame
from streamfuse.watch.boxes import NO_BOXES
from streamfuse.watch.target import Target
from streamfuse.watch.view import quantile

_EDGE_TO_EDGE = AlignSettings(mode="off")
_LEAST_WIDTH = 640


@dataclass(frozen=True, eq=False)
class Scene:
    """Its pictures may be kept, and so must not be written to afterwards."""

    time: float
    """Before 0 a scene only lets watching settle, and raises no event."""
    size: Size
    """The fused picture's width and height, whether or not it was made."""
    thermal: np.ndarray | None = None
    """uint8, hot is bright, in its own view. It is the same object until it changes."""
    rig: Rig | None = None
    """Without one, thermal lies edge to edge on the fused picture."""
    corner: tuple[int, int] = (0, 0)
    """Where the fused picture begins in the rig's visible one."""
    displacement: Displacement | None = None
    """What parallax adds to the rig."""
    celsius: np.ndarray | None = None
    visible: Frame | None = None
    fused: Frame | None = None
    panel: tuple[int, int, int, int] | None = None
    """The fused picture's x, y, width and height in the output, unless it is all of that."""
    utc: float | None = None
    is_unseen: bool = False
    """Nobody is shown this moment."""

    def from_thermal(self, points: np.ndarray) -> np.ndarray:
        """Where N×2 thermal pixels lie in the fused picture."""
        rig, points = self._rig(), points.astype(float)
        points = project(rig.homography, rig.ir_lens.undistort(points) if rig.ir_lens else points)
        points = rig.vis_lens.distort(points) if rig.vis_lens else points
        return points - self.corner

    def boxes_from_thermal(self, boxes: np.ndarray) -> np.ndarray:
        if not len(boxes):
            return NO_BOXES
        corners = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2) - 0.5
        corners = self.from_thermal(corners).reshape(-1, 4, 2) + 0.5
        if self.displacement:
            corners += self.displacement.at(corners.mean(1, keepdims=True) + self.corner)
        return np.hstack([corners.min(1), corners.max(1)])

    def laid_over(self, plane: np.ndarray, step: int = 1) -> np.ndarray:
        """A plane of the thermal view in the fused picture's, with its median where it ends.

        Each of its pixels is `step` of the fused picture's across.
        """
        places = _places(self._rig(), self.size, self.corner, self.displacement, step)
        ground = quantile(plane[::8, ::8])
        return cv2.remap(plane, places, None, cv2.INTER_LINEAR, borderValue=ground)

    def picture(self) -> Frame | None:
        """The fused picture, or where none was made the camera's that best shows a target.

        Thermal is enlarged little, since that would cost time and add no detail.
        """
        if self.fused or self.thermal is None:
            return self.fused or self.visible
        step = max(self.size[0] // max(self.thermal.shape[1], _LEAST_WIDTH), 1)
        return Frame(self.time, self.laid_over(self.thermal, step))

    def in_output(self, target: Target) -> Target:
        """With its box moved from the fused picture to the output."""
        if self.panel is None or self.panel == (0, 0, *self.size):
            return target
        left, top, panel_width, _ = self.panel
        x, y, width, height = (round(value * panel_width / self.size[0]) for value in target.box)
        return replace(target, box=(left + x, top + y, max(width, 1), max(height, 1)))

    def _rig(self) -> Rig:
        assert self.thermal is not None
        return self.rig or Rig.from_settings(_EDGE_TO_EDGE, size_of(self.thermal), self.size)


@lru_cache(4)
def _places(
    rig: Rig, size: Size, corner: tuple[int, int], displacement: Displacement | None, step: int
) -> np.ndarray:
    """The thermal x and y that each pixel shows."""
    size = size[0] // step, size[1] // step
    nodes = (nodes_of(size) + 0.5) * step - 0.5 + corner
    if displacement:
        nodes -= displacement.at(nodes)
    return between_nodes(rig.to_infrared(nodes.reshape(-1, 2)).reshape(nodes.shape), size)
