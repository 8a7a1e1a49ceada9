"""Real-time fusion of infrared and visible video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamfuse import forking
from streamfuse.errors import InputError, StreamfuseError

if TYPE_CHECKING:
    from streamfuse import metrics
    from streamfuse.fusion.fuser import Fuser
    from streamfuse.fusion.stack import fuse_stack
    from streamfuse.fusion.still import fuse
    from streamfuse.pipeline.radiometry import read_thermal

__all__ = [
    "Fuser",
    "InputError",
    "StreamfuseError",
    "fuse",
    "fuse_stack",
    "metrics",
    "read_thermal",
]

_MODULES = {
    "Fuser": "fusion.fuser",
    "fuse": "fusion.still",
    "fuse_stack": "fusion.stack",
    "read_thermal": "pipeline.radiometry",
}


def __getattr__(name: str) -> Any:
    # On first use, so that `streamfuse --help` does not wait for NumPy and Numba.
    with forking.loading():
        if name in _MODULES:
            return getattr(import_module(f"streamfuse.{_MODULES[name]}"), name)
        if name == "metrics":
            return import_module("streamfuse.metrics")
    raise AttributeError(f"module 'streamfuse' has no attribute {name!r}")
