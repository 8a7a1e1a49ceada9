"""Finding warm things that move or newly appear before a fixed thermal camera, with no model."""

from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from streamfuse.watch.background import LEAST_CONTRAST, Background
from streamfuse.watch.boxes import NO_BOXES, sizes
from streamfuse.watch.solids import solids
from streamfuse.watch.view import KnownView, shifted_back

View = Literal["steady", "blind", "moving"]
"""A camera is `blind` behind its shutter, and until it is clear that it has moved."""

_LONGEST_BLINDNESS = 4.0
_LONGEST_DOUBT = 1.0
_SETTLING_SECONDS = 2.0
_VIEW_SECONDS = 1.0
_GAP_SECONDS = 2.5
_FLICKER_SECONDS = 0.3
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SWAY = np.ones((9, 25), np.uint8)
"""How far scenery may sway, in pixels of the working picture. Ripples and wind go sideways."""


@dataclass(frozen=True)
class Movers:
    """Boxes in thermal pixels."""

    view: View
    warm: np.ndarray = field(default_factory=lambda: NO_BOXES)
    cool: np.ndarray = field(default_factory=lambda: NO_BOXES)
    """Cooler than what was there, and so of interest only to a detector."""
    distinct: np.ndarray = field(default_factory=lambda: NO_BOXES)
    """Those of `warm` that cannot be nearby scenery which has swayed, such as a reflection."""


class MoverFinder:
    """Call it with each uint8 thermal picture, in which hot is bright, and its time."""

    def __init__(self, forget_after: float = 3600, *, finds_cool: bool = False) -> None:
        self._forget_after = forget_after
        self._finds_cool = finds_cool
        self._shape: tuple[int, ...] = ()
        self._interval = np.inf

    def __call__(self, picture: np.ndarray, time: float) -> Movers:
        plane, scale = _shrunk(picture)
        if picture.shape != self._shape:
            self._shape, self._time, self._moved_at = picture.shape, time, -np.inf
            self._start(plane, time)
            return Movers("steady")
        dt, self._time = max(time - self._time, 0), time
        is_after_gap = dt > max(_GAP_SECONDS, 3 * self._interval)
        self._interval = dt or self._interval
        steadied = self._steadied(plane, time, is_after_gap)
        is_settling = time - self._moved_at < _SETTLING_SECONDS
        if steadied is None:
            return Movers("moving" if is_settling else "blind")
        plane, sway = steadied
        self._background.follow_gain(plane, self._is_target, self._view.changed_pixels())
        if is_after_gap:  # The scene may have warmed unseen.
            np.copyto(self._background.mean, plane, where=~self._is_target)
        warm, cool = self._find(plane, min(dt, 1.0))
        if time - self._marked_at >= _VIEW_SECONDS:
            self._mark(time)
        if is_settling:
            self._is_target[:] = False
            return Movers("moving")
        offset = np.tile(sway, 2)
        found = warm, cool, self._distinct(warm, plane)
        return Movers("steady", *((boxes + offset) * scale for boxes in found))

    def _distinct(self, boxes: np.ndarray, plane: np.ndarray) -> np.ndarray:
        is_thick = sizes(boxes).min(1) > len(_SWAY)
        if is_thick.all():
            return boxes
        is_hotter = plane > cv2.dilate(self._background.mean, _SWAY) + LEAST_CONTRAST
        sums, (x0, y0, x1, y1) = cv2.integral(is_hotter.view(np.uint8)), boxes.astype(int).T
        counts = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
        return boxes[(counts >= 3) | is_thick]

    def _start(self, plane: np.ndarray, time: float) -> None:
        self._background = Background(plane)
        self._is_target = np.zeros(plane.shape, bool)
        self._held_for = np.zeros_like(plane)
        self._matched_at = time
        self._mark(time)

    def _mark(self, time: float) -> None:
        self._view = KnownView(self._background.mean, self._background.noise)
        self._usual_contrast = _contrast(self._background.mean)
        self._marked_at = time

    def _steadied(
        self, plane: np.ndarray, time: float, is_after_gap: bool
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The picture laid over the background, and its sway. None if it shows something else."""
        mean = self._background.mean
        contrast, usual = _contrast(plane), self._usual_contrast
        is_blank = contrast < usual / 4 and usual > 2
        was_blank = usual < contrast / 4 and usual < 1 and _contrast(plane, 0.25) > 4
        sway = None if is_blank or was_blank else self._view.sway(plane, self._is_target)
        if sway is not None:
            self._matched_at = time
            return shifted_back(plane, sway, mean) if sway.any() else plane, sway
        is_settling = time - self._moved_at < _SETTLING_SECONDS
        patience = _LONGEST_BLINDNESS if is_blank else _LONGEST_DOUBT
        if was_blank or is_after_gap:
            self._start(plane, time)
        elif is_settling or time - self._matched_at > patience:
            self._moved_at = time
            self._start(plane, time)
        return None

    def _find(self, plane: np.ndarray, dt: float) -> tuple[np.ndarray, np.ndarray]:
        background = self._background
        excess, threshold = background.compare(plane)
        warm, is_warm = solids(plane, background.mean, excess, threshold)
        cool = (
            solids(plane, background.mean, -excess, threshold)[0] if self._finds_cool else NO_BOXES
        )
        for left, top, right, bottom in warm.astype(int):  # A coat may be cooler than the ground.
            box = np.s_[top:bottom, left:right]
            is_warm[box] |= excess[box] < -threshold[box]
        is_target = cv2.dilate(is_warm, _NEIGHBOURS, iterations=2).view(bool)
        self._held_for += np.float32(dt)
        self._held_for *= is_target
        np.copyto(background.mean, plane, where=self._held_for > self._forget_after)
        background.learn(plane, is_target, dt)
        background.learn_flicker(excess, self._held_for < _FLICKER_SECONDS, dt)
        self._is_target = is_target
        return warm, cool


def _shrunk(picture: np.ndarray) -> tuple[np.ndarray, int]:
    """Halving hides noise, and leaves enough of a distant walker."""
    scale = 1
    while max(picture.shape) > (400 if scale == 1 else 700) and min(picture.shape) >= 32:
        rows, columns = picture.shape[0] // 2, picture.shape[1] // 2
        even = picture[: 2 * rows, : 2 * columns]
        picture, scale = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA), 2 * scale
    return picture.astype(np.float32), scale


def _contrast(plane: np.ndarray, tail: float = 0.03) -> float:
    """The range of a picture's larger features, leaving out a share at each end."""
    levels = np.sort(cv2.blur(plane[::3, ::3], (4, 4))[::2, ::2], axis=None)
    skipped = int(tail * levels.size)
    return float(levels[-1 - skipped] - levels[skipped])
