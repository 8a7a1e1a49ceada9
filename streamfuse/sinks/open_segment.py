"""The segment that is being written, which plays however the process stops."""

import os
from pathlib import Path

import av

from streamfuse.sinks.encoder import TICK
from streamfuse.sinks.segments import Archive, hidden
from streamfuse.sinks.shared_encoder import EncodedFrame
from streamfuse.sinks.video import MATROSKA_OPTIONS, MP4_OPTIONS

_SYNC_SECONDS = 1.0
_HEADER_AND_A_FRAGMENT = 0.6
"""Seconds of video after which both are in the file."""


class OpenSegment:
    """It has a hidden name until it can be played.

    FFmpeg writes through this object, because PyAV holds the interpreter's lock while it writes
    headers by itself, and a slow disk would then stall every thread.
    """

    is_deleted = False
    """The system goes on taking writes to such a file, and keeps none."""

    def __init__(
        self, archive: Archive, path: Path, first: EncodedFrame, tags: dict[str, str]
    ) -> None:
        self._archive = archive
        self._path = path
        self._first = first
        self._synced = first.time
        self.is_named = False
        try:
            self._file = _File(hidden(path), archive)
        except OSError:
            archive.release(path)
            raise
        if path.suffix == ".mkv":
            muxer, options = "matroska", {**MATROSKA_OPTIONS, "cluster_time_limit": "400"}
        else:
            muxer, options = "mp4", {**MP4_OPTIONS, "frag_duration": "400000"}
        self._container = av.open(self._file, "w", muxer, container_options=options)
        self._container.metadata.update(tags)
        self._stream = self._container.add_stream_from_template(first.template, opaque=True)
        self._stream.time_base = TICK

    @property
    def has_room(self) -> bool:
        return self._file.size < self._archive.largest_segment and not self.is_deleted

    def takes(self, encoded: EncodedFrame) -> bool:
        return encoded.template is self._first.template

    def write(self, encoded: EncodedFrame) -> None:
        self._container.mux(encoded.packet(self._stream, self._first.pts))
        written = encoded.time - encoded.delay * TICK - self._first.time
        if not self.is_named and written >= _HEADER_AND_A_FRAGMENT:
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
