"""What the stages ask of a back end."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from streamfuse.compute.plan import Plane, Shape, Step

Array = Any
"""A NumPy or CuPy array."""

ArrayFunction = Callable[[list[Array], list[Array]], None]


class Workspace(Protocol):
    """The memory of a set of plans that share named planes."""

    def load(self, steps: Sequence[Step]) -> Callable[[], None]:
        """Compile and allocate. The result runs the steps."""

    def write(self, plane: Plane, array: Array) -> None:
        """Copy a host or device array into a named plane."""

    def view(self, plane: Plane) -> Array:
        """A named plane as a device array, which the next run may overwrite."""


class Device(Protocol):
    name: str
    description: str
    partials_per_row: int
    library: Any
    """NumPy or CuPy."""

    def workspace(self) -> Workspace: ...

    def working(self) -> AbstractContextManager[object]:
        """Enclose each frame's calls in this, so that they are ordered with the caller's work."""

    def to_device(self, array: Array) -> Array:
        """The array on this device, not copied if it is there already."""

    def to_host(self, array: Array) -> np.ndarray:
        """A host copy that belongs to the caller."""

    def filter_bank(self, spectra: np.ndarray, shape: Shape, border: int) -> ArrayFunction:
        """A function that filters one two-channel plane of `shape` by each real spectrum.

        The plane is mirrored out to the spectra's size, starting at the top left corner and with
        the last `border` rows and columns wrapping round to it. Each output has that size too.
        """

    def fourier(self, shape: Shape, *, inverse: bool) -> ArrayFunction:
        """A function that gives each two-channel plane's complex FFT, unscaled either way."""

    def in_parts[Item](self, task: Callable[[slice], Item], count: int) -> list[Item]:
        """The results of `task` on runs of `count` items, of a length that suits this device."""

    def algebra(self) -> AbstractContextManager[object]:
        """Enclose matrix products in this, so that they start no threads of their own."""

    def warp(self, map_x: np.ndarray, map_y: np.ndarray) -> Callable[[Array], Array]:
        """A function that samples a plane bilinearly at these positions, repeating its edge."""

    def close(self) -> None: ...


def on_host(array: Array) -> Array:
    """A CuPy array's contents. Anything else is on the host already."""
    return array.get() if hasattr(array, "__cuda_array_interface__") else array


def runs(count: int, length: int) -> list[slice]:
    return [slice(start, start + length) for start in range(0, count, length)]


def wrapped_mirror(length: int, padded: int, border: int) -> np.ndarray:
    """The source index of each position along an axis that is padded as `filter_bank` says."""
    return np.roll(
        np.pad(np.arange(length), (border, padded - length - border), "symmetric"), -border
    )
