"""FLIR's FFF records: alone in a .fff file, one after another in SEQ and CSQ, or inside a JPEG.

An FFF is a header, a directory, and the records that this points to. The offsets are those that
ExifTool documents (https://exiftool.org/TagNames/FLIR.html).
"""

import io
import math
import struct
from array import array
from dataclasses import replace
from functools import partial
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np

from streamfuse.capture.formats import common
from streamfuse.capture.formats.jpeg import APP0, Jpeg
from streamfuse.capture.formats.orientation import turning, upright
from streamfuse.capture.formats.reader import (
    DamageError,
    FormatError,
    Picture,
    Reader,
    check_count,
    check_size,
    decoding,
    raw_counts,
    read_at,
    size_of,
)
from streamfuse.temperature import ZERO_CELSIUS, Planck

MAGIC = b"FFF\0"
_RAW, _PHOTO, _CAMERA, _OVERLAY = 0x01, 0x0E, 0x20, 0x2A
_HEADER, _ENTRY, _IMAGE_HEADER = 64, 32, 32
_MOST_RECORDS = 256
_PADDING = 8
_TIME_AT = 0x384
_SEARCH_BYTES = 1 << 16


class _Directory(NamedTuple):
    records: dict[int, tuple[int, int]]
    """The offset in the file and the length of each kind of record."""
    end: int


class FlirReader(Reader):
    """Keeps only the offset and time of each frame."""

    def __init__(self, file: BinaryIO, orientation: int = 1) -> None:
        self._file, self._orientation = file, orientation
        self._starts, stamps = array("q"), array("d")
        at, size = 0, size_of(file)
        while at < size:
            try:
                directory = _directory(file, at)
            except DamageError:
                at = self._skip_damage(at)
                continue
            if _RAW in directory.records:
                self._starts.append(at)
                stamps.append(self._stamp(directory))
                check_count(len(stamps))
            at = directory.end
        self.count = len(self._starts)
        if not self.count:
            if self.loss:
                raise DamageError("its FLIR records are corrupt or cut off")
            raise FormatError("is a FLIR file with no thermal picture in it. Give another file.")
        self.times = _rising(np.asarray(stamps))

    def read(self, index: int) -> Picture:
        places = _directory(self._file, self._starts[index]).records
        raw, photo, camera, overlay = (
            read_at(self._file, *places[kind]) if kind in places else b""
            for kind in (_RAW, _PHOTO, _CAMERA, _OVERLAY)
        )
        counts = _counts(raw)
        picture = Picture(upright(counts, self._orientation), _calibration(camera), is_raw=True)
        if len(photo) <= _IMAGE_HEADER:
            return picture
        mapping = _mapping(overlay, counts.shape[::-1], _size(photo), self._orientation)
        return replace(picture, photo=partial(_photo, photo, self._orientation), mapping=mapping)

    def _stamp(self, directory: _Directory) -> float:
        at, length = directory.records.get(_CAMERA, (0, 0))
        if length < _TIME_AT + 8:
            return math.nan
        order = _byte_order(read_at(self._file, at, 2))
        seconds, rest = struct.unpack(f"{order}II", read_at(self._file, at + _TIME_AT, 8))
        return seconds + (rest & 0xFFFF) / 1000 if seconds else math.nan

    def _skip_damage(self, start: int) -> int:
        """The offset of the next thing that may be a frame."""
        size, at, found = size_of(self._file), start + 1, -1
        while at < size and found < 0:
            block = read_at(self._file, at, min(_SEARCH_BYTES + len(MAGIC) - 1, size - at))
            found = block.find(MAGIC)
            at += found if found >= 0 else min(_SEARCH_BYTES, len(block))
        # A little of something else, between frames or after them, is no lost frame.
        is_frame = MAGIC.startswith(read_at(self._file, start, min(len(MAGIC), size - start)))
        is_large = not self._starts or 4 * (at - start) > start - self._starts[-1]
        if (is_frame or is_large) and not self.loss:
            self.loss = (
                f"is {'damaged' if at < size else 'cut off'} after frame {len(self._starts)}"
            )
        return at


def from_jpeg(jpeg: Jpeg) -> Picture | None:
    """The APP1 segments that hold the FFF are numbered, and each gives the last one's number."""
    parts = sorted(part[1:] for part in jpeg.parts(APP0 + 1, b"FLIR\0") if len(part) > 3)
    if not parts:
        return None
    if [part[0] for part in parts] != [*range(parts[0][1] + 1)]:
        raise DamageError("part of its FLIR data is missing")
    file = io.BytesIO(b"".join(part[2:] for part in parts))
    if _RAW not in _directory(file, 0).records:  # A thermal camera's plain photo has such data too.
        return None
    return FlirReader(file, jpeg.orientation).read(0)


def _directory(file: BinaryIO, start: int) -> _Directory:
    header = read_at(file, start, _HEADER)
    order = ">" if header[20:22] == b"\0\0" else "<"
    version, offset, count = struct.unpack_from(f"{order}3I", header, 20)
    if not (header.startswith(MAGIC) and 100 <= version < 200 and count <= _MOST_RECORDS):
        raise DamageError("its FLIR header is corrupt")
    entries = read_at(file, start + offset, count * _ENTRY)
    size = size_of(file)
    records, end = dict[int, tuple[int, int]](), start + max(offset + len(entries), _HEADER)
    for kind, at, length in struct.iter_unpack(f"{order}H10xII12x", entries):
        if kind:
            if 0 < (lacking := start + at + length - size) < _PADDING:
                length -= lacking  # Programs that trim a recording drop the last frame's padding.
            records.setdefault(kind, (start + at, length))
            end = max(end, start + at + length)
    if end > size:
        raise DamageError("it ends before its FLIR data does")
    return _Directory(records, end)


