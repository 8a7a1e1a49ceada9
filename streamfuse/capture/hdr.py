"""HDR video (HLG and PQ, ITU-R BT.2100) to BT.709, with its highlights rolled off.

Colours are converted at the chroma planes' size. Luma keeps its full detail, by the curve that
grey follows and a correction for each place's colour.
"""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from streamfuse.frame import Chroma, Frame, resize_plane, rgb_to_yuv

PQ, HLG, _BT709 = 16, 18, 1
"""H.273 codes."""
_WHITE_NITS = 203
"""Of a sheet of paper, by BT.2408."""
_KNEE = 0.35
"""Light up to this share of white is left as it is."""
_DISPLAY_GAMMA = 2.4
_STEPS = 4095
_TO_BT709 = np.array(  # from BT.2020's primaries, by BT.2407
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_TO_YUV = rgb_to_yuv("bt709", full_range=False)[:3]


def tone_mapped(frame: Frame, chroma: Chroma) -> Frame:
    """`chroma` is the frame's, at the depth of its luma."""
    depth = frame.depth if frame.luma.itemsize > 1 else 8
    to_rgb = np.linalg.inv(rgb_to_yuv(frame.matrix, full_range=frame.full_range))[:3]
    to_rgb *= np.array([2.0 ** (8 - depth)] * 3 + [1]) * _STEPS / 255
    small = resize_plane(frame.luma, *chroma[0].shape[::-1])
    planes = cv2.merge([small, *chroma]).astype(np.uint16, copy=False)
    signal: np.ndarray = cv2.transform(planes, to_rgb)
    light = _light(frame.transfer).take(signal, mode="clip")
    if frame.primaries != _BT709:
        light = cv2.transform(light, _TO_BT709)
    luma, cb, cr = cv2.split(_to_video(light))
    curve = _grey_curve(frame.transfer, depth, frame.full_range)
    correction = resize_plane(luma - curve.take(small, mode="clip"), frame.width, frame.height)
    return replace(
        frame,
        luma=cv2.add(curve.take(frame.luma, mode="clip"), correction, dtype=cv2.CV_8U),
        chroma=(cv2.convertScaleAbs(cb), cv2.convertScaleAbs(cr)),
        full_range=False,
        matrix="bt709",
        depth=16,
        primaries=_BT709,
        transfer=_BT709,
    )


def _to_video(light: np.ndarray) -> np.ndarray:
    """The brightest channel sets the gain of all three, so that a red light stays red."""
    red, green, blue = cv2.split(light)
    peak = np.maximum(cv2.max(cv2.max(red, green), blue), _KNEE)
    gain = (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak
    shown = np.maximum(cv2.multiply(light, cv2.merge([gain] * 3)), 1e-7)
    return cv2.transform(shown ** np.float32(1 / _DISPLAY_GAMMA), _TO_YUV * [255, 255, 255, 1])


@cache
def _grey_curve(transfer: int, depth: int, full_range: bool) -> np.ndarray:
    black, white = (0, 255) if full_range else (16, 235)
    signal = (np.arange(2**depth) * 2.0 ** (8 - depth) - black) / (white - black)
    light = _light(transfer).take(np.rint(signal * _STEPS).astype(int), mode="clip")
    return _to_video(np.dstack([light] * 3))[0, :, 0].copy()


@cache
def _light(transfer: int) -> np.ndarray:
    """Displayed light for each step of the signal, with white at 1 (BT.2100, tables 4 and 5)."""
    signal = np.linspace(0, 1, _STEPS + 1)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        ratio = (root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return (nits / _WHITE_NITS).astype(np.float32)
