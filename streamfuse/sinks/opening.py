"""From the output's name to the sink that writes it."""

import os
from collections.abc import Iterable
from pathlib import Path

from streamfuse.capture.images import IMAGE_SUFFIXES
from streamfuse.config.streams import PIPE, OutputSettings
from streamfuse.errors import InputError
from streamfuse.sinks.destination import Destination
from streamfuse.sinks.images import FolderSink, StillSink
from streamfuse.sinks.sink import Sink

VIDEO_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}


def open_sink(
    location: str | os.PathLike[str] | Sink,
    settings: OutputSettings | None = None,
    *,
    inputs: Iterable[Path] = (),
    threads: int | None = None,
) -> Sink:
    """Choose a sink by the name's ending. Nothing is written yet, and `inputs` never will be."""
    if isinstance(location, Sink):
        return location
    settings = settings or OutputSettings()
    if location == PIPE:
        from streamfuse.sinks.pipe import FilePipe

        return FilePipe(settings, threads)
    text = os.path.expanduser(location)  # noqa: PTH111 (Path's raises on an unknown user)
    if not text:
        raise InputError("The name of the output is empty. Give one, such as fused.mp4.")
    path = Path(text)
    suffix = path.suffix.lower()
    is_file_name = suffix in VIDEO_FORMATS or suffix in IMAGE_SUFFIXES
    is_folder = text.endswith(("/", os.sep)) or not suffix
    is_folder |= not is_file_name and os.path.isdir(path)  # noqa: PTH112 (Path's can raise)
    if not (is_folder or is_file_name):
        raise InputError(
            f"Cannot write {suffix} files. End the output's name in .mp4, .mkv or .mov for a "
            "video, .png, .jpg or .tiff for a still, or / for a folder of images."
        )
    destination = Destination(path, inputs, overwrite=settings.overwrite, is_folder=is_folder)
    if is_folder:
        return FolderSink(destination, strip_metadata=settings.strip_metadata)
    if suffix in IMAGE_SUFFIXES:
        return StillSink(
            destination, lossless=settings.lossless, strip_metadata=settings.strip_metadata
        )
    from streamfuse.sinks.video import VideoSink  # stills are spared PyAV's import time

    return VideoSink(destination, VIDEO_FORMATS[suffix], settings, threads)
