"""False-colour palettes: telling which one a picture has, and turning its colours back to heat."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.frame import NEUTRAL, Frame, Matrix, rgb_to_yuv

GREY = "grey"

# Camera makers' palettes, as the RGB colours at some of their 256 levels from cold to hot.
_MAKERS = {
    "ironbow": {
        0: (0, 0, 10), 8: (0, 0, 80), 20: (18, 0, 121), 40: (74, 0, 150), 62: (137, 0, 157),
        85: (187, 5, 147), 105: (210, 28, 117), 130: (230, 70, 22), 160: (244, 118, 0),
        190: (254, 175, 0), 215: (255, 218, 14), 235: (255, 241, 119), 255: (255, 255, 246),
    },
    "ironblack": {
        0: (255, 255, 255), 127: (0, 0, 0), 143: (31, 0, 118), 175: (186, 7, 141),
        191: (223, 55, 59), 207: (238, 109, 12), 239: (255, 224, 30), 255: (255, 255, 245),
    },
    "lava": {
        0: (0, 0, 0), 21: (33, 68, 163), 44: (0, 104, 165), 84: (0, 141, 134),
        105: (121, 49, 122), 148: (207, 21, 37), 169: (255, 55, 33), 190: (255, 91, 0),
        233: (255, 217, 0), 255: (255, 255, 255),
    },
    "arctic": {
        0: (0, 0, 151), 26: (0, 2, 255), 73: (44, 246, 252), 84: (58, 238, 238),
        105: (84, 172, 173), 129: (100, 100, 100), 184: (255, 99, 0), 221: (255, 217, 0),
        255: (255, 249, 207),
    },
    "glowbow": {
        0: (0, 0, 0), 64: (208, 22, 38), 135: (255, 91, 0), 197: (255, 217, 0),
        255: (255, 255, 255),
    },
    "rainbow-hc": {
        0: (0, 0, 0), 31: (234, 0, 233), 62: (0, 0, 155), 93: (0, 231, 231), 123: (0, 79, 0),
        157: (229, 232, 0), 190: (122, 0, 0), 222: (218, 45, 45), 255: (252, 247, 247),
    },
    "rainbow": {
        0: (0, 3, 74), 8: (0, 3, 82), 36: (0, 68, 164), 63: (0, 111, 223), 73: (4, 132, 205),
        87: (25, 154, 115), 97: (83, 177, 43), 116: (178, 207, 1), 131: (229, 211, 5),
        148: (251, 187, 15), 163: (255, 143, 27), 184: (251, 33, 59), 198: (247, 25, 79),
        222: (253, 126, 126), 255: (255, 233, 208),
    },
}  # fmt: skip
_OPENCV = {
    "opencv-rainbow": cv2.COLORMAP_RAINBOW,
    "jet": cv2.COLORMAP_JET,
    "turbo": cv2.COLORMAP_TURBO,
    "hot": cv2.COLORMAP_HOT,
    "inferno": cv2.COLORMAP_INFERNO,
    "magma": cv2.COLORMAP_MAGMA,
    "plasma": cv2.COLORMAP_PLASMA,
    "viridis": cv2.COLORMAP_VIRIDIS,
}
NAMES = (*_MAKERS, *_OPENCV)

CAST = 14
"""Chroma up to this far from neutral is a colour cast on grey."""
_OVERLAY = 0.1
"""Colour on up to this share of a grey picture is an overlay."""
_CHROMA_DOUBT = np.array([1, 0.5, 0.5], np.float32)
"""Subsampling and compression harm chroma more than luma, so its errors count for less."""
_FITS = 6.0
"""The largest mean distance from a palette, in levels, of a picture that has that palette."""
_FITS_LOOSELY = 9.0
"""Makers' versions of iron differ, and do no harm: in all of them brightness rises with heat."""
_BIN = 4
"""Chroma levels to one cell of the inverse table."""


class Palette(NamedTuple):
    name: str
    is_pale: bool = False
    """It is drawn in video's levels, 16 to 235, as many FLIR cameras do."""


def rgb_colours(name: str) -> np.ndarray:
    """The palette's 256×3 RGB colours, from cold to hot."""
    levels = np.arange(256, dtype=np.uint8)
    if name in _OPENCV:
        return cv2.applyColorMap(levels[None], _OPENCV[name])[0, :, ::-1]
    stops = _MAKERS[name]
    channels = [np.interp(levels, list(stops), each) for each in np.transpose([*stops.values()])]
    return np.rint(channels).T.astype(np.uint8)


