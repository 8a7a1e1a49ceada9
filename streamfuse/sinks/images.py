"""A still, or a folder of PNG images."""

import logging
import re
from pathlib import Path

import cv2
import numpy as np

from streamfuse.capture.source import Source
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame, reduce_depth
from streamfuse.sinks.destination import Destination, announce_unfinished
from streamfuse.sinks.metadata.stills import metadata_for
from streamfuse.sinks.sink import Sink

logger = logging.getLogger("streamfuse")

EIGHT_BIT_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".webp")


def encode_image(frame: Frame, suffix: str) -> bytes:
    """A grey frame gives a grey image, where the format has such a thing."""
    is_grey = frame.chroma is None or suffix.lower() == ".pgm"
    return encode_array(frame.to_grey() if is_grey else frame.to_rgb(), suffix)


def encode_array(image: np.ndarray, suffix: str) -> bytes:
    """A grey or RGB image, which keeps 16 bits where the format has them."""
    suffix = suffix.lower()
    if suffix in EIGHT_BIT_SUFFIXES:
        image = reduce_depth(image, 16, stretch=True)
    if image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY if suffix == ".pgm" else cv2.COLOR_RGB2BGR)
    elif suffix == ".ppm":
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    is_jpeg = suffix in (".jpg", ".jpeg")
    full_chroma = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    done, content = cv2.imencode(suffix, image, full_chroma if is_jpeg else [])
    if not done:
        raise StreamfuseError(f"The picture cannot be stored as {suffix}. Use .png.")
    return content.tobytes()


class _ImageSink(Sink):
    def __init__(self, destination: Destination, *, strip_metadata: bool = False) -> None:
        self.name = str(destination.path)
        self._destination, self._strips = destination, strip_metadata

    def _encoded(self, frame: Frame, suffix: str) -> bytes:
        """Unlike a snapshot, a file keeps the metadata of the visible image."""
        metadata = None if self._strips else metadata_for(frame.origin, frame.luma.shape, suffix)
        if metadata is None:
            return encode_image(frame, suffix)
        self.holds_position |= metadata.has_position
        return metadata.encode(frame.to_grey() if frame.chroma is None else frame.to_rgb(), suffix)


class StillSink(_ImageSink):
    def __init__(
        self, destination: Destination, *, lossless: bool = False, strip_metadata: bool = False
    ) -> None:
        super().__init__(destination, strip_metadata=strip_metadata)
        self._frame: Frame | None = None
        if lossless and destination.path.suffix.lower() in (".jpg", ".jpeg"):
            raise InputError(f"{self.name} cannot be lossless, being a JPEG. Use .png.")

    def open(self, visible: Source) -> None:
        if not visible.is_still:
            raise InputError(
                f"{self.name} can hold one picture, but the input is a series. Name a video "
                "(fused.mp4) or a folder (fused/) as the output."
            )

    def write(self, frame: Frame) -> None:
        self._frame = frame

    def write_array(self, image: np.ndarray, name: str | None) -> None:
        self._destination.write_bytes(encode_array(image, self._destination.path.suffix))

    def close(self, *, finished: bool) -> None:
        if finished and self._frame is not None:
            self._destination.write_bytes(self._encoded(self._frame, self._destination.path.suffix))


class FolderSink(_ImageSink):
    """Images keep the visible images' names. A video's become frame_000001.png and so on."""

    _partial: Path
    _count = 0
    _is_numbered = False

    def open(self, visible: Source) -> None:
        self._partial = self._destination.create_partial()

    def write(self, frame: Frame) -> None:
        self._store(self._encoded(frame, ".png"), frame.name)

    def write_array(self, image: np.ndarray, name: str | None) -> None:
        self._store(encode_array(image, ".png"), name)

    def _store(self, content: bytes, name: str | None) -> None:
        path = self._partial / f"{name or f'frame_{self._count + 1:06}'}.png"
        with self._destination.explained():
            try:
                path.write_bytes(content)
            except OSError:
                path.unlink(missing_ok=True)
                raise
        self._count += 1
        self._is_numbered |= not name

    def close(self, *, finished: bool) -> None:
        if not self._count:
            self._partial.rmdir()
        elif not finished:
            announce_unfinished(self._partial)
        elif self._partial.parent == self._destination.target:
            with self._destination.explained():
                self._move_into(self._destination.target)
        else:
            self._destination.publish(self._partial)

    def _move_into(self, folder: Path) -> None:
        written = {path.name for path in self._partial.iterdir()}
        for name in written:
            (self._partial / name).replace(folder / name)
        self._partial.rmdir()
        if self._is_numbered and self._destination.overwrite:
            _remove_older_frames(folder, written)


def _remove_older_frames(folder: Path, written: set[str]) -> None:
    """The folder's other files stay, but frames of an earlier run must not pass for ours."""
    older = [
        path
        for path in folder.iterdir()
        if re.fullmatch(r"frame_[0-9]{6,}\.png", path.name) and path.name not in written
    ]
    for path in older:
        path.unlink()
    if older:
        logger.info("Removed %d older frame_*.png from %s.", len(older), folder)
