"""LLVM gives up on vectorising without a word, which makes a kernel about eight times slower."""

import re

import pytest
from llvmlite import binding

from streamfuse.compute.cpu.compiling import compiled_kernel
from streamfuse.config.presets import preset_names
from tests.compute.kernels import preset_kernels


def compiled(kernel):
    """Numba's library for a kernel. One loaded from the disk cache keeps its optimised IR too."""
    return compiled_kernel(kernel)


def assembly(kernel):
    library = compiled(kernel)
    return library.codegen._tm.emit_assembly(library._get_module_for_linking().clone())


def has_multiply_add(kernel):
    operations = kernel.operations
    uses = [arg for op, args in operations if op not in ("constant", "load") for arg in args]
    return any(
        operations[arg].op == "mul" and uses.count(arg) == 1 and varies(kernel, arg)
        for op, args in operations
        if op == "add"
        for arg in args
    )


def varies(kernel, index):
    op, args = kernel.operations[index]
    if op in ("constant", "scalar", "load"):
        return op == "load"
    return any(varies(kernel, arg) for arg in args)


def row_kernels(preset):
    return [kernel for kernel in preset_kernels(preset) if any(i.step for i in kernel.inputs)]


@pytest.mark.parametrize("preset", preset_names())
def test_every_row_loop_is_vectorised(preset):
    kernels = row_kernels(preset)
    assert len(kernels) > 5
    modules = [(kernel.name, str(compiled(kernel)._get_module_for_linking())) for kernel in kernels]
    assert [name for name, ir in modules if "vector.body" not in ir] == []
    assert [name for name, ir in modules if re.search(r"\bdouble\b", ir)] == []


@pytest.mark.parametrize("preset", preset_names())
def test_reciprocals_of_scalars_stay_out_of_the_row_loop(preset):
    for kernel in row_kernels(preset):
        if not any(
            op == "div" and varies(kernel, i) for i, (op, _) in enumerate(kernel.operations)
        ):
            ir = str(compiled(kernel)._get_module_for_linking())
            loop = re.search(r"\nvector\.body[.\w]*:.*?\n\n", ir, re.DOTALL)[0]
            assert " fdiv " not in loop, kernel.name


@pytest.mark.parametrize("preset", preset_names())
def test_multiply_adds_are_packed_and_fused(preset):
    features = binding.get_host_cpu_features()
    if not (features.get("fma") or features.get("neon")):
        pytest.skip("needs a processor with fused multiply-add")
    kernels = list(filter(has_multiply_add, row_kernels(preset)))
    assert kernels
    for kernel in kernels:
        packed = r"vfn?m(add|sub)\d+ps|fml[as]\S*\s.*4s|fml[as]\.4s"
        assert re.search(packed, assembly(kernel)), kernel.name


@pytest.mark.parametrize("preset", preset_names())
def test_no_kernel_gathers_or_scatters(preset):
    slow = re.compile(r"\tvp?(gather|scatter)")
    assert [kernel.name for kernel in row_kernels(preset) if slow.search(assembly(kernel))] == []
