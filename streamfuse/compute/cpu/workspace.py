"""Giving a plan's planes their places, and running its phases and calls."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain

import numpy as np

from streamfuse.compute.cpu.buffers import Arena, Buffer, aligned_bytes, margin_of, pitch_of
from streamfuse.compute.cpu.compiling import load_driver
from streamfuse.compute.cpu.phases import (
    MAX_HALO,
    LaunchGroup,
    Phase,
    confined_planes,
    group_phases,
)
from streamfuse.compute.cpu.tables import STRIP_ROWS, PlaneLocation, Tables
from streamfuse.compute.cpu.workers import Workers
from streamfuse.compute.device import Array, on_host
from streamfuse.compute.memory import BufferPool
from streamfuse.compute.plan import Call, Plane, Step

_WORK_PER_THREAD = 8_000_000
"""Operations that take about as long as waking a thread does."""
_WORK_PER_RUN = 20_000_000_000
"""Operations of a fraction of a second, after which Python gets to see a Ctrl-C."""
_NAP_SECONDS = 2e-5


class CpuWorkspace:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._planes = BufferPool(
            partial(Buffer, Arena()), lambda p: (p.array_shape, p.dtype, margin_of(p))
        )
        self._strips = BufferPool(
            self._reserve_strip, lambda plane: (pitch_of(plane), margin_of(plane))
        )
        self._rows = BufferPool(
            self._reserve_row, lambda plane: (pitch_of(plane), margin_of(plane))
        )
        self._scratch_size = 0
        self._scratch: list[np.ndarray] = []

    def load(self, steps: Sequence[Step]) -> Callable[[], None]:
        self._workers.settle()
        groups = group_phases(steps)
        sweeps = [s for g in groups for s in (g.sweeps if isinstance(g, Phase) else [g])]
        in_scratch, in_rows = confined_planes(groups), confined_planes(sweeps)
        offsets = self._rows.assign(_uses(steps, in_rows.__contains__))
        offsets |= self._strips.assign(_uses(sweeps, (in_scratch - in_rows).__contains__))
        buffers = self._planes.assign(_uses(groups, lambda plane: plane not in in_scratch))
        self._scratch = [aligned_bytes(self._scratch_size) for _ in range(self._workers.count)]
        # Whatever wrote these could not know how far past their edges this plan reads.
        given = _read_past_edges(steps) - {plane for step in steps for plane in step.outputs}
        actions = _margin_fillers((plane for plane in given if plane.fill is None), buffers)
        place = partial(_place, buffers=buffers, offsets=offsets)
        actions += [
            _bind_call(part, buffers) if isinstance(part, Call) else self._bind_phases(part, place)
            for part in _parts(groups)
        ]

        def run() -> None:
            for action in actions:
                action()

        return run

    def write(self, plane: Plane, array: Array) -> None:
        self._workers.settle()
        self.view(plane)[...] = on_host(array)

    def view(self, plane: Plane) -> np.ndarray:
        return self._planes.named(plane).array

    def _reserve_row(self, plane: Plane) -> PlaneLocation:
        start = self._scratch_size
        self._scratch_size += pitch_of(plane)
        return PlaneLocation(start + margin_of(plane), pitch=0, in_scratch=True)

    def _reserve_strip(self, plane: Plane) -> PlaneLocation:
        rows = [self._reserve_row(plane) for _ in range(STRIP_ROWS + 2 * MAX_HALO)]
        return rows[MAX_HALO]._replace(pitch=pitch_of(plane))

    def _bind_phases(
        self, phases: list[Phase], place: Callable[[Plane], PlaneLocation]
    ) -> Callable[[], None]:
        work = sum(phase.work for phase in phases)
        threads = min(self._workers.count, work // _WORK_PER_THREAD) or 1
        tables = Tables(phases, place, threads)
        take_strips = partial(load_driver(), *tables.arrays())
        own_tables = [tables.own_table() for _ in range(threads)]

        def help_out(progress: np.ndarray, thread: int) -> None:
            scratch = self._scratch[thread].ctypes.data
            while not take_strips(progress, thread / threads, scratch, own_tables[thread]):
                time.sleep(_NAP_SECONDS)

        return lambda: self._workers.share(partial(help_out, tables.no_progress()), threads)


def _parts(groups: Sequence[Phase | Call]) -> list[list[Phase] | Call]:
    """The calls, and the runs of phases between them, which the driver takes in one go."""
    parts: list[list[Phase] | Call] = []
    for group in groups:
        last = parts[-1] if parts else None
        if isinstance(group, Call):
            parts.append(group)
        elif isinstance(last, list) and sum(phase.work for phase in last) < _WORK_PER_RUN:
            last.append(group)
        else:
            parts.append([group])
    return parts


def _read_past_edges(steps: Sequence[Step]) -> set[Plane]:
    launches = [step for step in steps if not isinstance(step, Call)]
    reads = (zip(launch.inputs, launch.kernel.reach, strict=True) for launch in launches)
    return {plane for plane, reach in chain.from_iterable(reads) if reach}


def _uses(
    groups: Sequence[LaunchGroup | Step], wanted: Callable[[Plane], bool]
) -> list[list[Plane]]:
    return [list(filter(wanted, group.inputs + group.outputs)) for group in groups]


def _place(
    plane: Plane, buffers: dict[Plane, Buffer], offsets: dict[Plane, PlaneLocation]
) -> PlaneLocation:
    if plane in offsets:
        return offsets[plane]
    buffer = buffers[plane.storage]
    # A constant plane's rows are alike, so one of them can stay in the cache for all.
    return PlaneLocation(
        buffer.address, buffer.pitch if plane.fill is None else 0, in_scratch=False
    )


def _margin_fillers(
    planes: Iterable[Plane], buffers: dict[Plane, Buffer]
) -> list[Callable[[], None]]:
    return [buffers[plane].margin_filler(plane.reach) for plane in planes if plane.reach]


def _bind_call(call: Call, buffers: dict[Plane, Buffer]) -> Callable[[], None]:
    inputs = [buffers[plane].array for plane in call.inputs]
    outputs = [buffers[plane].array for plane in call.outputs]
    fillers = _margin_fillers(call.outputs, buffers)

    def run() -> None:
        call.function(inputs, outputs)
        for fill in fillers:
            fill()

    return run
