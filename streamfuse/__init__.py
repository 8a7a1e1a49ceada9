"""Real-time fusion of infrared and visible video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamfuse import forking
from streamfuse.errors import InputError, StreamfuseError

if TYPE_CHECKING:
    from streamfuse import metrics
    from streamfuse.array_api import Fuser, fuse
    from streamfuse.batch import fuse_batch
    from streamfuse.capture import Source
    from streamfuse.config.job import load_config
    from streamfuse.frame import Frame
    from streamfuse.fusion.stack import fuse_stack
    from streamfuse.pipeline import fuse_streams
    from streamfuse.pipeline.alignment.rig import align_streams, find_rig
    from streamfuse.pipeline.live import Live, Site, fuse_live
    from streamfuse.pipeline.radiometry import read_thermal
    from streamfuse.sample import Sample
    from streamfuse.sinks import Sink

__all__ = [
    "Frame",
    "Fuser",
    "InputError",
    "Live",
    "Sample",
    "Sink",
    "Site",
    "Source",
    "StreamfuseError",
    "align_streams",
    "find_rig",
    "fuse",
    "fuse_batch",
    "fuse_live",
    "fuse_stack",
    "fuse_streams",
    "load_config",
    "metrics",
    "read_thermal",
]

_MODULES = {
    "Frame": "frame",
    "Fuser": "array_api",
    "Live": "pipeline.live",
    "Sample": "sample",
    "Sink": "sinks",
    "Site": "pipeline.live",
    "Source": "capture",
    "align_streams": "pipeline.alignment.rig",
    "find_rig": "pipeline.alignment.rig",
    "fuse": "array_api",
    "fuse_batch": "batch",
    "fuse_live": "pipeline.live",
    "fuse_stack": "fusion.stack",
    "fuse_streams": "pipeline",
    "load_config": "config.job",
    "read_thermal": "pipeline.radiometry",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    # On first use, so that `streamfuse --help` does not wait for NumPy and Numba.
    with forking.loading():
        if name in _MODULES:
            return getattr(import_module(f"streamfuse.{_MODULES[name]}"), name)
        if name == "metrics":
            return import_module("streamfuse.metrics")
    raise AttributeError(f"module 'streamfuse' has no attribute {name!r}")
