"""The first and last formulas of a frame: from the caller's pixels to grey levels, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamfuse.compute.formula import (
    Block,
    Pixel,
    Value,
    clip,
    maximum,
    minimum,
    mix,
    total,
    where,
)
from streamfuse.compute.plan import Plane, Shape
from streamfuse.fusion.interfaces import Pair
from streamfuse.fusion.resample import expanded, under

LUMA = {"r": 0.299, "g": 0.587, "b": 0.114}
PER_CHROMA = {"r": 1.402, "b": 1.772}
"""R − Y for each step of Cr, and B − Y for each of Cb."""
WARM_HUE = {"r": 1.0, "g": -0.2375, "b": -1.4}
"""An orange with no luma."""


@dataclass(frozen=True)
class Format:
    shape: Shape
    dtype: str
    channels: str
    """One of y, rgb and bgr."""

    def plane(self, name: str) -> Plane:
        return Plane(self.shape, self.dtype, len(self.channels), name)


class Range[Item](NamedTuple):
    """The stored values that stand for black and white."""

    black: Item
    white: Item


def stored_luma(pixel: Value, channels: str) -> Value:
    if channels == "y":
        return pixel
    return total(LUMA[name] * pixel.at(0, 0, index) for index, name in enumerate(channels))


def colour_differences(pixel: Value, *, channels: str) -> list[Value]:
    """R − Y and B − Y."""
    return [pixel.at(0, 0, channels.index(name)) - stored_luma(pixel, channels) for name in "rb"]


def green_tint(red: Value, blue: Value) -> Value:
    """G − Y, from R − Y and B − Y."""
    return (red * LUMA["r"] + blue * LUMA["b"]) * (-1 / LUMA["g"])


def _grey(pixel: Value, stored: Range[Value], channels: str) -> Value:
    gain = 255 / (stored.white - stored.black)
    return clip((stored_luma(pixel, channels) - stored.black) * gain, 0, 255)


def load(
    pixels: Pair[Value],
    ranges: Pair[Range[Value]],
    weight: Value | None,
    stand_in: Value,
    *,
    channels: Pair[str],
) -> tuple[Pair[Value], Value | None]:
    """Both lumas, and the thermal coverage.

    `stand_in` is 1 to put the visible picture where thermal is missing. That makes an edge, so it
    is 0 for a thermal plane that goes on smoothly there.
    """
    ir, vis = map(_grey, pixels, ranges, channels)
    if weight is None:
        return Pair(ir, vis), None
    cover = clip(weight, 0, 1)
    kept = maximum(minimum(4 * cover, 1), 1 - stand_in)
    return Pair(mix(vis, ir, kept), vis), cover


def _lean(weight: Value | None, balance: Value) -> Value:
    """From −1 for the visible picture alone to 1 for thermal alone."""
    lean = 2 * balance - 1
    return lean if weight is None else minimum(lean + maximum(weight - 1, 0), 1)


def compose(fused: Value, sources: Pair[Value], weight: Value | None, balance: Value) -> Value:
    """Lean towards a source as the balance and weight say, and leave uncovered pixels visible."""
    lean = _lean(weight, balance)
    leaning = mix(fused, where(lean >= 0, sources.ir, sources.vis), abs(lean))
    return leaning if weight is None else mix(sources.vis, leaning, clip(weight, 0, 1))


def composed_hue(hue: Value, weight: Value | None, balance: Value, stored: Range[Value]) -> Value:
    """As much as `compose` keeps of the fusion, in stored units. `weight` is twice as fine."""
    hue *= (stored.white - stored.black) / 255
    if weight is None:
        return hue * (1 - abs(_lean(None, balance)))
    # The least of the pixels that it will be spread over, so that none outside thermal is tinted.
    least = minimum(*(weight.at(dy, dx) for dy in range(-1, 3) for dx in range(-1, 3)))
    return hue * (1 - abs(_lean(weight, balance))) * clip(least, 0, 1)


def to_stored(grey: Value, stored: Range[Value]) -> Value:
    return stored.black + clip(grey, 0, 255) * ((stored.white - stored.black) / 255)


def storable(values: Sequence[Value], dtype: str) -> list[Value]:
    if dtype == "float32":
        return [clip(value, 0, 1) for value in values]
    return [clip(value + 0.5, 0, np.iinfo(dtype).max) for value in values]


def store(
    fused: Value,
    visible: Value,
    stored: Range[Value],
    hue: Value | None,
    *,
    channels: str,
    dtype: str,
) -> Pixel:
    """The visible pixel with its luma replaced. Adding the same to R, G and B keeps Cb and Cr."""
    luma = to_stored(fused, stored)
    if channels == "y":
        return Pixel(storable([luma], dtype), dtype)
    change = luma - stored_luma(visible, channels)
    values = [visible.at(0, 0, index) + change for index in range(3)]
    if hue is not None:
        values = [value + hue * WARM_HUE[c] for value, c in zip(values, channels, strict=True)]
    return Pixel(storable(values, dtype), dtype)


def enlarge(
    fused: Value, visible: Value, finer_visible: Value, balance: Value, *, dtype: str | None
) -> Block:
    """Double the fused picture, and add the visible detail that only the finer grid holds."""
    gain = minimum(2 - 2 * balance, 1)
    pairs = zip(expanded(fused - gain * visible), under(finer_visible), strict=True)
    values = [smooth + gain * fine for smooth, fine in pairs]
    return Block(values) if dtype is None else Block(storable(values, dtype), dtype)


def split_colour(pixel: Value, gain: Value, *, channels: str) -> list[Value]:
    """Y, R − Y and B − Y. Choosing among these is choosing among R, G and B."""
    luma = stored_luma(pixel, channels)
    tints = [pixel.at(0, 0, max(channels.find(name), 0)) - luma for name in "rb"]
    return [value * gain for value in (luma, *tints)]


def join_colour(
    luma: Value, tints: Sequence[Value], gain: Value, *, channels: str, dtype: str, keeps_hue: bool
) -> Pixel:
    """The inverse of `split_colour`."""
    red, blue = tints
    green = green_tint(red, blue)
    if keeps_hue:
        # Clipping one channel would change the hue, which is what a functional image is read by.
        luma = clip(luma, 0, 255)
        above, below = maximum(red, green, blue, 1e-6), maximum(-red, -green, -blue, 1e-6)
        saturation = minimum((255 - luma) / above, luma / below, 1)
        red, green, blue = (tint * saturation for tint in (red, green, blue))
    named = {"y": luma, "r": luma + red, "g": luma + green, "b": luma + blue}
    return Pixel(storable([named[name] * gain for name in channels], dtype), dtype)
