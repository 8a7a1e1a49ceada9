"""What the metrics' compiled loops are built from, in a form that Numba vectorises."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from streamfuse.compute.cpu.cache import keep_on_disk

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_BLOCK = 32
# A bare literal would take a loop over float32 to double precision.
ZERO, ONE = np.float32(0), np.float32(1)
_LOG_2 = np.float32(np.log(2))
_BITS_OF_ROOT_HALF = int(np.sqrt(np.float32(0.5)).view(np.int32))
_ATANH = tuple(np.float32(2 / power) for power in (1, 3, 5, 7))


def kernel(function: Callable) -> Callable:
    modules = sys.modules[function.__module__], sys.modules[__name__]
    return keep_on_disk(numba.njit(function, **_OPTIONS), *map(inspect.getsource, modules))


step = numba.njit(forceinline=True, **_OPTIONS)
"""For a part of a kernel's loop, which is not vectorised if it holds a call."""


@step
def log(value: np.float32) -> np.float32:
    """In single precision, and finite at 0. The library's logarithm takes one value at a time."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(bits - _BITS_OF_ROOT_HALF) >> 23
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (mantissa - ONE) / (mantissa + ONE)
    z = s * s
    series = _ATANH[0] + z * (_ATANH[1] + z * (_ATANH[2] + z * _ATANH[3]))
    return np.float32(np.int32(exponent)) * _LOG_2 + s * series


@step
def weigh(values: np.ndarray, starts: np.ndarray, gains: np.ndarray, out: np.ndarray) -> None:
    """out[x] = Σ gains[n] · values[starts[n] + x], for flat, contiguous float64 arrays."""
    if len(out) < _BLOCK:
        for x in range(len(out)):
            out[x] = 0
            for n in range(len(gains)):
                out[x] += gains[n] * values[starts[n] + x]
    else:
        for x in range(0, len(out), _BLOCK):
            left = min(x, len(out) - _BLOCK)
            _weigh_block(values, starts, gains, out, left)


@intrinsic
def _weigh_block(context: Any, values: Any, starts: Any, gains: Any, out: Any, x: Any) -> Any:
    """Keeps a block's sums in registers through all taps, which LLVM does not find by itself."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, starts, gains, out = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[:4], args[:4], strict=True)
        )
        block = ir.VectorType(ir.DoubleType(), _BLOCK)
        zeros, firsts = block(None), ir.VectorType(ir.IntType(32), _BLOCK)(None)

        def block_at(array: Any, start: Any) -> Any:
            place = builder.gep(array.data, [builder.add(start, args[4])])
            return builder.bitcast(place, block.as_pointer())

        sums = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, gains.nitems) as tap:
            start, gain = (builder.load(builder.gep(a.data, [tap.index])) for a in (starts, gains))
            gain = builder.insert_element(zeros, gain, ir.IntType(32)(0))
            gain = builder.shuffle_vector(gain, zeros, firsts)
            read = builder.load(block_at(values, start), align=8)
            terms = builder.fmul(gain, read, flags=["contract"])
            builder.store(builder.fadd(builder.load(sums), terms, flags=["contract"]), sums)
        builder.store(builder.load(sums), block_at(out, args[4].type(0)), align=8)
        return context.get_dummy_value()

    return numba.void(values, starts, gains, out, x), build
