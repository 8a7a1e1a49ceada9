"""From what the user typed to the source that reads it."""

import logging
import os
from importlib.util import find_spec
from pathlib import Path

from streamfuse.capture.clips import files_at, is_pattern, is_video, of_one_camera
from streamfuse.capture.formats import has_reader, open_reader
from streamfuse.capture.images import RAW_SUFFIXES, ImageSource, is_image, is_table, natural_order
from streamfuse.capture.sequence import SequenceSource
from streamfuse.capture.source import Source
from streamfuse.config.streams import SourceSettings, names_camera
from streamfuse.errors import InputError
from streamfuse.paths import exists

logger = logging.getLogger("streamfuse")

_BAG_SUFFIXES = (".bag", ".db3", ".mcap")


def open_source(
    location: str | os.PathLike[str] | Source,
    *,
    fps: float | None = None,
    threads: int | None = None,
    clock: str = "auto",
) -> Source:
    """Open a video file, a still, a sequence, a ROS bag, or a folder or glob of images or of clips.

    `fps` is the rate of images (30 unless given), and of a video that has no timestamps.
    `clock` says where clips have their recorded time, as in `SourceSettings`.
    `threads` limits the decoder, which otherwise uses every core.
    Raises InputError unless the first frame can be read.
    """
    if isinstance(location, Source):
        return location
    if not os.fspath(location):
        raise InputError("The name of an input is empty. Give a video, an image or a folder.")
    if is_camera(location):
        raise InputError(f"{location} is a camera or a stream. Use `streamfuse live` for those.")
    path = Path(os.path.expanduser(location))  # noqa: PTH111 (Path's raises on an unknown user)
    try:
        return _open_path(path, fps, threads, clock)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def is_camera(location: str | os.PathLike[str] | Source) -> bool:
    if isinstance(location, Source):
        return location.is_live
    text = os.fspath(location)
    is_device = text.startswith(("/dev/video", "/dev/v4l/"))
    is_device |= os.path.realpath(text).startswith("/dev/video")
    # A udev rule may give a camera any name there, which is missing while it is unplugged.
    is_device |= Path(text).parent == Path("/dev") and not os.path.lexists(text)
    return is_device or (names_camera(text) and not os.path.lexists(text))


def open_live_source(
    location: str | os.PathLike[str] | Source,
    settings: SourceSettings | None = None,
    *,
    timeout: float = 3.0,
    allow_still: bool = False,
) -> Source:
    """Like `open_source`, but also for cameras, which are not connected to yet."""
    settings = settings or SourceSettings()
    if not isinstance(location, Source) and is_camera(location):
        from streamfuse.capture.network_camera import NetworkCamera
        from streamfuse.capture.usb_camera import UsbCamera

        text = os.fspath(location)
        return (NetworkCamera if "://" in text else UsbCamera)(text, settings, timeout)
    source = open_source(location, fps=settings.fps, threads=1, clock=settings.clock)
    if source.is_still and not allow_still:
        raise InputError(f"{source.name} is one picture. Give a camera, a video or a folder.")
    return source


def _open_path(path: Path, fps: float | None, threads: int | None, clock: str) -> Source:
    if bag := next(filter(_is_bag, (path, *(() if path.exists() else path.parents))), None):
        return _open_bag(bag, "/".join(path.relative_to(bag).parts))
    if path.is_dir() or is_pattern(path):
        return _open_series(path, fps, threads, clock)
    if not exists(path):
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    return _open_file(path, fps, threads)


def _is_bag(path: Path) -> bool:
    """ROS 2 keeps a bag in a folder."""
    if path.is_file():
        return path.suffix.lower() in _BAG_SUFFIXES
    return (path / "metadata.yaml").is_file() and any(map(_is_bag, files_at(path)))


def _open_bag(path: Path, topic: str) -> Source:
    if not find_spec("rosbags"):
        raise InputError(f"{path} is a ROS bag. To read it, run: pip install 'streamfuse[ros]'")
    from streamfuse.capture.bag import BagSource

    return BagSource(path, topic or None)


def _open_file(path: Path, fps: float | None, threads: int | None) -> Source:
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save the video to a file first.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Copy or record it again.")
    if is_image(path) or has_reader(path):
        with open_reader(path) as reader:
            if reader.count > 1:
                return SequenceSource(path, reader, fps)
        return ImageSource(str(path), [path], fps=fps, is_still=True)
    from streamfuse.capture.video import VideoSource  # stills are spared PyAV's import time

    return VideoSource(path, threads, fps)


def _open_series(name: Path, fps: float | None, threads: int | None, clock: str) -> Source:
    folder = name if name.is_dir() else None
    files = sorted(files_at(name), key=lambda path: natural_order(str(path.with_suffix(""))))
    images, clips = list(filter(is_image, files)), list(filter(is_video, files))
    images = images or ([] if clips else list(filter(is_table, files)))
    # Some cameras save a preview beside each file of raw data.
    raw = {path.with_suffix("") for path in images if path.suffix.lower() in RAW_SUFFIXES}
    images = [p for p in images if p.suffix.lower() in RAW_SUFFIXES or p.with_suffix("") not in raw]
    # Cameras keep a thumbnail beside each clip, and people keep a preview beside their frames.
    stems = {clip.stem for clip in clips}
    if clips and sum(image.stem not in stems for image in images) <= len(clips):
        from streamfuse.capture.drive import DriveSource  # stills are spared PyAV's import time

        clips = of_one_camera(name, clips)
        return DriveSource(name, clips, clock=clock, threads=threads, folder=folder)
    if not images:
        raise InputError(
            f"There are no images or clips in {name}. Give a video file, an image, or a folder or "
            "pattern of videos, images or tables. Give a SEQ or CSQ file by its own name."
        )
    if clips:
        logger.warning(
            "Using the %d images in %s, not its %d video(s). A pattern such as '*%s' picks those.",
            *(len(images), name, len(clips), clips[0].suffix),
        )
    return ImageSource(str(name), images, fps=fps, folder=folder)
