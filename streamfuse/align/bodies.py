"""Warm things that move before a fixed camera. Each is at one distance, and is shifted whole."""

import cv2
import numpy as np

from streamfuse.align.outlines import Outlines, cell_means
from streamfuse.align.overlay import CELL
from streamfuse.align.votes import Votes, blur, carried, soft_maximum

_WARMER = 14
"""Grey levels above the empty scene."""
_FADING = 0.01
"""The share by which a body that stays sinks into the scene at each look."""
_FEWEST_CELLS, _LARGEST_SHARE = 4, 0.35
_FAINT, _PLAIN = 0.72, 1.05
"""Pooled correlations from which a body counts at all, and in full. Chance scatters by 0.3."""
_SHARPNESS = 12.0
_DOUBT = 0.01
"""The weight of a vote that moves a body halfway."""
_MOST_PARALLAX = 0.45
"""As a share of a body's side. Both grow with nearness, so a small one cannot be far displaced."""
_OWN_MATCH = 0.15
"""The correlation at another shift that shows a part to be somebody else, further away."""


class Bodies:
    """`cover` is how much of each cell is warm. Cells that touch and have one `kind` are a body."""

    def __init__(self, cover: np.ndarray, *kinds: np.ndarray) -> None:
        members = []
        for kind in kinds or [cover > 0]:
            count, labels = cv2.connectedComponents(kind.view(np.uint8), connectivity=4)
            members.append(labels.ravel() == np.arange(1, count)[:, None])
        every = np.concatenate(members)
        self._members = every[every.sum(axis=1) >= _FEWEST_CELLS].astype(np.float32)
        self._cover = self._members * cover.ravel()
        self.share = self._cover.sum(axis=0).reshape(cover.shape)
        """How much of each cell any body fills."""

    def __bool__(self) -> bool:
        return bool(len(self._members))

    def parted(self, products: np.ndarray, ir: Outlines, vis: Outlines) -> "Bodies":
        """Without what only touches a body in the picture, as a crowd behind a near person does."""
        pooled = products.reshape(len(products), -1) @ self._cover.T
        chosen = self._painted(pooled.argmax(axis=0)).astype(int)
        chance = blur(self.share**2 * ir.energy * (vis.energy + 0.02), 0.7)
        match = blur(products * self.share, 1.0) / np.sqrt(chance + 0.06**2)
        nearby = np.clip(chosen + np.arange(-2, 3)[:, None, None], 0, len(products) - 1)
        with_body, best = np.take_along_axis(match, nearby, 0).max(axis=0), match.max(axis=0)
        is_other = (best > _OWN_MATCH) & (with_body < best / 2)
        return Bodies(self.share, *((self.share > 0) & kind for kind in (is_other, ~is_other)))

    def vote(self, products: np.ndarray, shifts: np.ndarray, ir: Outlines, vis: Outlines) -> Votes:
        """One vote for each body, from all its outlines, so that a faint one is still found."""
        chance = self._cover**2 @ (ir.energy * (vis.energy + 0.02)).ravel()
        match = products.reshape(len(shifts), -1) @ self._cover.T / np.sqrt(chance + 1e-3)
        weight = np.clip((match.max(axis=0) - _FAINT) / (_PLAIN - _FAINT), 0, 1)
        sharpness, shift = soft_maximum(match, shifts, _SHARPNESS)
        return Votes(self._painted(weight * sharpness), self._painted(shift))

    def remembered(self, sums: np.ndarray) -> np.ndarray:
        """Each body's mean of earlier votes, over all the cells that it fills now."""
        return self._painted(sums.reshape(3, -1) @ self._cover.T / self._cover.sum(axis=1))

    def laid_over(self, ground: np.ndarray, sums: np.ndarray, resting: np.ndarray) -> np.ndarray:
        """The shifts of the `ground`, but one for all of each body and a margin around it.

        `sums` holds the weights and weighted shifts of votes. A body with none stays `resting`.
        """
        planes = np.concatenate([sums, resting]).reshape(5, -1)
        means = planes @ self._cover.T / self._cover.sum(axis=1)
        parallax = (means[1:3] - means[0] * means[3:]) / (means[0] + _DOUBT)
        side = CELL * np.sqrt(self._members.sum(axis=1))
        shift = self._painted(means[3:] + parallax * (np.hypot(*parallax) < _MOST_PARALLAX * side))
        say = self.share * (1 + np.hypot(*(shift - resting)))  # The nearer hides the further.
        moved = blur(carried(np.stack([say, *(say * shift), self.share]), shift), 0.7)
        within = np.minimum(4 * moved[3], 1)
        return ground + within * (moved[1:3] / (moved[0] + 1e-9) - ground)

    def _painted(self, values: np.ndarray) -> np.ndarray:
        return (values @ self._members).reshape(*values.shape[:-1], *self.share.shape)


class EmptyScene:
    """What thermal shows with nobody there."""

    def __init__(self, picture: np.ndarray) -> None:
        self._scene = cv2.pyrDown(picture).astype(np.float32)

    def bodies_in(self, picture: np.ndarray) -> Bodies:
        warmth = cv2.pyrDown(picture) - self._scene
        is_warm = warmth > _WARMER + max(float(np.median(warmth[::8, ::8])), 0)
        self._scene += warmth * np.where(is_warm, np.float32(_FADING), np.float32(0.3))
        # A coat is often no warmer than the street, and parts a head from its legs.
        solid = cv2.morphologyEx(is_warm.view(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 3)))
        cover = cell_means(solid.astype(np.float32), scale=2)
        cover = np.minimum(2 * cover, 1) * (cover > 0.1)
        if np.count_nonzero(cover) > _LARGEST_SHARE * cover.size:  # The whole picture has changed.
            self._scene, cover = cv2.pyrDown(picture).astype(np.float32), 0 * cover
        return Bodies(cover)
