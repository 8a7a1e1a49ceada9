"""Giving planes their memory, and reusing it once nothing will read them again."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from streamfuse.compute.plan import Plane


class BufferPool[Buffer]:
    """The buffers of one workspace. Its plans never run at once, so they share the spare ones."""

    def __init__(
        self, allocate: Callable[[Plane], Buffer], layout: Callable[[Plane], Hashable]
    ) -> None:
        self._allocate = allocate
        self._layout = layout
        self._named: dict[Hashable, Buffer] = {}
        self._spare: dict[Hashable, list[Buffer]] = defaultdict(list)

    def named(self, plane: Plane) -> Buffer:
        if plane.name not in self._named:
            self._named[plane.name] = self._allocate(plane)
        return self._named[plane.name]

    def assign(self, uses: Sequence[Iterable[Plane]]) -> dict[Plane, Buffer]:
        """Place every plane, given those in use at each moment of a plan."""
        moments = [dict.fromkeys(plane.storage for plane in planes) for planes in uses]
        last_use = {plane: moment for moment, planes in enumerate(moments) for plane in planes}
        placed: dict[Plane, Buffer] = {}
        for moment, planes in enumerate(moments):
            placed |= {plane: self._take(plane) for plane in planes if plane not in placed}
            for plane in planes:
                if last_use[plane] == moment and plane.name is None:
                    self._spare[self._layout(plane)].append(placed[plane])
        return placed

    def _take(self, plane: Plane) -> Buffer:
        if plane.name is not None:
            return self.named(plane)
        spare = self._spare[self._layout(plane)]
        return spare.pop() if spare else self._allocate(plane)
