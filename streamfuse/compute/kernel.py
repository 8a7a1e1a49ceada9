"""Tracing: call a formula once and flatten what it recorded into straight-line operations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from streamfuse.compute.formula import Block, Max, Pixel, Sum, Value

LEAVES = ("constant", "scalar", "load")


@dataclass(frozen=True)
class Input:
    """How a kernel reads an argument. `step` is 2 on a grid twice as fine, and 0 for a scalar."""

    dtype: str
    channels: int
    step: int


class Output(NamedTuple):
    kind: Literal["pixel", "block", "sum", "max"]
    operations: tuple[int, ...]
    dtype: str = "float32"

    @property
    def is_reduction(self) -> bool:
        return self.kind in ("sum", "max")


class Operation(NamedTuple):
    op: str
    args: tuple[Any, ...]
    """Indices of earlier operations; for a load, (input, dy, dx, channel)."""


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    inputs: tuple[Input, ...]
    operations: tuple[Operation, ...]
    outputs: tuple[Output, ...]
    rows: tuple[tuple[int, ...], ...]
    """For each input, the row offsets that are read."""
    reach: tuple[int, ...]
    """For each input, the furthest column offset that is read."""
    result: Any
    """What the formula returned, with the index of an output in place of each value."""


def map_nested(function: Callable[[Any], Any], nested: Any) -> Any:
    """Apply `function` to each item of nested lists and tuples. None stays None."""
    if isinstance(nested, list | tuple):
        items = [map_nested(function, item) for item in nested]
        return getattr(nested, "_make", tuple)(items)
    return None if nested is None else function(nested)


def trace(formula: Callable[..., Any], arguments: tuple, constants: Mapping[str, Any]) -> Kernel:
    """Record `formula`, whose `arguments` hold an `Input` for each plane and scalar."""
    inputs: list[Input] = []
    outputs: list[Output] = []
    operations: dict[Operation, int] = {}
    seen: dict[Value, int] = {}

    def symbol(argument: Input) -> Value:
        inputs.append(argument)
        index = len(inputs) - 1
        return Value("load", index, 0, 0, 0) if argument.step else Value("scalar", index)

    def number(value: Value) -> int:
        if value not in seen:
            args = value.args if value.op in LEAVES else tuple(map(number, value.args))
            seen[value] = operations.setdefault(Operation(value.op, args), len(operations))
        return seen[value]

    def record(result: Value | Pixel | Block | Sum | Max) -> int:
        match result:
            case Value():
                outputs.append(Output("pixel", (number(result),)))
            case Pixel(channels, dtype):
                outputs.append(Output("pixel", tuple(map(number, channels)), dtype))
            case Block(values, dtype):
                outputs.append(Output("block", tuple(map(number, values)), dtype))
            case Sum(value):
                outputs.append(Output("sum", (number(value),)))
            case Max(value):
                outputs.append(Output("max", (number(value),)))
            case _:
                raise TypeError(f"{formula.__name__} returned {result!r}, not a pixel's value.")
        return len(outputs) - 1

    result = map_nested(record, formula(*map_nested(symbol, arguments), **constants))
    loads = [args for op, args in operations if op == "load"]
    offsets = [[load[1:3] for load in loads if load[0] == index] for index in range(len(inputs))]
    return Kernel(
        name=formula.__name__.strip("_<>"),
        inputs=tuple(inputs),
        operations=tuple(operations),
        outputs=tuple(outputs),
        rows=tuple(tuple(sorted({dy for dy, _ in reads})) for reads in offsets),
        reach=tuple(max((abs(dx) for _, dx in reads), default=0) for reads in offsets),
        result=result,
    )
