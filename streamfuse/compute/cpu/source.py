"""Writing a kernel as an LLVM function that computes one row.

The arithmetic is typed and unrolled already, and Numba's front end would only make it slow to
compile.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import NamedTuple

from llvmlite import binding, ir

from streamfuse.compute.kernel import Kernel

# 2**f on 0..1, highest power first: a minimax fit with a relative error under 3e-6.
_EXP2_POLYNOMIAL = (1.3534167e-2, 5.2011464e-2, 2.4144275e-1, 6.9300383e-1, 1.0000026)
_FLOAT, _INT, _LONG = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_TYPES = {"float32": _FLOAT, "uint8": ir.IntType(8), "uint16": ir.IntType(16)}
# Reassociation lets sums be vectorised.
_FAST = ("reassoc", "contract", "nnan", "ninf", "nsz")


class RowPointer(NamedTuple):
    """A pointer that a kernel takes: to row `y * step + dy` of one of its inputs or outputs."""

    is_output: bool
    argument: int
    step: int
    dy: int
    dtype: str


@lru_cache(maxsize=1024)
def rows_of(kernel: Kernel) -> list[RowPointer]:
    rows = []
    for index, (argument, offsets) in enumerate(zip(kernel.inputs, kernel.rows, strict=True)):
        read = offsets if argument.step else (0,)
        rows += [RowPointer(False, index, argument.step, dy, argument.dtype) for dy in read]
    for index, output in enumerate(kernel.outputs):
        step = 2 if output.kind == "block" else 1
        rows += [RowPointer(True, index, step, dy, output.dtype) for dy in range(step)]
    return rows


def _call(name: str, builder: ir.IRBuilder, *numbers: ir.Value, flags: tuple = _FAST) -> ir.Value:
    kind = ir.FunctionType(_FLOAT, [_FLOAT] * len(numbers))
    function = builder.module.declare_intrinsic(f"llvm.{name}", [_FLOAT], kind)
    return builder.call(function, numbers, fastmath=flags)


def _rough_rsqrt(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    """The processor's own estimate, where it has one."""
    return builder.fdiv(_FLOAT(1), _call("sqrt", builder, number, flags=("fast",)), flags=["fast"])


def _exp2(builder: ir.IRBuilder, exponent: ir.Value) -> ir.Value:
    """A polynomial for the fraction, with the whole part added to the result's exponent bits."""
    whole = _call("floor", builder, exponent)
    fraction, power = builder.fsub(exponent, whole, flags=_FAST), _FLOAT(_EXP2_POLYNOMIAL[0])
    for coefficient in _EXP2_POLYNOMIAL[1:]:
        product = builder.fmul(power, fraction, flags=_FAST)
        power = builder.fadd(product, _FLOAT(coefficient), flags=_FAST)
    scale = builder.shl(builder.fptosi(whole, _INT), _INT(23))
    return builder.bitcast(builder.add(builder.bitcast(power, _INT), scale), _FLOAT)


_DIALECT: dict[str, Callable[..., ir.Value]] = {
    "add": partial(ir.IRBuilder.fadd, flags=_FAST),
    "sub": partial(ir.IRBuilder.fsub, flags=_FAST),
    "mul": partial(ir.IRBuilder.fmul, flags=_FAST),
    # Not reassociated, or LLVM turns `pixel * (1 / scalar)` into a division at every pixel.
    "div": partial(ir.IRBuilder.fdiv, flags=["nnan"]),
    "neg": partial(ir.IRBuilder.fneg, flags=_FAST),
    "ge": lambda builder, a, b: builder.fcmp_ordered(">=", a, b, flags=_FAST),
    "abs": partial(_call, "fabs"),
    "min": partial(_call, "minnum"),
    "max": partial(_call, "maxnum"),
    "sqrt": partial(_call, "sqrt"),
    "rsqrt": _rough_rsqrt,
    "exp2": _exp2,
    "from_bits": lambda builder, number: builder.bitcast(builder.fptosi(number, _INT), _FLOAT),
    "where": ir.IRBuilder.select,
}
_REDUCTIONS = {"sum": (0.0, _DIALECT["add"]), "max": (-3e38, _DIALECT["max"])}


@contextmanager
def plain_loads() -> Iterator[None]:
    """Keep LLVM from carrying a pixel over to the next, which costs more shuffles than a load.

    The option is the whole process's, so hold Numba's compiler lock.
    """
    binding.set_option("streamfuse", "-enable-load-pre=false")
    try:
        yield
    finally:
        binding.set_option("streamfuse", "-enable-load-pre=true")


