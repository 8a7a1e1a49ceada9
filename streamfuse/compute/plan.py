"""A plan: the steps of one frame, recorded once per frame size and replayed by a back end."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from streamfuse.compute.formula import Max, Sum, Value
from streamfuse.compute.kernel import Input, Kernel, Output, map_nested, trace
from streamfuse.compute.ordering import by_need

Shape = tuple[int, int]


def halved(shape: Shape, times: int = 1) -> Shape:
    height, width = shape
    return -(-height >> times), -(-width >> times)


@dataclass(eq=False)
class Plane:
    """A place for pixels. Unless it has a `name`, its memory is reused after its last reader."""

    shape: Shape
    dtype: str = "float32"
    channels: int = 1
    name: Hashable | None = None
    """Planes of one name share their memory, in every plan of a workspace."""
    fill: float | None = None
    contents: Callable[[], np.ndarray] | None = None
    """Gives a named plane its values, once, when its memory is made."""
    is_scalar: bool = False
    reach: int = 0
    """How far past its left and right edges it is read."""
    cropped_from: Plane | None = None

    @property
    def storage(self) -> Plane:
        return self.cropped_from or self

    @property
    def array_shape(self) -> tuple[int, ...]:
        return self.shape if self.channels == 1 else (*self.shape, self.channels)

    @property
    def pixel_bytes(self) -> int:
        return self.channels * np.dtype(self.dtype).itemsize

    def crop(self, shape: Shape) -> Plane:
        """The top left corner, for formulas that read no neighbours."""
        return Plane(shape, self.dtype, self.channels, cropped_from=self)


def scalar(name: Hashable | None = None) -> Plane:
    return Plane((1, 1), name=name, is_scalar=True)


def constant(value: float, shape: Shape | None = None) -> Plane:
    """A plane of one value, or with no shape a scalar."""
    name = ("constant", value, shape)
    return Plane(shape or (1, 1), name=name, fill=value, is_scalar=shape is None)


@dataclass(eq=False)
class Launch:
    """A kernel run at every pixel of `grid`. A reduction's output holds partial results by row."""

    kernel: Kernel
    grid: Shape
    inputs: list[Plane]
    outputs: list[Plane]


@dataclass(eq=False)
class Call:
    """A function of whole arrays: `function(inputs, outputs)` writes into the outputs."""

    function: Callable[[list[Any], list[Any]], None]
    inputs: list[Plane]
    outputs: list[Plane]


Step = Launch | Call


@lru_cache(maxsize=1024)
def _traced(formula: Callable[..., Any], arguments: tuple, constants: tuple) -> Kernel:
    return trace(formula, arguments, dict(constants))


def _fold(partials: Sequence[Value], *, kinds: tuple[str, ...]) -> list[Sum | Max]:
    pairs = zip(partials, kinds, strict=True)
    return [Sum(partial) if kind == "sum" else Max(partial) for partial, kind in pairs]


@dataclass(eq=False)
class Plan:
    partials_per_row: int
    """How many partial results of a reduction the back end leaves for each row."""
    orders_by_need: bool = False
    """Run each step as late as can be, which saves memory, and not in the order recorded."""
    halves: dict[Plane, Plane] = field(default_factory=dict)
    """Planes at half their size, so that parts which need the same one share it."""
    _steps: list[Step] = field(default_factory=list)
    _deferred: list[Launch] = field(default_factory=list)
    _awaited: set[Plane] = field(default_factory=set)

    def run(
        self, formula: Callable[..., Any], *arguments: Any, grid: Shape | None = None, **fixed: Any
    ) -> Any:
        """Apply `formula` at every pixel, and return its results as planes and scalars.

        `arguments` are planes, scalars and floats, in any nesting of lists and tuples. Keyword
        arguments are compiled in. The grid is that of the smallest plane, and larger planes must
        be twice as fine. With no plane at all, the formula runs once and gives scalars.
        """
        inputs: list[Plane] = []
        arguments = map_nested(lambda a: a if isinstance(a, Plane) else constant(a), arguments)
        map_nested(inputs.append, arguments)
        shapes = [plane.shape for plane in inputs if not plane.is_scalar]
        grid = grid or min(shapes, default=(1, 1))
        signature = map_nested(lambda plane: _read_as(plane, grid), arguments)
        kernel = _traced(formula, signature, tuple(fixed.items()))
        for plane, reach in zip(inputs, kernel.reach, strict=True):
            plane.reach = max(plane.reach, reach)

        outputs = [self._place(output, grid, shapes) for output in kernel.outputs]
        launch = Launch(kernel, grid, inputs, outputs)
        if shapes:
            self._append(launch)
        else:
            self._defer(launch)
        return map_nested(self._fold_reductions(launch).__getitem__, kernel.result)

    def call(
        self,
        function: Callable[[list[Any], list[Any]], None],
        inputs: Sequence[Plane],
        outputs: Sequence[Plane],
    ) -> None:
        """Run a function of the device's arrays, for work that is not per pixel."""
        self._append(Call(function, list(inputs), list(outputs)))

    def finish(self) -> list[Step]:
        self._flush()
        return by_need(self._steps) if self.orders_by_need else self._steps

    def _place(self, output: Output, grid: Shape, shapes: list[Shape]) -> Plane:
        if not shapes:
            return scalar()
        if output.is_reduction:
            return Plane((1, grid[0] * self.partials_per_row))
        if output.kind == "block":
            return Plane(max(shapes), output.dtype)
        return Plane(grid, output.dtype, len(output.operations))

    def _fold_reductions(self, launch: Launch) -> list[Plane]:
        """The launch's outputs, with a scalar in place of each row of partial results."""
        results = list(launch.outputs)
        kinds = {i: out.kind for i, out in enumerate(launch.kernel.outputs) if out.is_reduction}
        if kinds:
            partials = [results[index] for index in kinds]
            signature = (tuple(_read_as(plane, plane.shape) for plane in partials),)
            kernel = _traced(_fold, signature, (("kinds", tuple(kinds.values())),))
            self._defer(Launch(kernel, partials[0].shape, partials, [scalar() for _ in kinds]))
            for index, folded in zip(kinds, self._deferred[-1].outputs, strict=True):
                results[index] = folded
        return results

    def _defer(self, launch: Launch) -> None:
        # Scalar work waits until it is needed, so that it does not break up runs of plane work.
        self._deferred.append(launch)
        self._awaited.update(launch.outputs)

    def _append(self, step: Step) -> None:
        if not self._awaited.isdisjoint(step.inputs):
            self._flush()
        self._steps.append(step)

    def _flush(self) -> None:
        self._steps += self._deferred
        self._deferred.clear()
        self._awaited.clear()


def _read_as(plane: Plane, grid: Shape) -> Input:
    if plane.is_scalar:
        return Input(plane.dtype, 1, step=0)
    if grid not in (plane.shape, halved(plane.shape)):
        raise ValueError(f"A plane of shape {plane.shape} cannot be read on a grid of {grid}.")
    return Input(plane.dtype, plane.channels, step=1 if plane.shape == grid else 2)
