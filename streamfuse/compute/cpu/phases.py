"""Grouping launches into phases: runs that can go strip by strip, with no barrier inside.

A thread takes a strip through all of a phase's launches while it is in cache. Where a launch reads
neighbouring rows, those before it compute a few rows more than the strip, its halo. Launches that
need only each other's current row form a sweep, and take turns on each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from streamfuse.compute.plan import Call, Launch, Plane, Step

MAX_HALO = 4
"""Past this, computing rows twice costs more than a barrier."""


@dataclass(eq=False)
class LaunchGroup:
    launches: list[Launch] = field(default_factory=list, kw_only=True)

    @property
    def inputs(self) -> list[Plane]:
        return [plane for launch in self.launches for plane in launch.inputs]

    @property
    def outputs(self) -> list[Plane]:
        return [plane for launch in self.launches for plane in launch.outputs]


@dataclass(eq=False)
class Sweep(LaunchGroup):
    halo: int


@dataclass(eq=False)
class Phase(LaunchGroup):
    height: int
    _depth: dict[Plane, int] = field(default_factory=dict)
    """For each plane made here, the halo that its making has used up."""

    def take(self, launch: Launch) -> bool:
        """Add the launch, unless it needs a barrier first."""
        if launch.grid[0] != self.height:
            return False
        depth = 0
        for plane, argument, reach in zip(
            launch.inputs, launch.kernel.inputs, _row_reach(launch), strict=True
        ):
            if plane in self._depth:
                if argument.step == 2 or plane.shape[0] != self.height:
                    return False
                depth = max(depth, self._depth[plane] + reach)
        if depth > MAX_HALO:
            return False
        self.launches.append(launch)
        self._depth |= dict.fromkeys(launch.outputs, depth)
        return True

    @cached_property
    def sweeps(self) -> list[Sweep]:
        sweeps: list[Sweep] = []
        made: set[Plane] = set()
        for launch, halo in zip(self.launches, self._halos(), strict=True):
            reads = zip(launch.inputs, _row_reach(launch), strict=True)
            if not sweeps or halo != sweeps[-1].halo or any(p in made and dy for p, dy in reads):
                sweeps.append(Sweep(halo))
                made = set()
            sweeps[-1].launches.append(launch)
            made.update(launch.outputs)
        return sweeps

    def _halos(self) -> list[int]:
        needed: dict[Plane, int] = {}
        halos = []
        for launch in reversed(self.launches):
            halos.append(max(needed.get(plane, 0) for plane in launch.outputs))
            for plane, reach in zip(launch.inputs, _row_reach(launch), strict=True):
                needed[plane] = max(needed.get(plane, 0), halos[-1] + reach)
        return halos[::-1]

    @cached_property
    def work(self) -> int:
        """Operations in all, once every launch is in."""
        return self.height * sum(s.grid[1] * len(s.kernel.operations) for s in self.launches)


def _row_reach(launch: Launch) -> list[int]:
    return [max(map(abs, offsets), default=0) for offsets in launch.kernel.rows]


def group_phases(steps: Sequence[Step]) -> list[Phase | Call]:
    groups: list[Phase | Call] = []
    made_in: dict[Plane, int] = {}
    for step in steps:
        if isinstance(step, Call):
            groups.append(step)
            index = len(groups) - 1
        else:
            index = _place(step, groups, [made_in.get(p.storage, -1) for p in step.inputs])
        made_in |= dict.fromkeys(step.outputs, index)
    return groups


def _place(launch: Launch, groups: list[Phase | Call], makers: list[int]) -> int:
    """Put a launch in the last phase or a new one. `makers` are the groups that make its inputs.

    One that boils planes down goes back to the phase that makes them, while they are in cache.
    """
    latest = max(makers, default=-1)
    planes = sum(not output.is_reduction for output in launch.kernel.outputs)
    for index in (latest if makers.count(latest) > planes else -1, len(groups) - 1):
        if index >= 0 and isinstance(phase := groups[index], Phase) and phase.take(launch):
            return index
    groups.append(phase := Phase(launch.grid[0]))
    phase.take(launch)
    return len(groups) - 1


def confined_planes(groups: Sequence[LaunchGroup | Call]) -> set[Plane]:
    """The planes that only the group that makes them reads, and that need not be stored whole."""
    made_in = {
        plane: group
        for group in groups
        if isinstance(group, LaunchGroup)
        for launch in group.launches
        for plane in launch.outputs
        if plane.name is None and plane.shape[0] == launch.grid[0] > 1
    }
    escaping = {
        plane.storage
        for group in groups
        for plane in group.inputs
        if made_in.get(plane.storage) is not group
    }
    return made_in.keys() - escaping
