"""The road, pavements and verges: a map seen from above, sampled in perspective."""

import cv2
import numpy as np

from streamfuse.demo.camera import EYE_HEIGHT, PinholeCamera
from streamfuse.demo.sprite import noise
from streamfuse.demo.world import CENTRE_LINE, LEFT_KERB, LOOP_METRES, PAVEMENT, RIGHT_KERB

_LEFT, _WIDTH = -14.0, 24.0
_ROWS, _COLUMNS = 1024, 1200
_LEVELS = 8


class Ground:
    def __init__(self, rng: np.random.Generator, camera: PinholeCamera) -> None:
        self._albedo, self._heat = (_pyramid(plan) for plan in _plan(rng))
        x, self.z = camera.ground(np.arange(camera.width), np.arange(camera.horizon, camera.height))
        # A far row of pixels spans many rows of the map, so it reads a coarser level.
        span = self.z**2 / (camera.focal * EYE_HEIGHT) * _ROWS / LOOP_METRES
        level = np.log2(span).round().clip(0, _LEVELS - 1).astype(int)
        heights = _ROWS >> np.arange(_LEVELS)
        self._height, self._top = heights[level], (np.cumsum(heights + 1) - heights - 1)[level]
        self._columns = ((x - _LEFT) * _COLUMNS / _WIDTH).astype(np.float32)
        # Beyond the map, its outer strips of grass repeat.
        outside = (self._columns < 0) | (self._columns > _COLUMNS - 1)
        self._columns[outside] %= 200

    def albedo(self, travelled: float) -> np.ndarray:
        return self._sample(self._albedo, travelled)

    def heat(self, travelled: float) -> np.ndarray:
        return self._sample(self._heat, travelled)

    def _sample(self, pyramid: np.ndarray, travelled: float) -> np.ndarray:
        along = ((self.z + travelled) / LOOP_METRES * self._height - 0.5) % self._height
        rows = np.repeat((self._top + along).astype(np.float32), self._columns.shape[1], axis=1)
        return cv2.remap(pyramid, self._columns, rows, cv2.INTER_LINEAR)


def _pyramid(plan: np.ndarray) -> np.ndarray:
    """Ever coarser copies, stacked. Each ends with its own first row, so that it wraps."""
    levels, plan = [], plan.clip(0, 255).astype(np.uint8)
    for level in range(_LEVELS):
        levels += [plan, plan[:1]]
        plan = cv2.resize(plan, (_COLUMNS, len(plan) // 2), interpolation=cv2.INTER_AREA)
        plan = cv2.blur(plan, (1 + 2 * (level // 2), 1))
    return np.concatenate(levels)


def _plan(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """How much light the ground reflects, and how warm it is."""
    shape = (_ROWS, _COLUMNS)
    x = np.linspace(_LEFT, _LEFT + _WIDTH, _COLUMNS, dtype=np.float32)
    z = np.linspace(0, LOOP_METRES, _ROWS, endpoint=False)[:, None]
    grit, tufts = noise(rng, shape, 1), noise(rng, shape, 6, 0.7)
    patches, streaks = noise(rng, shape, 60, 0.8), noise(rng, shape, 7, 18)
    albedo, heat = 30 + 9 * tufts + 5 * grit, 78 + 7 * tufts + 5 * patches

    def cover(where: np.ndarray, reflects: np.ndarray, warmth: np.ndarray) -> None:
        np.copyto(albedo, reflects, where=where)
        np.copyto(heat, warmth, where=where)

    off_road = np.maximum(LEFT_KERB - x, x - RIGHT_KERB)
    joints = ((z % 0.75 < 0.05) | (off_road % 0.75 < 0.03)).astype(np.float32)
    slabs = 76 + 5 * grit + 6 * patches + 3 * tufts - 28 * joints
    cover(off_road < PAVEMENT, slabs, 106 + 2 * tufts + 3 * patches - 10 * joints)
    cover(off_road < 0.18, 1.45 * slabs, 128 + 3 * tufts - 14 * joints)
    cover(off_road < 0.03, 22 + 4 * grit, 92 + 3 * tufts)
    # Tyres polish the asphalt and leave it warmer.
    tracks = np.exp(-(((np.abs(np.abs(x - CENTRE_LINE) - 1.75) - 0.8) / 0.3) ** 2))
    wear = _cracks(rng)
    asphalt = 66 + 7 * grit + 2.5 * tufts + 4 * patches + 2.5 * streaks - 9 * tracks - 26 * wear
    warmth = 112 + 1.5 * grit + tufts + 2.5 * patches + 1.6 * streaks + 9 * tracks - 13 * wear
    cover(off_road < -0.05, asphalt, warmth)
    dashes = (np.abs(x - CENTRE_LINE) < 0.07) & (z % 6 < 3)
    cover(dashes | (np.abs(off_road + 0.35) < 0.06), 226 + 12 * grit + 9 * tufts, warmth - 7)
    return albedo, heat


def _cracks(rng: np.random.Generator) -> np.ndarray:
    cracks = np.zeros((_ROWS, _COLUMNS), np.uint8)
    for _ in range(14):
        x = (rng.uniform(LEFT_KERB, RIGHT_KERB) - _LEFT) * _COLUMNS / _WIDTH
        steps = rng.normal(rng.uniform((-3, 0), (3, 3)), (2.5, 1.2), (30, 2))
        path = np.cumsum(steps, axis=0) + np.array([x, rng.uniform(20, _ROWS - 120)])
        cv2.polylines(cracks, [path.astype(np.int32)], False, 255, 1, cv2.LINE_AA)
    return cracks.astype(np.float32) / 255
