"""Printing a kernel as a Numba module that computes one row."""

from functools import lru_cache
from typing import Any, NamedTuple

from streamfuse.compute.kernel import INFIX, Kernel

_DIALECT = INFIX | {
    "div": "divide({}, {})",
    "abs": "abs({})",
    "min": "fmin({}, {})",
    "max": "fmax({}, {})",
    "sqrt": "sqrt({})",
    "rsqrt": "rough_rsqrt({})",
    "exp2": "exp2({})",
    "from_bits": "from_bits({})",
    "where": "select({}, {}, {})",
}

_MODULE = """\
from math import sqrt
from numba import float32, int32, uint8, uint16
from numpy import float32 as literal
from streamfuse.compute.cpu.intrinsics import *

{constants}

@row_loop
def {name}(width, {parameters}):
    promise_no_overlap()
    tune_vectors()
    {before}
    for x in range(width):
        {body}
    {after}

def kernel(addresses, width):
    {name}(width, {arguments})
"""


class RowPointer(NamedTuple):
    """A pointer that a kernel takes: to row `y * step + dy` of one of its inputs or outputs."""

    is_output: bool
    argument: int
    step: int
    dy: int
    dtype: str

    @property
    def variable(self) -> str:
        return _variable(self.is_output, self.argument, self.dy)


def _variable(is_output: bool, argument: int, dy: int = 0) -> str:
    return f"{'out' if is_output else 'in'}{argument}_{dy}".replace("-", "up")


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


def numba_source(kernel: Kernel) -> str:
    constants = ["ZERO = literal(0)", "LOWEST = literal(-3e38)"]

    def leaf(op: str, first: Any, dy: int = 0, dx: int = 0, channel: int = 0) -> str:
        if op == "constant":  # A bare literal would promote the arithmetic to float64.
            constants.append(f"K{len(constants)} = literal({first!r})")
            return f"K{len(constants) - 1}"
        if op == "scalar":
            return f"{_variable(False, first)}[0]"
        argument = kernel.inputs[first]
        column = _column(argument.step * argument.channels, dx * argument.channels + channel)
        element = f"{_variable(False, first, dy)}[{column}]"
        return element if argument.dtype == "float32" else f"float32({element})"

    body = list(kernel.statements(_DIALECT, leaf))
    # LLVM turns strided loads into wide loads and shuffles only if neighbours come in order.
    strided = {
        line: args
        for line, (op, args) in zip(body, kernel.operations, strict=True)
        if op == "load" and kernel.inputs[args[0]].step == 2
    }
    body = sorted(strided, key=strided.__getitem__) + [line for line in body if line not in strided]
    before, after = [], []
    for index, output in enumerate(kernel.outputs):
        values = [f"v{operation}" for operation in output.operations]
        if output.is_reduction:
            start, op = ("ZERO", "add") if output.kind == "sum" else ("LOWEST", "max")
            before.append(f"r{index} = {start}")
            body.append(f"r{index} = " + _DIALECT[op].format(f"r{index}", *values))
            after.append(f"{_variable(True, index)}[0] = r{index}")
            continue
        across = 2 if output.kind == "block" else len(values)
        for position, value in enumerate(values):
            dy, dx = divmod(position, across)
            stored = value if output.dtype == "float32" else f"int32({value})"
            body.append(f"{_variable(True, index, dy)}[{_column(across, dx)}] = {stored}")

    rows = rows_of(kernel)
    return _MODULE.format(
        name=f"{kernel.name}_row",
        constants="\n".join(constants),
        parameters=", ".join(row.variable for row in rows),
        arguments=", ".join(f"pointer(addresses[{i}], {row.dtype})" for i, row in enumerate(rows)),
        before="\n    ".join(before),
        body="\n        ".join(body),
        after="\n    ".join(after),
    )


def _column(stride: int, offset: int) -> str:
    return ("x" if stride == 1 else f"{stride} * x") + (f" + {offset}" if offset else "")
