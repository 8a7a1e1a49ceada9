"""HEIC, as phones take it: a grid of HEVC tiles, with its turns applied."""

import io
import struct

import av
import numpy as np
import pi_heif

from streamfuse.capture.formats.reader import DamageError, Picture, check_size, decoding
from streamfuse.media import LENIENT_TAGS

_ZEROED = bytes(64)


def decode(data: bytes) -> Picture:
    _check_length(data)
    with decoding("HEIC"):
        file = pi_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=True)
        check_size(*file.size)
        _check_tiles(data)
        pixels = np.atleast_3d(np.asarray(file))
    return Picture(np.array(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]))


def _check_length(data: bytes) -> None:
    """The decoder leaves missing tiles blank. Each box begins with its length and its kind."""
    at = 0
    while at + 16 <= len(data):
        length, kind, long_length = struct.unpack_from(">I4sQ", data, at)
        length = long_length if length == 1 else length
        if length < 8:  # The box lasts to the end of the file.
            return
        at += length
        if kind == b"mdat" and at > len(data):
            raise DamageError("it ends before its HEIC data does")


def _check_tiles(data: bytes) -> None:
    """The decoder paints over a run of zeros, which HEVC's syntax forbids."""
    with av.open(io.BytesIO(data), "r", **LENIENT_TAGS) as container:
        if any(_ZEROED in bytes(tile) for tile in container.demux(container.streams.video)):
            raise DamageError("part of its HEIC data is blank")