def add_kernel(module: ir.Module, kernel: Kernel, name: str, features: str) -> None:
    """Define `name(addresses, width)`. The addresses are those of `rows_of(kernel)`."""
    types = [_TYPES[row.dtype].as_pointer() for row in rows_of(kernel)]
    row = ir.Function(module, ir.FunctionType(ir.VoidType(), [_LONG, *types]), f"{name}_row")
    row.linkage = "internal"
    _tune(row, features)
    _RowLoop(kernel, row).write()

    entry = ir.Function(module, ir.FunctionType(ir.VoidType(), [_LONG.as_pointer(), _LONG]), name)
    builder, (addresses, width) = ir.IRBuilder(entry.append_basic_block()), entry.args
    loaded = (builder.load(builder.gep(addresses, [_LONG(i)])) for i in range(len(types)))
    builder.call(row, [width, *map(builder.inttoptr, loaded, types)])
    builder.ret_void()


def _tune(row: ir.Function, features: str) -> None:
    """Ask for the widest vectors, and for strided rows to be read by shuffles, not gathers."""
    for pointer in row.args[1:]:
        pointer.add_attribute("noalias")  # Otherwise LLVM will not vectorise over many rows.
    row.attributes.add("noinline")
    if "+avx" in features:
        wishes = {
            "prefer-vector-width": "512",
            "target-features": f"{features},+prefer-no-gather,+prefer-no-scatter",
            "reciprocal-estimates": "vec-sqrtf:0,!divf,!vec-divf",
        }
        # llvmlite's own `add` knows only the attributes that take no value.
        row.attributes.update(f'"{key}"="{value}"' for key, value in wishes.items())


class _RowLoop:
    def __init__(self, kernel: Kernel, function: ir.Function) -> None:
        self._kernel, (self._width, *pointers) = kernel, function.args
        keys = ((row.is_output, row.argument, row.dy) for row in rows_of(kernel))
        self._rows = dict(zip(keys, pointers, strict=True))
        self._builder = ir.IRBuilder(function.append_basic_block())

    def write(self) -> None:
        builder, outputs = self._builder, self._kernel.outputs
        before, loop, after = builder.block, *(builder.append_basic_block() for _ in range(2))
        builder.branch(loop)  # No row is empty.
        builder.position_at_end(loop)
        self._x = builder.phi(_LONG)
        running = {i: builder.phi(_FLOAT) for i, out in enumerate(outputs) if out.is_reduction}
        values, totals = self._values(), {}
        for index, output in enumerate(outputs):
            results = [values[operation] for operation in output.operations]
            if output.is_reduction:
                start, combine = _REDUCTIONS[output.kind]
                totals[index] = combine(builder, running[index], *results)
                running[index].add_incoming(_FLOAT(start), before)
                running[index].add_incoming(totals[index], loop)
            else:
                self._store(index, results, 2 if output.kind == "block" else len(results))
        following = builder.add(self._x, _LONG(1), flags=["nsw"])
        self._x.add_incoming(_LONG(0), before)
        self._x.add_incoming(following, loop)
        builder.cbranch(builder.icmp_signed("<", following, self._width), loop, after)
        builder.position_at_end(after)
        for index, total in totals.items():
            builder.store(total, self._rows[True, index, 0])
        builder.ret_void()

    def _values(self) -> dict[int, ir.Value]:
        operations, inputs = self._kernel.operations, self._kernel.inputs
        # LLVM turns strided loads into wide loads and shuffles only if neighbours come in order.
        strided = sorted(
            (args, index)
            for index, (op, args) in enumerate(operations)
            if op == "load" and inputs[args[0]].step == 2
        )
        values = {index: self._load(*args) for args, index in strided}
        for index, (op, args) in enumerate(operations):
            if op == "constant":
                values[index] = _FLOAT(*args)
            elif op == "scalar":
                values[index] = self._builder.load(self._rows[False, args[0], 0])
            elif op != "load":
                values[index] = _DIALECT[op](self._builder, *(values[arg] for arg in args))
            elif index not in values:
                values[index] = self._load(*args)
        return values

    def _load(self, index: int, dy: int, dx: int, channel: int) -> ir.Value:
        argument, row = self._kernel.inputs[index], self._rows[False, index, dy]
        stride, offset = argument.step * argument.channels, dx * argument.channels + channel
        value = self._builder.load(self._element(row, stride, offset))
        return value if argument.dtype == "float32" else self._builder.uitofp(value, _FLOAT)

    def _store(self, index: int, values: list[ir.Value], across: int) -> None:
        builder, kind = self._builder, _TYPES[self._kernel.outputs[index].dtype]
        for position, value in enumerate(values):
            dy, dx = divmod(position, across)
            stored = value if kind == _FLOAT else builder.trunc(builder.fptosi(value, _INT), kind)
            builder.store(stored, self._element(self._rows[True, index, dy], across, dx))

    def _element(self, row: ir.Value, stride: int, offset: int) -> ir.Value:
        builder = self._builder
        start = builder.mul(self._x, _LONG(stride), flags=["nsw"])
        return builder.gep(row, [builder.add(start, _LONG(offset), flags=["nsw"])], inbounds=True)
