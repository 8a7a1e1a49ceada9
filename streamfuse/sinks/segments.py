"""A recorder's folder: new segments, and which old ones are deleted."""

import errno
import logging
import math
import os
import shutil
import tempfile
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from streamfuse.errors import InputError
from streamfuse.sinks.segment_files import Segment, list_segments, parse_segment, segment_name

logger = logging.getLogger("streamfuse")

_SEGMENTS_IN_A_CAP = 10
_DAY = 86400
_EXPIRY_SECONDS = 60.0
_RESERVE, _RESERVE_SHARE = 1_000_000_000, 0.05
"""Bytes left free for the system, its logs and its caches, or this share of a small disk."""


class Archive:
    """A folder in which only files named exactly NAME_TIME_STREAM.EXT are this recorder's own."""

    def __init__(
        self, folder: Path, name: str, max_size: int | None, max_age: float | None = None
    ) -> None:
        self.folder = folder
        self.name = name
        self._max_size = max_size
        self._max_age = max_age
        self._lock = threading.Lock()
        self._open: set[Path] = set()
        self._size = 0
        self._next_expiry = -math.inf
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder):
                pass
            for leftover in folder.glob(".*.part"):  # of a kill in a segment's first moment
                if parse_segment(folder, leftover.stem[1:], [name]):
                    leftover.unlink()
        except FileExistsError:
            raise InputError(f"{folder} is not a folder. Record into another.") from None
        except OSError as error:
            if not is_full(error):  # That must not keep the view from starting.
                raise InputError(f"Cannot record into {folder}: {error.strerror}.") from None

    @property
    def largest_segment(self) -> float:
        """So that deleting one segment never takes most of what there is."""
        return (self._max_size or math.inf) / _SEGMENTS_IN_A_CAP

    def oldest(self) -> float | None:
        """When the oldest segment starts, in seconds since 1970. None if there is none."""
        with suppress(OSError):
            return next((each.start for each in list_segments(self.folder, [self.name])), None)
        return None

    def check_reserve(self, margin: float = 0) -> None:
        """Raise what a full disk does, once only the reserve and a `margin` share of it is free.

        Nothing is deleted for it: another program that fills the disk must not cost recordings.
        """
        with suppress(FileNotFoundError):  # The recorder notices a deleted folder by its file.
            disk = shutil.disk_usage(self.folder)
            if disk.free < (1 + margin) * min(_RESERVE, _RESERVE_SHARE * disk.total):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def claim(self, stream: str, suffix: str, margin: float = 0) -> Path:
        """A free name for a segment that starts now."""
        now = time.time()
        paths = (self.folder / segment_name(self.name, now, n, stream, suffix) for n in count(1))
        # Somebody may have cleared the folder away. A missing parent is more likely a missing disk.
        self.folder.mkdir(exist_ok=True)
        with self._lock:
            self._expire()
            self._trim()
            self.check_reserve(margin)
            path = next(path for path in paths if not path.exists())
            self._open.add(path)
        return path

    def release(self, path: Path) -> None:
        with self._lock:
            self._open.discard(path)

    def grow(self, size: int) -> None:
        with self._lock:
            self._size += size
            self._expire()
            if self._max_size and self._size > self._max_size:
                self._trim()

    def _expire(self) -> None:
        """A segment goes when its last frame is too old."""
        if not self._max_age or time.monotonic() < self._next_expiry:
            return
        self._next_expiry = time.monotonic() + min(_EXPIRY_SECONDS, self._max_age / 10)
        limit = time.time() - self._max_age
        with suppress(FileNotFoundError):
            for segment in list_segments(self.folder, [self.name]):
                if segment.start < limit - _DAY or (segment.start < limit and segment.end < limit):
                    self._delete(segment, "because of its age")

    def _trim(self) -> None:
        if not self._max_size:
            return
        sized = []
        for segment in list_segments(self.folder, [self.name]):
            with suppress(FileNotFoundError):
                sized.append((segment, segment.path.stat().st_size))
        self._size = sum(size for _, size in sized)
        for path in self._open:
            with suppress(FileNotFoundError):
                self._size += hidden(path).stat().st_size
        # A machine with no clock battery boots in the past. What then seems to come is the oldest.
        tomorrow = time.time() + _DAY
        for segment, size in sorted(sized, key=lambda each: each[0].start < tomorrow):
            if self._size <= self._max_size:
                break
            if self._delete(segment, "to stay under the cap"):
                self._size -= size

    def _delete(self, segment: Segment, why: str) -> bool:
        if segment.path in self._open:
            return False
        segment.path.unlink(missing_ok=True)
        logger.debug("Deleted %s %s.", segment.path, why)
        return True


def hidden(path: Path) -> Path:
    """A segment's name until it can be played."""
    return path.with_name(f".{path.name}.part")


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
