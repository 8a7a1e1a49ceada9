"""A small test of all that frames use: copies, cuFFT, a batch, sums, a graph's replay, cuBLAS."""

import numpy as np

from streamfuse.compute.device import Device
from streamfuse.compute.formula import Sum, Value
from streamfuse.compute.plan import Plan, Plane

_SHAPE = (16, 64)
_GAINS = (2.0, 3.0)


def _sum(plane: Value) -> Sum:
    return Sum(plane)


def check_device(device: Device) -> None:
    """Raises whatever CuPy does, or RuntimeError for a wrong answer."""
    with device.working():
        plan, workspace = Plan(device.partials_per_row), device.workspace()
        source = Plane(_SHAPE, channels=2, name="source")
        scaled = [Plane(_SHAPE, channels=2) for _ in _GAINS]
        spectra = np.multiply.outer(_GAINS, np.ones(_SHAPE))
        plan.call(device.filter_bank(spectra, _SHAPE, 0), [source], scaled)
        sums = [plan.run(_sum, plane) for plane in scaled]
        for index, total in enumerate(sums):
            total.name = ("sum", index)
        run = workspace.load(plan.finish())
        for value, what in enumerate(("a test kernel", "a new CUDA graph", "a CUDA graph"), 1):
            workspace.write(source, np.full(source.array_shape, value, np.float32))
            run()
            found = [device.to_host(workspace.view(total)).item() for total in sums]
            if not np.allclose(found, value * spectra.sum(axis=(1, 2)), rtol=1e-4):
                raise RuntimeError(f"{what} gave the wrong answer")
        _check_matrix_product(device)


def _check_matrix_product(device: Device) -> None:
    """The sparse rule of `nss` needs cuBLAS, which CuPy loads only on first use."""
    matrix = np.arange(64, dtype=np.float32).reshape(8, 8)
    on_device = device.to_device(matrix)
    if not np.allclose(device.to_host(on_device @ on_device), matrix @ matrix, rtol=1e-3):
        raise RuntimeError("a matrix product gave the wrong answer")
