"""The direction in which one camera sits from the other, along which all parallax lies."""

import numpy as np

from streamfuse.align.bodies import Bodies
from streamfuse.align.outlines import Outlines, correlate
from streamfuse.align.votes import NEAR, Votes

_SIDE_BY_SIDE, _LEARNT = 2.0, 30.0
"""The weight of votes that it takes to doubt that the cameras sit side by side, and to be sure."""
_MOST_TRIES = 12
_LARGE_BODY = 0.005
"""A share of the picture."""


class Baseline:
    wants_wide_look = False
    """Whether a body is displaced off the line, which may yet be the wrong one."""

    def __init__(self) -> None:
        self._bearing = complex(_SIDE_BY_SIDE)  # the sum of the shifts' doubled angles
        self._tries = self._looks = 0

    @property
    def along(self) -> np.ndarray:
        angle = np.angle(self._bearing) / 2
        return np.array([np.cos(angle), np.sin(angle)], np.float32)

    @property
    def across(self) -> np.ndarray:
        return self.along[::-1] * np.array([-1, 1], np.float32)

    def learn(self, parallax: Votes) -> None:
        """Take in the votes of a wide look, counted from where things rest."""
        x, y = parallax.shift
        squared = x * x + y * y
        say = parallax.weight**2 * np.clip(squared / 4 - 1, 0, 1) / (squared + 1e-6)
        self._bearing = 0.98 * self._bearing + complex((say * (x + 1j * y) ** 2).sum())
        self._tries += self.wants_wide_look
        self.wants_wide_look = False

    def look_across(self, bodies: Bodies, ir: Outlines, vis: Outlines, reach: int) -> None:
        """Now and then, for as long as the direction is not sure."""
        self._looks += 1
        is_learning = abs(self._bearing) < _LEARNT and self._tries < _MOST_TRIES
        self.wants_wide_look &= bool(bodies)
        if bodies and is_learning and self._looks % 3 == 0:
            shifts = line(self.across, reach)
            weight, shift = bodies.vote(correlate(ir, vis, shifts), shifts, ir, vis)
            displaced = weight * (np.hypot(*shift) > NEAR)
            self.wants_wide_look = bool(displaced.mean() > _LARGE_BODY)


def line(direction: np.ndarray, reach: int) -> np.ndarray:
    """N×2 whole shifts."""
    steps = np.arange(-reach, reach + 1)[:, None]
    return np.rint(steps * direction / np.abs(direction).max()).astype(int)
