"""A drive along a foggy road at night, as a thermal and a visible camera see it."""

from math import exp, isfinite

import cv2
import numpy as np

from streamfuse.demo.camera import Card, PinholeCamera
from streamfuse.demo.ground import Ground
from streamfuse.demo.lighting import VISIBILITY, Lighting
from streamfuse.demo.sprite import noise
from streamfuse.demo.world import FARTHEST, LOOP_SECONDS, SPEED, World, lights
from streamfuse.errors import InputError
from streamfuse.limits import check_frame_size

# Long-wave infrared loses contrast in fog too, only over a far greater distance.
_THERMAL_VISIBILITY = 130.0
_AIR_HEAT = 84
_GRAIN_MARGIN = 64


class RoadScene:
    """Registered frames in which people show only in thermal, and signs' text only in visible.

    Any frame can be asked for, in any order and from any thread, and is the same every time. The
    drive repeats every five seconds, so a clip of that length or a multiple loops without a seam.

    >>> scene = RoadScene(seconds=1)
    >>> len(scene), scene.thermal(0).shape, scene.visible(0).shape
    (30, (480, 640), (480, 640, 3))
    """

    def __init__(
        self,
        width: int = 640,
        height: int = 480,
        seconds: float = 5.0,
        fps: float = 30,
        seed: int = 0,
    ) -> None:
        check_frame_size("The scene", width=width, height=height)
        if not (seconds > 0 and fps > 0 and isfinite(seconds * fps)):
            raise InputError(
                f"The scene cannot last {seconds} s at {fps} frames a second. "
                "Give a finite number above 0 for both."
            )
        self.width, self.height, self.fps = width, height, fps
        self._length = max(round(seconds * fps), 1)
        rng = np.random.default_rng(seed)
        self._camera = PinholeCamera(width, height)
        self._world = World(rng)
        self._ground = Ground(rng, self._camera)
        self._lighting = Lighting(self._camera)
        clear = np.exp(-self._ground.z / _THERMAL_VISIBILITY)
        self._ground_clearness = np.rint(255 * clear).astype(np.uint8).repeat(width, axis=1)
        self._air_heat = _cold_sky(rng, self._camera)
        self._air_heat[self._camera.horizon :] = _AIR_HEAT * (1 - clear)
        padded = (height + _GRAIN_MARGIN, width + _GRAIN_MARGIN)
        self._thermal_grain = _grain(rng, padded, 1.2)
        self._visible_grain = cv2.merge([_grain(rng, padded, 1.5)] * 3)

    def __len__(self) -> int:
        return self._length

    def thermal(self, index: int) -> np.ndarray:
        """H×W uint8, white for hot."""
        time = self._time(index)
        frame = self._air_heat.copy()
        frame[self._camera.horizon :] += cv2.multiply(
            self._ground.heat(SPEED * time), self._ground_clearness, scale=1 / 255
        )
        for card in self._world.cards(time):
            self._draw_heat(frame, card)
        soft = cv2.GaussianBlur(frame, (0, 0), max(self.height / 600, 0.5))
        return _add_grain(soft, self._thermal_grain, index)

    def visible(self, index: int) -> np.ndarray:
        """H×W×3 uint8 RGB."""
        time = self._time(index)
        shining = list(lights(time))
        # The light that comes through the fog, and in the fourth channel the share that does.
        frame = np.zeros((self.height, self.width, 4), np.uint8)
        albedo = cv2.cvtColor(self._ground.albedo(SPEED * time), cv2.COLOR_GRAY2RGB)
        road = frame[self._camera.horizon :]
        lit = cv2.multiply(albedo, self._lighting.road(shining), scale=1 / 128)
        cv2.cvtColor(lit, cv2.COLOR_RGB2RGBA, road)
        road[..., 3] = 255 * np.exp(-self._ground.z / VISIBILITY)
        for card in self._world.cards(time):
            if not card.thermal_only:
                self._draw_colour(frame, card)
        fog = cv2.cvtColor(cv2.bitwise_not(cv2.extractChannel(frame, 3)), cv2.COLOR_GRAY2RGB)
        fog = cv2.multiply(self._lighting.air(shining), fog, scale=1 / 255)
        picture = cv2.add(cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB), fog)
        for light in shining:
            if not light.overhead:
                self._lighting.dazzle(picture, light)
        return _add_grain(picture, self._visible_grain, index)

    def _time(self, index: int) -> float:
        if not 0 <= index < self._length:
            raise IndexError(f"The scene has frames 0 to {self._length - 1}, not {index}.")
        return index % (LOOP_SECONDS * self.fps) / self.fps

    def _draw_heat(self, frame: np.ndarray, card: Card) -> None:
        if view := self._camera.view(card, thermal=True):
            area, (heat, cover) = view
            opacity = min((FARTHEST - card.distance) / 40, 1)
            clear = exp(-card.distance / _THERMAL_VISIBILITY)
            hidden = cv2.multiply(frame[area], cover, scale=opacity / 255)
            hazy = cv2.addWeighted(heat, clear, cover, (1 - clear) * _AIR_HEAT / 255, 0)
            cv2.addWeighted(frame[area] - hidden, 1, hazy, opacity, 0, frame[area])

    def _draw_colour(self, frame: np.ndarray, card: Card) -> None:
        # Signs gleam only within reach of the headlights.
        depth = card.distance * min(card.fog + (card.distance / 65) ** 2, 1)
        clear = exp(-depth / VISIBILITY)
        if clear > 0.015 and (view := self._camera.view(card, thermal=False)):
            area, (colour,) = view
            uncovered = cv2.merge([cv2.bitwise_not(cv2.extractChannel(colour, 3))] * 4)
            behind = cv2.multiply(frame[area], uncovered, scale=1 / 255)
            cv2.addWeighted(behind, 1, colour, clear, 0, frame[area])


def _cold_sky(rng: np.random.Generator, camera: PinholeCamera) -> np.ndarray:
    """Coldest overhead, with thin cloud and a far line of hills."""
    shape = (camera.height, camera.width)
    up = (camera.horizon - np.arange(camera.height)[:, None]).clip(0) / camera.focal
    clouds = sum(noise(rng, shape, camera.focal / cells, 0.3) / cells for cells in (4, 9, 20))
    sky = 26 + 46 * np.exp(-up / 0.16) + 9 * clouds
    skyline = sum(noise(rng, (1, camera.width), camera.focal / n) / n for n in (9, 40, 150))
    hills = ((0.035 + 0.05 * skyline - up) * camera.focal / 3).clip(0, 1)
    return (sky + hills * (_AIR_HEAT - 6 - sky)).astype(np.uint8)


def _grain(rng: np.random.Generator, shape: tuple[int, int], spread: float) -> np.ndarray:
    """Sensor noise around 128."""
    return np.rint(128 + spread * rng.standard_normal(shape, np.float32)).astype(np.uint8)


def _add_grain(picture: np.ndarray, grain: np.ndarray, index: int) -> np.ndarray:
    top, left = np.random.default_rng(index).integers(_GRAIN_MARGIN, size=2)
    height, width = picture.shape[:2]
    return cv2.addWeighted(picture, 1, grain[top : top + height, left : left + width], 1, -128)
