"""Telling a cut-off video from a whole one, since most demuxers just end without an error."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from av.container import InputContainer
from av.video.stream import VideoStream

_TRANSPORT_PACKET_SIZES = (188, 192, 204)


def is_cut_off(path: Path, container: InputContainer, stream: VideoStream) -> bool:
    """Call this once the stream has been read to its end."""
    size = path.stat().st_size
    kinds = container.format.name.split(",")
    if "mpegts" in kinds:
        return all(size % packet_size for packet_size in _TRANSPORT_PACKET_SIZES)
    if "matroska" in kinds:
        with path.open("rb") as file:
            return _ends_inside_an_element(file, size)
    if "avi" in kinds:
        with path.open("rb") as file:
            return _ends_inside_a_chunk(file, size)
    if "mp4" in kinds and (count := len(stream.index_entries)):
        last = stream.index_entries[count - 1]
        return last.pos + last.size > size
    return False


def why_unopened(path: Path) -> str:
    """What follows the name of a file that FFmpeg cannot open."""
    with path.open("rb") as file:
        start = file.read(12)
    if start[4:8] in (b"ftyp", b"mdat", b"wide") and b"moov" not in _boxes(path):
        return "has no index, so its recording was cut off. Check that it plays."
    return "is not a video or an image of a kind that is read, or is damaged. Check that it plays."


def _boxes(path: Path) -> Iterator[bytes]:
    """The kinds of the whole boxes at the top of an MP4 file."""
    size, at = path.stat().st_size, 0
    with path.open("rb") as file:
        while len(header := file.read(16)) == 16:
            length = int.from_bytes(header[:4])
            length = int.from_bytes(header[8:]) if length == 1 else length
            if not 8 <= length <= size - at:
                return
            yield header[4:8]
            at = file.seek(at + length)


def _ends_inside_a_chunk(file: BinaryIO, size: int) -> bool:
    """Step over AVI's RIFF chunks. One that was written to a pipe has all ones for a length."""
    while file.read(4) == b"RIFF" and (length := file.read(4)) != b"\xff" * 4:
        file.seek(int.from_bytes(length, "little"), os.SEEK_CUR)
    return file.tell() > size


def _ends_inside_an_element(file: BinaryIO, size: int) -> bool:
    """Step over Matroska's elements. A recorder that was killed leaves the outer ones unsized."""
    while file.tell() < size:
        if _read_number(file) is None:  # no ID: room that was reserved and never filled
            return False
        length = _read_number(file)
        file.seek(length or 0, os.SEEK_CUR)
    return file.tell() > size


def _read_number(file: BinaryIO) -> int | None:
    """An EBML number, whose leading zeros count its further bytes. None if it is "unknown"."""
    first = file.read(1) or b"\0"
    further = 8 - first[0].bit_length()
    if further == 8:
        return None
    all_ones = (1 << 7 * (further + 1)) - 1
    number = int.from_bytes(first + file.read(further)) & all_ones
    return None if number == all_ones else number
