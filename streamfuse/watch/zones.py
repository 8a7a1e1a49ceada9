"""The parts of the picture that raise events, and those that are left out."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamfuse.config.watch import WHOLE_PICTURE, Corners, Kind, ZoneSettings
from streamfuse.watch.boxes import centres

_MASK_SIDE = 1024


class Zones:
    def __init__(self, zones: Sequence[ZoneSettings], exclude: Sequence[Corners]) -> None:
        self.zones = tuple(zones) or (ZoneSettings(name=WHOLE_PICTURE),)
        self.exclude = tuple(exclude)

    @property
    def names(self) -> list[str]:
        return [zone.name for zone in self.zones]

    def holding(self, box: np.ndarray, kind: Kind, size: tuple[int, int]) -> tuple[str, ...]:
        """The zones that a target's feet are in, since a zone is mostly a piece of ground."""
        feet = (np.array([centres(box)[0], box[3]]) / size).clip(0.001, 0.999)
        return tuple(z.name for z in self.zones if kind in z.kinds and _holds(z.polygon, feet))

    def excludes(self, box: np.ndarray, size: tuple[int, int]) -> bool:
        return any(_holds(polygon, centres(box) / size) for polygon in self.exclude)

    def covers(self, zone: ZoneSettings, points: np.ndarray) -> np.ndarray:
        """Which of N×2 points, as fractions of the picture, are in the zone and not excluded."""
        mask = np.zeros((_MASK_SIDE, _MASK_SIDE), np.uint8)
        for polygon, value in [(zone.polygon, 1), *((each, 0) for each in self.exclude)]:
            cv2.fillPoly(mask, [(np.array(polygon) * _MASK_SIDE).astype(np.int32)], value)
        columns, rows = (points * _MASK_SIDE).clip(0, _MASK_SIDE - 1).astype(int).T
        return mask[rows, columns].view(bool) & (abs(points - 0.5) <= 0.5).all(1)


def _holds(polygon: Corners, point: np.ndarray) -> bool:
    return cv2.pointPolygonTest(np.array(polygon, np.float32), point.tolist(), False) >= 0
