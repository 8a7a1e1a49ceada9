"""Which files of a dashcam's folder are the clips of one camera."""

import filecmp
import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from streamfuse.capture.clock import time_in_name
from streamfuse.errors import InputError
from streamfuse.paths import is_file, unreadable

logger = logging.getLogger("streamfuse")

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dav", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg"}
    | {".mpg", ".mts", ".mxf", ".nut", ".ogv", ".ts", ".webm", ".wmv", ".y4m"}
)
# After the last digit. A letter before F or R is the kind of recording: normal, event, parking.
_FRONT = re.compile(r"[nepmit]?f|fh|front")
_OTHER_CAMERA = re.compile(r"[nepmit]?[rbi]|fl|r[hl]|rear|back|cabin|interior|(left|right).*")
_OWN_STREAM = re.compile(r"-\d\dZ(?:_\d+)?_(fused|thermal|visible)$")
_COPY_MARK = re.compile(r"(?: ?\(\d+\)|(?: -)? copy(?: \d+)?)+$", re.IGNORECASE)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_pattern(path: Path) -> bool:
    return bool(re.search(r"[*?[]", str(path))) and not os.path.exists(path)  # noqa: PTH110


def files_at(path: Path) -> list[Path]:
    """The file itself, or the files of a folder or pattern that are not hidden."""
    if is_pattern(path):
        root = next(parent for parent in path.parents if parent.is_dir())
        # Python before 3.13 refuses ** within a name, which a shell takes for *.
        parts = (p if p == "**" else re.sub(r"\*+", "*", p) for p in path.relative_to(root).parts)
        found = root.glob("/".join(parts))
    elif path.is_dir():
        found = path.iterdir()
    else:
        return [path]
    try:
        return sorted(file for file in found if file.name[0] != "." and is_file(file))
    except OSError as error:
        raise unreadable(error) from None


def of_one_camera(name: Path, clips: Sequence[Path]) -> list[Path]:
    """The front camera's clips, where others lie beside them."""
    clips = [clip for clip in clips if not _is_copy(clip, among=clips)]
    own = (found[1] for clip in clips if (found := _OWN_STREAM.search(clip.stem)))
    if len(streams := sorted(set(own))) > 1:
        raise InputError(
            f"{name} holds the {' and '.join(streams)} recordings of a live run. Pick each with a "
            f"pattern in quotes, such as '{clips[0].parent / f'*_{streams[-1]}.*'}'."
        )
    if any(_FRONT.fullmatch(_ending(clip)) for clip in clips):
        front = [clip for clip in clips if not _OTHER_CAMERA.fullmatch(_ending(clip))]
        if len(front) < len(clips):
            logger.info(
                "Using the front camera's clips in %s, and leaving %d others out. A pattern such "
                "as '*R.MP4' picks another camera.",
                *(name, len(clips) - len(front)),
            )
        clips = front
    by_moment: dict[object, dict[str, Path]] = defaultdict(dict)
    for clip in clips:
        stem = _cameras_stem(clip)
        moment = time_in_name(stem) or (clip.parent, *re.findall(r"\d+", stem))
        if re.search(r"\d", stem):
            by_moment[moment][re.sub(r"\d", "", stem)] = clip
    twins = [list(found.values()) for found in by_moment.values() if len(found) > 1]
    # Numbered parts such as 1a and 1b are no twins, unless the pattern repeats.
    if 2 * len(twins) > len(by_moment) and (len(twins) > 1 or time_in_name(twins[0][0].stem)):
        raise InputError(
            f"{name} holds the clips of several cameras, such as {twins[0][0].name} and "
            f"{twins[0][1].name}. Pick one camera with a pattern in quotes, such as '*_A.mp4'."
        )
    return list(clips)


def _cameras_stem(clip: Path) -> str:
    """Without what a file manager adds to a second copy."""
    return _COPY_MARK.sub("", clip.stem)


def _is_copy(clip: Path, among: Sequence[Path]) -> bool:
    original = clip.with_name(_cameras_stem(clip) + clip.suffix)
    return original != clip and original in among and filecmp.cmp(original, clip)


def _ending(clip: Path) -> str:
    return re.split(r"\d", _cameras_stem(clip).casefold())[-1].strip("_-. ")
