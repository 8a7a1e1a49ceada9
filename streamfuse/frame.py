"""A picture on its way through the pipeline: YUV planes and the time they were taken."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from streamfuse.errors import InputError
from streamfuse.temperature import Calibration

Matrix = Literal["bt601", "bt709", "bt2020"]
Chroma = tuple[np.ndarray, np.ndarray]

NEUTRAL = 128
"""The chroma value of grey."""
UNSPECIFIED = 2
"""The ITU-T H.273 code for a colour property that is not known."""

_RED_AND_BLUE_WEIGHTS = {
    "bt601": (0.299, 0.114),
    "bt709": (0.2126, 0.0722),
    "bt2020": (0.2627, 0.0593),
}


class Origin(NamedTuple):
    """The image file that a picture came from, whose metadata an output file keeps."""

    path: Path
    size: tuple[int, int]
    """The picture's width and height as it was read."""
    is_inside: bool = False
    """It is the photo that a thermal file holds."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright, progressive picture with square pixels.

    Planes may be views of a decoder's buffers and are shared between frames: never write to them.
    """

    time: float
    """Seconds since the source's first frame."""
    luma: np.ndarray
    """H×W, uint8 or uint16. Rows are contiguous, but may be padded."""
    chroma: Chroma | None = None
    """Cb and Cr as uint8, at full size or halved along either axis. None for a grey picture."""
    full_range: bool = True
    """Black to white is 0..255, not video's 16..235."""
    matrix: Matrix = "bt601"
    depth: int = 16
    """The bits in use in a uint16 `luma`."""
    primaries: int = UNSPECIFIED
    transfer: int = UNSPECIFIED
    """H.273 codes, which are only handed on to the output."""
    name: str | None = None
    """The stem of the image file that the picture came from."""
    origin: Origin | None = None
    calibration: Calibration | None = None
    """Turns the raw counts in `luma` into °C, where the source is radiometric."""
    is_raw: bool = False
    """`luma` holds a sensor's own counts, to which the camera's palette does not apply."""
    has_gaps: bool = False
    """A count of 0 in `luma` means that nothing was measured there."""
    stored_mapping: np.ndarray | None = None
    """3×3, from this thermal picture to the photo in its file, as the camera stored it."""
    is_held: bool = False
    """The camera's frame of this time was not decoded, and the picture is an earlier one."""

    @classmethod
    def from_array(cls, image: np.ndarray, time: float = 0.0) -> "Frame":
        """Make a frame from H×W grey or H×W×3 RGB, uint8 or uint16. Grey stored as RGB is grey."""
        if image.dtype not in (np.uint8, np.uint16) or image.shape[2:] not in ((), (3,)):
            raise InputError(
                f"A frame must be H×W or H×W×3, uint8 or uint16, not {image.shape} {image.dtype}."
            )
        if image.ndim == 2:
            return cls(time, np.ascontiguousarray(image))
        red, green, blue = cv2.split(image)
        if np.array_equal(red, green) and np.array_equal(green, blue):
            return cls(time, red)
        luma, cr, cb = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
        return cls(time, luma, (reduce_depth(cb, 16), reduce_depth(cr, 16)))

    @property
    def width(self) -> int:
        return self.luma.shape[1]

    @property
    def height(self) -> int:
        return self.luma.shape[0]

    @property
    def luma_range(self) -> tuple[int, int]:
        """Black and white of an 8-bit `luma`."""
        return (0, 255) if self.full_range else (16, 235)

    def to_8bit(self) -> "Frame":
        """Scale deep luma down by its depth. Raw thermal counts need tone mapping instead."""
        if self.luma.dtype == np.uint8:
            return self
        return replace(self, luma=reduce_depth(self.luma, self.depth, stretch=self.full_range))

    def to_grey(self) -> np.ndarray:
        """The luma as H×W uint8 in 0..255."""
        return replace(self, chroma=None).to_range(full=True).luma

    def to_rgb(self) -> np.ndarray:
        """The picture as H×W×3 uint8."""
        if self.chroma is None:
            return cv2.cvtColor(self.to_grey(), cv2.COLOR_GRAY2RGB)
        planes = cv2.merge([self.to_8bit().luma, *self.chroma_at(self.width, self.height)])
        to_rgb = np.linalg.inv(rgb_to_yuv(self.matrix, full_range=self.full_range))
        return cv2.transform(planes, to_rgb[:3])

    def to_range(self, *, full: bool) -> "Frame":
        """The same picture in 8 bits, in full or in limited range."""
        frame = self.to_8bit()
        if full == self.full_range:
            return frame
        luma_table, chroma_table = _range_tables(full)
        chroma = frame.chroma
        if chroma is not None:
            chroma = (cv2.LUT(chroma[0], chroma_table), cv2.LUT(chroma[1], chroma_table))
        return replace(frame, luma=cv2.LUT(frame.luma, luma_table), chroma=chroma, full_range=full)

    def to_yuyv(self) -> np.ndarray | None:
        """The H×2W bytes of an 8-bit 4:2:2 picture, exactly as a YUYV camera sent them.

        Some thermal cameras hide 16-bit data in them. Other formats have lost it, and give None.
        """
        if self.chroma is None or self.luma.dtype != np.uint8:
            return None
        if self.chroma[0].shape != (self.height, self.width / 2):
            return None
        packed = np.empty((self.height, 2 * self.width), np.uint8)
        packed[:, 0::2] = self.luma
        packed[:, 1::4], packed[:, 3::4] = self.chroma
        return packed

    def chroma_at(self, width: int, height: int) -> Chroma:
        """Cb and Cr at the given size; neutral for a grey picture."""
        if self.chroma is None:
            neutral = np.full((height, width), NEUTRAL, np.uint8)
            return neutral, neutral
        cb, cr = self.chroma
        return resize_plane(cb, width, height), resize_plane(cr, width, height)

    def subsampling(self) -> tuple[int, int]:
        """Luma pixels per chroma sample, across and down."""
        rows, columns = (self.luma if self.chroma is None else self.chroma[0]).shape
        return round(self.width / columns), round(self.height / rows)

    def resize(self, width: int, height: int) -> "Frame":
        chroma = None
        if self.chroma is not None:
            across, down = self.subsampling()
            chroma = self.chroma_at(-(-width // across), -(-height // down))
        return replace(self, luma=resize_plane(self.luma, width, height), chroma=chroma)

    def crop(self, x: int, y: int, width: int, height: int) -> "Frame":
        luma = self.luma[y : y + height, x : x + width]
        if self.chroma is None:
            return replace(self, luma=luma)
        (cb, cr), (across, down) = self.chroma, self.subsampling()
        if x % across or y % down:  # the edge would cut through chroma samples
            (cb, cr), across, down = self.chroma_at(self.width, self.height), 1, 1
        rows = slice(y // down, -(-(y + height) // down))
        columns = slice(x // across, -(-(x + width) // across))
        return replace(self, luma=luma, chroma=(cb[rows, columns], cr[rows, columns]))


def rgb_to_yuv(matrix: Matrix, *, full_range: bool) -> np.ndarray:
    """The 4×4 affine map from (R, G, B, 1) to (Y, Cb, Cr, 1), all on the 8-bit scale."""
    red, blue = _RED_AND_BLUE_WEIGHTS[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    luma_gain, chroma_gain, black = (1, 1, 0) if full_range else (219 / 255, 224 / 255, 16)
    cb = ([0, 0, 1] - luma) * chroma_gain / (2 - 2 * blue)
    cr = ([1, 0, 0] - luma) * chroma_gain / (2 - 2 * red)
    return np.array([[*luma * luma_gain, black], [*cb, NEUTRAL], [*cr, NEUTRAL], [0, 0, 0, 1]])


def reduce_depth(plane: np.ndarray, depth: int, *, stretch: bool = False) -> np.ndarray:
    """Round to 8 bits. Video levels scale by a power of two; `stretch` maps white to white."""
    if plane.dtype == np.uint8:
        return plane
    return cv2.convertScaleAbs(plane, alpha=255 / (2**depth - 1) if stretch else 2.0 ** (8 - depth))


def resize_plane(plane: np.ndarray, width: int, height: int) -> np.ndarray:
    if plane.shape == (height, width):
        return plane
    shrinking = width <= plane.shape[1] and height <= plane.shape[0]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(plane, (width, height), interpolation=method)


@cache
def _range_tables(to_full: bool) -> tuple[np.ndarray, np.ndarray]:
    level = np.arange(256)
    if to_full:
        tables = [(level - 16) * 255 / 219, (level - NEUTRAL) * 255 / 224 + NEUTRAL]
    else:
        tables = [level * 219 / 255 + 16, (level - NEUTRAL) * 224 / 255 + NEUTRAL]
    luma, chroma = np.rint(tables).clip(0, 255).astype(np.uint8)
    return luma, chroma
