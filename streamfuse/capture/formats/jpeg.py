"""JPEG, and the damage in it that decoders paint over."""

import re
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import simplejpeg

from streamfuse.capture.formats import common
from streamfuse.capture.formats.orientation import exif_orientation
from streamfuse.capture.formats.reader import DamageError, check_size

APP0 = 0xE0
_ADOBE, _HUFFMAN, _SCAN, _END = 0xEE, 0xC4, 0xDA, b"\xff\xd9"
_FRAMES = {*range(0xC0, 0xD0)} - {_HUFFMAN, 0xC8, 0xCC}
_SEQUENTIAL = (0xC0, 0xC1)
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_ZEROED = bytes(512)
_STRAY_BYTES = 16
"""Intact files from some cameras have up to this many bytes that belong to nothing."""
_DAMAGE = re.compile("corrupt|premature|progression|marker|bogus|huffman", re.IGNORECASE)


@dataclass(frozen=True)
class Jpeg:
    segments: list[tuple[int, bytes]]
    """Each marker and its content, up to the header of the first scan."""
    scans: bytes
    """All that follows."""

    @classmethod
    def parse(cls, data: bytes) -> "Jpeg":
        segments, at = list[tuple[int, bytes]](), 2
        while not segments or segments[-1][0] != _SCAN:
            found = _MARKER.search(data, at)
            if not found or len(data[at : found.start()].strip(b"\0\xff")) > _STRAY_BYTES:
                raise DamageError("its JPEG headers break off")
            at = found.end() + (length := int.from_bytes(data[found.end() : found.end() + 2]))
            if length < 2 or at > len(data):
                raise DamageError("its JPEG headers break off")
            segments.append((found[0][1], data[found.end() + 2 : at]))
        return cls(segments, data[at:])

    def parts(self, marker: int, prefix: bytes = b"") -> list[bytes]:
        """The segments of one kind, without their `prefix`."""
        found = (body for kind, body in self.segments if kind == marker)
        return [body[len(prefix) :] for body in found if body.startswith(prefix)]

    @property
    def exif(self) -> bytes:
        return next(iter(self.parts(APP0 + 1, b"Exif\0\0")), b"")

    @property
    def orientation(self) -> int:
        return exif_orientation(self.exif)

    @property
    def size(self) -> tuple[int, int]:
        header = self._frame[1]
        return int.from_bytes(header[3:5]), int.from_bytes(header[1:3])

    def pixels(self) -> np.ndarray:
        """Grey or RGB, as stored."""
        check_size(*self.size)
        data, is_grey = self._bare(), self._frame[1][5] == 1
        self._check_for_zeros()
        try:
            pixels = simplejpeg.decode_jpeg(data, "GRAY" if is_grey else "RGB", strict=True)
        except ValueError as error:
            if _DAMAGE.search(str(error)) and not self._is_padding(str(error)):
                raise DamageError("its JPEG data is corrupt or cut off") from None
            # OpenCV reads past padding, and knows 12 bits and unusual samplings.
            return common.decode_pixels(data, cv2.IMREAD_IGNORE_ORIENTATION)
        return pixels[..., 0] if is_grey else pixels

    @cached_property
    def _frame(self) -> tuple[int, bytes]:
        for marker, body in self.segments:
            if marker in _FRAMES and len(body) >= 6:
                return marker, body
        raise DamageError("its JPEG headers give no size")

    def _bare(self) -> bytes:
        """Without harmless oddities, since the decoder tells only the first thing that it meets."""
        kept = [(kind, body) for kind, body in self.segments if kind < APP0 or kind == _ADOBE]
        if self._frame[0] in _SEQUENTIAL:  # Some phones leave the range of coefficients unset.
            kept[-1] = _SCAN, kept[-1][1][:-3] + b"\0\x3f\0"
        headers = (bytes([255, kind]) + (len(body) + 2).to_bytes(2) + body for kind, body in kept)
        return b"".join([b"\xff\xd8", *headers, self.scans])

    def _is_padding(self, warning: str) -> bool:
        if not (found := re.search(r"(\d+) extraneous bytes before marker 0x(\w+)", warning)):
            return False
        scans, count = self.scans.partition(_END)[0], int(found[1])
        is_filler = count <= _STRAY_BYTES or len(set(scans[-count:])) == 1
        return found[2] == "d9" and is_filler and not self._has_zeros

    def _check_for_zeros(self) -> None:
        """Zeros decode, at times to just the right length.

        They are a flat area only where the shortest code ends a block. No standard table's does.
        """
        if self._frame[0] in _SEQUENTIAL and self._has_zeros and 0 not in self._first_ac_symbols():
            raise DamageError("part of its JPEG data is blank")

    @cached_property
    def _has_zeros(self) -> bool:
        return _ZEROED in self.scans.partition(_END)[0].rstrip(b"\0")

    def _first_ac_symbols(self) -> list[int]:
        symbols, tables = [], b"".join(self.parts(_HUFFMAN))
        while len(tables) > 17:
            symbols += [tables[17]] * (tables[0] >> 4)
            tables = tables[17 + sum(tables[1:17]) :]
        return symbols
