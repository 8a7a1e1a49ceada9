"""Outlining targets in a picture."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from streamfuse.canvas import scaled_size
from streamfuse.frame import Frame, rgb_to_yuv
from streamfuse.watch.target import Target

_SNAPSHOT_SIDE = 1280
# None is red or green, which a driver might take for a signal.
_BLUE, _YELLOW, _MAGENTA = _LAYERS = (0, 200, 255), (255, 225, 0), (255, 70, 255)
_COLOURS = {"vehicle": _BLUE, "warm": _YELLOW, "person": _YELLOW, "hot": _MAGENTA}
_OUTWARDS = np.array([-1, -1, 1, 1])


def marked(frame: Frame, targets: Sequence[Target]) -> Frame:
    """Outlines stand a little off their targets and have a dark rim, so they show on any ground."""
    if not targets:
        return frame
    frame = frame.to_8bit()
    luma = frame.luma.copy()
    halves = -(-frame.width // 2), -(-frame.height // 2)
    cb, cr = (plane.copy() for plane in frame.chroma or frame.chroma_at(*halves))
    steps = np.array((2, 2) if frame.chroma is None else frame.subsampling())
    to_yuv = rgb_to_yuv(frame.matrix, full_range=frame.full_range)
    line = 2 * max(1, round(frame.height / 600))
    for colour in _LAYERS:
        alike = [_around(each, line, frame) for each in targets if _COLOURS[each.kind] == colour]
        boxes = np.reshape(alike, (-1, 4))
        y, u, v, _ = (to_yuv @ [*colour, 1]).round().clip(0, 255)
        _outline(luma, boxes + _OUTWARDS, (line + 2, line + 2), frame.luma_range[0])
        _outline(luma, boxes, (line, line), y)
        _outline(cb, boxes // np.tile(steps, 2), line // steps, u)
        _outline(cr, boxes // np.tile(steps, 2), line // steps, v)
    return replace(frame, luma=luma, chroma=(cb, cr))


def snapshot(frame: Frame, target: Target, scene_width: int) -> bytes:
    """A JPEG with one target outlined, whose box is for a picture of `scene_width`."""
    if (scale := _SNAPSHOT_SIDE / max(frame.width, frame.height)) < 1:
        frame = frame.resize(*scaled_size(frame, scale))
    bgr = frame.to_rgb()
    if frame.chroma:
        cv2.cvtColor(bgr, cv2.COLOR_RGB2BGR, bgr)
    x, y, width, height = (round(value * frame.width / scene_width) for value in target.box)
    boxes = _around(replace(target, box=(x, y, width, height)), 2, frame)[None]
    _outline(bgr, boxes + _OUTWARDS, (4, 4), 0)
    _outline(bgr, boxes, (2, 2), _COLOURS[target.kind][::-1])
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _around(target: Target, line: int, frame: Frame) -> np.ndarray:
    """On even pixels, where the colour's samples lie."""
    x, y, width, height = target.box
    box = np.array([x, y, x + width + 1, y + height + 1]) + (line + 2) * _OUTWARDS
    return box.clip(0, [frame.width, frame.height] * 2) // 2 * 2


def _outline(plane: np.ndarray, boxes: np.ndarray, line: Sequence[int], value: ArrayLike) -> None:
    """Boxes that overlap share one outline, or a group of people would vanish under the lines."""
    boxes = boxes.clip(0)
    insides = [_part(plane, box - np.tile(line, 2) * _OUTWARDS) for box in boxes]
    contents = [inside.copy() for inside in insides]
    for box in boxes:
        _part(plane, box)[:] = value
    for inside, content in zip(insides, contents, strict=True):
        inside[:] = content


def _part(plane: np.ndarray, box: np.ndarray) -> np.ndarray:
    left, top, right, bottom = box.clip(0)
    return plane[top:bottom, left:right]
