"""The CPU as a device."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from streamfuse import forking
from streamfuse.compute.cpu.workers import Workers, usable_cores
from streamfuse.compute.cpu.workspace import CpuWorkspace
from streamfuse.compute.device import (
    Array,
    ArrayFunction,
    Workspace,
    on_host,
    runs,
    wrapped_mirror,
)
from streamfuse.compute.plan import Shape

_PART = 2048
"""Items whose temporary arrays stay in the cache."""
_thread_pools = cache(ThreadpoolController)


class _OneBlasThread:
    """The limit is the whole process's, so the first to enter sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._users = forking.fork_safe_lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _thread_pools().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


ONE_BLAS_THREAD = _OneBlasThread()


class CpuDevice:
    name = "cpu"
    partials_per_row = 1
    library: Any = np

    def __init__(self, threads: int | None = None) -> None:
        count = threads or usable_cores()
        self.description = f"CPU, {count} thread{'s' * (count > 1)}"
        self._workers = Workers(count)

    def workspace(self) -> Workspace:
        return CpuWorkspace(self._workers)

    def working(self) -> AbstractContextManager[object]:
        return forking.fusing()

    def to_device(self, array: Array) -> np.ndarray:
        return on_host(array)

    def to_host(self, array: np.ndarray) -> np.ndarray:
        return array.copy()

    def filter_bank(self, spectra: np.ndarray, shape: Shape, border: int) -> ArrayFunction:
        (height, width), padded_shape = shape, spectra.shape[1:]
        rows = wrapped_mirror(height, padded_shape[0], border)[height:]
        columns = wrapped_mirror(width, padded_shape[1], border)[width:]
        gains = np.stack([(spectra / spectra[0].size).astype(np.float32)] * 2, axis=-1)
        transformed = np.empty((*padded_shape, 2), np.float32)
        padded = transformed.view(np.complex64)[..., 0]

        def apply(inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
            transformed[:height, :width] = inputs[0]
            padded[:height, width:] = padded[:height, columns]
            padded[height:] = padded[rows]
            cv2.dft(transformed, transformed)

            def invert(index: int) -> None:
                cv2.multiply(transformed, gains[index], outputs[index])
                cv2.dft(outputs[index], outputs[index], cv2.DFT_INVERSE)

            self._workers.map(invert, len(gains))

        return apply

    def fourier(self, shape: Shape, *, inverse: bool) -> ArrayFunction:
        def apply(inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
            flags = cv2.DFT_INVERSE if inverse else 0
            self._workers.map(
                lambda index: cv2.dft(inputs[index], outputs[index], flags), len(inputs)
            )

        return apply

    def in_parts[Item](self, task: Callable[[slice], Item], count: int) -> list[Item]:
        parts = runs(count, _PART)
        return self._workers.map(lambda index: task(parts[index]), len(parts))

    def algebra(self) -> AbstractContextManager[object]:
        return ONE_BLAS_THREAD

    def warp(self, map_x: np.ndarray, map_y: np.ndarray) -> Callable[[Array], Array]:
        return lambda image: cv2.remap(
            image, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    def close(self) -> None:
        self._workers.close()
