"""Files of pictures: a module for each format, chosen by the file's first bytes.

Each module is imported when it is first needed, since their libraries take time to load.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from streamfuse.capture.formats import common, foreign, infiray, redux
from streamfuse.capture.formats.orientation import upright
from streamfuse.capture.formats.reader import FormatError, Picture, Reader, Still
from streamfuse.errors import InputError
from streamfuse.limits import MAX_TABLE_BYTES

__all__ = [
    "Picture",
    "Reader",
    "has_reader",
    "naming",
    "open_reader",
    "read_picture",
    "refusal",
]

TABLE_SUFFIXES = (".asc", ".csv", ".tsv", ".txt")
_START = 16
_JPEG, _FFF, _NPY = b"\xff\xd8\xff", b"FFF\0", b"\x93NUMPY"
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC = (b"ftypheic", b"ftypheix", b"ftypheim", b"ftypheis", b"ftypmif1")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn what goes wrong with a file into an InputError that names it."""
    try:
        yield
    except FormatError as error:
        raise InputError(f"{path} {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def open_reader(path: Path) -> Iterator[Reader]:
    with naming(path), path.open("rb") as file:
        yield _reader(file, path.suffix.lower())


def read_picture(path: Path) -> Picture:
    """The picture of a file that holds just one."""
    with open_reader(path) as reader:
        picture = reader.read(0)
        if reader.count > 1:
            raise FormatError(
                "holds several pages or frames, where one picture is needed. Save each as an "
                "image, and name their folder."
            )
        if reader.loss:
            raise FormatError(f"{reader.loss}. Copy or export it again.")
        return picture


def has_reader(path: Path) -> bool:
    """Whether a file is for these readers whatever its name, and so not for FFmpeg."""
    start = _start_of(path)
    is_ours = start.startswith((_FFF, _NPY, *_TIFF)) or start[4:12] in _HEIC
    return is_ours or bool(foreign.describe(start)) or path.suffix.lower() in TABLE_SUFFIXES


def refusal(path: Path) -> InputError | None:
    """For a file of a kind that is known, and that nothing here reads."""
    problem = foreign.describe(_start_of(path), path.suffix)
    return InputError(f"{path} {problem}") if problem else None


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START)


def _reader(file: BinaryIO, suffix: str) -> Reader:
    start = file.read(_START)
    if start.startswith(_JPEG):
        return Still(file, _decode_jpeg)
    if start.startswith(_FFF):
        from streamfuse.capture.formats.flir import FlirReader

        return FlirReader(file)
    if start.startswith(_NPY):
        from streamfuse.capture.formats.npy import NpyReader

        return NpyReader(file)
    if start[4:12] in _HEIC:
        from streamfuse.capture.formats import heic

        return Still(file, heic.decode)
    if start.startswith(redux.HEADER):
        return Still(file, redux.decode)
    if start.startswith(infiray.MAGICS):
        return Still(file, infiray.decode)
    if problem := foreign.describe(start, suffix):
        raise FormatError(problem)
    if start.startswith(_TIFF):
        from streamfuse.capture.formats.tiff import TiffReader

        return TiffReader(file)
    if suffix in TABLE_SUFFIXES:
        from streamfuse.capture.formats import table

        return Still(file, table.decode, MAX_TABLE_BYTES)
    return Still(file, common.decode)


def _decode_jpeg(data: bytes) -> Picture:
    """A thermal camera's JPEG is only a preview of the raw data that it carries."""
    from streamfuse.capture.formats import dji, flir
    from streamfuse.capture.formats.jpeg import Jpeg

    jpeg = Jpeg.parse(data)
    raw = flir.from_jpeg(jpeg) or dji.from_jpeg(jpeg)
    return raw or Picture(upright(jpeg.pixels(), jpeg.orientation))
