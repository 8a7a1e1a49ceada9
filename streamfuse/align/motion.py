"""Signals of motion that look alike in infrared and visible video, sampled at `RATE`."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.align.clip import RATE, Clip, held_size
from streamfuse.align.geometry import (
    Size,
    grid_over,
    magnification,
    overlap_points,
    resize,
    resizing,
    scaled,
    side_of,
    size_of,
)
from streamfuse.align.view import View

_ACTIVITY_SIDE = 70
_NOISE_LEVELS = 1.5
_MOTION_STEP, _PLAIN_CHANGE, _FEWEST_CHANGES = 0.3, 10, 4
"""Seconds, and the grey levels by which so many coarse pixels change in them if a thing moves."""
_OUTLINE_SIDE = 260
_OUTLINE_REACH = 20
_TRACKING_SIDE = 140
_TRACKED_POINTS = 20
_AT_REST = ((0.5, 0.4), (6.0, 0.8))
"""Seconds, and the pixels at `_TRACKING_SIDE` that a fixed camera may seem to move in them."""


class Signal(NamedTuple):
    start: float
    values: np.ndarray
    """Time × channels."""


def activity(ir: Clip, vis: Clip, homography: np.ndarray) -> tuple[Signal, Signal]:
    """Where and when each picture changes, on one coarse grid over the overlap."""
    to_grid, size = grid_over(overlap_points(homography, ir.size, vis.size), _ACTIVITY_SIDE)
    reach = _reach(ir, vis)
    return _activity(ir, to_grid @ homography, size, reach), _activity(vis, to_grid, size, reach)


def first_motion(
    frames: Iterable[tuple[float, np.ndarray]], mask: np.ndarray | None
) -> float | None:
    """The last time, among (time, grey picture), before anything moves. None if nothing does."""
    last: tuple[float, np.ndarray] | None = None
    for time, picture in frames:
        if last and time - last[0] < _MOTION_STEP:
            continue
        small = resize(picture, held_size(size_of(picture), _ACTIVITY_SIDE)).astype(np.float32)
        if last and small.shape == last[1].shape:
            change = small - last[1]
            change = np.abs(change - np.median(change))  # exposure and gain
            if mask is not None:
                change *= resize(mask, size_of(small)) > 0.99
            if (change > _PLAIN_CHANGE).sum() >= _FEWEST_CHANGES:
                return last[0]
        last = time, small
    return None


def camera_shake(ir: Clip, vis: Clip) -> tuple[Signal, Signal]:
    """How each whole picture speeds up and slows down. It needs no mapping between them."""
    reach = _reach(ir, vis)
    return _shake(ir, reach), _shake(vis, reach)


def outline_match(
    ir: Clip, vis: Clip, homography: np.ndarray, offset: float, moments: np.ndarray
) -> float:
    """How well the fine outlines of what moves agree at these infrared times, in deviations.

    Two people who take the same path make the same coarse activity, but not the same outlines.
    """
    shared = overlap_points(homography, ir.size, vis.size)
    held = magnification(homography, np.divide(ir.size, 2)) * ir.size[0] / ir.frames[0].shape[1]
    side = np.clip(1.5 * np.sqrt(np.ptp(shared, axis=0).prod()) / held, 140, _OUTLINE_SIDE)
    to_grid, size = grid_over(shared, side)
    if min(size) < 3 * _OUTLINE_REACH:
        return 0.0
    step = max(round(0.1 / ir.interval), 1)
    inner = np.s_[_OUTLINE_REACH:-_OUTLINE_REACH]
    total = np.zeros((2 * _OUTLINE_REACH + 1,) * 2)
    for first in np.unique(ir.nearest(moments - 0.05).clip(0, len(ir.times) - step - 1)):
        ends = np.array([first, first + step])
        ours = _outlines(ir, ends, to_grid @ homography, size)
        theirs = _outlines(vis, vis.nearest(ir.times[ends] + offset), to_grid, size)
        total += cv2.matchTemplate(theirs, ours[inner, inner], cv2.TM_CCORR_NORMED)
    total -= cv2.GaussianBlur(total, (0, 0), 3)  # the broad hump of any two movers
    away = np.hypot(*(np.indices(total.shape) - _OUTLINE_REACH))
    elsewhere = total[away > 4]
    return float((total[away < 3].max() - elsewhere.mean()) / (elsewhere.std() + 1e-9))


def _outlines(clip: Clip, ends: np.ndarray, to_grid: np.ndarray, size: Size) -> np.ndarray:
    change = (clip.frames[ends[1]] - clip.frames[ends[0]].astype(np.float32)) / 4
    view = View([change], size=clip.size, mask=clip.mask)
    return view.on_grid(to_grid, size)


def camera_moves(clip: Clip) -> bool:
    """Whether most of the picture moves, for a good part of the clip."""
    return any(_travel(clip, seconds) > pixels for seconds, pixels in _AT_REST)


def _travel(clip: Clip, seconds: float) -> float:
    step = min(max(round(seconds / clip.interval), 1), len(clip.frames) - 1)
    travel = []
    for at in np.unique(np.linspace(0, len(clip.frames) - step - 1, 12).astype(int)):
        before, after = (_for_tracking(clip.frames[index]) for index in (at, at + step))
        flow = _flow(before, after, _corners(before, clip.mask))
        travel.append(np.quantile(np.linalg.norm(flow, axis=1), 0.3))
    return float(np.quantile(travel, 0.75))


def _reach(ir: Clip, vis: Clip) -> int:
    """Samples either side to take a difference over, so that both cameras see the same change."""
    return int(np.clip(round(RATE * max(ir.interval, vis.interval) / 2), 2, RATE))


def _activity(clip: Clip, to_grid: np.ndarray, size: Size, reach: int) -> Signal:
    small = scaled(clip.size, magnification(to_grid, np.divide(clip.size, 2)))
    warp = to_grid @ resizing(small, clip.size)
    pictures = np.array(
        [cv2.warpPerspective(resize(frame, small), warp, size).ravel() for frame in clip.frames]
    )
    mask = np.ones((2, 2)) if clip.mask is None else clip.mask > 0.5
    clear = cv2.warpPerspective(resize(mask.astype(np.float32), small), warp, size) > 0.99
    change = _difference(_resampled(clip.times, pictures), reach)
    change -= np.median(change[:, ::7], axis=1, keepdims=True)  # exposure and gain
    change = np.sqrt(np.maximum(np.abs(change) - _NOISE_LEVELS, 0)) * clear.ravel()
    cells = np.array([resize(row.reshape(clear.shape), scaled(size, 0.5)) for row in change])
    return Signal(clip.times[0], _without_trend(cells.reshape(len(cells), -1), 1.0))


def _shake(clip: Clip, reach: int) -> Signal:
    steps = np.zeros((len(clip.frames), 2), np.float32)
    before = _for_tracking(clip.frames[0])
    for at, frame in enumerate(clip.frames[1:]):
        if at % 4 == 0:
            corners = _corners(before, clip.mask)
        after = _for_tracking(frame)
        steps[at + 1] = np.median(_flow(before, after, corners), axis=0)
        before = after
    path = _resampled(clip.times, steps.cumsum(axis=0))
    shake = _without_trend(_difference(path, reach), 1.0)
    # The filters bend a steady pan at both ends of every clip, and those bends would match.
    ends = reach + int(RATE / 2)
    shake[:ends] = shake[-ends:] = 0
    # A lost track or a shutter's freeze must not outweigh everything else.
    limit = 3 * np.quantile(np.abs(shake), 0.8) + 1e-6
    return Signal(clip.times[0], shake.clip(-limit, limit))


def _for_tracking(frame: np.ndarray) -> np.ndarray:
    return resize(frame, scaled(size_of(frame), min(_TRACKING_SIDE / side_of(size_of(frame)), 1)))


def _corners(picture: np.ndarray, mask: np.ndarray | None) -> np.ndarray | None:
    if mask is not None:
        mask = cv2.erode(resize((mask > 0.5).astype(np.uint8), size_of(picture)), np.ones((9, 9)))
    return cv2.goodFeaturesToTrack(picture, _TRACKED_POINTS, 0.002, _TRACKING_SIDE / 8, mask=mask)


def _flow(before: np.ndarray, after: np.ndarray, corners: np.ndarray | None) -> np.ndarray:
    """N×2 movements. A picture with nothing to follow is at rest."""
    if corners is None:
        return np.zeros((1, 2))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, corners.copy(), winSize=(16, 16), maxLevel=2, minEigThreshold=1e-6
    )
    return (moved - corners)[found == 1] if found.any() else np.zeros((1, 2))


def _resampled(times: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Interpolate, since holding a slow camera's frames would delay it."""
    wanted = np.arange(times[0], times[-1] + 1e-6, 1 / RATE)
    position = np.interp(wanted, times, np.arange(len(times)))
    earlier = position.astype(int)
    share = (position - earlier).astype(np.float32)[:, None]
    return rows[earlier] * (1 - share) + rows[np.minimum(earlier + 1, len(times) - 1)] * share


def _difference(rows: np.ndarray, reach: int) -> np.ndarray:
    at = np.arange(len(rows))
    return rows.take(at + reach, axis=0, mode="clip") - rows.take(at - reach, axis=0, mode="clip")


def _without_trend(rows: np.ndarray, seconds: float) -> np.ndarray:
    return rows - cv2.blur(rows, (1, int(seconds * RATE) + 1))
