"""The few primitives that generated kernels need and Numba lacks."""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

# 2**f on 0..1, highest power first: a minimax fit with a relative error under 3e-6.
_EXP2_POLYNOMIAL = (1.3534167e-2, 5.2011464e-2, 2.4144275e-1, 6.9300383e-1, 1.0000026)
_FLOAT = ir.FloatType()
_INT = ir.IntType(32)
_LONG = ir.IntType(64)

# Reassociation lets sums be vectorised. Numba's default error model tests every divisor.
OPTIONS = {"fastmath": {"reassoc", "contract", "nnan", "ninf", "nsz"}, "error_model": "numpy"}
row_loop = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)


@intrinsic
def pointer(typing_context: Any, address: Any, dtype: Any) -> Any:
    result = types.CPointer(dtype.instance_type)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(result))

    return result(types.int64, dtype), build


@intrinsic
def promise_no_overlap(typing_context: Any) -> Any:
    """Mark the caller's pointers `noalias`. Otherwise LLVM will not vectorise over many rows."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for argument in builder.function.args:
            if isinstance(argument.type, ir.PointerType):
                argument.add_attribute("noalias")
        return context.get_dummy_value()

    return types.void(), build


@intrinsic
def tune_vectors(typing_context: Any) -> Any:
    """Have the caller use the widest vectors, and read strided rows by shuffles, not gathers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, _, features = context.codegen().magic_tuple()
        if "+avx" in features:
            wishes = {
                "prefer-vector-width": "512",
                "target-features": f"{features},+prefer-no-gather,+prefer-no-scatter",
                "reciprocal-estimates": "vec-sqrtf:0,!divf,!vec-divf",
            }
            # llvmlite's own `add` knows only the attributes that take no value.
            builder.function.attributes.update(f'"{k}"="{v}"' for k, v in wishes.items())
            builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return types.void(), build


@intrinsic
def select(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*args)

    return types.float32(types.boolean, types.float32, types.float32), build


@intrinsic
def divide(typing_context: Any, dividend: Any, divisor: Any) -> Any:
    """Not reassociated, or LLVM turns `pixel * (1 / scalar)` into a division at every pixel."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fdiv(*args, flags=["nnan"])  # Numba leaves alone what has a flag.

    return types.float32(types.float32, types.float32), build


@intrinsic
def rough_rsqrt(typing_context: Any, number: Any) -> Any:
    """The processor's own estimate, where it has one."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sqrt = builder.module.declare_intrinsic("llvm.sqrt", [_FLOAT])
        root = builder.call(sqrt, args, fastmath=["fast"])
        return builder.fdiv(_FLOAT(1), root, flags=["fast"])

    return types.float32(types.float32), build


def _of_two_floats(name: str) -> Any:
    def typer(typing_context: Any, first: Any, second: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = ir.FunctionType(_FLOAT, [_FLOAT, _FLOAT])
            return builder.call(builder.module.declare_intrinsic(name, [_FLOAT], kind), args)

        return types.float32(types.float32, types.float32), build

    return intrinsic(typer)


fmin = _of_two_floats("llvm.minnum")
fmax = _of_two_floats("llvm.maxnum")


@intrinsic
def exp2(typing_context: Any, exponent: Any) -> Any:
    """A polynomial for the fraction, with the whole part added to the result's exponent bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = builder.call(builder.module.declare_intrinsic("llvm.floor", [_FLOAT]), args)
        fraction = builder.fsub(args[0], whole)
        power = _FLOAT(_EXP2_POLYNOMIAL[0])
        for coefficient in _EXP2_POLYNOMIAL[1:]:
            power = builder.fadd(builder.fmul(power, fraction), _FLOAT(coefficient))
        scale = builder.shl(builder.fptosi(whole, _INT), _INT(23))
        return builder.bitcast(builder.add(builder.bitcast(power, _INT), scale), _FLOAT)

    return types.float32(types.float32), build


@intrinsic
def from_bits(typing_context: Any, number: Any) -> Any:
    """The float whose bits spell this number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.fptosi(args[0], _INT), _FLOAT)

    return types.float32(types.float32), build


@intrinsic
def call_kernel(typing_context: Any, function: Any, addresses: Any, width: Any) -> Any:
    """Call an `entry_point` by its address."""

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
