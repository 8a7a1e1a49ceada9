"""InfiRay's IRG: a header, an 8-bit preview, 16-bit temperatures, and often a photo."""

import struct
from functools import partial

from streamfuse.capture.formats.jpeg import Jpeg
from streamfuse.capture.formats.reader import DamageError, Picture, raw_counts
from streamfuse.temperature import Linear

# The first two bytes tell the family of cameras, and with it the unit.
_UNITS = {b"\xca\xac": Linear(1 / 16), b"\xba\xab": Linear(0.1), b"\x04\xa0": Linear(0.1, 273.2)}
MAGICS = tuple(_UNITS)
_HEADER = struct.Struct("<2sHIHHH")


def decode(data: bytes) -> Picture:
    if len(data) < _HEADER.size:
        raise DamageError("it ends in its header")
    family, header, pixels, height, width, in_tenths = _HEADER.unpack_from(data)
    if pixels != width * height or header < _HEADER.size:
        raise DamageError("its header is corrupt")
    counts = raw_counts(data[header + pixels :], width, height)
    unit = Linear(0.1) if family == MAGICS[0] and in_tenths == 1 else _UNITS[family]
    rest = data[header + 3 * pixels :]
    photo = partial(_photo, rest) if rest[:2] == b"\xff\xd8" else None
    return Picture(counts, unit, is_raw=True, photo=photo)


def _photo(data: bytes) -> Picture:
    return Picture(Jpeg.parse(data).pixels())
