"""A slow back end that evaluates the same formulas on float64 arrays, for checking and debugging.

Fuser(device=Float64Device())
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from streamfuse.compute.cpu.device import CpuDevice
from streamfuse.compute.device import ArrayFunction, Workspace, on_host, wrapped_mirror
from streamfuse.compute.memory import BufferPool
from streamfuse.compute.plan import Call, Launch, Plane, Shape, Step

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "ge": np.greater_equal,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "sqrt": np.sqrt,
    "rsqrt": lambda number: number**-0.5,
    "exp2": np.exp2,
    "from_bits": lambda bits: np.asarray(bits).astype(np.int32).view(np.float32).astype(float),
    "where": np.where,
}


class Float64Device(CpuDevice):
    def __init__(self) -> None:
        super().__init__(threads=1)
        self.description = "CPU, in float64"

    def workspace(self) -> Workspace:
        return _Workspace()

    def filter_bank(self, spectra: np.ndarray, shape: Shape, border: int) -> ArrayFunction:
        axes = zip(shape, spectra.shape[1:], strict=True)
        padding = np.ix_(*(wrapped_mirror(length, padded, border) for length, padded in axes))

        def apply(inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
            transformed = np.fft.fft2(inputs[0].view(complex)[..., 0][padding])
            for spectrum, output in zip(spectra, outputs, strict=True):
                output.view(complex)[..., 0] = np.fft.ifft2(transformed * spectrum)

        return apply

    def fourier(self, shape: Shape, *, inverse: bool) -> ArrayFunction:
        transform = partial(np.fft.ifft2, norm="forward") if inverse else np.fft.fft2

        def apply(inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
            for source, target in zip(inputs, outputs, strict=True):
                target.view(complex)[..., 0] = transform(source.view(complex)[..., 0])

        return apply


class _Workspace:
    def __init__(self) -> None:
        self._pool = BufferPool(_allocate, lambda plane: (plane.array_shape, plane.dtype))

    def load(self, steps: Sequence[Step]) -> Callable[[], None]:
        placed = self._pool.assign([step.inputs + step.outputs for step in steps])

        def arrays(planes: list[Plane]) -> list[np.ndarray]:
            return [placed[p.storage][: p.shape[0], : p.shape[1]] for p in planes]

        def run() -> None:
            for step in steps:
                if isinstance(step, Call):
                    step.function(arrays(step.inputs), arrays(step.outputs))
                else:
                    _evaluate(step, arrays(step.inputs), arrays(step.outputs))

        return run

    def write(self, plane: Plane, array: np.ndarray) -> None:
        self.view(plane)[...] = on_host(array)

    def view(self, plane: Plane) -> np.ndarray:
        return self._pool.named(plane)


def _allocate(plane: Plane) -> np.ndarray:
    dtype = np.float64 if plane.dtype == "float32" else plane.dtype
    values = plane.contents() if plane.contents else plane.fill or 0
    return np.full(plane.array_shape, values, dtype)


def _evaluate(launch: Launch, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
    kernel, (height, width) = launch.kernel, launch.grid
    borders = [max([x, *map(abs, dy)]) for x, dy in zip(kernel.reach, kernel.rows, strict=True)]
    padded = [
        np.pad(np.atleast_3d(array).astype(float), [(border,) * 2] * 2 + [(0, 0)], "symmetric")
        for array, border in zip(inputs, borders, strict=True)
    ]
    values: list[Any] = []
    for op, args in kernel.operations:
        if op == "constant":
            values.append(args[0])
        elif op == "scalar":
            values.append(inputs[args[0]].item())
        elif op == "load":
            index, dy, dx, channel = args
            border, step = borders[index], kernel.inputs[index].step
            shifted = padded[index][border + dy :: step, border + dx :: step, channel]
            values.append(shifted[:height, :width])
        else:
            values.append(_OPERATIONS[op](*(values[arg] for arg in args)))

    for output, array in zip(kernel.outputs, outputs, strict=True):
        for position, index in enumerate(output.operations):
            result = np.broadcast_to(values[index], launch.grid)
            if output.is_reduction:
                array[0] = result.sum(axis=1) if output.kind == "sum" else result.max(axis=1)
            elif output.kind == "block":
                target = array[position // 2 :: 2, position % 2 :: 2]
                target[...] = result[: target.shape[0], : target.shape[1]]
            else:
                np.atleast_3d(array)[..., position] = result