class Colours:
    """The colours of a frame at some of its pixels, and how the palettes explain them."""

    def __init__(self, frame: Frame, rows: np.ndarray, columns: np.ndarray) -> None:
        self._space = (frame.matrix, frame.full_range)
        self._yuv = np.full((rows.size, 3), NEUTRAL, np.float32)
        luma = frame.to_8bit().luma
        self._yuv[:, 0] = luma[rows, columns]
        # At an edge, sharpening and subsampled chroma make colours that no palette has.
        neighbours = luma[np.abs(rows - 1), np.abs(columns - 1)]
        self._slack = 0.25 * np.abs(self._yuv[:, 0] - neighbours)
        across, down = frame.subsampling()
        for index, plane in enumerate(frame.chroma or (), 1):
            self._yuv[:, index] = plane[rows // down, columns // across]
        self._matches: dict[Palette, tuple[np.ndarray, np.ndarray]] = {}
        is_coloured = np.hypot(*(self._yuv[:, 1:] - NEUTRAL).T) > CAST
        self.coloured_share = float(is_coloured.mean())
        self._mid_grey_share = np.mean(~is_coloured & (abs(self._yuv[:, 0] - 128) < 100))
        self.is_blank = bool(np.ptp(self._yuv, axis=0).max() < 8)
        self.is_grey = self.coloured_share <= _OVERLAY

    def distance(self, palette: Palette) -> float:
        """The mean distance from the palette. Overlays count, but only so much."""
        return float((self._match(palette)[1] - self._slack).clip(0, 40).mean())

    def closest(self, name: str) -> Palette:
        full, pale = Palette(name), Palette(name, is_pale=True)
        is_pale = name in _MAKERS and self.distance(pale) < self.distance(full)
        return pale if is_pale else full

    def fits(self, name: str) -> bool:
        return self.distance(self.closest(name)) <= (_FITS_LOOSELY if name == "ironbow" else _FITS)

    def recognise(self) -> str | None:
        """The palette or `grey`; None if none fits, or two fit that disagree on what is hot."""
        if self.is_grey:
            return GREY
        distances = {each: self.distance(each) for each in map(self.closest, NAMES)}
        # Ironblack's grey half runs backwards, and cannot be told from white-hot with highlights.
        ironblack = distances.pop(self.closest("ironblack"))
        best = min(distances, key=distances.__getitem__)
        if not self.fits(best.name):
            return None
        if self._mid_grey_share > _OVERLAY / 2 and distances[best] > 1.5 * ironblack + 1:
            return None
        if best.name == "opencv-rainbow":  # Red is its cold end, and the hot end of other rainbows.
            return None
        levels = self._match(best)[0]
        for other, distance in distances.items():
            is_rival = other != best and distance < min(_FITS, 1.2 * distances[best] + 0.5)
            if is_rival and np.std(self._match(other)[0] - levels) > max(12, 0.7 * levels.std()):
                return None
        return best.name

    def _match(self, palette: Palette) -> tuple[np.ndarray, np.ndarray]:
        """Each colour's nearest level, and its distance from it."""
        if palette not in self._matches:
            colours = _yuv_colours(palette, *self._space)
            levels = _nearest(self._yuv, colours)
            errors = np.linalg.norm((self._yuv - colours[levels]) * _CHROMA_DOUBT, axis=1)
            self._matches[palette] = levels, errors
        return self._matches[palette]


def to_heat(frame: Frame, palette: Palette) -> np.ndarray:
    """Undo the palette: H×W uint8, from 0 for its coldest colour to 255 for its hottest."""
    luma = frame.to_8bit().luma
    table = _inverse_table(palette, frame.matrix, frame.full_range)
    if table.ndim == 1:
        return cv2.LUT(luma, table)
    cb, cr = frame.chroma_at(frame.width, frame.height)
    # A remap is a two-dimensional table look-up, and much faster than NumPy's indexing. Read as
    # two 16-bit numbers, these four bytes are the table's column and row.
    places = cv2.merge([luma, np.zeros_like(luma), cr & (256 - _BIN), cb // _BIN]).view("<i2")
    return cv2.remap(table, places, np.empty(0), cv2.INTER_NEAREST)


@cache
def _yuv_colours(palette: Palette, matrix: Matrix, full_range: bool) -> np.ndarray:
    to_yuv = rgb_to_yuv(matrix, full_range=full_range)
    rgb = rgb_colours(palette.name)
    rgb = 16 + rgb * (219 / 255) if palette.is_pale else rgb
    return (rgb @ to_yuv[:3, :3].T + to_yuv[:3, 3]).astype(np.float32)


def _nearest(colours: np.ndarray, palette: np.ndarray) -> np.ndarray:
    weighted = palette * _CHROMA_DOUBT**2
    closeness = colours @ weighted.T
    closeness -= (weighted * palette).sum(axis=1) / 2
    return closeness.argmax(axis=1)


@cache
def _inverse_table(drawn: Palette, matrix: Matrix, full_range: bool) -> np.ndarray:
    """Levels by luma alone where that is enough, as luma is sharper; else by (chroma, luma)."""
    palette = _yuv_colours(drawn, matrix, full_range)
    levels = np.arange(256)
    rising = np.maximum.accumulate(palette[:, 0])
    if (rising - palette[:, 0]).max() < 1:
        return np.rint(np.interp(levels, rising, levels)).astype(np.uint8)
    centres = np.arange(0, 256, _BIN) + (_BIN - 1) / 2
    cr, luma = (grid.ravel() for grid in np.meshgrid(centres, levels, indexing="ij"))
    slabs = (np.stack([luma, np.full_like(cr, cb), cr], 1, dtype=np.float32) for cb in centres)
    cells = np.array([_nearest(slab, palette) for slab in slabs], np.uint8).reshape(-1, 256)
    return cells.repeat(_BIN, axis=0)
