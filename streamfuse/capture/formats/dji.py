"""DJI's R-JPEG, whose APP3 segments hold the raw counts. DJI does not publish their degrees."""

import math

from streamfuse.capture.formats.jpeg import APP0, Jpeg
from streamfuse.capture.formats.orientation import upright
from streamfuse.capture.formats.reader import Picture, raw_counts

_FULL_SEGMENT = 65_000


def from_jpeg(jpeg: Jpeg) -> Picture | None:
    parts = jpeg.parts(APP0 + 3)
    if not parts or len(parts[0]) < _FULL_SEGMENT or b"DJI" not in jpeg.exif:
        return None
    data, (across, down) = b"".join(parts), jpeg.size
    # The preview may be enlarged, and has the sensor's shape.
    height = math.isqrt(len(data) // 2 * down // max(across, 1))
    width = height * across // max(down, 1)
    if 2 * width * height != len(data):
        return None  # It is other data, or an editor has cropped the picture.
    return Picture(upright(raw_counts(data, width, height), jpeg.orientation), is_raw=True)
