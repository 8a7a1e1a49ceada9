"""The videos and stills that a folder or a pattern names."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from streamfuse.batch.records import STATE_FOLDER
from streamfuse.capture.clips import files_at, is_pattern, is_video
from streamfuse.capture.images import is_image, is_table, natural_order
from streamfuse.errors import InputError
from streamfuse.paths import exists, is_file, unreadable

_RECORDING_SUFFIXES = (".seq", ".csq", ".bag", ".mcap")


@dataclass(frozen=True)
class Media:
    root: Path
    subfolders: dict[Path, PurePosixPath]
    """Each file, with the subfolder that its output goes in."""

    def by_identity(self) -> dict[Path, Path]:
        """The files, under keys that are the same however their root was spelt."""
        real = self.root.resolve()
        return {real / path.relative_to(self.root): path for path in self.subfolders}


def find_media(name: str | os.PathLike[str], other: str | os.PathLike[str]) -> Media:
    """Without hidden files, any batch's outputs, or the `other` camera's folder inside this one."""
    try:
        return _find_media(name, other)
    except OSError as error:
        raise unreadable(error) from None


def _find_media(name: str | os.PathLike[str], other: str | os.PathLike[str]) -> Media:
    path, root = _expanded(name), root_of(name)
    if not (os.fspath(name) and (is_pattern(path) or (exists(path) and path.is_dir()))):
        raise InputError(
            f"{name} is not a folder. Give folders, or patterns in quotes, or use `streamfuse "
            "fuse` for one pair."
        )
    files = _walked(root, _expanded(other)) if path.is_dir() else _matched(root, path)
    # In */thermal/*.jpg the fixed name is the camera's own, and its partner has another.
    fixed = path.relative_to(root).parent.parts
    subfolders = {}
    for file in files:
        if is_footage(file) or is_image(file) or is_table(file):
            parts = file.parent.relative_to(root).parts
            subfolders[file] = PurePosixPath(*(part for part in parts if part not in fixed))
    if not (subfolders or path.is_dir()):
        raise InputError(f"No video or image matches {name}. Check it, and its letter case.")
    return Media(root, subfolders)


def root_of(name: str | os.PathLike[str]) -> Path:
    """The folder itself, or that in which a pattern begins."""
    path = _expanded(name)
    while is_pattern(path):
        path = path.parent
    return path


def is_footage(path: Path) -> bool:
    """Whether it is named as a file of many frames."""
    return is_video(path) or path.suffix.lower() in _RECORDING_SUFFIXES


def _expanded(name: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)


def _is_searched(folder: Path) -> bool:
    if folder.name[0] in ".$@" or folder.name in ("lost+found", "System Volume Information"):
        return False
    return not (folder / STATE_FOLDER).is_dir()


def _matched(root: Path, pattern: Path) -> Iterator[Path]:
    for file in files_at(pattern):
        if all(_is_searched(root / folder) for folder in file.relative_to(root).parents[:-1]):
            yield file


def _walked(root: Path, other: Path) -> Iterator[Path]:
    searched = [root.resolve()]

    def refuse(error: OSError) -> None:
        raise error

    def is_wanted(folder: Path) -> bool:
        if not _is_searched(folder):
            return False
        if folder.is_symlink():  # followed, unless it leads to what is searched anyway
            target = folder.resolve()
            if any(target.is_relative_to(each) or each.is_relative_to(target) for each in searched):
                return False
            searched.append(target)
        return not (other.is_dir() and folder.samefile(other))

    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if is_wanted(Path(parent, name)))
        for name in sorted(names, key=natural_order):
            if name[0] != "." and is_file(path := Path(parent, name)):
                yield path
