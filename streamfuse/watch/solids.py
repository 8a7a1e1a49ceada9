"""Which of the changes in a thermal picture are things, and which pieces make one thing."""

import cv2
import numpy as np

from streamfuse.watch.boxes import NO_BOXES, sizes, union

_FEWEST_PIXELS = 3
_MOST_PIECES = 100
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def solids(
    plane: np.ndarray, background: np.ndarray, excess: np.ndarray, threshold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The boxes and the uint8 mask of what has come into the picture with an outline of its own.

    Smoke and warming have no outline. Where something has left, the outline is the background's.
    """
    is_clear = excess > threshold
    if np.count_nonzero(is_clear) < _FEWEST_PIXELS:
        return NO_BOXES, np.zeros(plane.shape, np.uint8)
    is_faint = (excess > 0.6 * threshold).view(np.uint8)
    count, labels = cv2.connectedComponents(is_faint)
    faint = np.flatnonzero(is_faint.view(bool))
    pieces = labels.take(faint)
    boxes = _boxes_around(faint, pieces, count, plane.shape[1])
    clear = np.bincount(pieces[is_clear.take(faint)], minlength=count)
    is_edge = (
        cv2.morphologyEx(plane - background, cv2.MORPH_GRADIENT, _NEIGHBOURS) > 1.2 * threshold
    )
    outline = np.flatnonzero(is_edge & cv2.dilate(is_faint, _NEIGHBOURS).view(bool))
    owners = cv2.dilate(labels.astype(np.float32), _NEIGHBOURS).take(outline).astype(int)
    is_solid = (clear >= _FEWEST_PIXELS) & (sizes(boxes).min(1) >= 2)
    is_solid &= np.bincount(owners, minlength=count) >= (2.5 * np.sqrt(clear)).clip(4)
    is_solid &= _is_new(_slopes(plane, outline), _slopes(background, outline), owners, count)
    largest = np.argsort(-clear * is_solid)[: min(is_solid.sum(), _MOST_PIECES)]
    is_faint.put(faint, is_solid[pieces])
    return _joined(boxes[largest].astype(float)), is_faint


def _boxes_around(pixels: np.ndarray, pieces: np.ndarray, count: int, width: int) -> np.ndarray:
    """Few pixels are set, so this is quicker than OpenCV's statistics, which visit them all."""
    rows, columns = divmod(pixels, width)
    sides = np.repeat([[1 << 20], [1 << 20], [0], [0]], count, axis=1)
    for axis, places in enumerate((columns, rows)):
        np.minimum.at(sides[axis], pieces, places)
        np.maximum.at(sides[axis + 2], pieces, places + 1)
    return sides.T


def _slopes(plane: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return np.array([cv2.Sobel(plane, -1, *axis).take(pixels) for axis in ((1, 0), (0, 1))])


def _is_new(now: np.ndarray, before: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """Whether each piece's slopes are stronger than before, and not the old at more contrast."""
    strength, old_strength, shared = (
        np.bincount(owners, product.sum(0), count) for product in (now**2, before**2, now * before)
    )
    gain = (shared / (old_strength + 1e-6)).clip(0, 3)
    unexplained = strength - 2 * gain * shared + gain**2 * old_strength
    return (strength > old_strength) & (unexplained > 0.3 * strength)


def _joined(pieces: np.ndarray) -> np.ndarray:
    """A coat hides the heat between head, hands and legs, so each piece takes in those near it."""
    across, down = (
        np.maximum.outer(start, start) - np.minimum.outer(end, end)
        for start, end in zip(pieces.T[:2], pieces.T[2:], strict=True)
    )
    widths, heights = sizes(pieces).T
    tall = heights[:, None]
    aside = np.where(heights < 0.4 * tall, 0.1 * tall, -0.3 * np.minimum.outer(widths, widths))
    above = np.minimum(0.8 * tall, 1.5 * np.minimum(widths, heights) + 0.15 * tall)
    is_near = (across < aside) & (down < above)
    neighbours: list[list[int]] = [[] for _ in pieces]
    for main, part in np.argwhere(is_near).tolist():
        neighbours[main].append(part)
    groups, left = [], set(range(len(pieces)))
    for main in np.argsort(-heights).tolist():
        if main in left:
            parts = [part for part in neighbours[main] if part in left]
            groups.append(pieces[main] if len(parts) == 1 else union(pieces[parts]))
            left.difference_update(parts)
    return np.array(groups or NO_BOXES)
