"""Planes in GPU memory, and the launches that work on them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import cupy
import numpy as np

from streamfuse.compute.cuda.batching import batches, is_capturable, place, sizes
from streamfuse.compute.cuda.graphs import Action, Replayed
from streamfuse.compute.cuda.source import NVRTC_OPTIONS, block_threads, cuda_name, cuda_source
from streamfuse.compute.cuda.transfer import Upload
from streamfuse.compute.device import Array
from streamfuse.compute.kernel import Kernel
from streamfuse.compute.memory import BufferPool
from streamfuse.compute.plan import Call, Plane, Step


class CudaWorkspace:
    def __init__(self) -> None:
        self._pool = BufferPool(_allocate, lambda plane: (plane.array_shape, plane.dtype))
        self._uploads: dict[Plane, Upload] = {}
        self._compiled: dict[Kernel, Any] = {}

    def load(self, steps: Sequence[Step]) -> Callable[[], None]:
        batched = batches(steps)
        arrays = place(self._pool, batched)
        actions: list[Action] = []
        for capturable, stretch in groupby(batched, lambda batch: is_capturable(batch[0])):
            bound = [self._bind(batch, arrays) for batch in stretch]
            actions += [Replayed(bound)] if capturable else bound

        def run() -> None:
            for action in actions:
                action()

        return run

    def write(self, plane: Plane, array: Array) -> None:
        target = self.view(plane)
        if isinstance(array, cupy.ndarray):
            target[...] = array
        elif plane.is_scalar:
            target.fill(array)
        else:
            if plane not in self._uploads:
                self._uploads[plane] = Upload(target)
            self._uploads[plane](array)

    def view(self, plane: Plane) -> Array:
        return self._pool.named(plane)

    def _bind(self, batch: list[Step], arrays: dict[Plane | Step, Array]) -> Action:
        first = batch[0]
        if isinstance(first, Call):
            outputs = [arrays[first]] if first in arrays else [arrays[p] for p in first.outputs]
            return partial(first.function, [arrays[p] for p in first.inputs], outputs)
        kernel, (height, width) = self._kernel(first.kernel), first.grid
        used = [arrays[plane.storage] for step in batch for plane in step.inputs + step.outputs]
        table = cupy.asarray(np.array([array.data.ptr for array in used], np.uint64))
        arguments = table, *map(np.int32, sizes(first))

        # The table holds bare pointers, so the arrays must be kept alive beside it.
        def launch(kept: list[Array] = used) -> None:
            kernel((height, len(batch)), (block_threads(width),), arguments)

        return launch

    def _kernel(self, kernel: Kernel) -> Any:
        if kernel not in self._compiled:
            source, name = cuda_source(kernel), cuda_name(kernel)
            self._compiled[kernel] = cupy.RawKernel(source, name, options=NVRTC_OPTIONS)
        return self._compiled[kernel]


def _allocate(plane: Plane) -> Array:
    if plane.contents:
        return cupy.asarray(plane.contents())
    return cupy.full(plane.array_shape, plane.fill or 0, plane.dtype)
