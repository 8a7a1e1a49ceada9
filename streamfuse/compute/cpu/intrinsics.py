"""The few primitives that the driver needs and Numba lacks."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_LONG = ir.IntType(64)


@intrinsic
def pointer(typing_context: Any, address: Any, dtype: Any) -> Any:
    result = types.CPointer(dtype.instance_type)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(result))

    return result(types.int64, dtype), build


@intrinsic
def call_kernel(typing_context: Any, function: Any, addresses: Any, width: Any) -> Any:
    """Call a kernel by its address."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table = builder.inttoptr(args[1], _LONG.as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [table.type, args[2].type])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), [table, args[2]])
        return context.get_dummy_value()

    return types.void(types.int64, types.intp, types.int64), build


@intrinsic
def peek(typing_context: Any, address: Any) -> Any:
    """A counter that other threads change, and with it all that they wrote before."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_counter(builder, args[0]), "acquire", 8)

    return types.int64(types.intp), build


@intrinsic
def count_up(typing_context: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.atomic_rmw("add", _counter(builder, args[0]), _LONG(1), "acq_rel")
        return context.get_dummy_value()

    return types.void(types.intp), build


@intrinsic
def claim(typing_context: Any, address: Any) -> Any:
    """Mark a 0 as 1. True for the one thread that does so first."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(_counter(builder, args[0]), _LONG(0), _LONG(1), "monotonic")
        return builder.extract_value(outcome, 1)

    return types.boolean(types.intp), build


def _counter(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, _LONG.as_pointer())
