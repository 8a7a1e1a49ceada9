"""What parallax adds to a mapping, place by place."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True, eq=False)
class Displacement:
    """How far thermal is moved from where the rig puts it, by the place where it is shown."""

    shifts: np.ndarray
    """rows×columns×2, in visible pixels."""
    to_cells: np.ndarray
    """The homography from visible pixels to the columns and rows of `shifts`."""

    def at(self, points: np.ndarray) -> np.ndarray:
        """The shifts at visible pixels, given as rows×columns×2."""
        x, y = cv2.split(cv2.transform(points.astype(np.float32, copy=False), self.to_cells[:2]))
        return cv2.remap(self.shifts, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
