"""What a source is, and what this machine can do: all that `streamfuse probe` does."""

import time
from contextlib import closing
from dataclasses import asdict
from fractions import Fraction
from typing import Any

import av
import numpy as np

from streamfuse.capture import Source, open_live_source, usb
from streamfuse.compute.choose import choose_device
from streamfuse.compute.cpu.workers import usable_cores
from streamfuse.config.thermal import ThermalSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.pipeline.inputs import Input, Settings, as_config
from streamfuse.pipeline.radiometry import measure

_ENCODERS = ("libx264", "ffv1", "h264_nvenc")
_WATCH_SECONDS = 1.5


def probe_source(location: Input, config: Settings = None) -> dict[str, Any]:
    """Read a little of a file or camera. `config.ir` gives the login, size and pixel format."""
    config = as_config(config)
    source = open_live_source(location, config.ir, timeout=config.live.timeout, allow_still=True)
    asked = time.monotonic()
    with closing(frame for frame in source.frames()) as frames:
        first = last = next(frames, None)
        if first is None or last is None:
            raise InputError(f"{source.name} gave no frames.")
        answered, count = time.monotonic(), 0
        while source.is_live and time.monotonic() - answered < _WATCH_SECONDS:
            last, count = next(frames, last), count + 1
    facts = {"name": source.name, "kind": _kind(source), **_picture(first)}
    facts |= _radiometry(first, config.thermal)
    if source.holds_both_views:
        facts["both_views"] = True
    if codec := getattr(source, "codec", ""):
        facts["codec"] = codec
    if source.is_live:
        facts["fps"] = (
            round(count / (last.time - first.time), 2) if last.time > first.time else None
        )
        facts["seconds_to_first_frame"] = round(answered - asked, 2)
    elif not source.is_still:
        seconds = source.duration and round(source.duration, 3)
        facts |= {"fps": round(source.fps, 3), "seconds": seconds, "sound": bool(source.audio)}
    return facts


def probe_machine() -> dict[str, Any]:
    """The USB cameras, and whether the GPU and each encoder work, which is found by using them."""
    try:
        with closing(choose_device("cuda")) as device:
            gpu = {"works": True, "detail": device.description}
    except InputError as error:
        gpu = {"works": False, "detail": str(error)}
    return {
        "cameras": [asdict(camera) for camera in usb.list_cameras()],
        "cpu_cores": usable_cores(),
        "gpu": gpu,
        "encoders": {name: _try_encoder(name) for name in _ENCODERS},
    }


def _kind(source: Source) -> str:
    return "camera" if source.is_live else "still" if source.is_still else "recording"


def _picture(frame: Frame) -> dict[str, Any]:
    return {
        "width": frame.width,
        "height": frame.height,
        "bits": 8 if frame.luma.dtype == np.uint8 else frame.depth,
        "colour": frame.chroma is not None and any(np.ptp(plane) > 4 for plane in frame.chroma),
    }


def _radiometry(frame: Frame, settings: ThermalSettings) -> dict[str, Any]:
    """The first frame's range, in counts and in °C, where it has them."""
    if (thermal := measure(frame, settings)) is None:
        return {}
    facts = {"lowest_count": int(thermal.counts.min()), "highest_count": int(thermal.counts.max())}
    if thermal.celsius is None or np.isnan(thermal.celsius).all():
        return facts
    low, high = (round(float(end(thermal.celsius)), 1) for end in (np.nanmin, np.nanmax))
    return facts | {"lowest_celsius": low, "highest_celsius": high}


def _try_encoder(name: str) -> dict[str, Any]:
    """A build lists hardware encoders whether or not the hardware is there."""
    if name not in av.codecs_available:
        return {"works": False, "detail": "it is not in this build of FFmpeg"}
    codec: Any = av.CodecContext.create(name, "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 256, 256, "yuv420p", Fraction(1, 25)
    try:
        codec.encode(av.VideoFrame.from_ndarray(np.zeros((384, 256), np.uint8), "yuv420p"))
        codec.encode(None)
    except av.FFmpegError:
        return {"works": False, "detail": "it is listed, but does not open on this machine"}
    return {"works": True, "detail": ""}
