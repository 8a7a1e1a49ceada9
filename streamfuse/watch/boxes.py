"""Arithmetic on boxes. Each is left, top, right and bottom along an array's last axis."""

import numpy as np

NO_BOXES = np.zeros((0, 4))


def sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:4] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    sides = np.maximum(sizes(boxes), 1e-6)
    return sides[..., 0] * sides[..., 1]


def common_area(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    # Axis by axis, since NumPy is slow over a last axis of two.
    width, height = (
        np.minimum(one[..., axis + 2], other[..., axis + 2])
        - np.maximum(one[..., axis], other[..., axis])
        for axis in (0, 1)
    )
    return np.maximum(width, 0) * np.maximum(height, 0)


def overlap(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    common = common_area(one, other)
    return common / (areas(one) + areas(other) - common)


def share_inside(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How much of `one` lies in `other`."""
    return common_area(one, other) / areas(one)


def union(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:4].max(0)])


def clipped(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return boxes.clip(0, [*size, *size])


def in_pixels(box: np.ndarray) -> tuple[int, int, int, int]:
    """As x, y, width and height."""
    left, top, right, bottom = map(round, box.tolist())
    return left, top, max(right - left, 1), max(bottom - top, 1)
