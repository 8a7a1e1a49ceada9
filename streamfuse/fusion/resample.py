"""Halving and doubling a grid. Pixel centres lie as in `cv2.resize`."""

from collections.abc import Sequence

from streamfuse.compute.formula import Block, Value, correlate
from streamfuse.compute.plan import Plan, Plane, Shape, constant, halved

_HALVING_TAPS = (1 / 8, 3 / 8, 3 / 8, 1 / 8)


def reduced(fine: Value) -> Value:
    return correlate(correlate(fine, _HALVING_TAPS, axis=1), _HALVING_TAPS, axis=0)


def reduce(plan: Plan, plane: Plane) -> Plane:
    if plane not in plan.halves:
        plan.halves[plane] = plan.run(reduced, plane, grid=halved(plane.shape))
    return plan.halves[plane]


def expanded(coarse: Value) -> list[Value]:
    """The four fine pixels under a coarse one, row by row, interpolated bilinearly."""
    across = [0.75 * coarse + 0.25 * coarse.at(0, dx) for dx in (-1, 1)]
    return [0.75 * value + 0.25 * value.at(dy, 0) for dy in (-1, 1) for value in across]


def _doubled(coarse: Value, fine: Value) -> Block:
    return Block(expanded(coarse))


def double(plan: Plan, coarse: Plane, like: Plane) -> Plane:
    """`like` only gives the size, which may be odd."""
    return plan.run(_doubled, coarse, like)


def double_through(plan: Plan, coarse: Plane, grids: Sequence[Plane]) -> Plane:
    """Climb back up `grids`, which are each a halving of the one before."""
    for finer in reversed(grids):
        coarse = double(plan, coarse, finer)
    return coarse


class Ladder:
    """One plane on any halving of the `finest` grid. Each is recorded when first asked for."""

    def __init__(self, plan: Plan, plane: Plane, *, finest: Shape) -> None:
        self._plan, self._own, self._planes = plan, plane.shape, {plane.shape: plane}
        finest = max(finest, plane.shape)
        self._grids = [halved(finest, times) for times in range(max(finest).bit_length() + 1)]

    def __contains__(self, grid: Shape) -> bool:
        return grid in self._grids

    def __getitem__(self, grid: Shape) -> Plane:
        if grid not in self._planes:
            if grid > self._own:
                plane = double(self._plan, self[halved(grid)], constant(0, grid))
            else:
                plane = reduce(self._plan, self[self._grids[self._grids.index(grid) - 1]])
            self._planes[grid] = plane
        return self._planes[grid]


def under(fine: Value) -> list[Value]:
    """The four pixels of a fine plane that `expanded` gives values for."""
    return [fine.at(dy, dx) for dy in (0, 1) for dx in (0, 1)]


def add_expanded(fine: Value, coarse: Value, *, sign: int = 1) -> Block:
    return Block([a + sign * b for a, b in zip(under(fine), expanded(coarse), strict=True)])
