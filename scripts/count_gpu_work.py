"""Counts what a warm grey frame asks of a GPU: launches, bytes and memory. Needs no GPU.

python scripts/count_gpu_work.py

The plans are batched and placed by the CUDA back end's own code, and nothing is run. Each step is
taken to read each of its inputs once and to write each of its outputs once, so caches and cuFFT's
inner passes are left out. Memory is that of the planes, without cuFFT's and CUDA's own.
"""

import argparse
from collections.abc import Callable, Sequence
from itertools import groupby
from math import prod

import numpy as np

from streamfuse import Fuser
from streamfuse.compute.cpu.device import CpuDevice
from streamfuse.compute.cuda.batching import Capturable, batches, is_capturable, place
from streamfuse.compute.memory import BufferPool
from streamfuse.compute.plan import Call, Plane, Shape, Step

COLUMNS = ("Preset", "Size", "Steps", "Launches", "Graphs", "MB on the GPU", "MB over the bus")
FILTER_BANK_LAUNCHES = 4
"""Padding, the forward FFT, the products and the inverse FFTs."""


def size_in_bytes(plane: Plane) -> int:
    return prod(plane.shape) * plane.pixel_bytes


class Counter(CpuDevice):
    """A device, and its one workspace, that keep count and compute nothing."""

    def __init__(self) -> None:
        super().__init__(threads=1)
        self.held = self.copied = 0
        self.last_run: list[list[Step]] = []
        self._pool = BufferPool(self._allocate, lambda plane: (plane.array_shape, plane.dtype))

    def workspace(self) -> "Counter":
        return self

    def filter_bank(self, spectra: np.ndarray, shape: Shape, border: int) -> Capturable:
        return Capturable(lambda inputs, outputs: None, stacked=True)

    def load(self, steps: Sequence[Step]) -> Callable[[], None]:
        batched = batches(steps)
        place(self._pool, batched)
        return lambda: setattr(self, "last_run", batched)

    def write(self, plane: Plane, array: np.ndarray) -> None:
        self.copied += size_in_bytes(plane)

    def view(self, plane: Plane) -> np.ndarray:
        return self._pool.named(plane)

    def to_host(self, array: np.ndarray) -> np.ndarray:
        self.copied += array.nbytes
        return array.copy()

    def _allocate(self, plane: Plane) -> np.ndarray:
        self.held += size_in_bytes(plane)
        return np.broadcast_to(np.zeros((), plane.dtype), plane.array_shape)


def bytes_moved(step: Step) -> int:
    moved = sum(map(size_in_bytes, {*step.inputs, *step.outputs}))
    if isinstance(step, Call):
        # The padded plane is written, transformed and read, beside a table of half its size. Each
        # output has gains of half its size, and is transformed in place.
        moved += round((4.5 + 2.5 * len(step.outputs)) * size_in_bytes(step.outputs[0]))
    return moved


def count(preset: str, width: int, height: int) -> list[str]:
    device, frame = Counter(), np.zeros((height, width), np.uint8)
    fuser = Fuser(preset, device)
    for _ in range(3):  # the cold plan and both warm ones
        device.copied = 0
        fuser(frame, frame)
    batched = device.last_run
    steps = [step for batch in batched for step in batch]
    launches = sum(FILTER_BANK_LAUNCHES if isinstance(first, Call) else 1 for first, *_ in batched)
    graphs = sum(safe for safe, _ in groupby(batched, lambda batch: is_capturable(batch[0])))
    counts = [len(steps), launches, graphs, round(sum(map(bytes_moved, steps)) / 1e6)]
    megabytes = [f"{device.copied / 1e6:.1f}", f"{device.held / 1e6:,.0f}"]
    return [f"`{preset}`", f"{width}×{height}", *(f"{n:,}" for n in counts), *megabytes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", nargs="+", default=["640x512", "1920x1080", "3840x2160"])
    sizes = [tuple(map(int, size.split("x"))) for size in parser.parse_args().sizes]
    rows = [count(preset, *size) for preset in ("mchmm", "standard") for size in sizes]
    for row in [[*COLUMNS, "MB held"], ["---"] * len(rows[0]), *rows]:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
