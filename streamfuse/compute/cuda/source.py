"""Printing a kernel as CUDA C. A block of threads computes one row of one launch of a batch.

The parameters are a table with a row of pointers for each launch, the grid's width, and then the
height, width and row pitch in elements of each input and output that is not a scalar input.
"""

from collections.abc import Iterator
from typing import Any

from streamfuse.compute.kernel import LEAVES, Kernel, Output

_WARP = 32
_MOST_WARPS = 8
"""A block of this many fits in a multiprocessor's registers, whatever the kernel."""
NVRTC_OPTIONS = ("--use_fast_math",)

_TYPES = {"float32": "float", "uint8": "unsigned char", "uint16": "unsigned short"}
_DIALECT = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "neg": "-{}",
    "ge": "{} >= {}",
    "abs": "fabsf({})",
    "min": "fminf({}, {})",
    "max": "fmaxf({}, {})",
    "sqrt": "sqrtf({})",
    "rsqrt": "rsqrtf({})",
    "exp2": "exp2f({})",
    "from_bits": "__int_as_float((int){})",
    "where": "{} ? {} : {}",
}

_MODULE = """\
__device__ inline int mirror(int index, int length) {{
    while (index < 0 || index >= length) index = index < 0 ? -1 - index : 2 * length - 1 - index;
    return index;
}}

__device__ __forceinline__ void row({pointers}, {sizes}) {{
    const int y = blockIdx.x;
    {before}
    for (int x = threadIdx.x; x < width; x += blockDim.x) {{
        {body}
    }}
    {after}
}}

extern "C" __global__ void {name}(const unsigned long long* __restrict__ table, {sizes}) {{
    const unsigned long long* planes = table + blockIdx.y * {count};
    row({arguments});
}}
"""


def block_threads(width: int) -> int:
    """The fewest whole warps that cover a row in the fewest passes."""
    warps = -(-width // _WARP)
    passes = -(-warps // _MOST_WARPS)
    return -(-warps // passes) * _WARP


def cuda_name(kernel: Kernel) -> str:
    return f"{kernel.name}_kernel"


def cuda_source(kernel: Kernel) -> str:
    # Planes of one step have one size, so they share their mirrored rows and columns.
    rows: dict[tuple[int, int], tuple[str, str]] = {}
    columns: dict[tuple[int, int], tuple[str, str]] = {}

    def leaf(op: str, first: Any, dy: int = 0, dx: int = 0, channel: int = 0) -> str:
        if op == "constant":
            return f"{first:.9e}f"
        if op == "scalar":
            return f"scalar{first}"
        name, argument = f"in{first}", kernel.inputs[first]
        row = _position(rows, "y", argument.step, dy, f"{name}_height")
        column = _position(columns, "x", argument.step, dx, f"{name}_width")
        return f"(float){name}[{row} * {name}_pitch + {column} * {argument.channels} + {channel}]"

    def value(op: str, args: tuple[Any, ...]) -> str:
        return leaf(op, *args) if op in LEAVES else _DIALECT[op].format(*(f"v{a}" for a in args))

    body = [f"const auto v{i} = {value(*each)};" for i, each in enumerate(kernel.operations)]
    body[:0] = [declaration for _, declaration in columns.values()]
    before = [declaration for _, declaration in rows.values()]
    # Read once, ahead of any store, so that arithmetic on scalars can leave the loop.
    scalars = [index for index, argument in enumerate(kernel.inputs) if not argument.step]
    before += [f"const float scalar{index} = *in{index};" for index in scalars]
    by_warp: list[str] = []
    by_row: list[str] = []
    for index, output in enumerate(kernel.outputs):
        if output.is_reduction:
            _add_reduction(f"out{index}", output, before, body, by_warp, by_row)
        else:
            body += _stores(f"out{index}", output)
    after = [*by_warp, "__syncthreads();", "if (threadIdx.x) return;", *by_row] if by_row else []
    pointers, sizes = _parameters(kernel)
    # Unless it is told, the compiler cannot know which memory a pointer from a table points into.
    before[:0] = [f"__builtin_assume(__isGlobal({name}));" for name in pointers]
    casts = [f"({kind})planes[{index}]" for index, kind in enumerate(pointers.values())]
    return _MODULE.format(
        name=cuda_name(kernel),
        pointers=", ".join(f"{kind} __restrict__ {name}" for name, kind in pointers.items()),
        sizes=", ".join(f"int {size}" for size in sizes),
        count=len(pointers),
        arguments=", ".join(casts + sizes),
        before="\n    ".join(before),
        body="\n        ".join(body),
        after="\n    ".join(after),
    )


def _position(
    known: dict[tuple[int, int], tuple[str, str]], axis: str, step: int, offset: int, length: str
) -> str:
    if offset == 0:
        return f"{step} * {axis}"
    name = f"{axis}{len(known)}"
    declaration = f"const int {name} = mirror({step} * {axis} + {offset}, {length});"
    return known.setdefault((step, offset), (name, declaration))[0]


def _parameters(kernel: Kernel) -> tuple[dict[str, str], list[str]]:
    """The type of each pointer by its name, and the names of the sizes."""
    inputs = {f"in{i}": f"const {_TYPES[each.dtype]}*" for i, each in enumerate(kernel.inputs)}
    outputs = {f"out{i}": f"{_TYPES[each.dtype]}*" for i, each in enumerate(kernel.outputs)}
    planes = [name for name, each in zip(inputs, kernel.inputs, strict=True) if each.step]
    sizes = [f"{p}_{size}" for p in [*planes, *outputs] for size in ("height", "width", "pitch")]
    return inputs | outputs, ["width", *sizes]


def _stores(name: str, output: Output) -> Iterator[str]:
    for position, operation in enumerate(output.operations):
        value = f"({_TYPES[output.dtype]})v{operation}"
        if output.kind == "block":
            row, column = f"(2 * y + {position // 2})", f"(2 * x + {position % 2})"
            inside = f"{row} < {name}_height && {column} < {name}_width"
            yield f"if ({inside}) {name}[{row} * {name}_pitch + {column}] = {value};"
        else:
            yield f"{name}[y * {name}_pitch + x * {len(output.operations)} + {position}] = {value};"


def _add_reduction(
    name: str,
    output: Output,
    before: list[str],
    body: list[str],
    by_warp: list[str],
    by_row: list[str],
) -> None:
    """Each row leaves one partial result, so that sums need no atomics and always repeat."""
    start, op = ("0.0f", "add") if output.kind == "sum" else ("-3e38f", "max")
    running, combine = f"{name}_running", _DIALECT[op].format
    before += [f"float {running} = {start};", f"__shared__ float {name}_warps[{_MOST_WARPS}];"]
    body.append(f"{running} = {combine(running, f'v{output.operations[0]}')};")
    from_lane = f"__shfl_down_sync(0xffffffff, {running}, lanes)"
    by_warp += [
        f"for (int lanes = {_WARP // 2}; lanes; lanes /= 2)",
        f"    {running} = {combine(running, from_lane)};",
        f"if (threadIdx.x % {_WARP} == 0) {name}_warps[threadIdx.x / {_WARP}] = {running};",
    ]
    by_row += [
        f"for (int warp = 1; warp < blockDim.x / {_WARP}; warp++)",
        f"    {running} = {combine(running, f'{name}_warps[warp]')};",
        f"{name}[y] = {running};",
    ]
