"""Carrying a rig along with each camera's own motion, which needs no match between the two.

The same places are tracked in both pictures. Whatever moves them alike, be it a passer-by or the
whole mount on a drive, cancels out, which leaves one camera's zoom or turn against the other.
"""

import cv2
import numpy as np

from streamfuse.align.geometry import project, side_of, similarity, size_of
from streamfuse.align.overlay import Overlay
from streamfuse.align.stillness import Stillness

_BLOCK = 12
"""At most one corner is taken from each square of this side. Lengths are in half-size pixels."""
_MOST_CORNERS, _FEWEST_CORNERS = 40, 8
_FAINTEST_CORNER = 4e-5
_TOLERANCE = 0.4
_SLIGHTEST = 0.25
"""The movement that tells from noise."""
_SKEW, _SLOWING = 0.06, 0.97
"""Seconds between the frames of a pair, and what is left of a speed after a step."""
_FARTHEST = 2.0
"""How far the corners may go before new ones are taken."""
_LONGEST_SECONDS = 2.0
_UNTIL_CLOSE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02)


class Carrier:
    """`overlay` holds the rig as carried so far."""

    has_lost_track = False
    """Whether the last step could not tell how the cameras moved."""
    _thermal_steps, _speed = 0, 0.0

    def __init__(self, overlay: Overlay, ir: np.ndarray, vis: np.ndarray, time: float) -> None:
        self._start(overlay, ir, vis, time)

    def _start(self, overlay: Overlay, ir: np.ndarray, vis: np.ndarray, time: float) -> None:
        self.overlay = self._first_overlay = overlay
        self._time, self._change = time, np.eye(3)
        self._corners = np.zeros((0, 2), np.float32)
        if overlay.is_usable:
            self._first, self._still = _detail(overlay, ir, vis), (Stillness(ir), Stillness(vis))
            self._corners = _shared_corners(self._first, overlay.clear[::2, ::2])
        self._in_ir = self._corners.copy()

    def step(self, ir: np.ndarray, vis: np.ndarray, time: float) -> bool:
        """Whether the rig moved."""
        overlay, corners = self._first_overlay, self._corners
        if len(corners) < _FEWEST_CORNERS:
            self.has_lost_track, self._thermal_steps, self._speed = True, 0, 0.0
            if time - self._time > _LONGEST_SECONDS / 4:
                self._start(self.overlay, ir, vis, time)
            return False
        is_in_place = self.overlay is overlay
        if is_in_place and self._still[0].holds_in(ir) and self._still[1].holds_in(vis):
            self.has_lost_track, self._thermal_steps, self._speed = False, 0, 0.0
            return False
        now = _detail(overlay, ir, vis)
        (all_in_ir, ir_found), (in_vis, vis_found) = (
            _track(before, after, corners) for before, after in zip(self._first, now, strict=True)
        )
        found = ir_found & vis_found
        in_ir, in_vis, corners = all_in_ir[found], in_vis[found], corners[found]
        agreed = agreeing(in_ir, in_vis, _TOLERANCE, side_of(size_of(now[0])))
        self.has_lost_track = bool(agreed.sum() < max(_FEWEST_CORNERS, 0.4 * len(found)))
        if self.has_lost_track:
            self._start(self.overlay, ir, vis, time)
            return False
        in_ir, in_vis, corners = in_ir[agreed], in_vis[agreed], corners[agreed]
        step = np.linalg.norm(in_ir - self._in_ir[found][agreed], axis=1).mean()
        self._thermal_steps = self._thermal_steps + 1 if step > _SLIGHTEST / 2 else 0
        self._in_ir[found] = all_in_ir[found]
        change = similarity(in_ir, in_vis)
        apart = np.linalg.norm(project(change, in_ir) - project(self._change, in_ir), axis=1)
        travel = np.linalg.norm([in_ir - corners, in_vis - corners], axis=2).mean(axis=1)
        self._speed = max(travel.min() / max(time - self._time, _SKEW), _SLOWING * self._speed)
        has_moved = bool(apart.mean() > _SLIGHTEST)
        if has_moved:
            to_visible = overlay.to_visible @ np.diag([2, 2, 1])
            rig = overlay.rig.moved(project(to_visible, in_ir), project(to_visible, in_vis))
            self.overlay, self._change = overlay.of(rig), change
        # Each fresh start adds a little error, so the first pictures serve for as long as they can.
        if travel.max() > _FARTHEST or time - self._time > _LONGEST_SECONDS:
            self._start(self.overlay, ir, vis, time)
        return has_moved

    @property
    def slack(self) -> float:
        """How far cameras that swing together seem to part, as a share of the overlap's side.

        The two frames of a pair are never quite simultaneous.
        """
        return 2 * _SKEW * self._speed / side_of(self._first_overlay.size) if self._speed else 0.0

    @property
    def thermal_moves(self) -> bool:
        """Whether the thermal camera has been moving for longer than a bump takes."""
        return self._thermal_steps > 2


def agreeing(before: np.ndarray, after: np.ndarray, tolerance: float, side: float) -> np.ndarray:
    """Which of N×2 points move by one shift, zoom and tilt. None, if they lie in one small part."""
    if len(before) >= _FEWEST_CORNERS:
        _, inliers = cv2.estimateAffinePartial2D(
            before, after, ransacReprojThreshold=tolerance, maxIters=60, refineIters=0
        )
        agreed = inliers.ravel() > 0
        if agreed.any() and before[agreed].var(axis=0).sum() > (0.15 * side) ** 2:
            return agreed
    return np.zeros(len(before), bool)


def _detail(overlay: Overlay, ir: np.ndarray, vis: np.ndarray) -> list[np.ndarray]:
    """Without the local mean, since smoke or a change of exposure would pass for motion."""
    halves = overlay.halves(ir, vis)
    return [cv2.addWeighted(half, 2, cv2.blur(half, (7, 7)), -2, 128) for half in halves]


def _shared_corners(pictures: list[np.ndarray], clear: np.ndarray) -> np.ndarray:
    """N×2 places that can be tracked in both pictures."""
    strength = np.minimum(*(cv2.cornerMinEigenVal(picture, 7) for picture in pictures))
    strength *= cv2.erode(clear, np.ones((9, 9)), borderValue=0)
    rows, columns = (side // _BLOCK for side in strength.shape)
    split = strength[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK)
    blocks = split.swapaxes(1, 2).reshape(rows * columns, -1)
    best = blocks.max(axis=1)
    chosen = np.argsort(-best, kind="stable")[:_MOST_CORNERS]
    chosen = chosen[best[chosen] > _FAINTEST_CORNER]
    y, x = np.multiply(divmod(chosen, columns), _BLOCK) + divmod(blocks[chosen].argmax(1), _BLOCK)
    return np.stack([x, y], axis=1).astype(np.float32)


def _track(
    before: np.ndarray, after: np.ndarray, corners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        *(before, after, corners, corners.copy()),
        winSize=(8, 8),
        maxLevel=2,
        criteria=_UNTIL_CLOSE,
        minEigThreshold=1e-6,
    )
    return moved, found.ravel() > 0
