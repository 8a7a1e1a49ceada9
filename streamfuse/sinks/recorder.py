"""Recording without end, in segments that play however the process stops."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import av
import numpy as np

from streamfuse.capture.packets import Sent
from streamfuse.capture.shortfall import Clock
from streamfuse.capture.source import Source
from streamfuse.capture.start_tag import start_tag
from streamfuse.config.streams import OutputSettings
from streamfuse.frame import Frame
from streamfuse.sample import Sample
from streamfuse.sinks.copier import Copier
from streamfuse.sinks.open_segment import OpenSegment
from streamfuse.sinks.segments import Archive, is_full
from streamfuse.sinks.shared_encoder import EncodedFrame, SharedEncoders, Tap
from streamfuse.sinks.sink import Sink

logger = logging.getLogger("streamfuse")

_RETRY_SECONDS = 10.0
_MARGIN_TO_RESUME = 0.03
"""Of the disk's reserve, so that recording does not stop again at once."""
_IDLE_SECONDS = 3.0


class Recorder(Sink):
    """A disk that fails stops the recording, not the run. It resumes when it can."""

    _source: Source

    def __init__(
        self,
        archive: Archive,
        stream: str,
        segment_seconds: float,
        settings: OutputSettings,
        threads: int | None = None,
        clock: Clock = time.monotonic,
        encoders: SharedEncoders | None = None,
    ) -> None:
        self.name = str(archive.folder) + ("" if stream == "fused" else f" ({stream})")
        self._archive = archive
        self._stream = stream
        self._segment_seconds = segment_seconds
        self._lossy = settings.model_copy(update={"lossless": False})
        self._lossless = settings.model_copy(update={"lossless": True})
        self._tap = Tap(encoders or SharedEncoders(threads))
        self._copier = Copier()
        self._segment: OpenSegment | None = None
        self._slot = 0.0
        self._clock = clock
        self._retry_at = self._recording_until = -math.inf

    @property
    def is_recording(self) -> bool:
        """Frames have just gone into a file that can be played."""
        return self.problem is None and self._clock() < self._recording_until

    def open(self, visible: Source) -> None:
        self._source = visible

    def write(self, frame: Frame) -> None:
        self._attempt(partial(self._write, frame))

    def write_sample(self, sample: Sample) -> None:
        if sample.sent:
            self._attempt(partial(self._copy, sample.sent, sample.time))
        else:
            super().write_sample(sample)

    def close(self, *, finished: bool) -> None:
        self._attempt(self._drain)

    def _attempt(self, job: Callable[[], None]) -> None:
        try:
            if self._segment or self._clock() >= self._retry_at:
                job()
        except (OSError, av.FFmpegError) as error:
            self._stop(error)

    def _drain(self) -> None:
        for encoded in self._tap.close() + self._copier.rest():
            self._store(encoded)
        self._finish_segment()

    def _copy(self, sent: Sent, time: float) -> None:
        if not self._copier.takes(sent):
            self._drain()
            self._copier = Copier()
        for encoded in self._copier.copy(sent, time, self._source.fps):
            self._store(encoded)

    def _write(self, frame: Frame) -> None:
        # Raw counts, and cameras that hide them in YUYV, survive only a lossless codec.
        is_raw = frame.luma.dtype == np.uint16 or frame.subsampling() == (2, 1)
        settings = self._lossless if self._stream == "thermal" and is_raw else self._lossy
        if self._is_time_to_change():
            self._tap.want_keyframe()
        for encoded in self._tap.encode(frame, self._source.fps, settings):
            self._store(encoded)

    def _is_time_to_change(self) -> bool:
        """Segments change on the clock's round times, so those of the three streams match."""
        is_current = self._slot == time.time() // self._segment_seconds
        return self._segment is not None and not (is_current and self._segment.has_room)

    def _store(self, encoded: EncodedFrame) -> None:
        segment = self._segment
        if segment is None or (
            encoded.is_keyframe and (self._is_time_to_change() or not segment.takes(encoded))
        ):
            if segment and segment.is_deleted:
                logger.warning("The open segment in %s was deleted. A new one begins.", self.name)
            self._finish_segment()
            self._slot = time.time() // self._segment_seconds
            suffix = ".mkv" if encoded.template.name in ("ffv1", "mjpeg") else ".mp4"
            margin = _MARGIN_TO_RESUME if self.problem else 0
            path = self._archive.claim(self._stream, suffix, margin)
            # A camera's own frames have the times of `clock`.
            began = time.time() - self._clock() + encoded.time
            tags = {} if self._stream == "fused" else start_tag(began)
            segment = self._segment = OpenSegment(self._archive, path, encoded, tags)
        segment.write(encoded)
        if segment.is_named:
            self._recording_until = self._clock() + max(_IDLE_SECONDS, 3 / self._source.fps)
        if self.problem and segment.is_named:
            logger.info("Recording into %s again.", self.name)
            self.problem = None

    def _finish_segment(self) -> None:
        segment, self._segment = self._segment, None
        if segment:
            segment.close()

    def _stop(self, error: OSError | av.FFmpegError) -> None:
        self._tap.close()
        self._copier = Copier()
        with suppress(OSError, av.FFmpegError):
            self._finish_segment()
        full = isinstance(error, OSError) and is_full(error)
        cause = "the disk is full" if full else error.strerror
        problem = f"RECORDING STOPPED in {self.name}: {cause}."
        if self.problem is None:
            remedy = "Free some space, or set a cap that fits." if full else "Check the disk."
            logger.error(
                "%s %s The view goes on, and recording resumes by itself.", problem, remedy
            )
        self.problem = problem
        self._retry_at = self._clock() + _RETRY_SECONDS
