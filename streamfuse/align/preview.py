"""A picture that shows at a glance whether two cameras line up."""

import math

import cv2
import numpy as np

from streamfuse.align.geometry import Size

_LONGEST_SIDE = 1280
_TILES = 8
_EDGE_COLOUR = (0, 255, 255)


def preview_halvings(size: Size) -> int:
    return max(math.ceil(math.log2(max(size) / _LONGEST_SIDE)), 0)


def draw_preview(thermal: np.ndarray, rgb: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """BGR: thermal edges over the visible picture, beside a chequerboard of the two."""
    visible = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return np.hstack([draw(thermal, visible, covered) for draw in (outlined, chequerboard)])


def outlined(thermal: np.ndarray, visible: np.ndarray, covered: np.ndarray) -> np.ndarray:
    picture = cv2.convertScaleAbs(visible, alpha=0.8)
    picture[_strongest_edges(_stretched(thermal, covered)) & covered] = _EDGE_COLOUR
    return picture


def chequerboard(thermal: np.ndarray, visible: np.ndarray, covered: np.ndarray) -> np.ndarray:
    rows, columns = np.indices(covered.shape) * _TILES // max(covered.shape)
    tiles = covered & ((rows + columns) % 2 == 0)
    return np.where(tiles[..., None], _stretched(thermal, covered)[..., None], visible)


def _stretched(thermal: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """8 bits, over the range that the covered part has."""
    seen = thermal[covered] if covered.any() else thermal
    low, high = np.percentile(seen, (1, 99))
    return ((thermal - low) * (255 / max(high - low, 1))).clip(0, 255).astype(np.uint8)


def _strongest_edges(picture: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(picture, (0, 0), 1.2)
    gx, gy = cv2.spatialGradient(smooth)
    strong = max(float(np.percentile(np.hypot(gx, gy), 92)), 8)
    return cv2.Canny(gx, gy, strong / 2, strong, L2gradient=True) > 0
