"""What the system will not look at is refused for that reason, and not taken for absent."""

import errno
import os
from pathlib import Path

import pytest

from streamfuse.batch.media import find_media
from streamfuse.capture import open_source
from streamfuse.errors import InputError
from tests.clips import textures, write_folder

each_reader = pytest.mark.parametrize(
    "read", [open_source, lambda path: find_media(path, "other")], ids=["fuse", "batch"]
)


@each_reader
def test_too_long_a_name_is_not_called_missing(read, tmp_path):
    with pytest.raises(InputError, match="too long"):
        read(tmp_path / ("a" * 300))


@each_reader
@pytest.mark.parametrize("pattern", ["", "*"])
def test_a_file_on_a_failing_disk_is_not_left_out_silently(read, pattern, tmp_path, monkeypatch):
    folder = write_folder(tmp_path / "in", textures(3))
    failing, stat = max(folder.iterdir()), os.stat

    def stat_or_fail(path, **options):
        if Path(path) == failing:
            raise OSError(errno.EIO, "Input/output error", str(path))
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", stat_or_fail)
    with pytest.raises(InputError, match=f"{failing.name}: Input/output error"):
        read(folder / pattern)
