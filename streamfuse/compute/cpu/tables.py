"""Turning phases into the tables that `driver.py` reads."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streamfuse.compute.cpu.compiling import kernel_address
from streamfuse.compute.cpu.phases import Phase
from streamfuse.compute.cpu.source import RowPointer, rows_of
from streamfuse.compute.plan import Launch, Plane

STRIP_ROWS = 32
_FEWEST_ROWS = 8
"""A thinner strip would be mostly halo."""
_PADDING = 16
"""Columns that keep two threads' tables out of one cache line."""


class PlaneLocation(NamedTuple):
    """Where a plane's first row starts, and the bytes from one row to the next."""

    address: int
    pitch: int
    in_scratch: bool
    """The address counts from a thread's own memory, and the first row is the strip's."""


class PhaseEntry(NamedTuple):
    height: int
    first_sweep: int
    end_sweep: int
    first_strip: int
    """Strips are numbered through all phases."""
    strips: int


class SweepEntry(NamedTuple):
    first_launch: int
    end_launch: int
    halo: int


class LaunchEntry(NamedTuple):
    function: int
    width: int
    first_row: int
    first_output: int
    end_row: int
    inner_top: int
    inner_bottom: int


class RowEntry(NamedTuple):
    """One pointer that a launch takes."""

    address: int
    pitch: int
    in_scratch: int
    step: int
    dy: int
    height: int
    width: int
    reach: int


TYPES = [
    np.dtype([(name, np.int64) for name in entry._fields], align=True)
    for entry in (PhaseEntry, SweepEntry, LaunchEntry, RowEntry)
]


class Tables:
    def __init__(
        self, phases: Sequence[Phase], place: Callable[[Plane], PlaneLocation], threads: int
    ) -> None:
        self._place = place
        self._strips = 0
        self._phases: list[PhaseEntry] = []
        self._sweeps: list[SweepEntry] = []
        self._launches: list[LaunchEntry] = []
        self._rows: list[RowEntry] = []
        for phase in phases:
            self._add_phase(phase, threads)

    def arrays(self) -> list[np.ndarray]:
        tables = self._phases, self._sweeps, self._launches, self._rows
        return [np.array(table, dtype) for table, dtype in zip(tables, TYPES, strict=True)]

    def no_progress(self) -> np.ndarray:
        return np.zeros(1 + self._strips, np.int64)

    def own_table(self) -> np.ndarray:
        """Room for one thread to work out its addresses in."""
        return np.empty((3, len(self._rows) + _PADDING), np.int64)

    def _add_phase(self, phase: Phase, threads: int) -> None:
        first_sweep = len(self._sweeps)
        for sweep in phase.sweeps:
            first_launch = len(self._launches)
            for launch in sweep.launches:
                self._add_launch(launch)
            self._sweeps.append(SweepEntry(first_launch, len(self._launches), sweep.halo))
        threads = min(threads, phase.height // _FEWEST_ROWS) or 1
        strips = threads * -(-phase.height // (threads * STRIP_ROWS))
        entry = PhaseEntry(phase.height, first_sweep, len(self._sweeps), self._strips, strips)
        self._phases.append(entry)
        self._strips += strips

    def _add_launch(self, launch: Launch) -> None:
        pointers, first_row = rows_of(launch.kernel), len(self._rows)
        self._rows += [self._describe(launch, row) for row in pointers]
        span = first_row, first_row + sum(not row.is_output for row in pointers), len(self._rows)
        function = kernel_address(launch.kernel)
        self._launches.append(LaunchEntry(function, launch.grid[1], *span, *_inner_rows(launch)))

    def _describe(self, launch: Launch, row: RowPointer) -> RowEntry:
        plane = (launch.outputs if row.is_output else launch.inputs)[row.argument]
        place = self._place(plane)
        if row.is_output and launch.kernel.outputs[row.argument].is_reduction:
            place = place._replace(pitch=plane.pixel_bytes)
        assert not (row.is_output and plane.reach) or plane.pixel_bytes == 4, "margins are float32"
        return RowEntry(*place, row.step, row.dy, *plane.shape, plane.reach)


def _inner_rows(launch: Launch) -> tuple[int, int]:
    """The range of the grid's rows that read nothing above or below their planes."""
    top, bottom = 0, launch.grid[0]
    for row in rows_of(launch.kernel):
        if row.step and not row.is_output:
            height = launch.inputs[row.argument].shape[0]
            top = max(top, -(row.dy // row.step))
            bottom = min(bottom, (height - 1 - row.dy) // row.step + 1)
    return top, bottom
