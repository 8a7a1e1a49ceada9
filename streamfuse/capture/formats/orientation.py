"""The quarter turns and mirroring that EXIF and TIFF describe by a number from 1 to 8."""

import struct
from contextlib import suppress

import numpy as np

_TAG = 0x0112
_MIRRORED_ACROSS, _MIRRORED_DOWN = (2, 3, 6, 7), (3, 4, 7, 8)
_SIDEWAYS = (5, 6, 7, 8)


def exif_orientation(exif: bytes) -> int:
    """`exif` starts with its TIFF header. Broken metadata leaves the picture as it is stored."""
    order = "<" if exif[:2] == b"II" else ">"
    with suppress(struct.error):
        (start,) = struct.unpack_from(f"{order}I", exif, 4)
        for entry in range(struct.unpack_from(f"{order}H", exif, start)[0]):
            tag, value = struct.unpack_from(f"{order}H6xH", exif, start + 2 + 12 * entry)
            if tag == _TAG:
                return value
    return 1


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    pixels = pixels.swapaxes(0, 1) if orientation in _SIDEWAYS else pixels
    pixels = pixels[:, ::-1] if orientation in _MIRRORED_ACROSS else pixels
    return np.ascontiguousarray(pixels[::-1] if orientation in _MIRRORED_DOWN else pixels)


def turning(width: int, height: int, orientation: int) -> np.ndarray:
    """The 3×3 mapping from a stored picture's pixels to the upright one's."""
    matrix = np.eye(3)
    if orientation in _SIDEWAYS:
        matrix, width, height = matrix[[1, 0, 2]], height, width
    if orientation in _MIRRORED_ACROSS:
        matrix[0] = (width - 1) * matrix[2] - matrix[0]
    if orientation in _MIRRORED_DOWN:
        matrix[1] = (height - 1) * matrix[2] - matrix[1]
    return matrix
