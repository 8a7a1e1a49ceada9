"""The process that reads a USB camera and passes its packets on.

FFmpeg's devices wait for a frame with no time limit, and only ending the process frees a stalled
one. Their packets also point into the driver's buffers, which vanish when the device is closed.
This file is run by its path, and imports PyAV alone.

It writes pickled pairs of a kind and a dictionary: "mode" once, "packet" before each packet's
bytes, and "error" or "silence" at the end.
"""

import errno
import json
import math
import os
import pickle
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import av
from av.container import InputContainer

_CODEC_PARAMETERS = (
    "width", "height", "pix_fmt", "codec_tag", "bits_per_coded_sample", "extradata",
    "color_range", "colorspace", "color_primaries", "color_trc",
)  # fmt: skip
_USUAL_RATE = 30.0


class ReadDeadline:
    """Ends the process when the camera keeps it waiting too long."""

    def __init__(self) -> None:
        self.deadline = math.inf
        self.damaged_frames = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def expect_within(self, seconds: float) -> None:
        self.deadline, self.damaged_frames = time.monotonic() + seconds, 0

    def _watch(self) -> None:
        while time.monotonic() < self.deadline:
            time.sleep(0.05)
        try:
            _send("silence", damaged_frames=self.damaged_frames)
        finally:
            os._exit(1)


def read(
    device: str, interface: str, options: dict[str, str], opening_timeout: float, timeout: float
) -> None:
    watchdog = ReadDeadline()
    watchdog.expect_within(opening_timeout)
    container = open_device(device, interface, options)
    stream = container.streams.video[0]
    parameters = {name: getattr(stream.codec_context, name) for name in _CODEC_PARAMETERS}
    _send(
        "mode",
        codec=stream.codec_context.name,
        parameters={name: value for name, value in parameters.items() if value is not None},
        fps=float(stream.average_rate or 0),
        pixel_aspect=float(stream.sample_aspect_ratio or 1),
    )
    asked = time.monotonic()
    for packet in when_ready(lambda: container.demux(stream)):
        if not packet.size:  # It stands for a corrupt or short buffer, and would end the decoder.
            watchdog.damaged_frames += 1
            continue
        watchdog.expect_within(math.inf)  # A slow consumer is no fault of the camera's.
        now = time.monotonic()
        taken = now if packet.pts is None else float(packet.pts * packet.time_base)
        facts = {"time": taken, "is_keyframe": packet.is_keyframe, "waited": now - asked}
        _send("packet", packet, size=packet.size, **facts)
        watchdog.expect_within(timeout)
        asked = time.monotonic()


def open_device(device: str, interface: str, options: dict[str, str]) -> InputContainer:
    if interface != "avfoundation":
        return av.open(device, "r", interface, container_options=options)
    # macOS takes only a rate that the camera offers, and FFmpeg logs those when it is refused one.
    rate = options.get("framerate", f"{_USUAL_RATE:g}")
    av.logging.set_level(av.logging.ERROR)
    with av.logging.Capture() as log:
        try:
            return av.open(device, "r", interface, container_options={**options, "framerate": rate})
        except av.FFmpegError:
            modes = re.findall(r"(\d+x\d+)@\[\S+ ([\d.]+)\]fps", "".join(line for *_, line in log))
            if not modes:
                raise
    fitting = [mode for mode in modes if options.get("video_size", mode[0]) == mode[0]]
    if "framerate" in options or not fitting:
        raise av.ArgumentError(errno.EINVAL, "The camera has no such mode")
    size, rate = min(reversed(fitting), key=lambda mode: abs(float(mode[1]) - _USUAL_RATE))
    return open_device(device, interface, {**options, "video_size": size, "framerate": rate})


def when_ready(demux: Callable[[], Iterator[av.Packet]]) -> Iterator[av.Packet]:
    """On macOS, PyAV 18 raises EAGAIN whenever the next frame has not come yet."""
    while True:
        try:
            yield from demux()
            return
        except BlockingIOError:
            time.sleep(0.003)


def _send(kind: str, payload: Any = b"", **facts: object) -> None:
    sys.stdout.buffer.write(pickle.dumps((kind, facts)))
    sys.stdout.buffer.write(payload)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The run ends it.
    try:
        read(*json.loads(sys.argv[1]))
    except av.FFmpegError as error:
        _send("error", number=error.errno, cause=error.strerror)
    finally:
        os._exit(0)  # The system closes the device, which FFmpeg cannot while a packet lives.
