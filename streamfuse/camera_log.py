"""At a site, each line of the log names the camera that it is about."""

import logging
from contextvars import ContextVar

CAMERA: ContextVar[str | None] = ContextVar("camera", default=None)
"""A camera's threads must be started in a copy of the context, to inherit this."""


def _name_the_camera(record: logging.LogRecord) -> bool:
    if camera := CAMERA.get():
        record.msg = f"{camera}: {record.msg}"
    return True


logging.getLogger("streamfuse").addFilter(_name_the_camera)
