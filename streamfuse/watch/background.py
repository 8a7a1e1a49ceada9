"""What a fixed thermal camera shows when nobody is there."""

import math
from itertools import pairwise

import cv2
import numpy as np

from streamfuse.watch.view import noise_level, quantile

_LEARNING_SECONDS = 2.0
_FORMER_SECONDS = 60.0
_SPREAD_SECONDS = 8.0
LEAST_CONTRAST = 9.0
"""Grey levels by which a target differs from its background, however clean the picture is."""
_SIGMAS = 4.0
_SAMPLES = 2500
_BANDS = np.array([0, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.985, 0.996, 1])
"""Shares of the pixels, from dark to bright, that each give a point of the tone curve."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Background:
    """Planes are float32 grey levels. Call the methods in their order for each frame."""

    def __init__(self, plane: np.ndarray) -> None:
        self.mean = plane.copy()
        self.noise = noise_level(plane)
        self._former = plane.copy()
        """Learnt far more slowly, so that the ground is known again when a shadow leaves it."""
        self._is_shaded = np.zeros(plane.shape, bool)
        self._age = 0.0
        self._variance = np.zeros_like(plane)
        self._step = max(1, round(math.sqrt(plane.size / _SAMPLES)))

    def follow_gain(
        self, plane: np.ndarray, is_target: np.ndarray, has_changed: np.ndarray
    ) -> None:
        """Take on the camera's new brightness, contrast and tone curve, judged by the scenery."""
        some = np.s_[:: self._step, :: self._step]
        is_free = ~(is_target[some] | has_changed[some] | self._is_shaded[some])
        old, new = self.mean[some][is_free], plane[some][is_free]
        if old.size < 50:
            return
        change = _tone_change(old, new)
        shift = cv2.LUT(cv2.convertScaleAbs(self.mean), change)
        self.mean += shift
        own_change = _tone_change(self._former[some][is_free], new)
        self._former += cv2.LUT(cv2.convertScaleAbs(self._former), own_change)
        # The curve is least sure where it moved most, and says nothing of what was clipped.
        jump = quantile(abs(change[old[::8].astype(np.uint8)]), 0.95)
        if jump > 2:
            doubt = abs(shift) + np.float32(jump)
            self.mean += np.where(is_target, 0, (plane - self.mean).clip(-doubt, doubt))
        np.clip(self.mean, 0, 255, out=self.mean)

    def compare(self, plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By how much each pixel is warmer (or, below 0, cooler), and how much would be unusual.

        A pixel is compared with its neighbours too, so that edges may tremble.
        """
        lowest, highest = cv2.erode(self.mean, _NEIGHBOURS), cv2.dilate(self.mean, _NEIGHBOURS)
        if self._age >= _LEARNING_SECONDS:
            highest = cv2.max(highest, self._former)
        excess = plane - cv2.min(cv2.max(plane, lowest), highest)
        self.noise = noise_level(plane - self.mean)
        least = max(LEAST_CONTRAST, _SIGMAS * self.noise)
        self._is_shaded = self._former - plane > least
        if np.count_nonzero(self._is_shaded) > plane.size / 3:  # That is no shadow.
            self._is_shaded[:] = False
        return excess, np.maximum(_SIGMAS * cv2.sqrt(self._variance), np.float32(least))

    def learn(self, plane: np.ndarray, is_target: np.ndarray, dt: float) -> None:
        is_free = (~is_target).view(np.uint8)
        cv2.accumulateWeighted(plane, self.mean, -math.expm1(-dt / _LEARNING_SECONDS), is_free)
        self._age += dt
        # The first pictures may hold somebody who then walks on.
        share = 1 if self._age < _LEARNING_SECONDS else dt / _FORMER_SECONDS
        cv2.accumulateWeighted(plane, self._former, share, is_free)

    def learn_flicker(self, excess: np.ndarray, where: np.ndarray, dt: float) -> None:
        """Leaves and water raise their own threshold, but one passing outlier hardly does."""
        warmer = cv2.threshold(excess, 0, 0, cv2.THRESH_TOZERO)[1]
        spread = cv2.min(warmer * warmer, 4 * self._variance + LEAST_CONTRAST**2)
        share = -math.expm1(-dt / _SPREAD_SECONDS)
        cv2.accumulateWeighted(spread, self._variance, share, where.view(np.uint8))


def _tone_change(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """What to add to each of the 256 old levels, by medians, which a newcomer does not sway."""
    order = np.argsort(old)
    old, change = old[order], (new - old)[order]
    edges = np.unique((_BANDS * old.size).astype(int))
    levels = old[(edges[:-1] + edges[1:]) // 2]
    changes = np.array([quantile(change[low:high]) for low, high in pairwise(edges)])
    # One target can fill a narrow band at either end, but a camera keeps the levels in order.
    middle = len(levels) // 2
    shown = levels + changes
    shown[middle:] = np.maximum.accumulate(shown[middle:])
    shown[: middle + 1] = np.minimum.accumulate(shown[middle::-1])[::-1]
    return np.interp(np.arange(256), levels, shown - levels).astype(np.float32)
