"""Keeping compiled functions on disk for later runs.

Numba's own cache runs whatever it reads, damaged or not, and raises when it cannot write.
"""

import errno
import hashlib
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import event, serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from streamfuse import forking

log = logging.getLogger("streamfuse")

_FORMAT = 2
_VERSIONS = _FORMAT, sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def keep_on_disk(function: Any, *sources: str) -> Any:
    """Gives the cache to a Numba function. `sources` is all the code that it is compiled from."""
    function._cache = _KernelCache(function.__name__, sources)
    return function


def library_on_disk(codegen: Any, name: str, fill: Callable[[Any], None], *sources: str) -> Any:
    """A library of machine code. Unless it was kept, `fill` adds its modules to an empty one."""
    file_name = _file_name(name, codegen, sources)
    if state := _read(file_name):
        return codegen.unserialize_library(state)
    library = codegen.create_library(name)
    library.enable_object_caching()
    fill(library)
    library.finalize()
    _write(file_name, library.serialize_using_object_code())
    return library


class _KernelCache(NullCache):
    def __init__(self, name: str, sources: tuple[str, ...]) -> None:
        self._name, self._sources = name, sources

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        state = _read(self._file_name(signature, context.codegen()))
        return state and CompileResult._rebuild(context, *state)

    def save_overload(self, signature: Any, result: Any) -> None:
        assert not result.library.has_dynamic_globals, "it holds an address in this process"
        _write(self._file_name(signature, result.codegen), result._reduce())

    def _file_name(self, signature: Any, codegen: Any) -> str:
        arguments = [str(each) for each in sigutils.normalize_signature(signature)[0]]
        return _file_name(self._name, codegen, arguments, self._sources)


def _file_name(name: str, codegen: Any, *origins: object) -> str:
    """There is a file for each function and processor: a checksum, and then Numba's pickle."""
    key = repr((_VERSIONS, codegen.magic_tuple(), *origins))
    return f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"


def _read(file_name: str) -> Any:
    with suppress(OSError):
        path = _folder() / file_name
        content = path.read_bytes()
        checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum == _checksum(path, pickled):
            return pickle.loads(pickled)
        _say_once(logging.INFO, f"Replacing damaged kernels in {path.parent}.")
    _say_once(
        logging.INFO, "Compiling kernels for this processor. This happens once, in a few seconds."
    )
    return None


def _write(file_name: str, state: Any) -> None:
    pickled, place = serialize.dumps(state), "your cache folder"
    try:
        place = str(_folder())
        path = Path(place, file_name)
        _replace(path, _checksum(path, pickled) + pickled)
    except OSError as error:
        _say_once(
            logging.WARNING,
            f"Cannot keep compiled kernels in {place} ({error.strerror}), so each run "
            "compiles them again. Set STREAMFUSE_CACHE to a folder that can be written.",
        )


def _checksum(path: Path, pickled: bytes) -> bytes:
    """It covers the name too, so that one kernel's file cannot pass for another's."""
    return hashlib.sha256(path.name.encode() + pickled).digest()


def _folder() -> Path:
    try:
        root = os.environ.get("STREAMFUSE_CACHE") or platformdirs.user_cache_path("streamfuse")
    except RuntimeError:
        raise OSError(errno.ENOENT, "this user has no home folder") from None
    return Path(root) / "kernels"


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@cache
def _say_once(level: int, message: str) -> None:
    log.log(level, message)


class _ForkGuard(event.Listener):
    """Makes a fork wait while another thread holds Numba's compiler lock."""

    def on_start(self, event: Any) -> None:
        forking.loading().acquire()

    def on_end(self, event: Any) -> None:
        with suppress(RuntimeError):  # The compile began before this module was imported.
            forking.loading().release()


event.register("numba:compiler_lock", _ForkGuard())
