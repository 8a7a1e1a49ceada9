"""Knowing inputs by their content, without reading large ones again on every run."""

import hashlib
import json
import logging
from pathlib import Path

from streamfuse.batch.pairs import FilePair
from streamfuse.batch.records import digest, sha256, subtitles_of
from streamfuse.capture.clips import files_at

logger = logging.getLogger("streamfuse")

_SAMPLES, _SAMPLE_BYTES = 8, 32 * 1024
_SMALL_BYTES = 1024**2
_SLOW_BYTES = 1024**3


class FootageIndex:
    """Remembers each large file's SHA-256 for as long as the file looks untouched.

    An edit or a replacement changes a file's inode or its change time. A memory card keeps
    neither, so samples of the content must be the same too.
    """

    def __init__(self, cache: Path, *, read_only: bool) -> None:
        self._cache, self._read_only = cache, read_only
        text = cache.read_text("ascii", errors="replace") if cache.exists() else ""
        lines = (line.partition(" ") for line in text.splitlines())
        self._known = {look: content for look, _, content in lines if len(content) == 64}

    def of_pair(self, pair: FilePair) -> str:
        """Without the folders' names, so that an archive may be moved or mounted elsewhere."""
        subtitles = map(self._of_file, filter(None, map(subtitles_of, files_at(pair.vis))))
        return digest(self._of_input(pair.ir), self._of_input(pair.vis), *subtitles)

    def _of_input(self, path: Path) -> object:
        if (files := files_at(path)) == [path]:
            return self._of_file(path)
        return [(file.name, self._of_file(file)) for file in files]  # names give order and times

    def _of_file(self, path: Path) -> str:
        size = path.stat().st_size
        if not path.is_file():  # a pipe would block, and is refused when it is opened
            return ""
        if size <= _SMALL_BYTES:
            return sha256(path)
        if (look := _look(path)) not in self._known:
            if size > _SLOW_BYTES:
                logger.info("Reading %s once, to know it by its content.", path)
            self._known[look] = sha256(path)
            if not self._read_only:
                with self._cache.open("a", encoding="ascii") as file:
                    file.write(f"{look} {self._known[look]}\n")
        return self._known[look]


def _look(path: Path) -> str:
    status = path.stat()
    facts = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    look = hashlib.sha256(json.dumps(facts).encode())
    with path.open("rb") as file:
        for number in range(_SAMPLES):
            file.seek((status.st_size - _SAMPLE_BYTES) * number // (_SAMPLES - 1))
            look.update(file.read(_SAMPLE_BYTES))
    return look.hexdigest()
