"""Fusing cameras as they run: drop what is late, mark what is wrong, and keep going."""

from streamfuse.pipeline.live.api import Live
from streamfuse.pipeline.live.figures import LiveReport
from streamfuse.pipeline.live.running import fuse_live
from streamfuse.pipeline.live.site import Site, SiteReport

__all__ = ["Live", "LiveReport", "Site", "SiteReport", "fuse_live"]