def _rising(stamps: np.ndarray) -> np.ndarray | None:
    """A frame whose stamp is missing, repeated or out of turn follows at the usual interval."""
    steps = np.diff(stamps)
    is_sound = (steps > 0) & (steps < 86_400)
    if 2 * is_sound.sum() <= len(steps):
        return None
    return np.r_[0, np.where(is_sound, steps, np.median(steps[is_sound])).cumsum()].round(3)


def _byte_order(record: bytes) -> str:
    """Each record has its own, and starts with a small number."""
    return ">" if record[:1] == b"\0" else "<"


def _size(record: bytes) -> tuple[int, int]:
    if len(record) <= _IMAGE_HEADER:
        raise DamageError("its FLIR picture is empty")
    return struct.unpack_from(f"{_byte_order(record)}2xHH", record)


def _counts(record: bytes) -> np.ndarray:
    (width, height), data = _size(record), record[_IMAGE_HEADER:]
    check_size(width, height)
    if data.startswith(common.PNG):
        counts = _smoother_order(common.decode_pixels(data))
    elif data.startswith(b"\xff\xd8\xff"):
        counts = _jpeg_ls(data, width, height)
    else:
        return raw_counts(data, width, height, _byte_order(record))
    if counts.shape != (height, width) or counts.dtype != np.uint16:
        raise DamageError("its raw data is not what its header says")
    return counts


def _smoother_order(counts: np.ndarray) -> np.ndarray:
    """Most models swap the two bytes in their PNG, and some do not."""
    return min(
        counts.byteswap(), counts, key=lambda each: cv2.norm(each[1:], each[:-1], cv2.NORM_L1)
    )


def _jpeg_ls(data: bytes, width: int, height: int) -> np.ndarray:
    import imagecodecs

    frame = data.find(b"\xff\xf7", 0, 256)
    if frame < 0 or data[frame + 5 : frame + 10] != struct.pack(">HHB", height, width, 1):
        raise DamageError("its raw data is not what its header says")
    if bytes(512) in data.rstrip(b"\0"):
        raise DamageError("part of its raw data is blank")
    with decoding("JPEG-LS"):
        return imagecodecs.jpegls_decode(data)


def _photo(record: bytes, orientation: int) -> Picture:
    data = record[_IMAGE_HEADER:]
    if data.startswith(b"\xff\xd8"):
        pixels = Jpeg.parse(data).pixels()
    elif data.startswith(common.PNG):  # Its channels are Y, Cb and Cr.
        pixels = common.decode_pixels(data)
        if pixels.ndim == 3:
            pixels = cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    else:
        raise FormatError("holds its photo in a form that is not read. Export the photo as JPEG.")
    return Picture(upright(pixels, orientation))


def _mapping(
    record: bytes, size: tuple[int, ...], photo: tuple[int, int], orientation: int
) -> np.ndarray | None:
    """The photo is `wider` times as wide as thermal's view, whose centre is shifted in it."""
    if len(record) < 8:
        return None
    wider, *shift = struct.unpack_from("<fhh", record)
    if not (0.2 < wider < 20 and photo[0]):
        return None
    scale = photo[0] / size[0] / wider
    x, y = (np.subtract(photo, 1) - scale * np.subtract(size, 1)) / 2 + shift
    stored = np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]])
    back = np.linalg.inv(turning(size[0], size[1], orientation))
    return turning(*photo, orientation) @ stored @ back


def _calibration(record: bytes) -> Planck | None:
    """The object shines through air, a window half-way, and air again. Each adds its own glow."""
    if len(record) < 0x310:
        return None
    order = _byte_order(record)
    emissivity, metres, reflected, air, window, clear, humidity = struct.unpack_from(
        f"{order}6f4xf", record, 0x20
    )
    r1, b, f, *absorption = struct.unpack_from(f"{order}3f12x5f", record, 0x58)
    o, r2 = struct.unpack_from(f"{order}if", record, 0x308)
    body = Planck(r1, r2, b, f, o)
    try:
        # Some programs store the humidity in percent.
        half = _transmission(metres / 2, air, humidity / (100 if humidity > 2 else 1), *absorption)
        stray = (1 - emissivity) * half * clear * half * body.signal(reflected)
        stray += (1 - half) * (clear * half + 1) * body.signal(air)
        stray += (1 - clear) * half * body.signal(window) if clear != 1 else 0
    except (ArithmeticError, ValueError):
        return None
    share = emissivity * half * clear * half
    is_sound = 0 < share < 2 and min(r1, r2, b) > 0 and math.isfinite(stray + r1 + r2 + b + f)
    return replace(body, share=share, stray=stray) if is_sound else None


def _transmission(metres: float, kelvin: float, humidity: float, *absorption: float) -> float:
    """Of humid air (Minkina and Dudzik, Infrared Thermography, 2009)."""
    alpha1, alpha2, beta1, beta2, mix = absorption
    t = kelvin - ZERO_CELSIUS
    water = humidity * math.exp(1.5587 + 6.939e-2 * t - 2.7816e-4 * t**2 + 6.8455e-7 * t**3)
    first, second = (
        math.exp(-math.sqrt(metres) * (alpha + beta * math.sqrt(water)))
        for alpha, beta in ((alpha1, beta1), (alpha2, beta2))
    )
    return mix * first + (1 - mix) * second
