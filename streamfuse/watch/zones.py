"""The parts of the picture that raise events, and those that are left out."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamfuse.config.watch import WHOLE_PICTURE, Corners, Kind, ZoneSettings
from streamfuse.watch.boxes import centres
from streamfuse.watch.target import Scene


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

    def thermal_mask(self, zone: ZoneSettings, scene: Scene, shape: tuple[int, ...]) -> np.ndarray:
        """True at the thermal pixels that show the zone, less what is excluded."""
        mask, to_thermal = np.zeros(shape, np.uint8), np.linalg.inv(scene.mapping)
        for polygon, value in [(zone.polygon, 1), *((each, 0) for each in self.exclude)]:
            corners = cv2.perspectiveTransform(np.array([polygon]) * scene.size - 0.5, to_thermal)
            cv2.fillPoly(mask, [corners.clip(-1e5, 1e5).round().astype(np.int32)], value)
        return mask.view(bool)


def _holds(polygon: Corners, point: np.ndarray) -> bool:
    return cv2.pointPolygonTest(np.array(polygon, np.float32), point.tolist(), False) >= 0
