"""The compiled loop that feeds rows to kernels, so that phase after phase runs without the GIL.

`compiling.load_driver` compiles it, and `tables.py` builds its tables.
"""

from typing import Any

import numpy as np
from numba import boolean, float32, float64, from_dtype, int64, njit

from streamfuse.compute.cpu.intrinsics import call_kernel, claim, count_up, peek, pointer
from streamfuse.compute.cpu.tables import TYPES

# About as long as falling asleep and waking takes.
MOST_LOOKS = 100_000

# The lines of `work`, a thread's own table with one column for each pointer.
ORIGIN, STRIDE, ADDRESS = range(3)


@njit(inline="always")
def mirror(index: int, length: int) -> int:
    while not 0 <= index < length:
        index = -1 - index if index < 0 else 2 * length - 1 - index
    return index


@njit(inline="always")
def fill_margins(address: int, width: int, reach: int) -> None:
    row = pointer(address, float32)
    for x in range(reach):
        row[-1 - x] = row[mirror(x, width)]
        row[width + x] = row[mirror(width + x, width)]


@njit(inline="always")
def run_row(launch: Any, rows: np.ndarray, y: int, work: np.ndarray) -> None:
    for index in range(launch.first_row, launch.end_row):
        work[ADDRESS, index] = work[ORIGIN, index] + y * work[STRIDE, index]
    if not launch.inner_top <= y < launch.inner_bottom:
        for index in range(launch.first_row, launch.first_output):
            row = rows[index]
            line = y * row.step + row.dy
            work[ADDRESS, index] += (mirror(line, row.height) - line) * row.pitch
    call_kernel(launch.function, work[ADDRESS, launch.first_row :].ctypes.data, launch.width)
    for index in range(launch.first_output, launch.end_row):
        fill_margins(work[ADDRESS, index], rows[index].width, rows[index].reach)


@njit(inline="always")
def run_strip(
    phase: Any,
    strip: int,
    sweeps: np.ndarray,
    launches: np.ndarray,
    rows: np.ndarray,
    scratch: int,
    work: np.ndarray,
) -> None:
    top, bottom = strip * phase.height // phase.strips, (strip + 1) * phase.height // phase.strips
    for sweep in sweeps[phase.first_sweep : phase.end_sweep]:
        first, end = sweep.first_launch, sweep.end_launch
        for index in range(launches[first].first_row, launches[end - 1].end_row):
            row = rows[index]
            base = row.address + row.in_scratch * (scratch - top * row.pitch)
            work[ORIGIN, index] = base + row.dy * row.pitch
            work[STRIDE, index] = row.step * row.pitch
        for y in range(max(top - sweep.halo, 0), min(bottom + sweep.halo, phase.height)):
            for index in range(first, end):
                run_row(launches[index], rows, y, work)


SIGNATURE = boolean(
    *(from_dtype(each)[::1] for each in TYPES), int64[::1], float64, int64, int64[:, ::1]
)


# Nothing is allocated here, and counting references to the tables would make threads contend.
@njit(nogil=True, error_model="numpy", _nrt=False)
def take_strips(
    phases: np.ndarray,
    sweeps: np.ndarray,
    launches: np.ndarray,
    rows: np.ndarray,
    progress: np.ndarray,
    home: float,
    scratch: int,
    work: np.ndarray,
) -> bool:
    """Run the strips that no other thread has taken. False if a phase was long in coming.

    `progress` counts the finished strips, and then marks each that is taken. A thread starts each
    phase at its `home`, a share of the height, where its cache holds the last phase's results.
    """
    finished = progress.ctypes.data
    for phase in phases:
        looks = 0
        while peek(finished) < phase.first_strip:
            looks += 1
            if looks > MOST_LOOKS:
                return False
        for turn in range(phase.strips):
            strip = (int(home * phase.strips) + turn) % phase.strips
            if claim(progress[1 + phase.first_strip + strip :].ctypes.data):
                run_strip(phase, strip, sweeps, launches, rows, scratch, work)
                count_up(finished)
    return True
