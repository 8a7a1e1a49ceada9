"""The colour modes."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.compose.heat import HeatPicture
from streamfuse.compose.tint import find_warm_things
from streamfuse.frame import Frame, Matrix, resize_plane, rgb_to_yuv

_LEVELS = np.arange(256)
_WARM_RGB, _HOT_RGB = np.array([235, 50, 0]), np.array([255, 185, 20])
_TINT_OPACITY = 0.9
_OPAQUE_WARMTH, _AMBER_WARMTH = 40, 200
"""Levels of warmth. Only the first is with thermal's gain."""
_PAINT_SHARE = 0.55
"""How much of the brightness comes from the paint; the rest is the fused picture's."""


def colourise(
    fused: Frame,
    heat: HeatPicture | None,
    visible: Frame,
    mode: str,
    weight: np.ndarray | None,
) -> Frame:
    """Colour the fused picture. Without thermal, tint and palette leave its own colours."""
    if mode == "grey":
        return replace(fused, chroma=None)
    if mode == "natural" or heat is None:
        return fused
    look = _Look(mode, fused.matrix, fused.full_range, _shapes(fused))
    paint = heat.derived(look, weight, lambda: _Paint(look, heat, visible, weight))
    painted = paint.over(fused)
    return painted if mode == "tint" else _embossed(painted, visible.luma, paint.luma_opacity)


class _Look(NamedTuple):
    mode: str
    matrix: Matrix
    full_range: bool
    shapes: tuple[tuple[int, ...], ...]
    """Of Y, Cb and Cr."""


class _Paint:
    """One thermal picture as a layer of colour, mixed at its own size and then enlarged."""

    def __init__(
        self, look: _Look, heat: HeatPicture, visible: Frame, weight: np.ndarray | None
    ) -> None:
        colours, levels, opacity = _tint(heat, visible) if look.mode == "tint" else _palette(heat)
        to_yuv = rgb_to_yuv(look.matrix, full_range=look.full_range)[:3]
        tables = cv2.split(cv2.transform(colours[None], to_yuv))
        if weight is not None:
            opacity = cv2.multiply(opacity, weight, dtype=cv2.CV_8U)
        shares = cv2.convertScaleAbs(opacity, alpha=_PAINT_SHARE), opacity, opacity
        self._layers = []
        for table, share, (height, width) in zip(tables, shares, look.shapes, strict=True):
            layer = cv2.bitwise_not(share), _part(cv2.LUT(levels, table), share)
            self._layers.append([resize_plane(plane, width, height) for plane in layer])

    @cached_property
    def luma_opacity(self) -> np.ndarray:
        return cv2.bitwise_not(self._layers[0][0])

    def over(self, frame: Frame) -> Frame:
        planes = frame.luma, *frame.chroma_at(*_shapes(frame)[1][::-1])
        luma, cb, cr = (
            cv2.add(kept := _part(plane, clear), colour, kept)
            for plane, (clear, colour) in zip(planes, self._layers, strict=True)
        )
        return replace(frame, luma=luma, chroma=(cb, cr))


class _Colouring(NamedTuple):
    colours: np.ndarray
    """The RGB of each level."""
    levels: np.ndarray
    opacity: np.ndarray


def _tint(heat: HeatPicture, visible: Frame) -> _Colouring:
    """Warm things turn red, and amber as they get hotter."""
    warmth, gain, may_tint = find_warm_things(heat, visible)
    hotness = (_LEVELS / _AMBER_WARMTH).clip(0, 1)
    colours = _WARM_RGB + hotness[:, None] * (_HOT_RGB - _WARM_RGB)
    onset = (gain * _LEVELS / _OPAQUE_WARMTH).clip(0, 1)
    opacities = np.rint(255 * _TINT_OPACITY * onset**2 * (3 - 2 * onset)).astype(np.uint8)
    return _Colouring(colours.astype(np.uint8), warmth, _part(cv2.LUT(warmth, opacities), may_tint))


def _palette(heat: HeatPicture) -> _Colouring:
    """From black through purple and orange to yellow."""
    bgr = cv2.applyColorMap(_LEVELS.astype(np.uint8), cv2.COLORMAP_INFERNO).reshape(256, 3)
    return _Colouring(bgr[:, ::-1], heat.plane, np.full_like(heat.plane, 255))


def _embossed(painted: Frame, visible_luma: np.ndarray, opacity: np.ndarray) -> Frame:
    """Put back the visible edges that the paint has dimmed."""
    smooth, luma = cv2.blur(visible_luma, (7, 7)), painted.luma
    cv2.add(luma, _part(cv2.subtract(visible_luma, smooth), opacity), luma)
    cv2.subtract(luma, _part(cv2.subtract(smooth, visible_luma, smooth), opacity), luma)
    return painted


def _part(plane: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`share` is uint8, with 255 for all."""
    return cv2.multiply(plane, share, scale=1 / 255)


def _shapes(frame: Frame) -> tuple[tuple[int, ...], ...]:
    return tuple(plane.shape for plane in (frame.luma, *(frame.chroma or [frame.luma] * 2)))
