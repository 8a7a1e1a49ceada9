"""The pinhole camera that both views share, and how a flat picture in the world is drawn."""

from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.demo.sprite import Sprite

# Metres: x to the right of the camera, y up from the road, z ahead.
Position = tuple[float, float, float]

EYE_HEIGHT = 1.35
_NEAREST = 0.5


class Card(NamedTuple):
    """A sprite stretched over four corners, given clockwise from its top left."""

    sprite: Sprite
    corners: tuple[Position, ...]
    # How much of the fog lies between it and the camera; below 1 for things that shine.
    fog: float = 1.0
    thermal_only: bool = False

    @property
    def distance(self) -> float:
        return (self.corners[0][2] + self.corners[2][2]) / 2

    def moved(self, x: float, z: float) -> "Card":
        return self._replace(corners=tuple((a + x, b, c + z) for a, b, c in self.corners))


def upright(sprite: Sprite, *, scale: float = 1, mirrored: bool = False, fog: float = 1) -> Card:
    """A card that stands on the road at the origin and faces the camera."""
    half, top = sprite.width * scale / (-2 if mirrored else 2), sprite.height * scale
    return Card(sprite, ((-half, top, 0), (half, top, 0), (half, 0, 0), (-half, 0, 0)), fog)


class PinholeCamera:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.focal = max(1.35 * height, 0.9 * width)
        self.centre = 0.5 * width
        self.horizon = round(0.58 * height)

    def project(self, x: float, y: float, z: float) -> tuple[float, float]:
        return self.centre + self.focal * x / z, self.horizon + self.focal * (EYE_HEIGHT - y) / z

    def ground(self, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and z of the road under pixels: rows×columns and rows×1."""
        z = self.focal * EYE_HEIGHT / np.maximum(rows[:, None] + 0.5 - self.horizon, 0.5)
        return (columns + 0.5 - self.centre) * z / self.focal, z

    def view(
        self, card: Card, *, thermal: bool
    ) -> tuple[tuple[slice, slice], list[np.ndarray]] | None:
        """The part of the frame that a card covers, and its planes there. None if out of sight."""
        if min(z for _, _, z in card.corners) < _NEAREST:
            return None
        outline = [self.project(*corner) for corner in card.corners]
        xs, ys = zip(*outline, strict=True)
        left, right = max(int(min(xs)) - 1, 0), min(int(max(xs)) + 2, self.width)
        top, bottom = max(int(min(ys)) - 1, 0), min(int(max(ys)) + 2, self.height)
        if left >= right or top >= bottom:
            return None
        planes = card.sprite.reduced(abs(xs[1] - xs[0]), max(ys) - min(ys), thermal=thermal)
        rows, columns = planes.shape[1:3]
        target = [(x - left - 0.5, y - top - 0.5) for x, y in outline]
        size = (right - left, bottom - top)
        if card.corners[0][2] == card.corners[2][2]:
            # It faces the camera, so it only needs scaling, which is much quicker.
            (x, y), wide, tall = target[0], (xs[2] - xs[0]) / columns, (ys[2] - ys[0]) / rows
            scaling = np.array([(wide, 0, x + wide / 2), (0, tall, y + tall / 2)])
            warped = [cv2.warpAffine(plane, scaling, size) for plane in planes]
        else:
            source = np.array([(0, 0), (columns, 0), (columns, rows), (0, rows)], np.float32) - 0.5
            mapping = cv2.getPerspectiveTransform(source, np.array(target, np.float32))
            warped = [cv2.warpPerspective(plane, mapping, size) for plane in planes]
        return (slice(top, bottom), slice(left, right)), warped
