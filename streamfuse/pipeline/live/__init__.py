"""Fusing cameras as they run: drop what is late, mark what is wrong, and keep going."""

from streamfuse.pipeline.live.api import Live, fuse_live
from streamfuse.pipeline.live.figures import LiveReport

__all__ = ["Live", "LiveReport", "fuse_live"]
