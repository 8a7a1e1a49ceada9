"""One wide look at a pair: whether it bears a rig out, and how the rig could be better."""

from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.align.carrying import agreeing
from streamfuse.align.clip import held_size
from streamfuse.align.geometry import project, resize, side_of
from streamfuse.align.outlines import Outlines, correlate
from streamfuse.align.overlay import Overlay
from streamfuse.align.rig import Lens, Rig
from streamfuse.align.view import Scene, View
from streamfuse.align.votes import vote

_LEAST_PEAK = 2.8
_NEAR = 4
"""Grid pixels within which a match speaks for the rig."""
_CONFIRMING, _CHANCE = 0.025, 0.008
"""Mean votes near the rig. Registered pairs have about 0.25, and unrelated ones under 0.01."""
_CHANCE_LIKENESS = 12.0
"""Over three scales. Registered pairs have over 14, and nine in ten unrelated ones under 10."""
_DETAILED, _SHARED = 0.18, 0.045
"""Shares of cells with a sharp outline: in each picture, and in both at once."""
_STEADY, _LEAST_GLANCE = 0.65, (4.5, 1, 1)
"""The factor by which each figure of a glance may change unnoticed, and what is mere noise."""
_FEWEST_CELLS = 40


class Check:
    def __init__(self, overlay: Overlay, ir: np.ndarray, vis: np.ndarray) -> None:
        self._overlay = overlay
        thermal, visible = self._pictures = overlay.pictures(ir, vis)
        self.ir, self._vis = Outlines(thermal, overlay.clear), Outlines(visible)
        side = 2 * overlay.reach + 1
        shifts = np.indices((side, side)).reshape(2, -1)[::-1].T - overlay.reach
        shifts = shifts[np.hypot(*shifts.T) < overlay.reach + 1]
        products = correlate(self.ir, self._vis, shifts)
        self.votes = vote(products, shifts, self.ir, self._vis, least_peak=_LEAST_PEAK)
        self._support = float((self.votes.weight * (np.hypot(*self.votes.shift) < _NEAR)).mean())

    @property
    def confirms(self) -> bool:
        return self._support > _CONFIRMING

    @property
    def is_telling(self) -> bool:
        """Whether there are more matches than chance gives."""
        return self._support > _CHANCE or self.votes.weight.mean() > 3 * _CONFIRMING

    @property
    def questions(self) -> bool:
        """Whether both pictures are full of outlines, and too few match. Darkness does not."""
        if self.confirms:
            return False
        ours, theirs = self.ir.firmness, self._vis.firmness
        return min(ours.mean(), theirs.mean()) > _DETAILED and (ours * theirs).mean() > _SHARED

    @property
    def contradicts(self) -> bool:
        """Whether not even the broad shapes agree, as they still do in grass or in glare."""
        if self.is_telling or not self.questions:
            return False
        total, (thermal, visible) = self.ir.likeness(self._vis), self._pictures
        for step in (2, 4):
            thermal, visible = cv2.pyrDown(thermal), cv2.pyrDown(visible)
            clear = self._overlay.clear[::step, ::step]
            total += Outlines(thermal, clear).likeness(Outlines(visible))
        return total < _CHANCE_LIKENESS

    def has_lost_the_match_of(self, before: "Check") -> bool:
        """Whether a good match is gone, though both pictures show as much as they did."""
        if self._support > _CHANCE or before._support < 3 * _CONFIRMING:
            return False
        pairs = (self.ir, before.ir), (self._vis, before._vis)
        return all(now.firmness.mean() > 0.7 * then.firmness.mean() for now, then in pairs)

    def better_rig(self) -> Rig | None:
        """The rig that most of the matches, all over the picture, call for."""
        overlay, is_sure = self._overlay, self.votes.weight > 0.4
        before = overlay.cell_centres()[is_sure]
        after = before + self.votes.shift[:, is_sure].T
        agreed = agreeing(before, after, 1.5, side_of(overlay.size))
        if agreed.sum() < max(_FEWEST_CELLS, 0.6 * len(before)):
            return None
        return overlay.rig.moved(*(project(overlay.to_visible, p[agreed]) for p in (before, after)))


class Glance(NamedTuple):
    """A look that is too coarse to see a pixel or two."""

    likeness: float = 0.0
    """How well the rig fits."""
    ir_contrast: float = 0.0
    vis_contrast: float = 0.0

    def differs_from(self, other: "Glance") -> bool:
        now, then = np.maximum([self, other], _LEAST_GLANCE)
        return bool((np.minimum(now, then) < _STEADY * np.maximum(now, then)).any())


def glance(overlay: Overlay, ir: np.ndarray, vis: np.ndarray) -> Glance:
    if not overlay.is_usable:
        return Glance()
    halves = overlay.halves(ir, vis)
    thermal, visible = Outlines(halves[0], overlay.clear[::2, ::2]), Outlines(halves[1])
    return Glance(thermal.likeness(visible), thermal.mean_contrast, visible.mean_contrast)


def scene_of(rig: Rig, ir: np.ndarray, vis: np.ndarray, mask: np.ndarray | None) -> Scene:
    """A pair for the search in space. It holds copies, so the search may run on another thread."""
    return [(_view(ir, rig.ir_lens, mask), _view(vis, rig.vis_lens, None))]


def _view(picture: np.ndarray, lens: Lens | None, mask: np.ndarray | None) -> View:
    size = picture.shape[1], picture.shape[0]
    small = resize(picture, held_size(size)).copy()
    if lens:
        small = lens.straightened(small)
        mask = None if mask is None else lens.straightened(mask.astype(np.float32))
    return View([small], size=size, mask=mask)
