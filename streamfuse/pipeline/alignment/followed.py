"""A mapping as it stands now, after the zooms, bumps and changes of size since it was set."""

from functools import partial

import numpy as np

from streamfuse.align.displacement import Displacement
from streamfuse.align.following import Follower, Search, search_at_once
from streamfuse.align.geometry import Size, size_of
from streamfuse.align.outlines import Outlines, correlate
from streamfuse.align.overlay import CELL
from streamfuse.align.reframing import reframed
from streamfuse.align.rig import Rig
from streamfuse.compute.cpu.device import ONE_BLAS_THREAD
from streamfuse.config.align import AlignSettings
from streamfuse.prepare.thermal import Thermal


def warm_up() -> None:
    """Compile what following needs."""
    blank = Outlines(np.zeros((CELL, CELL), np.uint8))
    correlate(blank, blank, np.zeros((1, 2), int))


class FollowedMapping:
    """`sizes` are those of frames that `start` suits. Later frames may have any."""

    def __init__(
        self,
        start: AlignSettings,
        sizes: tuple[Size, Size],
        search: Search | None = None,
        *,
        is_still: bool = False,
    ) -> None:
        self.start = self.settings = start
        self._follow = partial(Follower, search=search or search_at_once, is_still=is_still)
        self._first = self._shown = self._trusted = Rig.from_settings(start, *sizes)
        self._by_sizes = {sizes: self._first}
        self._follower: Follower | None = None
        self._earlier_moves = 0

    @property
    def displacement(self) -> Displacement | None:
        return self._follower.displacement if self._follower else None

    @property
    def is_contradicted(self) -> bool:
        return bool(self._follower and self._follower.is_contradicted)

    @property
    def is_guessed(self) -> bool:
        """Whether a camera has a new shape, and the pictures have not yet shown how it fits."""
        return bool(self._follower and self._follower.is_guessed)

    @property
    def moves(self) -> int:
        return self._earlier_moves + (self._follower.moves if self._follower else 0)

    def update(self, thermal: Thermal, visible: np.ndarray, time: float) -> None:
        sizes = size_of(thermal.plane), size_of(visible)
        follower = self._follower
        if follower is None or follower.rig.sizes != sizes:
            self._earlier_moves = self.moves
            known = self._by_sizes.get(sizes)
            rig, *others = [known] if known else reframed(self._trusted, *sizes)
            follower = self._follower = self._follow(rig, mask=thermal.weight, guesses=others)
        with ONE_BLAS_THREAD:
            follower.update(thermal.plane, visible, time)
        rig = follower.rig
        if not follower.is_guessed:
            self._trusted = self._by_sizes[sizes] = rig
        if rig is not self._shown:
            self._shown = rig
            self.settings = self.start if rig is self._first else rig.as_settings(self.start)
