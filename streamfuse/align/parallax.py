"""The displacement that one homography leaves: near things, and the faults of a rig."""

import cv2
import numpy as np

from streamfuse.align.bodies import Bodies, EmptyScene
from streamfuse.align.displacement import Displacement
from streamfuse.align.geometry import between_nodes, resizing, size_of
from streamfuse.align.outlines import Outlines, correlate
from streamfuse.align.overlay import Overlay
from streamfuse.align.votes import Votes, blur, spread, vote, where_shown

_LINE_REACH = 1.5
"""How much further than a wide look a look along the line reaches."""
_LASTING_LOOKS = 4
_NEWEST_SHARE = 0.6
_UNSEEN = (0.3, 0.8)
"""Grid pixels up to which thermal stays in place, and from which it is moved in full."""
_PLAY = 0.3
"""Grid pixels by which an estimate may waver before the picture follows it."""
_NEAR = 2.5
"""Grid pixels from its resting place at which a thing calls for frequent looks."""
_LARGE_BODY = 0.005
_LEARNT, _MOST_TRIES = 30.0, 12
"""The weight of votes that settles the direction, and the extra wide looks that it is worth."""
_SIDE_BY_SIDE = 2.0
"""The weight of votes that it takes to doubt that the cameras sit side by side."""


class Parallax:
    """Estimates the displacement of one video, or of one still by a single wide look.

    A wide look searches in every direction. It finds what lasts, and the direction in which one
    camera sits from the other. The cheaper looks between search along that direction alone.
    """

    displacement: Displacement | None
    """None while nothing has to move. It stays the same object until it changes."""
    is_quiet: bool
    """Whether the last look found nothing near, so that the next can wait."""

    def __init__(self) -> None:
        self._bearing = complex(_SIDE_BY_SIDE)  # the sum of the shifts' doubled angles
        self._tries = self._glances = 0
        self._empty: tuple[Overlay, EmptyScene] | None = None
        self.forget()

    def forget(self) -> None:
        """Start again, as after a new mapping. The cameras still sit where they did."""
        self.displacement = None
        self._looks, self._is_puzzled = 0, False
        self._near: np.ndarray | float = 0.0
        self.is_quiet = False
        self._lasting, self._recent, self._walking = np.zeros((3, 3, 1, 1), np.float32)
        self._resting, self._shown = np.zeros((2, 2, 1, 1), np.float32)

    @property
    def direction(self) -> np.ndarray:
        angle = np.angle(self._bearing) / 2
        return np.array([np.cos(angle), np.sin(angle)], np.float32)

    @property
    def wants_wide_look(self) -> bool:
        """Whether a body is displaced off the line, which may yet be the wrong one."""
        return self._is_puzzled and self._is_learning

    @property
    def _is_learning(self) -> bool:
        return abs(self._bearing) < _LEARNT and self._tries < _MOST_TRIES

    def look_wide(self, overlay: Overlay, ir: Outlines, votes: Votes) -> None:
        """Take in votes over shifts in every direction."""
        self._fit_to(overlay)
        x, y = votes.shift - self._resting
        squared = x * x + y * y
        say = votes.weight**2 * np.clip(squared / 4 - 1, 0, 1) / (squared + 1e-6)
        self._bearing = 0.98 * self._bearing + complex((say * (x + 1j * y) ** 2).sum())
        self._looks += 1
        share = (1 - self._near) / min(self._looks, _LASTING_LOOKS)
        self._lasting += (_summed(votes) - self._lasting) * share
        self._tries, self._is_puzzled = self._tries + self._is_puzzled, False
        self._resting = spread(_averaged(self._lasting), ir, np.zeros_like(self._resting))
        if self._looks == 1:
            self._recent = _summed(votes)
            self._show(overlay, where_shown(self._resting, ir), play=0)

    def look_along(
        self, overlay: Overlay, ir: np.ndarray, vis: np.ndarray, *, is_fixed: bool
    ) -> None:
        """Take in a pair of pictures on the overlay, from a camera that `is_fixed` or moves."""
        self._fit_to(overlay)
        along = self.direction
        across = np.array([-along[1], along[0]])
        aside = np.einsum("i,irc->rc", across, self._resting) * across[:, None, None]
        if np.abs(aside).max() > 0.5:
            nodes = np.pad(aside, ((0, 0), (1, 2), (1, 2)), "edge")
            nodes += np.moveaxis(overlay.nodes, -1, 0)
            x, y = (between_nodes(plane, overlay.size) for plane in nodes)
            vis = cv2.remap(vis, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        line = _line(along, round(_LINE_REACH * overlay.reach))
        outlines = Outlines(ir, overlay.clear), Outlines(vis)
        products, bodies = correlate(*outlines, line), self._bodies_in(overlay, ir, is_fixed)
        wholes = Votes(np.zeros_like(bodies.share), aside)
        if bodies:
            bodies = bodies.parted(products, *outlines)
            wholes = bodies.vote(products, line, *outlines)
            # A near body says nothing of what lies around it.
            products *= cv2.dilate(bodies.share, np.ones((3, 3))) == 0
        cells = vote(products, line, *outlines, least_peak=0)
        for sums, (weight, shift) in ((self._walking, wholes), (self._recent, cells)):
            sums += (_summed(Votes(weight, shift + aside)) - sums) * _NEWEST_SHARE
        self._near = np.minimum(4 * blur(bodies.share, 1.5), 1)
        self._glances += 1
        if self._is_learning and bodies and self._glances % 3 == 0:
            line = _line(across, overlay.reach)
            weight, shift = bodies.vote(correlate(*outlines, line), line, *outlines)
            self._is_puzzled = (weight * (np.hypot(*shift) > _NEAR)).mean() > _LARGE_BODY
        field = spread(_averaged(self._recent), outlines[0], self._resting)
        field = where_shown(field, outlines[0], np.sign(bodies.share))
        if bodies:
            field = bodies.laid_over(field, self._walking, self._resting)
        self.is_quiet = np.abs(field - self._resting).max() < _NEAR
        self._show(overlay, field, play=_PLAY)

    def _bodies_in(self, overlay: Overlay, ir: np.ndarray, is_fixed: bool) -> Bodies:
        if self._empty is None or self._empty[0] is not overlay or not is_fixed:
            self._empty = overlay, EmptyScene(ir)
        return self._empty[1].bodies_in(ir)

    def _show(self, overlay: Overlay, field: np.ndarray, *, play: float) -> None:
        wanted = field * np.interp(np.hypot(*field), _UNSEEN, (0, 1)).astype(np.float32)
        step = wanted - self._shown
        length = np.hypot(*step)
        # There is no play on the way back to rest, so that thermal ends up untouched.
        slack = np.minimum(np.hypot(*wanted), play)
        self._shown += step * np.maximum(1 - slack / (length + 1e-9), 0)
        if np.abs(self._shown).max() < 1e-3:
            self.displacement = None
        elif (length > slack + 1e-3).any():
            shifts = np.moveaxis(self._shown, 0, -1) * overlay.to_visible.diagonal()[:2]
            to_cells = resizing(overlay.size, overlay.cells) @ np.linalg.inv(overlay.to_visible)
            self.displacement = Displacement(np.ascontiguousarray(shifts, np.float32), to_cells)

    def _fit_to(self, overlay: Overlay) -> None:
        """A rig that is being followed changes the overlap little by little."""
        if size_of(self._shown[0]) != overlay.cells:
            self._near = 0.0
            held = self._lasting, self._recent, self._walking, self._resting, self._shown
            self._lasting, self._recent, self._walking, self._resting, self._shown = (
                np.stack([cv2.resize(plane, overlay.cells) for plane in planes]) for planes in held
            )


def _line(direction: np.ndarray, reach: int) -> np.ndarray:
    """N×2 whole shifts."""
    steps = np.arange(-reach, reach + 1)[:, None]
    return np.rint(steps * direction / np.abs(direction).max()).astype(int)


def _summed(votes: Votes) -> np.ndarray:
    """The form in which votes add up over time."""
    return np.stack([votes.weight, *(votes.weight * votes.shift)])


def _averaged(sums: np.ndarray) -> Votes:
    return Votes(sums[0], sums[1:] / (sums[0] + 1e-6))
