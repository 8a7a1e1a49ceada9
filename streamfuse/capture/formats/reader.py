"""What the reader of every format offers, and the checks that they share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from streamfuse.capture.depth import widened
from streamfuse.frame import Frame
from streamfuse.limits import MAX_FILE_FRAMES, MAX_SIDE, MAX_STILL_BYTES, MIN_SIDE
from streamfuse.temperature import Calibration

_ZEROED_COUNTS = 256
"""Half a disk sector."""


class FormatError(Exception):
    """The message goes on from the file's name, as in "holds no picture. Give another file."."""


class DamageError(FormatError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"is damaged: {cause}. Copy or export it again.")


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: np.ndarray
    """H×W grey or raw counts, or H×W×3 RGB. It is uint8 or uint16, and upright."""
    calibration: Calibration | None = None
    has_gaps: bool = False
    """A count of 0 means that nothing was measured there."""
    is_raw: bool = False
    """It is the data behind a preview, and not the preview."""
    photo: Callable[[], "Picture"] | None = None
    """Decodes the visible photo that is stored with a thermal picture."""
    mapping: np.ndarray | None = None
    """3×3, from this picture's pixels to the photo's, as the camera stored it."""

    def frame(self, bits: int = 16) -> Frame:
        return replace(
            Frame.from_array(widened(self.pixels, bits)),
            calibration=self.calibration,
            is_raw=self.is_raw,
            has_gaps=self.has_gaps,
            stored_mapping=self.mapping,
        )


class Reader(ABC):
    """The pictures of one open file, which are decoded one at a time."""

    count: int = 1
    times: np.ndarray | None = None
    """Rising seconds from the first picture, if the file has them."""
    loss: str | None = None
    """How pictures that are not counted were lost, as in "is cut off after frame 3"."""

    @abstractmethod
    def read(self, index: int) -> Picture:
        """Raises FormatError if that picture cannot be read."""


class Still(Reader):
    """A format that holds one picture, and is decoded from all of the file's bytes."""

    def __init__(
        self, file: BinaryIO, decode: Callable[[bytes], Picture], most: int = MAX_STILL_BYTES
    ) -> None:
        if size_of(file) > most:
            raise FormatError(f"is over {most // 10**6} MB, the limit for its kind. Crop it.")
        self._file, self._decode = file, decode

    def read(self, index: int) -> Picture:
        return self._decode(read_at(self._file, 0, size_of(self._file)))


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def read_at(file: BinaryIO, offset: int, length: int) -> bytes:
    if min(offset, length) < 0 or offset + length > size_of(file):
        raise DamageError("it ends before its data does")
    if length > MAX_STILL_BYTES:
        raise DamageError("it declares a part that is larger than any picture")
    file.seek(offset)
    return file.read(length)


def check_size(width: int, height: int) -> None:
    if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
        raise FormatError(
            f"is {width}×{height}, but each side must be {MIN_SIDE} to {MAX_SIDE} pixels. "
            "Resize or crop it."
        )


def check_count(count: int) -> None:
    if count > MAX_FILE_FRAMES:
        raise FormatError(f"holds over {MAX_FILE_FRAMES:,} frames, which is the limit. Split it.")


def raw_counts(data: bytes, width: int, height: int, order: str = "<") -> np.ndarray:
    """Uncompressed counts have no checksum, but no sensor gives a long run of zeros."""
    check_size(width, height)
    if len(data) < 2 * width * height:
        raise DamageError("its raw data is cut short")
    if data.find(bytes(2 * _ZEROED_COUNTS), 0, 2 * width * height) >= 0:
        raise DamageError("part of its raw data is blank")
    return np.frombuffer(data, f"{order}u2", width * height).reshape(height, width).astype("=u2")


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Libraries raise errors of every type when their input is damaged."""
    try:
        yield
    except FormatError:
        raise
    except Exception as error:
        raise DamageError(f"its {kind} data does not decode") from error
