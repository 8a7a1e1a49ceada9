"""PNG, BMP, PNM, WebP and whatever else OpenCV knows by its content."""

import struct

import cv2
import numpy as np

from streamfuse.capture.formats.reader import DamageError, FormatError, Picture, check_size
from streamfuse.limits import MAX_SIDE, MIN_SIDE

PNG = b"\x89PNG"
_ZEROED = bytes(1024)
_PLAIN_BITS_PER_PIXEL = 0.02
"""Only a picture that is nearly blank packs tighter, and that one may well pack into zeros."""


def decode(data: bytes) -> Picture:
    pixels = decode_pixels(data)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise FormatError(f"holds {pixels.dtype} values. Export it as TIFF, or with 8 or 16 bits.")
    if data[8:12] == b"WEBP":
        _check_webp(data, pixels.shape[0] * pixels.shape[1])
    return Picture(pixels)


def decode_pixels(data: bytes, flags: int = 0) -> np.ndarray:
    """Grey or RGB at its own depth, without alpha."""
    if data.startswith(PNG) and data[12:16] == b"IHDR" and len(data) >= 24:
        check_size(*struct.unpack_from(">II", data, 16))
    try:
        flags |= cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise FormatError(
                f"is too large: each side must be {MIN_SIDE} to {MAX_SIDE} pixels. "
                "Resize or crop it."
            ) from None
        pixels = None
    if pixels is None:
        raise FormatError("is damaged or is not an image. Copy or export it again.")
    check_size(pixels.shape[1], pixels.shape[0])
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _check_webp(data: bytes, pixels: int) -> None:
    """WebP has no checksum, and its decoder makes a picture of anything."""
    at = 12
    while at + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, at)
        is_detailed = kind == b"VP8 " and 8 * length > _PLAIN_BITS_PER_PIXEL * pixels
        if is_detailed and data.find(_ZEROED, at, at + length) >= 0:
            raise DamageError("part of its WebP data is blank")
        at += 8 + length + length % 2
