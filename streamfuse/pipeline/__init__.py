"""The flow of a frame: read, pair by time, prepare, fuse, compose, write."""

from streamfuse.capture import Source
from streamfuse.config.job import Config, load_config
from streamfuse.frame import Frame
from streamfuse.pipeline.files.stacks import fuse_stacks
from streamfuse.pipeline.files.streams import fuse_streams
from streamfuse.pipeline.report import Report
from streamfuse.sinks import Sink

__all__ = [
    "Config",
    "Frame",
    "Report",
    "Sink",
    "Source",
    "fuse_stacks",
    "fuse_streams",
    "load_config",
]
