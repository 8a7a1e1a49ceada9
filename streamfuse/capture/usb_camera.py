"""A USB camera, which a process of its own reads."""

import errno
import json
import logging
import math
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import Any, cast

import av
from av.video.codeccontext import VideoCodecContext

from streamfuse.capture import usb, usb_reader
from streamfuse.capture.camera import QUICK_START, TICK, Camera, CodedStream, without_backlog
from streamfuse.capture.source import CameraLostError
from streamfuse.config.streams import SourceSettings
from streamfuse.errors import StreamfuseError

logger = logging.getLogger("streamfuse")

_PIPE_BYTES = 1 << 20
_PASSING_CAUSES = {  # The bus can clear, and a device gets its permissions after it appears.
    errno.ENOSPC: "the USB bus has no bandwidth left for it, which the system reports as "
    "'No space left on device'. Ask for MJPEG with --vis-format mjpeg, lower the size or "
    "the rate, or plug it into another USB controller",
    errno.EACCES: usb.NO_ACCESS,
    errno.EBUSY: "it is in use. Close the other program that reads it",
}
_LASTING_CAUSES = {
    errno.EINVAL: "it does not offer that size, rate and pixel format",
    errno.ENOTTY: "it is not a camera. `streamfuse probe` lists those that there are",
}


class UsbCamera(Camera):
    def __init__(self, location: str, settings: SourceSettings, timeout: float) -> None:
        super().__init__(f"camera {location}" if location.isdecimal() else location, timeout)
        self._location = location
        self._settings = settings

    @contextmanager
    def _connect(self) -> Iterator[CodedStream]:
        options = {**QUICK_START, **usb.device_options(self._settings)}
        device = usb.device_name(self._location)
        job = json.dumps([device, usb.interface(), options, self._opening_timeout, self._timeout])
        try:
            reader = subprocess.Popen(
                [sys.executable, "-P", usb_reader.__file__, job],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pipesize=_PIPE_BYTES,
            )
        except OSError as error:
            raise CameraLostError(f"Cannot start {self.name}: {error.strerror}.") from None
        with reader:
            try:
                pipe = cast(BufferedReader, reader.stdout)
                mode = self._receive(pipe)
                decoder = cast(VideoCodecContext, av.CodecContext.create(mode["codec"], "r"))
                for name, value in mode["parameters"].items():
                    setattr(decoder, name, value)
                self._check_mode(decoder, mode["fps"])
                packets = without_backlog(self._arrivals(pipe), skipped := deque[av.Packet]())
                yield CodedStream(decoder, packets, mode["pixel_aspect"], skipped=skipped)
            finally:
                reader.kill()

    def _check_mode(self, decoder: VideoCodecContext, fps: float) -> None:
        """Linux and macOS give the nearest mode that there is, without a word."""
        size, pixel_format = self._settings.size, usb.format_to_ask_for(self._settings)
        given = decoder.pix_fmt if decoder.name == "rawvideo" else decoder.name
        lacking = []
        if size and tuple(size) != (decoder.width, decoder.height):
            lacking.append("{}x{}".format(*size))
        if pixel_format not in (None, given, decoder.name):
            lacking.append(f"{pixel_format}")
        if lacking:
            raise self._unusable(
                f"Cannot start {self.name}: it was asked for {' '.join(lacking)}, but gives "
                f"{decoder.width}x{decoder.height} {given}. Ask for a size and a pixel format "
                "that it offers together. Large sizes often need mjpeg."
            )
        asked = self._settings.fps
        if asked and fps and not math.isclose(asked, fps, rel_tol=0.05) and not self._has_worked:
            logger.warning("%s gives %.3g frames a second, not %g.", self.name, fps, asked)

    def _arrivals(self, pipe: BufferedReader) -> Iterator[tuple[av.Packet, float]]:
        while True:
            facts = self._receive(pipe)
            packet: Any = av.Packet(facts["size"])
            packet.pts, packet.time_base = round(facts["time"] / TICK), TICK
            packet.is_keyframe = facts["is_keyframe"]
            if pipe.readinto(packet) == packet.size:
                yield packet, facts["waited"]

    def _receive(self, pipe: BufferedReader) -> dict[str, Any]:
        try:
            kind, facts = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            raise CameraLostError(f"{self.name} ended the stream.") from None
        if kind == "error":
            raise self._failure(**facts)
        if kind == "silence" and facts["damaged_frames"] > 1:
            raise CameraLostError(
                f"{self.name} sends only damaged frames. Try another cable, port or pixel format."
            )
        if kind == "silence":
            raise self._silence()
        return facts

    def _failure(self, number: int, cause: str) -> StreamfuseError:
        if number in _PASSING_CAUSES:
            return CameraLostError(f"Cannot start {self.name}: {_PASSING_CAUSES[number]}.")
        if number in _LASTING_CAUSES:
            return self._unusable(f"Cannot start {self.name}: {_LASTING_CAUSES[number]}.")
        return CameraLostError(f"{self.name} cannot be read: {cause}.")
