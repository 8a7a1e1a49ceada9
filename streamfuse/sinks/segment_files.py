"""A recorder's files: their names, and the times that they cover."""

import os
import re
import struct
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import av

from streamfuse.media import open_media

_NAME = re.compile(
    r"(?P<recorder>.+)_(?P<day>\d{4}-\d\d-\d\d)_(?P<time>\d\d-\d\d-\d\d)Z(_(?P<number>\d{1,9}))?"
    r"_(fused|thermal|visible)\.(mp4|mkv)"
)


@dataclass(order=True)
class Segment:
    start: float
    """Seconds since 1970, rounded down."""
    number: int
    """Among those that began in the same second."""
    name: str
    folder: Path = field(compare=False)
    is_finished: bool = field(default=False, compare=False)
    """Known once `end` has been read. One that is being written, or was cut off, is not."""
    _size: int | None = field(default=None, compare=False)
    _duration: float = field(default=0.0, compare=False)

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def end(self) -> float:
        """It equals `start` for a file that cannot be read."""
        if not self.is_finished:
            with suppress(OSError, av.FFmpegError):
                self._measure()
        return self.start + self._duration

    def _measure(self) -> None:
        with self.path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size == self._size:
                return
            self._size = size
            if stated := _stated_duration(file):
                self._duration, self.is_finished = stated, True
                return
        with open_media(self.path) as container:
            self._duration = (container.duration or 0) / av.time_base


def segment_name(recorder: str, start: float, number: int, stream: str, suffix: str) -> str:
    """The time is UTC, which neither repeats nor skips an hour."""
    stamp = time.strftime("%Y-%m-%d_%H-%M-%SZ", time.gmtime(start))
    return f"{recorder}_{stamp}{'' if number == 1 else f'_{number}'}_{stream}{suffix}"


def parse_segment(folder: Path, name: str, recorders: Collection[str]) -> Segment | None:
    """None unless it is named exactly RECORDER_TIME_STREAM.EXT."""
    match = _NAME.fullmatch(name)
    if match and match["recorder"] in recorders:
        with suppress(ValueError):  # no such day
            start = datetime.fromisoformat(f"{match['day']}T{match['time'].replace('-', ':')}Z")
            return Segment(start.timestamp(), int(match["number"] or 1), name, folder)
    return None


def list_segments(folder: Path, recorders: Collection[str]) -> list[Segment]:
    """Oldest first. A link is nobody's own, whatever its name."""
    prefixes = tuple(recorders)
    with os.scandir(folder) as entries:
        names = [
            entry.name
            for entry in entries
            if entry.name.startswith(prefixes) and entry.is_file(follow_symlinks=False)
        ]
    return sorted(filter(None, (parse_segment(folder, name, recorders) for name in sorted(names))))


def _stated_duration(file: BinaryIO) -> float | None:
    """From a finished MP4's `mvhd` box (ISO 14496-12), in a hundredth of the time FFmpeg takes."""
    with suppress(struct.error, ZeroDivisionError):
        for _ in range(8):
            size, kind = struct.unpack(">I4s", file.read(8))
            if kind == b"moov":
                inner, version, fields = struct.unpack(">4x4sB3x28s", file.read(40))
                scale, duration = struct.unpack(">16xIQ" if version else ">8xII12x", fields)
                return duration / scale if inner == b"mvhd" else None
            rest = struct.unpack(">q", file.read(8))[0] - 16 if size == 1 else size - 8
            file.seek(max(rest, 0), os.SEEK_CUR)
    return None
