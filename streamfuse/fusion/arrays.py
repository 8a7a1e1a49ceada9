"""Checking the caller's arrays, and taking the few samples that decisions are made from."""

import math
import sys
from collections.abc import Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple

import cv2
import numpy as np

from streamfuse.compute.device import Array
from streamfuse.compute.plan import Shape, halved
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.fusion.interfaces import Pair
from streamfuse.fusion.pixels import Format, Range
from streamfuse.limits import check_frame_size

_SAMPLE_GRID = (48, 64)
_FLOAT_SLACK = 0.5
"""Resampling overshoots 0..1 a little. Floats further out are on some other scale."""


def library_of(array: Any) -> ModuleType:
    cupy = sys.modules.get("cupy")
    return cupy if cupy is not None and isinstance(array, cupy.ndarray) else np


def as_image(name: str, image: Any) -> Array:
    array = library_of(image).asarray(image)
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,)):
        found = f"has shape {array.shape}" if array.ndim else f"is {image!r}"
        raise InputError(f"{name} {found}. Pass an H×W or H×W×3 array, with no alpha channel.")
    if array.dtype.kind != "f" and array.dtype.type not in (np.uint8, np.uint16):
        raise InputError(
            f"{name} has dtype {array.dtype}. Convert it to uint8, uint16, or floats in 0..1."
        )
    check_frame_size(name, width=array.shape[1], height=array.shape[0])
    return array[..., 0] if array.shape[2:] == (1,) else array


def check_channels(channels: str) -> None:
    if channels not in ("rgb", "bgr"):
        raise InputError(f"channels is {channels!r}. Use 'rgb' or 'bgr'.")


def format_of(array: Array, channels: str) -> Format:
    dtype = "float32" if array.dtype.kind == "f" else array.dtype.type.__name__  # `name` is slow
    return Format(array.shape[:2], dtype, channels if array.ndim == 3 else "y")


def chroma_shape(chroma: Sequence[Array], luma: Array) -> Shape | None:
    if not chroma:
        return None
    found = [(plane.shape, plane.dtype.name) for plane in chroma]
    if found not in ([(shape, "uint8")] * 2 for shape in (luma.shape, halved(luma.shape))):
        raise InputError(f"chroma is {found}. Pass two uint8 planes, of the luma's size or half.")
    return chroma[0].shape


def full_range(array: Array) -> Range[float]:
    return Range(0.0, 1.0 if array.dtype.kind == "f" else 256.0**array.dtype.itemsize - 1)


def as_range(name: str, ends: Any) -> Range[float]:
    if np.shape(ends) != (2,) or not np.isfinite(ends).all() or ends[0] >= ends[1]:
        raise InputError(f"{name} is {ends!r}. Pass (low, high), with low under high.")
    return Range(*map(float, ends))


class ArraySummary(NamedTuple):
    """What the host knows of an array."""

    samples: np.ndarray
    extremes: tuple[float, ...]
    """The least and greatest value of a float array. Integers need no checking."""

    def check_finite(self, name: str) -> None:
        if not all(map(math.isfinite, self.extremes)):
            raise InputError(f"{name} holds NaN or infinity. Replace them, as np.nan_to_num does.")

    def check_scale(self, name: str, remedy: str) -> None:
        if any(abs(end - 0.5) > 0.5 + _FLOAT_SLACK for end in self.extremes):
            low, high = self.extremes
            raise InputError(f"{name} runs from {low:g} to {high:g}, not within 0..1. {remedy}")


@lru_cache(maxsize=16)
def _sample_positions(library: ModuleType, gpu: int | None, shape: Shape) -> tuple[Array, ...]:
    """`gpu` is the current one, which CuPy makes its arrays on."""
    axes = [
        (2 * np.arange(n) + 1) * side // (2 * n)
        for n, side in zip(_SAMPLE_GRID, shape, strict=True)
    ]
    # Any stream may use them next, so the copies must be over.
    return tuple(axis if gpu is None else library.asarray(axis, blocking=True) for axis in axes)


