"""The settings that a live run cannot honour, which it names rather than pass over."""

import logging
from collections.abc import Iterator
from functools import reduce

from streamfuse.capture import Source
from streamfuse.capture.network_camera import NetworkCamera
from streamfuse.capture.usb_camera import UsbCamera
from streamfuse.config.job import Config
from streamfuse.config.streams import PIPE

logger = logging.getLogger("streamfuse")

MAX_OFFSET = 2.0
"""Seconds by which two cameras' delays can differ."""


def tell_of_unused(config: Config, thermal: Source, visible: Source) -> None:
    for keys, reason in _unused(config, thermal, visible):
        for key in filter(lambda key: _is_changed(config, key), keys.split()):
            logger.warning("%s does not apply to this live run, and is left out: %s.", key, reason)


def _unused(config: Config, thermal: Source, visible: Source) -> Iterator[tuple[str, str]]:
    yield "start end warm_up", "it plays from the beginning, and --duration ends it"
    if config.output.path != PIPE:
        yield "output.path", "--record keeps the picture"
    yield "output.lossless output.crf", "record.crf and publish.crf set the quality"
    yield "vis.bits", "16-bit pictures are taken at their full range"
    yield "align.max_offset", "`streamfuse align` measures the offset"
    if not (config.record or config.publish or config.output.path == PIPE):
        yield "output.encoder output.speed", "nothing is recorded or published"
    offset = config.align.offset
    if offset == "auto":
        yield "align.offset", "`streamfuse align` measures it"
    if thermal is visible:
        yield "align.offset align.drift", "one source holds both views"
    elif thermal.is_live or visible.is_live:
        yield "align.drift", "each camera's clock is followed as it runs"
        if isinstance(offset, float) and abs(offset) > MAX_OFFSET:
            yield "align.offset", f"{offset:g} s suits two recordings, but no cameras"
    if thermal.is_live and visible.is_live:
        yield "live.loop", "cameras have no end"
    elif not (thermal.is_live or visible.is_live):
        yield "live.timeout", "files need no connection"
    for side, source in (("ir", thermal), ("vis", visible)):
        if not isinstance(source, UsbCamera):
            yield f"{side}.size {side}.pixel_format", f"{source.name} is no USB camera"
            if source.is_live or source.fps != getattr(config, side).fps:
                yield f"{side}.fps", f"{source.name} has a rate of its own"
        if not isinstance(source, NetworkCamera):
            login = f"{side}.user {side}.password_env {side}.password_file"
            yield login, f"{source.name} needs no login"
            yield f"{side}.certificate {side}.fingerprint", f"{source.name} has no certificate"
        if source.is_live:
            yield f"{side}.clock", f"{source.name} is no folder of clips"


def _is_changed(config: Config, key: str) -> bool:
    *sections, name = key.split(".")
    section = reduce(getattr, sections, config)
    return bool(getattr(section, name) != type(section).model_fields[name].default)
