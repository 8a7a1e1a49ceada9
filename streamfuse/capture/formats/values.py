"""Arrays of any number type, as TIFF, .npy and CSV files hold them, in 16 bits."""

from typing import Literal

import numpy as np

from streamfuse.capture.formats.reader import FormatError, Picture
from streamfuse.temperature import ZERO_CELSIUS, Centikelvin

Unit = Literal["celsius", "fahrenheit", "kelvin"]

_USUAL_KELVIN = (200, 400)
_HOTTEST_SCENE = 1000
"""A median above this is no temperature, but raw counts."""


def from_numbers(values: np.ndarray, unit: Unit | None = None) -> Picture:
    """`values` is H×W or H×W×3. Without a `unit`, their size tells what they are."""
    if values.dtype.kind not in "buif":
        raise FormatError(f"holds {values.dtype} values. Export it with plain numbers.")
    if values.dtype.kind in "bu" and values.dtype.itemsize <= 2:
        scaled = values * np.uint8(255) if values.dtype.kind == "b" else values
        return Picture(np.ascontiguousarray(scaled, scaled.dtype.newbyteorder("=")))
    if values.dtype.kind == "i" and values.dtype.itemsize == 2 and values.ndim == 2:
        return Picture((values.astype(np.int32) + 32_768).astype(np.uint16))
    with np.errstate(all="ignore"):
        values = values.astype(np.float64)
        return _colours(values) if values.ndim == 3 else _plane(values, unit)


def _colours(values: np.ndarray) -> Picture:
    values = np.nan_to_num(values, posinf=0).clip(0)
    white = 1 if values.max() < 2 else 255 if values.max() < 300 else 65_535
    return Picture(np.rint(values / white * 65_535).clip(0, 65_535).astype(np.uint16))


def _plane(values: np.ndarray, unit: Unit | None) -> Picture:
    # Maps mark a gap with such a number as -9999.
    is_known = np.isfinite(values) & (values > -9999) & (values < 1e30)
    known = values[is_known]
    if not known.size:
        raise FormatError("holds no numbers, only gaps. Export it again.")
    low, middle, high = known.min(), np.median(known), known.max()
    has_gaps, values = known.size < values.size, np.where(is_known, values, np.nan)
    if unit is None:
        if low >= 0 and high <= 1:
            return _unscaled(values * 65_535, has_gaps)
        if middle > _HOTTEST_SCENE or low < -ZERO_CELSIUS:
            return _unscaled(values * min(1, 65_535 / max(high, 1)) + 32_768 * (low < 0), has_gaps)
        is_kelvin = _USUAL_KELVIN[0] < middle < _USUAL_KELVIN[1] and low > 150
        is_measured = bool((known % 1).any())  # Whole numbers may as well be grey levels.
    else:
        is_kelvin, is_measured = unit == "kelvin", True
    celsius = (values - 32) / 1.8 if unit == "fahrenheit" else values - ZERO_CELSIUS * is_kelvin
    scale = Centikelvin()
    return Picture(scale.counts(celsius), scale if is_measured else None, has_gaps)


def _unscaled(values: np.ndarray, has_gaps: bool) -> Picture:
    counts = np.nan_to_num(np.rint(values).clip(int(has_gaps), 65_535))
    return Picture(counts.astype(np.uint16), has_gaps=has_gaps)