def glance(arrays: list[Array]) -> list[ArraySummary]:
    """Look at each array. All that lie on a GPU share one read, the only one in a frame."""
    parts = [_summary(array) for array in arrays]
    on_gpu = [index for index, part in enumerate(parts) if library_of(part) is not np]
    if on_gpu:
        joined = library_of(parts[on_gpu[0]]).concatenate([parts[i] for i in on_gpu]).get()
        for index in on_gpu:
            parts[index], joined = np.split(joined, [parts[index].size])
    count = _SAMPLE_GRID[0] * _SAMPLE_GRID[1]
    return [ArraySummary(part[:count].reshape(_SAMPLE_GRID), tuple(part[count:])) for part in parts]


def _summary(array: Array) -> Array:
    library = library_of(array)
    gpu = None if library is np else library.cuda.Device().id
    rows, columns = _sample_positions(library, gpu, array.shape[:2])
    grid = array[rows].take(columns, axis=1)
    parts = [grid[..., 1] if array.ndim == 3 else grid]
    if array.dtype.kind == "f":
        parts += [array.min(), array.max()]
    return library.concatenate([part.ravel() for part in parts]).astype(np.float32)


def sizes_differ(frames: Pair[Array]) -> InputError:
    ir, vis = (f"{frame.shape[1]}×{frame.shape[0]}" for frame in frames)
    return InputError(f"ir is {ir} but vis is {vis}. Warp or resize the infrared first.")


def inspect(
    frames: Pair[Array], weight: Array | None, *, ir_has_range: bool
) -> tuple[Pair[np.ndarray], np.ndarray]:
    """Refuse bad values before any state sees them. Returns samples, and which thermal covers."""
    glances = glance([*frames] if weight is None else [*frames, weight])
    for name, each in zip(("ir", "vis", "weight"), glances, strict=False):
        each.check_finite(name)
    ir, vis = glances[:2]
    if not ir_has_range:
        ir.check_scale("ir", "Scale it, or pass ir_range=(low, high).")
    vis.check_scale("vis", "Divide it by its full scale, or convert it to uint8.")
    if weight is not None and max([glances[2].samples.max(), *glances[2].extremes]) > 2.01:
        raise InputError("weight goes above 2. Scale it so that 1 is the plain fusion.")
    covered = np.full(ir.samples.shape, True) if weight is None else glances[2].samples > 0
    return Pair(ir.samples, vis.samples), covered


def on_host(array: Any) -> np.ndarray:
    return np.asarray(array if library_of(array) is np else array.get())


def as_frames(
    ir: Any,
    vis: Any,
    channels: str,
    time: float = 0.0,
    ir_range: tuple[float, float] | None = None,
    weight: Array | None = None,
) -> Pair[Frame]:
    """Checked copies, as a file would hold them: in 8 bits, except for raw thermal counts."""
    check_channels(channels)
    ir, vis = on_host(as_image("ir", ir)), on_host(as_image("vis", vis))
    inspect(Pair(ir, vis), weight, ir_has_range=ir_range is not None)
    is_raw = ir.dtype.type is np.uint16 and ir_range is None
    images = ir.astype(np.uint16) if is_raw else _in_8_bits(ir, ir_range), _in_8_bits(vis, None)
    return Pair(*(Frame.from_array(_swapped(image, channels), time) for image in images))


def like(vis: Array, picture: np.ndarray, channels: str) -> Array:
    """An 8-bit grey or RGB picture with the dtype and array library of `vis`."""
    picture = _swapped(picture, channels)
    if vis.dtype != np.uint8:
        picture = (picture * (full_range(vis)[1] / 255)).astype(vis.dtype)
    return library_of(vis).asarray(picture)


def _in_8_bits(image: np.ndarray, ends: tuple[float, float] | None) -> np.ndarray:
    if image.dtype == np.uint8 and ends is None:
        return image.copy()
    low, high = ends or full_range(image)
    scaled = (image.astype(np.float64) - low) * (255 / (high - low))
    return np.rint(scaled).clip(0, 255).astype(np.uint8)


def _swapped(image: np.ndarray, channels: str) -> np.ndarray:
    is_bgr = channels == "bgr" and image.ndim == 3
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if is_bgr else image
