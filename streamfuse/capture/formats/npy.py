"""NumPy's .npy: one picture, or a stack of them. Arrays of objects are never unpickled."""

import math
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from streamfuse.capture.formats.reader import (
    DamageError,
    FormatError,
    Picture,
    Reader,
    check_count,
    check_size,
    decoding,
    read_at,
    size_of,
)
from streamfuse.capture.formats.values import from_numbers

_CHANNELS = (1, 3, 4)


class NpyReader(Reader):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        shape, self._is_fortran, self._dtype = _header(file)
        self._start = file.tell()
        if self._dtype.kind not in "buif":
            raise FormatError("holds objects or records, not numbers. Save a plain array.")
        axes = 3 if len(shape) > 2 and shape[-1] in _CHANNELS else 2
        if len(shape) - axes not in (0, 1) or min(shape) < 1:
            raise FormatError(
                f"holds an array of shape {shape}. Save H×W, H×W×3, or a stack of either."
            )
        self._shape, stated = shape[-axes:], math.prod(shape[:-axes])
        if (
            len(shape) == 3
            and axes == 2
            and _slimness(shape[1:]) > max(4, 2 * _slimness(shape[:2]))
        ):
            raise FormatError(
                f"holds an array of shape {shape}, which seems to have its frames last. Save "
                "np.moveaxis(array, -1, 0).copy()."
            )
        check_size(self._shape[1], self._shape[0])
        check_count(stated)
        if self._is_fortran and stated > 1:
            raise FormatError("is a stack in Fortran order. Save np.ascontiguousarray of it.")
        self._bytes = math.prod(self._shape) * self._dtype.itemsize
        self.count = min(stated, (size_of(file) - self._start) // self._bytes)
        if not self.count:
            raise DamageError("it ends before its data does")
        self.loss = f"is cut off after frame {self.count}" if self.count < stated else None

    def read(self, index: int) -> Picture:
        data = read_at(self._file, self._start + index * self._bytes, self._bytes)
        values: np.ndarray = np.frombuffer(data, self._dtype)
        values = values.reshape(self._shape, order="F" if self._is_fortran else "C")
        if values.ndim == 3:
            values = values[..., 0] if values.shape[2] == 1 else values[..., :3]
        return from_numbers(values)


def _slimness(sides: tuple[int, ...]) -> float:
    return max(sides) / min(sides)


def _header(file: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype]:
    if read_at(file, 6, 1) != b"\1" and int.from_bytes(read_at(file, 8, 4), "little") > 10_000:
        raise DamageError("its header is too long")
    file.seek(0)
    with decoding(".npy"):
        is_first = npy.read_magic(file) == (1, 0)
        return (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
