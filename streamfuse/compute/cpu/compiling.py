"""Turning kernels and their driver into machine code."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

# The package first: beginning with one of its modules breaks another thread's `import numba`.
import numba  # noqa: F401
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from streamfuse.compute.cpu import intrinsics, source
from streamfuse.compute.cpu.cache import keep_on_disk, library_on_disk
from streamfuse.compute.kernel import Kernel

_WRITER = inspect.getsource(source)
_libraries: dict[str, Any] = {}
"""None is ever unloaded, since tables hold the bare addresses."""


@lru_cache(maxsize=1024)
@global_compiler_lock
def kernel_address(kernel: Kernel) -> int:
    library = compiled_kernel(kernel)
    return library.get_pointer_to_function(library.name)


@global_compiler_lock
def compiled_kernel(kernel: Kernel) -> Any:
    """A library of Numba's, named after the function in it."""
    record = repr((kernel.inputs, kernel.operations, kernel.outputs))
    name = f"{kernel.name}_{hashlib.sha256(record.encode()).hexdigest()[:16]}"
    codegen = cpu_target.target_context.codegen()

    def fill(library: Any) -> None:
        module, (_, _, features) = library.create_ir_module(name), codegen.magic_tuple()
        source.add_kernel(module, kernel, name, features)
        library.add_ir_module(module)

    if name not in _libraries:
        with source.plain_loads():
            _libraries[name] = library_on_disk(codegen, name, fill, _WRITER)
    return _libraries[name]


@cache
@global_compiler_lock
def load_driver() -> Callable[..., bool]:
    from streamfuse.compute.cpu import driver  # It imports the tables, which import this module.

    function = keep_on_disk(driver.take_strips, *map(inspect.getsource, (driver, intrinsics)))
    if not function.signatures:
        function.compile(driver.SIGNATURE)
        function.disable_compile()
    return function
