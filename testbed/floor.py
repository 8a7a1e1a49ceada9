"""The least time that a warm frame's operations and bytes allow on one core of this machine."""

import math
import timeit
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from streamfuse import Fuser
from streamfuse.compute.cpu.phases import confined_planes, group_phases
from streamfuse.compute.kernel import LEAVES, Kernel
from streamfuse.compute.plan import Call


class Work(NamedTuple):
    operations: float
    bytes: float


def peak_per_second() -> Work:
    """A matrix product's operations, and the bytes read and written by a copy past L2."""
    matrix = np.ones((1024, 1024), np.float32)
    source, target = np.ones((2, 8 << 20), np.uint8)
    with threadpool_limits(1):
        product = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10))
    copy = min(timeit.repeat(lambda: np.copyto(target, source), number=1, repeat=30))
    return Work(2 * len(matrix) ** 3 / product, 2 * source.nbytes / copy)


def work_of_last_frame(fuser: Fuser) -> Work:
    """Only planes that outlive their phase count as moved. Every call is taken to be FFTs."""
    groups = group_phases(fuser.engine.last_plan.finish())
    confined = confined_planes(groups)
    operations = moved = 0
    for group in groups:
        planes = {p.storage for p in group.inputs + group.outputs if p.fill is None} - confined
        moved += sum(math.prod(plane.shape) * plane.pixel_bytes for plane in planes)
        if isinstance(group, Call):
            points = math.prod(group.outputs[0].shape)
            operations += (len(group.outputs) + 1) * 5 * points * math.log2(points)
        else:
            operations += sum(math.prod(s.grid) * _per_pixel(s.kernel) for s in group.launches)
    return Work(operations, moved)


def _per_pixel(kernel: Kernel) -> int:
    """Arithmetic on scalars alone leaves the loop."""
    varies: list[bool] = []
    for op, args in kernel.operations:
        varies.append(op == "load" if op in LEAVES else any(varies[arg] for arg in args))
    return sum(varies) - sum(op == "load" for op, _ in kernel.operations)
