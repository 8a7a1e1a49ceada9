"""Notices on the picture itself, so that recordings and published streams carry them too."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from streamfuse.frame import Frame, rgb_to_yuv

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_BAND_RGB, _PLATE_RGB = (176, 32, 32), (16, 16, 16)


def marked(frame: Frame, notices: Sequence[str]) -> Frame:
    """A copy with a red band along the bottom that holds the notices, if there are any."""
    if not notices:
        return frame
    top = (frame.height - _band_height(frame)) // 2 * 2
    box = 0, top, frame.width, frame.height
    return _with_plate(frame, "  |  ".join(notices).upper(), box, _BAND_RGB)


def labelled(frame: Frame, text: str) -> Frame:
    """A copy with the text on a dark plate, at the right and above the place of any red band."""
    height = _band_height(frame)
    bottom = max((frame.height - height) // 2 * 2, height)
    left = max(frame.width - round(0.4 * height * (len(text) + 2)), 0) // 4 * 4
    return _with_plate(frame, text, (left, bottom - height, frame.width, bottom), _PLATE_RGB)


def _band_height(frame: Frame) -> int:
    return max(frame.height // 32 * 2, 14)


def _with_plate(frame: Frame, text: str, box: tuple[int, ...], rgb: tuple[int, ...]) -> Frame:
    """`box` is the plate's left, top, right and bottom."""
    frame, (left, top, right, bottom) = frame.to_8bit(), box
    level, *colour = rgb_to_yuv(frame.matrix, full_range=frame.full_range)[:3] @ (*rgb, 1)
    luma = frame.luma.copy()
    plate = np.full_like(luma[top:bottom, left:right], level)
    _write(plate, text, 0.45 * _band_height(frame), frame.luma_range[1])
    luma[top:bottom, left:right] = plate
    if frame.chroma is None and len(set(rgb)) == 1:
        return replace(frame, luma=luma)
    across, down = frame.subsampling() if frame.chroma else (2, 2)
    size = -(-frame.width // across), -(-frame.height // down)
    cb, cr = (plane.copy() for plane in frame.chroma_at(*size))
    part = np.s_[top // down : -(-bottom // down), left // across : -(-right // across)]
    cb[part], cr[part] = np.rint(colour)
    return replace(frame, luma=luma, chroma=(cb, cr))


def slate(text: str, like: Frame | None = None) -> Frame:
    """A dark picture in place of a missing one, with the size and range of `like`."""
    like = like or Frame(0, np.empty((480, 640), np.uint8))
    black, white = like.luma_range
    luma = np.full(like.luma.shape, black + 12, np.uint8)
    _write(luma, text, like.height / 18, white - 60)
    return replace(like, luma=luma, chroma=None)


def _write(plane: np.ndarray, text: str, rise: float, level: int) -> None:
    """Centre the text, in letters `rise` high or as high as fits."""
    height, width = plane.shape
    (length, unit_rise), _ = cv2.getTextSize(text, _FONT, 1, 1)
    scale = min(rise / unit_rise, 0.94 * width / max(length, 1))
    (length, fitted_rise), _ = cv2.getTextSize(text, _FONT, scale, 1)
    corner = (width - length) // 2, (height + fitted_rise) // 2 - 1
    cv2.putText(plane, text, corner, _FONT, scale, level, 1, cv2.LINE_AA)
