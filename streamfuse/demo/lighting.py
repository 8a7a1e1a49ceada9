"""Light scattered by the fog and cast on the road. It is smooth, so it is worked out small."""

from collections.abc import Sequence
from math import exp

import cv2
import numpy as np

from streamfuse.demo.camera import EYE_HEIGHT, PinholeCamera
from streamfuse.demo.world import FARTHEST, Light

# The distance over which fog takes all but 1/e of the contrast, in metres.
VISIBILITY = 21.0

_COLUMNS = 128
_NIGHT = np.array([0.05, 0.066, 0.1], np.float32)
_OWN_BEAMS = np.array([0.92, 0.96, 1.0], np.float32)


class Lighting:
    def __init__(self, camera: PinholeCamera) -> None:
        self._camera = camera
        step = max(max(camera.width, camera.height) / _COLUMNS, 1)
        columns = _centres(0, camera.width, step)
        # Directions from the camera, as tangents to the right and down.
        self._right = (columns + 0.5 - camera.centre) / camera.focal
        rows = _centres(0, camera.height, step)[:, None]
        self._down = (rows + 0.5 - camera.horizon) / camera.focal
        self._x, self._z = camera.ground(columns, _centres(camera.horizon, camera.height, step))
        self._clear = np.exp(-self._z / VISIBILITY)[..., None]
        haze = 0.55 + 0.9 * np.exp(-((self._down / 0.25) ** 2) - (self._right / 0.6) ** 2)
        beams = np.exp(-(((self._down - 0.06) / 0.09) ** 2) - (self._right / 0.3) ** 2)
        self._still_air = haze[..., None] * _NIGHT + 0.2 * beams[..., None] * _OWN_BEAMS
        reach = np.exp(-((self._x / (0.9 + 0.2 * self._z)) ** 2)) / (1 + (self._z / 16) ** 2)
        reach *= 1 - np.exp(-((self._z / 4.6) ** 3))
        self._still_road = 2.4 * _NIGHT + 1.5 * reach[..., None] * _OWN_BEAMS

    def air(self, lights: Sequence[Light]) -> np.ndarray:
        """The colour of endless fog in each direction: H×W×3 uint8."""
        glow = self._still_air + _mix([self._glow(light) for light in lights], lights)
        return self._enlarge(255 * (1 - np.exp(-glow)), self._camera.height)

    def dazzle(self, frame: np.ndarray, light: Light) -> None:
        """Adds the bloom of a lamp that shines into the lens, over whatever stands near it."""
        camera, z = self._camera, max(light.position[2], 0.1)
        x, y = camera.project(*light.position[:2], z)
        radius = camera.focal * (0.012 + 0.9 / z)
        left, right = max(int(x - radius), 0), min(int(x + radius) + 1, camera.width)
        top, bottom = max(int(y - radius), 0), min(int(y + radius) + 1, camera.height)
        if left < right and top < bottom:
            across = (np.arange(left, right, dtype=np.float32) + 0.5 - x) / radius
            down = (np.arange(top, bottom, dtype=np.float32)[:, None] + 0.5 - y) / radius
            squared = across * across + down * down
            bloom = (1 - squared).clip(0) ** 2 / (1 + 30 * squared)
            gain = 420 * light.power**0.5 * exp(-z / 34) * _presence(z)
            tinted = [cv2.convertScaleAbs(bloom, alpha=gain * share) for share in light.colour]
            area = frame[top:bottom, left:right]
            cv2.add(area, cv2.merge(tinted), area)

    def road(self, lights: Sequence[Light]) -> np.ndarray:
        """The light that reaches the camera from white ground, where 128 is full brightness."""
        light = self._still_road + _mix([self._on_road(light) for light in lights], lights)
        return self._enlarge(128 * light * self._clear, self._camera.height - self._camera.horizon)

    def _glow(self, light: Light) -> np.ndarray:
        x, y, z = light.position
        z = max(z, 0.1)
        # Metres from the lamp to where each ray passes it.
        aside, below = self._right * z - x, self._down * z - (EYE_HEIGHT - y)
        squared = aside * aside + below * below
        glow = 0.34 / (squared + 0.03) + 0.55 / (1 + squared / 7)
        if light.overhead:
            cone = (below / np.sqrt(squared + 0.02) - 0.7).clip(0)
            glow += 9 * cone * cone / (1 + squared / 5)
        return glow * (exp(-z / 42) * _presence(z))

    def _on_road(self, light: Light) -> np.ndarray:
        x, y, z = light.position
        z = max(z, 0.1)
        # Damp asphalt draws each light out into a streak toward the camera.
        off_line = (self._x / self._z - x / z) / (0.008 + 0.3 / z)
        mirror = z * EYE_HEIGHT / (EYE_HEIGHT + y)
        streak = np.exp(-2 * np.log(self._z / mirror) ** 2) * (2.6 * exp(-z / 45))
        lit = streak / (1 + off_line * off_line)
        if light.overhead:
            lit += 1.7 / (1 + ((self._x - x) ** 2 + (self._z - z) ** 2) / 40) ** 2
        return lit * _presence(z)

    def _enlarge(self, small: np.ndarray, height: int) -> np.ndarray:
        return cv2.resize(cv2.convertScaleAbs(small), (self._camera.width, height))


def _centres(start: int, stop: int, step: float) -> np.ndarray:
    count = max(round((stop - start) / step), 1)
    return start - 0.5 + (np.arange(count, dtype=np.float32) + 0.5) * (stop - start) / count


def _presence(z: float) -> float:
    """Fades a light in from afar and out as it passes, so that none switches on or off."""
    return min(z / 12, 1) ** 2 * min((FARTHEST - z) / 30, 1)


def _mix(planes: list[np.ndarray], lights: Sequence[Light]) -> np.ndarray:
    colours = np.array([np.multiply(light.colour, light.power) for light in lights], np.float32)
    return np.tensordot(np.array(planes), colours, axes=(0, 0))
