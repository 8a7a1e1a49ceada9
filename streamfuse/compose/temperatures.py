"""Temperatures drawn on the fused picture: the hottest spot, an isotherm and a scale bar."""

from dataclasses import replace
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from streamfuse.compose.colour import colourise
from streamfuse.compose.heat import HeatPicture
from streamfuse.frame import Frame, rgb_to_yuv
from streamfuse.prepare.temperature_map import TemperatureMap
from streamfuse.temperature import Unit, in_unit

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_ISOTHERM_RGB, _ISOTHERM_OPACITY = (0, 255, 90), 150
"""Green is in neither the tint nor the palette."""
_TICKS = 5


class TemperatureDrawing:
    """Draws on a copy of the fused picture. Temperatures are given and written in `unit`."""

    def __init__(self, picture: Frame, temperatures: TemperatureMap, unit: Unit) -> None:
        self._picture, self._temperatures, self._unit = picture, temperatures, unit
        self._steps = picture.subsampling()
        size = picture.chroma[0].shape[::-1] if picture.chroma else (picture.width, picture.height)
        self._planes = [plane.copy() for plane in (picture.luma, *picture.chroma_at(*size))]
        self._to_yuv = rgb_to_yuv(picture.matrix, full_range=picture.full_range)[:3]
        self._letters = max(11, min(picture.width, picture.height) // 24)

    def frame(self) -> Frame:
        luma, cb, cr = self._planes
        return replace(self._picture, luma=luma, chroma=(cb, cr))

    def isotherm(self, above: float) -> None:
        """Its edge is where the temperature between two measured pixels passes the limit."""
        excess = in_unit(self._temperatures.on_grid(), self._unit) - above
        if not (excess > 0).any():
            return
        is_hot = (self._temperatures.enlarged(excess) > 0).view(np.uint8)
        x, y, width, height = cv2.boundingRect(is_hot)
        opacity = is_hot[y : y + height, x : x + width] * np.uint8(_ISOTHERM_OPACITY)
        self._paint(opacity, x, y, _ISOTHERM_RGB)

    def hottest(self) -> None:
        if (spot := self._temperatures.hottest()) is None:
            return
        x, y, reach = spot.x, spot.y, self._letters * 2 // 3
        self._outlined(_cross(reach), x - reach - 2, y - reach - 2)
        label = _text(f"{self._number(spot.celsius)} °{self._unit}", self._letters)
        clear_of_the_bar = x + reach + label.shape[1] < self._picture.width - 5 * self._letters
        self._label(label, x + reach + 4 if clear_of_the_bar else x - reach - 4 - label.shape[1], y)

    def scale_bar(self, levels: np.ndarray) -> None:
        """`levels` are the thermal picture in its own view, which the palette colours.

        The tone curve is not straight, so the ticks are not evenly apart in degrees.
        """
        is_known = ~np.isnan(self._temperatures.celsius)
        degrees, levels = self._temperatures.celsius[is_known], levels[is_known]
        if not degrees.size:
            return
        # Levels follow heat, so the n-th of each belong together.
        direction = -1 if levels[degrees.argmax()] < levels[degrees.argmin()] else 1
        degrees, levels = np.sort(degrees)[::direction], np.sort(levels, kind="stable")
        thickness, length = max(self._letters * 2 // 3, 4), self._picture.height * 6 // 10
        x, y = self._picture.width - 2 * thickness, (self._picture.height - length) // 2
        shown = np.linspace(levels[-1], levels[0], length).round().astype(np.uint8)
        self._paint(np.full((length + 2, thickness + 2), 255), x - 1, y - 1, _WHITE)
        self._paint(np.full((length, thickness), 255), x, y, _palette()[shown])
        rows = np.linspace(0, length - 1, max(2, min(_TICKS, length // (2 * self._letters))))
        for row in rows.astype(int):
            first, end = (levels.searchsorted(shown[row], side) for side in ("left", "right"))
            place = -1 if row == 0 else 0 if row == length - 1 else (first + end - 1) // 2
            text = self._number(degrees[place]) + (f" °{self._unit}" if row == 0 else "")
            label = _text(text, max(self._letters * 4 // 5, 10))
            self._label(label, x - 3 - label.shape[1], y + row)

    def _number(self, celsius: float) -> str:
        return f"{in_unit(celsius, self._unit):z.1f}"

    def _label(self, mask: np.ndarray, x: int, middle: int) -> None:
        y = min(middle - len(mask) // 2, self._picture.height - len(mask))
        self._outlined(mask, max(x, 0), max(y, 0))

    def _outlined(self, mask: np.ndarray, x: int, y: int) -> None:
        side = 3 + self._letters // 20 * 2
        self._paint(cv2.dilate(mask, np.ones((side, side), np.uint8)), x, y, _BLACK)
        self._paint(mask, x, y, _WHITE)

    def _paint(self, opacity: np.ndarray, x: int, y: int, rgb: object) -> None:
        """`opacity` is 0 to 255, and `rgb` is one colour or one for each row."""
        yuv = np.asarray(rgb, np.float32) @ self._to_yuv[:, :3].T + self._to_yuv[:, 3]
        yuv = np.rint(yuv).clip(0, 255).astype(np.uint8)
        for channel, plane in enumerate(self._planes):
            across, down = self._steps if channel else (1, 1)
            rows = _within(y, len(opacity), down, len(plane))
            columns = _within(x, opacity.shape[1], across, plane.shape[1])
            part = plane[rows[0], columns[0]]
            if part.size:
                share = opacity[rows[1], columns[1]].astype(np.uint8)
                paint = np.broadcast_to(yuv[..., channel], opacity.shape)[rows[1], columns[1]]
                kept = cv2.multiply(part, ~share, scale=1 / 255)
                part[:] = cv2.add(kept, cv2.multiply(paint, share, scale=1 / 255))


def _within(start: int, length: int, step: int, size: int) -> tuple[slice, slice]:
    """The samples of a plane that a stretch of pixels covers, and their places in the stretch."""
    first = max(-(-start // step), 0)
    end = max(min(-(-(start + length) // step), size), first)
    offset = first * step - start
    return slice(first, end), slice(offset, offset + (end - first) * step, step)


@cache
def _palette() -> np.ndarray:
    """256×1×3: each level's colour where the fused picture is as bright as thermal."""
    ramp = np.arange(256, dtype=np.uint8)[:, None].repeat(16, axis=1)
    return colourise(Frame(0, ramp), HeatPicture(ramp), Frame(0, ramp), "palette", None).to_rgb()[
        :, :1
    ]


@lru_cache(maxsize=64)
def _text(text: str, size: int) -> np.ndarray:
    """OpenCV's fonts have no degree sign."""
    font, margin = ImageFont.load_default(size), 2 + size // 20
    left, top, right, bottom = map(int, font.getbbox(text))
    image = Image.new("L", (right - left + 2 * margin, bottom - top + 2 * margin))
    ImageDraw.Draw(image).text((margin - left, margin - top), text, 255, font)
    return np.asarray(image)


def _cross(reach: int) -> np.ndarray:
    """Open in the middle, so that the spot shows."""
    offsets = np.abs(np.arange(-reach - 2, reach + 3))
    arm = np.outer(offsets <= reach // 12, (offsets > reach // 3) & (offsets <= reach))
    return (arm | arm.T) * np.uint8(255)
