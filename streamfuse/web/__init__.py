"""The web server: one for all cameras, above their pipelines."""

from streamfuse.web.camera import CameraView
from streamfuse.web.routes import serve

__all__ = ["CameraView", "serve"]
