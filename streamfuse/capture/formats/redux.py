"""The `.raw` frames that Thermal-Camera-Redux saves from a Topdon TC001."""

import struct

import numpy as np

from streamfuse.capture.formats.reader import DamageError, Picture

_ROWS, _COLUMNS = 384, 256
HEADER = struct.pack("<4H", _ROWS, _COLUMNS, 8, 2)
"""The size, OpenCV's code for two 8-bit channels, and the number of channels."""
FILE_BYTES = len(HEADER) + 2 * _ROWS * _COLUMNS


def decode(data: bytes) -> Picture:
    if len(data) != FILE_BYTES:
        raise DamageError("it does not have the length of a TC001 frame")
    return Picture(np.frombuffer(data, "<u2", offset=len(HEADER)).reshape(_ROWS, _COLUMNS))
