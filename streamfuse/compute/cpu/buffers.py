"""Laying a plane out in host memory."""

from collections.abc import Callable

import numpy as np

from streamfuse.compute.plan import Plane

_CACHE_LINE = 64
_HUGE = 4 << 20
"""From this size on, NumPy asks the system for huge pages."""
_PLANES_PER_BLOCK = 16


def _aligned(size: int) -> int:
    return -(-size // _CACHE_LINE) * _CACHE_LINE


def margin_of(plane: Plane) -> int:
    """Bytes on each side of a row for its mirror image, so that kernels need no border case."""
    return _aligned(max(plane.reach, 16) * plane.pixel_bytes)


def pitch_of(plane: Plane) -> int:
    # An odd number of cache lines keeps the rows of a window out of each other's cache sets.
    return _aligned(plane.shape[1] * plane.pixel_bytes) + 2 * margin_of(plane) | _CACHE_LINE


def aligned_bytes(size: int) -> np.ndarray:
    block = np.zeros(size + _CACHE_LINE, np.uint8)
    return block[-block.ctypes.data % _CACHE_LINE :][:size]


class Arena:
    """Cuts planes from blocks that are large enough for huge pages, which are quicker to stream."""

    def __init__(self) -> None:
        self._free = aligned_bytes(0)

    def take(self, size: int) -> np.ndarray:
        """`size` is a whole number of cache lines."""
        if size > len(self._free):
            if not size < _HUGE <= size * _PLANES_PER_BLOCK:
                return aligned_bytes(size)
            self._free = aligned_bytes(size * _PLANES_PER_BLOCK)
        taken, self._free = self._free[:size], self._free[size:]
        return taken


class Buffer:
    def __init__(self, arena: Arena, plane: Plane) -> None:
        self.pitch, margin = pitch_of(plane), margin_of(plane)
        height, width = plane.shape
        # A block output of odd height writes one row too many.
        rows = arena.take((height + 1) * self.pitch).reshape(-1, self.pitch)[:height]
        self._left = margin // plane.pixel_bytes
        start, count = margin % plane.pixel_bytes, width + 2 * self._left
        pixels = rows[:, start : start + count * plane.pixel_bytes].view(plane.dtype)
        self._padded = pixels.reshape(height, count, *plane.array_shape[2:])
        self.array = self._padded[:, self._left : self._left + width]
        self.address = self.array.ctypes.data
        if plane.fill is not None:
            self._padded.fill(plane.fill)
        if plane.contents:
            self.array[...] = plane.contents()

    def margin_filler(self, reach: int) -> Callable[[], None]:
        assert reach <= self._left, "a named plane is read further out than when it was made"
        width = self.array.shape[1]
        outside = np.r_[-reach:0, width : width + reach]
        inside = np.pad(np.arange(width), reach, "symmetric")[outside + reach]
        outside += self._left

        def fill() -> None:
            self._padded[:, outside] = self.array[:, inside]

        return fill
