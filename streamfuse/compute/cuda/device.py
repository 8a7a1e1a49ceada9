"""An NVIDIA GPU as a device. Importing this needs CuPy."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import cupy
import numpy as np
from cupy.cuda import cufft
from cupyx.scipy.fft import get_fft_plan
from cupyx.scipy.ndimage import map_coordinates

from streamfuse.compute.cuda.batching import Capturable
from streamfuse.compute.cuda.self_test import check_device
from streamfuse.compute.cuda.transfer import download
from streamfuse.compute.cuda.workspace import CudaWorkspace
from streamfuse.compute.device import Array, ArrayFunction, runs, wrapped_mirror
from streamfuse.compute.plan import Shape

_PART = 1 << 17
"""Items that keep the GPU busy, in a few hundred megabytes."""


class CudaDevice:
    name = "cuda"
    partials_per_row = 1
    library = cupy

    def __init__(self) -> None:
        self._gpu = cupy.cuda.Device()
        self._stream = cupy.cuda.Stream(non_blocking=True)
        model = cupy.cuda.runtime.getDeviceProperties(self._gpu.id)["name"]
        self.description = f"GPU {self._gpu.id}, {model.decode()}"

    def workspace(self) -> CudaWorkspace:
        return CudaWorkspace()

    @contextmanager
    def working(self) -> Iterator[None]:
        with cupy.cuda.Device(self._gpu.id):
            callers = cupy.cuda.get_current_stream()
            self._stream.wait_event(callers.record())
            try:
                with self._stream:
                    yield
            finally:
                callers.wait_event(self._stream.record())

    def to_device(self, array: Array) -> Array:
        return cupy.asarray(array)

    def to_host(self, array: Array) -> np.ndarray:
        with cupy.cuda.Device(self._gpu.id):
            return download(array)

    def filter_bank(self, spectra: np.ndarray, shape: Shape, border: int) -> ArrayFunction:
        axes = zip(shape, spectra.shape[1:], strict=True)
        rows, columns = (wrapped_mirror(length, padded, border) for length, padded in axes)
        padding = cupy.asarray((rows[:, None] * shape[1] + columns).astype(np.int32))
        gains = cupy.asarray((spectra / padding.size).astype(np.float32))
        transformed = cupy.full(padding.shape, 0, np.complex64)
        forward = get_fft_plan(transformed).fft
        inverse = get_fft_plan(cupy.full(gains.shape, 0, np.complex64), axes=(1, 2)).fft

        def apply(inputs: list[Array], outputs: list[Array]) -> None:
            filtered = outputs[0].view(np.complex64).reshape(gains.shape)
            inputs[0].view(np.complex64).take(padding, out=transformed)
            forward(transformed, transformed, cufft.CUFFT_FORWARD)
            cupy.multiply(transformed, gains, out=filtered)
            inverse(filtered, filtered, cufft.CUFFT_INVERSE)

        return Capturable(apply, stacked=True)

    def fourier(self, shape: Shape, *, inverse: bool) -> ArrayFunction:
        fft = get_fft_plan(cupy.full(shape, 0, np.complex64)).fft
        direction = cufft.CUFFT_INVERSE if inverse else cufft.CUFFT_FORWARD

        def apply(inputs: list[Array], outputs: list[Array]) -> None:
            for planes in zip(inputs, outputs, strict=True):
                source, target = (plane.view(np.complex64).reshape(shape) for plane in planes)
                fft(source, target, direction)

        return Capturable(apply)

    def in_parts[Item](self, task: Callable[[slice], Item], count: int) -> list[Item]:
        return list(map(task, runs(count, _PART)))

    def algebra(self) -> AbstractContextManager[object]:
        return nullcontext()

    def warp(self, map_x: np.ndarray, map_y: np.ndarray) -> Callable[[Array], Array]:
        with self.working():
            positions = cupy.asarray(np.stack([map_y, map_x]))

        def apply(image: Array) -> Array:
            with self.working():
                return map_coordinates(cupy.asarray(image), positions, order=1, mode="nearest")

        return apply

    def close(self) -> None:
        with cupy.cuda.Device(self._gpu.id):
            self._stream.synchronize()
            # CuPy keeps freed memory for the stream that used it, out of any other's reach.
            cupy.get_default_memory_pool().free_all_blocks(self._stream)


def open_gpu() -> CudaDevice:
    """The current GPU, once it has passed a test: CuPy imports even without one."""
    device = CudaDevice()
    check_device(device)
    return device
