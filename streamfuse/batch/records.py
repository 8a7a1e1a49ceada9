"""What a batch has written, kept beside its outputs so that a later run can tell.

DIR/.streamfuse/lock              held by the one batch that writes to DIR
DIR/.streamfuse/done/KEY.json     one record for each output
DIR/.streamfuse/inputs            a cache of the large inputs' digests
DIR/.streamfuse/work/RECIPE/      unfinished work, the only place where workers write
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import BaseModel

from streamfuse.batch.settings import UsedSettings
from streamfuse.capture.clips import is_video
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.sinks.destination import Destination

STATE_FOLDER = ".streamfuse"

State = Literal["missing", "current", "stale", "foreign", "taken"]
"""Of an output. A `stale` one is of the same footage with other settings, a `foreign` one is not
as a batch left it, and a `taken` one is a result that may be of other footage."""


class Stamp(BaseModel):
    """Tells a file from any other, and from itself after an edit."""

    size: int
    modified_ns: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat()
        return cls(size=status.st_size, modified_ns=status.st_mtime_ns, sha256=sha256(path))

    def fits(self, path: Path) -> bool:
        """Reads the file only if its time has changed, as it does in a copy."""
        if path.is_symlink() or not path.is_file():
            return False
        status = path.stat()
        is_untouched = status.st_mtime_ns == self.modified_ns
        return status.st_size == self.size and (is_untouched or sha256(path) == self.sha256)


class _RecordBase(BaseModel):
    output: str
    stamp: Stamp
    replaced: Stamp | None = None
    """The output before this one, which is still there if the run died as it put this in place."""
    frames: int
    problems: list[str] = []
    warnings: list[str] = []


class RecordV1(_RecordBase):
    recipe: str
    """A digest of the settings, and of the inputs' names, sizes and times."""


class Record(_RecordBase):
    version: int = 2
    footage: str
    """A digest of the inputs' content."""
    is_footage_assumed: bool = False
    """It was taken from files that fitted a version 1 record, which is no proof."""
    settings: UsedSettings
    subtitles: Stamp | None = None
    """Of the .SRT beside the output."""
    events: list[dict[str, Any]] = []


_VERSIONS: dict[int, type[Record | RecordV1]] = {1: RecordV1, 2: Record}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


class Records:
    """The records of one output folder. Only the process that holds its lock changes them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._state = folder / STATE_FOLDER
        self.input_cache = self._state / "inputs"

    @contextmanager
    def locked(self) -> Iterator[None]:
        (self._state / "done").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._state / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another batch is writing to {self.folder}. Wait for it, or name another folder."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def read(self, name: str) -> Record | RecordV1 | None:
        """None if there is none that can be read. The output is then not known to be ours."""
        try:
            content = json.loads(self._file(name).read_bytes())
            if content["version"] <= max(_VERSIONS):
                return _VERSIONS[content["version"]].model_validate(content)
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return None
        raise InputError(
            f"The records in {self.folder} are of a newer streamfuse (version "
            f"{content['version']}). Upgrade, or name another folder."
        )

    def write(self, record: Record) -> None:
        write_json(self._file(record.output), record.model_dump())

    def state(self, name: str, footage: str, settings: UsedSettings) -> State:
        path, record = self.folder / name, self.read(name)
        if not os.path.lexists(path):
            return "missing"
        if record is None:
            return "foreign"
        if isinstance(record, RecordV1) or record.footage != footage:
            return "taken"
        if record.stamp.fits(path):
            if record.settings.agree_with(settings):
                return "current"
        elif not (record.replaced and record.replaced.fits(path)):
            return "foreign"
        return "taken" if record.is_footage_assumed else "stale"

    def publish(self, finished: Path, record: Record, *, overwrite: bool) -> None:
        """The record goes first, so that no output of ours is ever without one."""
        path = self.folder / record.output
        state = self.state(record.output, record.footage, record.settings)
        if state == "taken" or (state == "foreign" and not overwrite):
            raise StreamfuseError(f"{path} appeared meanwhile. Run the batch again.")
        if state in ("stale", "current") and (old := self.read(record.output)):
            record.replaced = old.stamp if old.stamp.fits(path) else old.replaced
        path.parent.mkdir(parents=True, exist_ok=True)
        destination = Destination(path, (), overwrite=state != "missing")
        if subtitles := subtitles_of(finished):
            record.subtitles = Stamp.of(subtitles)
        self._clear_subtitles(path, record)
        self.write(record)
        if subtitles:
            subtitles.replace(path.with_suffix(subtitles.suffix))
        destination.publish(finished)

    def _clear_subtitles(self, video: Path, record: Record) -> None:
        """Those of the earlier output must not pass for the new one's. Any others are kept."""
        if not (there := subtitles_of(video)):
            return
        old = self.read(record.output)
        if isinstance(old, Record) and old.subtitles and old.subtitles.fits(there):
            there.unlink()
        elif record.subtitles and not record.subtitles.fits(there):
            raise StreamfuseError(f"{there} is not as a batch left it. Move it away.")

    def workplace(self, recipe: str) -> Path:
        return (self._state / "work" / recipe).absolute()

    def clear_work(self, keep: Iterable[str]) -> None:
        kept = set(keep)
        with suppress(FileNotFoundError):
            for folder in list((self._state / "work").iterdir()):
                if folder.name not in kept:
                    shutil.rmtree(folder, ignore_errors=True)

    def _file(self, name: str) -> Path:
        return self._state / "done" / f"{digest(name)}.json"


def subtitles_of(file: Path) -> Path | None:
    if not is_video(file):
        return None
    from streamfuse.sinks.metadata.subtitles import srt_beside  # stills are spared PyAV's import

    return srt_beside(file)


def write_json(path: Path, content: object) -> None:
    Destination(path, (), overwrite=True).write_bytes(json.dumps(content).encode())


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
