"""Telling a black-hot picture from a white-hot one by its scene.

Small things are mostly warmer than what is around them, but people on sunlit ground are not. So
dark spots count only beside a second sign: a bright, smooth sky, or a scene that is nearly all
white, which a white-hot camera's gain control does not give.
"""

import cv2
import numpy as np

from streamfuse.frame import resize_plane

_GRID, _BORDER = (160, 128), 5
_WHITE_SCENE = 224
_DARK_SCENE = 100
_SKY_LEVELS = 8
_SKY_DEPTH = np.ones((9, 1), np.uint8)
"""A bright band along the top tenth or less is a camera's title bar."""
_SKY_DETAIL = 0.7
"""As a share of the whole scene's."""
_GRAINY = 0.012
"""Of the contrast. Equalising makes the ground this grainy, and a warm wall plain beside it."""


def is_black_hot(grey: np.ndarray) -> bool:
    """`grey` is uint8 in 0..255. False wherever there is doubt."""
    small = resize_plane(grey, *_GRID)[_BORDER:-_BORDER, _BORDER:-_BORDER].astype(np.float32)
    if (level := np.median(small)) <= _DARK_SCENE:
        return False
    fine, smooth, broad = (cv2.GaussianBlur(small, (0, 0), sigma) for sigma in (0.7, 1.5, 5))
    darkest, brightest = np.percentile(fine - broad, [0.5, 99.5])
    spots = np.log((0.5 + abs(darkest)) / (0.5 + abs(brightest)))
    if spots <= 0 or (level > _WHITE_SCENE and spots > 0.35):
        return bool(spots > 0)
    sky = _sky(smooth, detail=np.abs(fine - smooth))
    return bool(sky > 0.12 and spots + sky > 0.55)


def _sky(smooth: np.ndarray, detail: np.ndarray) -> float:
    """How far a plain part of the top outshines all below, as a share of the scene's contrast."""
    top, below = np.s_[: len(smooth) // 4], np.s_[len(smooth) // 3 :]
    deep = cv2.morphologyEx(smooth, cv2.MORPH_OPEN, _SKY_DEPTH, borderValue=(0,))
    sky = np.percentile(deep[top], 90)
    lead, least_lead = sky - np.percentile(smooth[below], [90, 99.5])
    grain = np.median(detail)
    is_plain = np.median(detail[top][deep[top] >= sky]) < _SKY_DETAIL * grain
    contrast = np.ptp(np.percentile(smooth, [10, 90])) + 4
    # Nothing on the ground is as cold as the sky, but people are as warm as a wall.
    is_coldest = lead > _SKY_LEVELS and least_lead > 0.1 * contrast
    return float(lead / contrast) if is_plain and is_coldest and grain < _GRAINY * contrast else 0.0
