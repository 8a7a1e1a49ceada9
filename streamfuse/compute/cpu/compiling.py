"""Turning kernels and their driver into machine code."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache, lru_cache
from types import ModuleType
from typing import Any

from numba import types
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock

from streamfuse.compute.cpu import intrinsics
from streamfuse.compute.cpu.cache import keep_on_disk
from streamfuse.compute.cpu.source import numba_source
from streamfuse.compute.kernel import Kernel

_INTRINSICS = inspect.getsource(intrinsics)
_ENTRY_POINT = (types.CPointer(types.int64), types.int64), types.void


@lru_cache(maxsize=1024)
def kernel_address(kernel: Kernel) -> int:
    return compiled_kernel(kernel).address


@global_compiler_lock
def compiled_kernel(kernel: Kernel) -> Any:
    """Its module is never unloaded, since tables hold the bare address."""
    source = numba_source(kernel)
    name = f"streamfuse_{kernel.name}_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    module = sys.modules.setdefault(name, ModuleType(name))
    if not hasattr(module, "compiled"):
        exec(compile(source, f"<{name}>", "exec"), vars(module))
        function = CFunc(module.kernel, _ENTRY_POINT, {}, dict(intrinsics.OPTIONS))
        keep_on_disk(function, source, _INTRINSICS).compile()
        vars(module)["compiled"] = function
    return module.compiled


@cache
@global_compiler_lock
def load_driver() -> Callable[..., bool]:
    from streamfuse.compute.cpu import driver  # It imports the tables, which import this module.

    function = keep_on_disk(driver.take_strips, inspect.getsource(driver), _INTRINSICS)
    if not function.signatures:
        function.compile(driver.SIGNATURE)
        function.disable_compile()
    return function
