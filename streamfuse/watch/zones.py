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

    def holding(
        self, boxes: np.ndarray, kinds: Sequence[Kind], size: tuple[int, int]
    ) -> list[tuple[str, ...]]:
        """The zones that each target's feet are in, since a zone is mostly a piece of ground."""
        feet = (np.column_stack([centres(boxes)[:, 0], boxes[:, 3]]) / size).clip(0.001, 0.999)
        held = [(zone, _holds(zone.polygon, feet)) for zone in self.zones]
        return [
            tuple(zone.name for zone, holds in held if holds[row] and kind in zone.kinds)
            for row, kind in enumerate(kinds)
        ]

    def excludes(self, boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        held = [_holds(polygon, centres(boxes) / size) for polygon in self.exclude]
        return np.any(held, axis=0) if held else np.zeros(len(boxes), bool)

    def covers(self, zone: ZoneSettings, points: np.ndarray) -> np.ndarray:
        """Which of N×2 points, as fractions of the picture, are in the zone and not excluded."""
        mask = np.zeros((_MASK_SIDE, _MASK_SIDE), np.uint8)
        for polygon, value in [(zone.polygon, 1), *((each, 0) for each in self.exclude)]:
            cv2.fillPoly(mask, [(np.array(polygon) * _MASK_SIDE).astype(np.int32)], value)
        columns, rows = (points * _MASK_SIDE).clip(0, _MASK_SIDE - 1).astype(int).T
        return mask[rows, columns].view(bool) & (abs(points - 0.5) <= 0.5).all(1)


def _holds(polygon: Corners, points: np.ndarray) -> list[bool]:
    corners = np.array(polygon, np.float32)
    return [cv2.pointPolygonTest(corners, point, False) >= 0 for point in points.tolist()]
