"""The files of one recorder: their names, and the cap on their size."""

import errno
import logging
import os
import re
import shutil
import tempfile
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from streamfuse.errors import InputError

logger = logging.getLogger("streamfuse")

_SEGMENTS_IN_A_CAP = 10
_DAY = 86400
_RESERVE, _RESERVE_SHARE = 1_000_000_000, 0.05
"""Bytes left free for the system, its logs and its caches, or this share of a small disk."""
_FINISHED = r"_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\dZ(_\d+)?_(fused|thermal|visible)\.(mp4|mkv)"


class Archive:
    """A folder in which only files named exactly NAME_TIME_STREAM.EXT are this recorder's own."""

    def __init__(self, folder: Path, name: str, max_size: int | None) -> None:
        self.folder = folder
        self._name = name
        self._max_size = max_size
        self._own = re.compile(re.escape(name) + _FINISHED)
        self._lock = threading.Lock()
        self._open: set[Path] = set()
        self._size = 0
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder):
                pass
            for leftover in folder.glob(".*.part"):  # of a kill in a segment's first moment
                if self._own.fullmatch(leftover.stem[1:]):
                    leftover.unlink()
        except FileExistsError:
            raise InputError(f"{folder} is not a folder. Record into another.") from None
        except OSError as error:
            if not is_full(error):  # That must not keep the view from starting.
                raise InputError(f"Cannot record into {folder}: {error.strerror}.") from None

    @property
    def largest_segment(self) -> float:
        """So that deleting one segment never takes most of what there is."""
        return (self._max_size or float("inf")) / _SEGMENTS_IN_A_CAP

    def check_reserve(self, margin: float = 0) -> None:
        """Raise what a full disk does, once only the reserve and a `margin` share of it is free.

        Nothing is deleted for it: another program that fills the disk must not cost recordings.
        """
        with suppress(FileNotFoundError):  # The recorder notices a deleted folder by its file.
            disk = shutil.disk_usage(self.folder)
            if disk.free < (1 + margin) * min(_RESERVE, _RESERVE_SHARE * disk.total):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def claim(self, stream: str, suffix: str, margin: float = 0) -> Path:
        """A free name for a segment that starts now. UTC neither repeats nor skips an hour."""
        start = self._stamped(time.time())
        marks = ("" if number == 1 else f"_{number}" for number in count(1))
        paths = (self.folder / f"{start}{mark}_{stream}{suffix}" for mark in marks)
        self._restore_folder()
        with self._lock:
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
            if self._max_size and self._size > self._max_size:
                self._trim()

    def _stamped(self, moment: float) -> str:
        return f"{self._name}_{time.strftime('%Y-%m-%d_%H-%M-%SZ', time.gmtime(moment))}"

    def _restore_folder(self) -> None:
        """Somebody may have cleared it away. A missing parent is more likely a missing disk."""
        self.folder.mkdir(exist_ok=True)

    def _trim(self) -> None:
        if not self._max_size:
            return
        # A machine with no clock battery boots in the past. What then seems to come is the oldest.
        tomorrow = self._stamped(time.time() + _DAY)
        segments = []
        for path in self.folder.iterdir():
            if self._own.fullmatch(path.name) and path.is_file() and not path.is_symlink():
                facts = path.stat()
                start = path.name.rpartition("Z")[0]
                segments.append((start < tomorrow, start, facts.st_mtime, path, facts.st_size))
        self._size = sum(size for *_, size in segments)
        for *_, path, size in sorted(segments):
            if self._size <= self._max_size:
                break
            if path not in self._open:
                path.unlink(missing_ok=True)
                self._size -= size
                logger.debug("Deleted %s to stay under the cap.", path)


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
