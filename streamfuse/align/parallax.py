"""The displacement that one homography leaves: near things, and the faults of a rig."""

import cv2
import numpy as np

from streamfuse.align.baseline import Baseline, line
from streamfuse.align.bodies import Bodies, EmptyScene
from streamfuse.align.displacement import Displacement
from streamfuse.align.geometry import between_nodes, resizing
from streamfuse.align.outlines import Outlines, correlate
from streamfuse.align.overlay import Overlay
from streamfuse.align.votes import NEAR, Votes, blur, spread, vote, where_shown

_LINE_REACH = 1.5
"""How much further than a wide look a look along the baseline reaches."""
_LEAST_PEAK = 1.5
_HANDICAP = 0.25
"""What a match loses far from its resting place. The next edge in a row fits nearly as well."""
_LASTING_LOOKS = 4
_CHANGE = 0.15
"""The share by which thermal contrast changes where something has come or gone."""
_NEWEST_SHARE, _KEPT_SHARE = 0.6, 0.85
"""What a look counts for, and what is left of a body's votes after one that does not find it."""
_UNSEEN = (0.3, 0.8)
"""Grid pixels up to which thermal stays in place, and from which it is moved in full."""
_PLAY = 0.3
"""Grid pixels by which an estimate may waver before the picture follows it."""


class Parallax:
    """Estimates the displacement of one video, or of one still by a single wide look.

    A wide look searches in every direction. It finds where things rest, and the baseline. The
    cheaper looks between search along the baseline alone. Planes hold a value for each cell.
    """

    displacement: Displacement | None = None
    """None while nothing has to move. It stays the same object until it changes."""
    is_quiet = False
    """Whether the last look found nothing near that moves, so that the next can wait."""

    def __init__(self, baseline: Baseline | None = None) -> None:
        self.baseline = baseline or Baseline()
        self._empty: tuple[Overlay, EmptyScene] | None = None
        self._wide_looks = 0
        self._planes: np.ndarray = np.zeros((15, 1, 1), np.float32)

    def look_wide(self, overlay: Overlay, ir: Outlines, votes: Votes) -> None:
        """Take in votes over shifts in every direction."""
        self._fit_to(overlay)
        votes = Votes(votes.weight * ir.visibility, votes.shift)
        self.baseline.learn(Votes(votes.weight, votes.shift - self._resting))
        self._wide_looks += 1
        share = (1 - self._near_bodies) / min(self._wide_looks, _LASTING_LOOKS)
        self._lasting += (votes.summed() - self._lasting) * share
        self._contrast_then[:] = ir.contrast
        self._rest(ir)
        if self._wide_looks == 1:
            self._recent[:] = votes.summed()
            self._show(overlay, where_shown(self._resting, ir), play=0)

    def look_along(
        self, overlay: Overlay, ir: np.ndarray, vis: np.ndarray, *, is_fixed: bool
    ) -> None:
        """Take in a pair of pictures on the overlay, from a camera that `is_fixed` or moves."""
        self._fit_to(overlay)
        across = self.baseline.across
        aside = np.einsum("i,irc->rc", across, self._resting) * across[:, None, None]
        thermal, visible = Outlines(ir, overlay.clear), Outlines(_moved(overlay, vis, aside))
        self._drop_what_has_gone(thermal)
        bodies = self._take_votes(
            overlay, self._bodies_in(overlay, ir, is_fixed), thermal, visible, aside
        )
        field = spread(Votes.from_sums(self._recent), thermal, self._resting)
        field = where_shown(field, thermal, np.sign(bodies.share))
        if bodies:
            field = bodies.laid_over(field, self._walking, self._resting)
        self.baseline.look_across(bodies, thermal, visible, overlay.reach)
        change = np.hypot(*(field - self._shown)) * thermal.visibility
        nearness = np.hypot(*(field - self._resting)) * bodies.share
        self.is_quiet = max(change.max(), nearness.max()) < NEAR
        self._show(overlay, field, play=_PLAY)

    def _take_votes(
        self, overlay: Overlay, bodies: Bodies, ir: Outlines, vis: Outlines, aside: np.ndarray
    ) -> Bodies:
        """Gives the bodies that voted. `vis` was moved `aside`, onto the baseline."""
        along = self.baseline.along
        shifts = line(along, round(_LINE_REACH * overlay.reach))
        products = correlate(ir, vis, shifts)
        resting = np.einsum("i,irc->rc", along, self._resting)
        away = np.abs(np.subtract.outer(shifts.astype(np.float32) @ along, resting))
        products *= 1 - _HANDICAP * np.clip(away / (2 * NEAR) - 0.6, 0, 1)
        if bodies:
            bodies = bodies.parted(products, ir, vis)
            weight, shift = bodies.vote(products, shifts, ir, vis)
            # Somebody who walks into smoke is still as near as before.
            earlier = bodies.remembered(self._walking) * (_KEPT_SHARE - _NEWEST_SHARE * weight)
            self._walking[:] = earlier + Votes(weight, shift + aside).summed() * _NEWEST_SHARE
            # A near body says nothing of what lies around it.
            products *= cv2.dilate(bodies.share, np.ones((3, 3))) == 0
        else:
            self._walking[:] = 0
        self._near_bodies[:] = np.minimum(4 * blur(bodies.share, 1.5), 1)
        weight, shift = vote(products, shifts, ir, vis, least_peak=_LEAST_PEAK)
        cells = Votes((weight * ir.visibility) ** 2, shift + aside)  # Chance matches are weak.
        self._recent += (cells.summed() - self._recent) * _NEWEST_SHARE
        return bodies

    def _rest(self, ir: Outlines) -> None:
        self._resting[:] = spread(Votes.from_sums(self._lasting), ir, np.zeros_like(self._resting))

    def _drop_what_has_gone(self, ir: Outlines) -> None:
        """A near thing that a wide look saw must not leave its displacement behind when it goes."""
        now, then = ir.contrast, self._contrast_then
        has_changed = blur(np.abs(now - then), 2) > _CHANGE * blur(now + then, 2)
        has_gone = has_changed & (np.hypot(*Votes.from_sums(self._lasting).shift) > 2 * NEAR)
        if has_gone.any():
            self._lasting *= ~has_gone
            self._rest(ir)

    def _bodies_in(self, overlay: Overlay, ir: np.ndarray, is_fixed: bool) -> Bodies:
        if not is_fixed:
            self._empty = None
            return Bodies(np.zeros_like(self._near_bodies))
        if self._empty is None or self._empty[0] is not overlay:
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
        if self._planes.shape[1:] != overlay.cells[::-1]:
            self._planes = planes = np.stack(
                [cv2.resize(each, overlay.cells) for each in self._planes]
            )
            # The sums of votes: of wide looks, of the last looks' cells, and of their bodies.
            self._lasting: np.ndarray = planes[0:3]
            self._recent: np.ndarray = planes[3:6]
            self._walking: np.ndarray = planes[6:9]
            self._resting: np.ndarray = planes[9:11]
            self._shown: np.ndarray = planes[11:13]
            self._near_bodies: np.ndarray = planes[13]
            self._contrast_then: np.ndarray = planes[14]


def _moved(overlay: Overlay, picture: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Each cell shows what lies so far from it."""
    if np.abs(shifts).max() <= 0.5:
        return picture
    nodes = np.pad(shifts, ((0, 0), (1, 2), (1, 2)), "edge") + np.moveaxis(overlay.nodes, -1, 0)
    x, y = (between_nodes(plane, overlay.size) for plane in nodes)
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
