"""What the tint marks: compact warm things, unless the visible camera shows a sign or a lamp there.

Each picture is judged alone, by measures that change smoothly with it, so nothing lags or pumps.
"""

from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.compose.heat import HeatPicture
from streamfuse.frame import NEUTRAL, Chroma, Frame, resize_plane

_CELLS = 160
"""Along the longer side of the coarse grid that all but the outlines of things are judged on."""
_WIDEST = 41
"""Cells. A thing is compact if it is narrower than this, however tall it is."""
_SLOPES = (-0.7, -0.3, 0.3, 0.7)
"""Kerbs, roofs and skylines are wide along one of these, if not along a row."""
_AROUND, _NEAR = (41, 41), (9, 9)
"""Cells: the surroundings, and the ground just behind a thing."""
_USUAL_SPREAD, _MOST_GAIN = 28.0, 3.0
"""A scene whose mean deviation is under the first is stretched, by up to the second."""
_TEXTURE = 8.0
"""Only this much compact warmth counts as scene, so that a person who enters dims nobody else."""
_MARGIN, _CLUTTER_MARGIN = 10.0, 220.0
"""Levels: for noise, and for surroundings that are all warm outlines, as among branches."""
_OWN_OUTLINE = 0.04
"""The share of its surroundings that a lone thing's outline takes, which is no clutter."""
_GRAIN, _OUTLINE = 3.0, 35.0
"""Fainter outlines do not count, and steeper ones count no more, however hot the thing is."""
_DAY_SKY, _SKY_MARGIN = (180.0, 230.0), 1.5
"""The visible levels at which a cold ground is sky, and the margin for each level of its cold."""

_VIVID, _UNLIKE = (4.0, 10.0), (2.0, 8.0)
"""The length of (Cb, Cr), and its distance from the surroundings', that make a sign. Both count
from the picture's mean length, since one camera's signs are paler than another's clothes."""
_PALE = 6.0
"""The least that this mean is taken to be."""
_COLOURED_GROUND = 0.4
"""A lawn or a lamp-lit wall varies by this share of its colour, and must not hide a person."""
_LAMP, _LAMP_CONTRAST, _WIDEST_LAMP = (215.0, 240.0), (15.0, 50.0), 15
"""A lamp is nearly white, brighter than its glow, and small both across and down."""


class WarmThings(NamedTuple):
    """The planes are uint8, at thermal's size."""

    warmth: np.ndarray
    """Thermal levels over those that count as background."""
    gain: float
    """What flat thermal must be stretched by."""
    may_tint: np.ndarray
    """0 on signs and lamps, and 255 away from them."""


def find_warm_things(heat: HeatPicture, visible: Frame) -> WarmThings:
    size = heat.plane.shape[::-1]
    seen = _in_cells(visible)
    threshold, gain = _threshold(heat, seen.luma)
    above = cv2.subtract(heat.plane, resize_plane(cv2.convertScaleAbs(threshold), *size))
    free = cv2.convertScaleAbs(1 - _signs_and_lamps(seen), alpha=255)
    return WarmThings(above, gain, resize_plane(free, *size))


def _in_cells(visible: Frame) -> Frame:
    scale = _CELLS / max(visible.width, visible.height)
    grid = max(round(visible.width * scale), 1), max(round(visible.height * scale), 1)
    planes = [_shrunk(plane, grid) for plane in (visible.luma, *(visible.chroma or ()))]
    chroma = (planes[1], planes[2]) if visible.chroma else None
    return Frame(0, planes[0], chroma, visible.full_range, depth=visible.depth).to_range(full=True)


