"""The thermal picture as the colours and layouts need it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

import numpy as np

from streamfuse.frame import Frame


class HeatPicture:
    """One thermal picture in the output's view. What is derived from it is made once.

    `plane` is uint8 in 0..255, at any size. `cover` has that size, and is 0 where thermal does not
    reach; None is everywhere.
    """

    def __init__(self, plane: np.ndarray, cover: np.ndarray | None = None) -> None:
        self.plane = plane
        self.cover = cover
        self._derived: tuple[object, np.ndarray | None, Any] | None = None

    def derived[Item](
        self, key: object, weight: np.ndarray | None, make: Callable[[], Item]
    ) -> Item:
        """What `make` gives, kept for as long as `key` and `weight` stay the same."""
        last = self._derived
        if last is None or last[0] != key or last[1] is not weight:
            last = self._derived = key, weight, make()
        return cast(Item, last[2])

    @cached_property
    def picture(self) -> Frame:
        """Black where thermal does not reach."""
        return Frame(0, self.plane if self.cover is None else self.plane * (self.cover > 0))
