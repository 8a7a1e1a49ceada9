"""Recording without end, in segments that play however the process stops."""

import logging
import math
import os
import time
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from streamfuse.capture.shortfall import Clock
from streamfuse.capture.source import Source
from streamfuse.config.streams import OutputSettings
from streamfuse.frame import Frame
from streamfuse.sinks.segments import Archive, is_full
from streamfuse.sinks.shared_encoder import EncodedFrame, SharedEncoders, Tap
from streamfuse.sinks.sink import Sink
from streamfuse.sinks.video import MATROSKA_OPTIONS, MP4_OPTIONS

logger = logging.getLogger("streamfuse")

_SYNC_SECONDS = 1.0
_RETRY_SECONDS = 10.0
_MARGIN_TO_RESUME = 0.03
"""Of the disk's reserve, so that recording does not stop again at once."""
_IDLE_SECONDS = 3.0
_HEADER_AND_A_FRAGMENT = 0.6
"""Seconds of video after which both are in the file."""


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
        self._segment: _OpenSegment | None = None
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
        try:
            if self._segment or self._clock() >= self._retry_at:
                self._write(frame)
        except (OSError, av.FFmpegError) as error:
            self._stop(error)

    def close(self, *, finished: bool) -> None:
        try:
            for encoded in self._tap.close():
                self._store(encoded)
            self._finish_segment()
        except (OSError, av.FFmpegError) as error:
            self._stop(error)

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
            suffix = ".mkv" if encoded.template.name == "ffv1" else ".mp4"
            margin = _MARGIN_TO_RESUME if self.problem else 0
            path = self._archive.claim(self._stream, suffix, margin)
            segment = self._segment = _OpenSegment(self._archive, path, encoded)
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


class _OpenSegment:
    """It has a hidden name until it can be played.

    FFmpeg writes through this object, because PyAV holds the interpreter's lock while it writes
    headers by itself, and a slow disk would then stall every thread.
    """

    is_deleted = False
    """The system goes on taking writes to such a file, and keeps none."""

    def __init__(self, archive: Archive, path: Path, first: EncodedFrame) -> None:
        self._archive = archive
        self._path = path
        self._first = first
        self._synced = first.time
        self.is_named = False
        try:
            self._file = _File(path.with_name(f".{path.name}.part"), archive)
        except OSError:
            archive.release(path)
            raise
        if path.suffix == ".mkv":
            muxer, options = "matroska", {**MATROSKA_OPTIONS, "cluster_time_limit": "400"}
        else:
            muxer, options = "mp4", {**MP4_OPTIONS, "frag_duration": "400000"}
        self._container = av.open(self._file, "w", muxer, container_options=options)
        self._stream = self._container.add_stream_from_template(first.template)

    @property
    def has_room(self) -> bool:
        return self._file.size < self._archive.largest_segment and not self.is_deleted

    def takes(self, encoded: EncodedFrame) -> bool:
        return encoded.template is self._first.template

    def write(self, encoded: EncodedFrame) -> None:
        self._container.mux(encoded.packet(self._stream, self._first.pts))
        if not self.is_named and encoded.time - self._first.time >= _HEADER_AND_A_FRAGMENT:
            self._name()
        if encoded.time - self._synced >= _SYNC_SECONDS:  # against a power cut
            self._synced = encoded.time
            self._file.sync()
            self.is_deleted = self._file.is_deleted()
            self._archive.check_reserve()

    def close(self) -> None:
        try:
            self._container.close()
            if not self.is_named and self._file.size and not self._file.has_failed:
                self._name()
        finally:
            self._archive.release(self._path)
            self._file.finish()
            if not self.is_named:
                self._file.path.unlink(missing_ok=True)

    def _name(self) -> None:
        self._file.rename(self._path)
        self.is_named = True


class _File:
    """Unbuffered. After a failure it takes nothing more, so that what it holds stays playable."""

    def __init__(self, path: Path, archive: Archive) -> None:
        self.path = path
        self.size = 0
        self.has_failed = False
        self._archive = archive
        self._file = path.open("xb", buffering=0)

    def write(self, content: bytes) -> int:
        if not self.has_failed:
            self.has_failed = True  # stays so if the disk refuses
            rest = memoryview(content)
            while rest:
                rest = rest[self._file.write(rest) :]
            self.has_failed = False
            growth = max(self.tell() - self.size, 0)
            self.size += growth
            self._archive.grow(growth)
        return len(content)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def is_deleted(self) -> bool:
        return os.fstat(self._file.fileno()).st_nlink == 0 and not self.path.exists()

    def rename(self, path: Path) -> None:
        if os.name != "nt":  # Left open, it can still be finished if this fails.
            self.path = self.path.rename(path)
            return
        position = self.tell()
        self._file.close()  # Windows renames no open file.
        try:
            self.path = self.path.rename(path)
        finally:
            self._file = self.path.open("r+b", buffering=0)
            self.seek(position)

    def finish(self) -> None:
        self._file.close()
