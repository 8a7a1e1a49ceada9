"""The layouts that show the sources with the fused picture."""

import math

import numpy as np

from streamfuse.canvas import Canvas, any_colour, scaled_size
from streamfuse.frame import Frame
from streamfuse.limits import MAX_SIDE


def side_by_side(fused: Frame, thermal: Frame | None, visible: Frame) -> Frame:
    return in_a_row([*_sources(thermal, visible), ("Fused", fused)])


def in_a_row(panels: list[tuple[str, Frame]]) -> Frame:
    """Titled pictures, each at the last one's size as long as the row fits the limit."""
    last, count = panels[-1][1], len(panels)
    width, height = _panel_size(last, count)
    canvas = Canvas(last, count * width, height, colour=any_colour(*(each for _, each in panels)))
    for place, (title, panel) in enumerate(panels):
        canvas.paste(panel, place * width, 0, width, height)
        canvas.caption(title, place * width, 0, width)
    return canvas.frame()


def fused_panel(layout: str, fused: Frame) -> tuple[int, int, int, int]:
    """The x, y, width and height of the fused picture in a layout."""
    if layout != "side-by-side":
        return 0, 0, fused.width, fused.height
    width, height = _panel_size(fused, 3)
    return 2 * width, 0, width, height


def _panel_size(panel: Frame, count: int) -> tuple[int, int]:
    steps = math.ceil(count * panel.width / MAX_SIDE)  # whole steps are quick
    return scaled_size(panel, 1 / steps) if steps > 1 else (panel.width, panel.height)


def picture_in_picture(fused: Frame, thermal: Frame | None, visible: Frame) -> Frame:
    """The fused picture, with the sources at a quarter of its size in the top corners."""
    canvas = Canvas(fused, fused.width, fused.height, colour=any_colour(fused, visible))
    canvas.paste(fused, 0, 0, fused.width, fused.height)
    width, height = scaled_size(fused, 1 / 4)
    margin = 2 * max(min(width, height) // 30, 1)
    lefts = (margin, fused.width - width - margin)
    border = Frame(0, np.full((2, 2), 200, np.uint8))
    for x, (title, inset) in zip(lefts, _sources(thermal, visible), strict=True):
        canvas.paste(border, x - 2, margin - 2, width + 4, height + 4)
        canvas.paste(inset, x, margin, width, height)
        canvas.caption(title, x, margin, width)
    return canvas.frame()


def _sources(thermal: Frame | None, visible: Frame) -> list[tuple[str, Frame]]:
    if thermal is None:
        return [("No thermal", Frame(0, np.zeros((2, 2), np.uint8))), ("Visible", visible)]
    return [("Thermal", thermal), ("Visible", visible)]