def _shrunk(plane: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Four samples of each cell are enough, and cost the same at any frame size."""
    return resize_plane(cv2.resize(plane, (2 * grid[0], 2 * grid[1])), *grid)


def _threshold(heat: HeatPicture, seen: np.ndarray) -> tuple[np.ndarray, float]:
    """The thermal level from which each cell is tinted, and the gain that flat thermal needs."""
    grid = seen.shape[1], seen.shape[0]
    cells = _shrunk(heat.plane, grid)
    is_covered = np.full(cells.shape, True)
    if heat.cover is not None:
        is_covered = _shrunk(heat.cover, grid) > 0.95
    if not is_covered.any():
        return np.full(cells.shape, 255, np.float32), 1.0
    background = _without_compact_things(cells, is_covered)
    mean, gain = _mean_and_gain(np.minimum(cells, background + _TEXTURE)[is_covered])
    # What is merely less cold than its ground, as a cloud is, is not warm.
    ground = np.maximum(background, mean)
    is_warm = _ramp((cells - ground - _GRAIN) * gain, 0, _OUTLINE)
    outlines = cv2.morphologyEx(is_warm, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    clutter = np.maximum(cv2.blur(outlines, _AROUND) - _OWN_OUTLINE, 0)
    margin = _MARGIN + _CLUTTER_MARGIN * clutter / gain
    # Every pole and traffic light is warm against the sky.
    behind = cv2.blur(cv2.dilate(seen, np.ones(_NEAR, np.uint8)), _NEAR).astype(np.float32)
    sky = _ramp(behind, *_DAY_SKY) * (ground - background)
    return ground + margin + _SKY_MARGIN * sky, gain


def _mean_and_gain(cells: np.ndarray) -> tuple[float, float]:
    mean = float(cells.mean())
    spread = float(np.abs(cells - mean).mean())
    return mean, float(np.clip(_USUAL_SPREAD / (spread + 1e-3), 1, _MOST_GAIN))


def _without_compact_things(cells: np.ndarray, is_covered: np.ndarray) -> np.ndarray:
    """An opening by long, nearly level lines. It is white where thermal does not reach."""
    white, black = np.uint8(255), np.uint8(0)
    # Beyond a border a row may go on as it was, or a wall that enters the view would be compact.
    row = np.ones((1, _WIDEST), np.uint8)
    eroded = cv2.erode(np.where(is_covered, cells, white), row)
    opened = cv2.dilate(np.where(is_covered, eroded, black), row)
    known = np.where(is_covered, cells, black)
    for line in _SLOPING_LINES:
        opened = cv2.max(opened, cv2.morphologyEx(known, cv2.MORPH_OPEN, line, borderValue=0))
    # It reaches a little further each way, so that a wide area has no warm rim.
    widened = cv2.dilate(opened, np.ones((5, 5), np.uint8))
    return np.where(is_covered, cv2.blur(widened, (3, 3)), white).astype(np.float32)


def _line(slope: float) -> np.ndarray:
    columns = np.arange(_WIDEST)
    rows = np.rint(slope * (columns - _WIDEST // 2)).astype(int)
    line = np.zeros((np.ptp(rows) + 1, _WIDEST), np.uint8)
    line[rows - rows.min(), columns] = 1
    return line


_SLOPING_LINES = [_line(slope) for slope in _SLOPES]


def _signs_and_lamps(seen: Frame) -> np.ndarray:
    """From 0 to 1. They are widened and amplified, to take in their letters and rims."""
    found = _lamps(seen.luma)
    if seen.chroma:
        found = np.maximum(found, _signs(seen.chroma))
    widened = cv2.dilate(found, np.ones((3, 3), np.uint8))
    return np.minimum(2.5 * cv2.blur(widened, (3, 3)), 1)


def _signs(chroma: Chroma) -> np.ndarray:
    cb, cr = (plane.astype(np.float32) - NEUTRAL for plane in chroma)
    cb_around, cr_around = cv2.blur(cb, _AROUND), cv2.blur(cr, _AROUND)
    distance = cv2.magnitude(cb - cb_around, cr - cr_around)
    unlike = distance - _COLOURED_GROUND * cv2.magnitude(cb_around, cr_around)
    vividness = cv2.magnitude(cb, cr)
    usual = max(float(vividness.mean()), _PALE)
    return _ramp(vividness - usual, *_VIVID) * _ramp(unlike - usual, *_UNLIKE)


def _lamps(luma: np.ndarray) -> np.ndarray:
    row = np.ones((1, _WIDEST_LAMP), np.uint8)
    across, down = (cv2.morphologyEx(luma, cv2.MORPH_TOPHAT, line) for line in (row, row.T))
    contrast = cv2.min(across, down).astype(np.float32)
    return _ramp(luma.astype(np.float32), *_LAMP) * _ramp(contrast, *_LAMP_CONTRAST)


def _ramp(plane: np.ndarray, start: float, end: float) -> np.ndarray:
    return ((plane - start) / (end - start)).clip(0, 1)
