"""Zones that have passed a temperature."""

from collections.abc import Iterator

import cv2
import numpy as np

from streamfuse.watch.boxes import clipped, in_pixels
from streamfuse.watch.scene import Scene
from streamfuse.watch.target import Target
from streamfuse.watch.zones import Zones

_HYSTERESIS = 2.0
"""Degrees by which a zone must cool again, so that one at its limit raises a single event."""
_SPOT = np.ones((2, 2), np.uint8)
"""The least that counts. One pixel alone may be a dead one."""


class HotSpots:
    """Gives one target for each zone that is over its limit: the patch around its hottest point."""

    def __init__(self, limit: float | None, ids: Iterator[int]) -> None:
        self._limit = limit
        self._ids = ids
        self._last: dict[str, Target] = {}

    def limits(self, zones: Zones) -> dict[str, float]:
        own = {
            z.name: self._limit if z.hot is None else z.hot for z in zones.zones if "hot" in z.kinds
        }
        return {name: limit for name, limit in own.items() if limit is not None}

    def __call__(self, scene: Scene, zones: Zones) -> list[Target]:
        limits = self.limits(zones)
        last, self._last = self._last, {}
        if scene.celsius is None or not limits:
            return []
        celsius = cv2.erode(np.nan_to_num(scene.celsius, nan=-273.0), _SPOT)
        peak = celsius.max()
        for zone in zones.zones:
            before = last.get(zone.name)
            limit = limits.get(zone.name, np.inf) - (_HYSTERESIS if before else 0)
            if peak <= limit:
                continue
            is_hot = celsius > limit
            places = scene.from_thermal(np.argwhere(is_hot)[:, ::-1])
            is_hot[is_hot.copy()] = zones.covers(zone, (places + 0.5) / scene.size)
            if not is_hot.any():
                continue
            _, hottest, _, point = cv2.minMaxLoc(celsius, is_hot.view(np.uint8))
            x, y, width, height = cv2.floodFill(is_hot.view(np.uint8), None, point, 2, flags=8)[3]
            patch = scene.boxes_from_thermal(np.array([[x - 1, y - 1, x + width, y + height]]))
            self._last[zone.name] = Target(
                before.id if before else next(self._ids),
                "hot",
                in_pixels(clipped(patch[0], scene.size)),
                (zone.name,),
                before.since if before else scene.time,
                scene.time,
                celsius=round(hottest, 1),
            )
        return list(self._last.values())
