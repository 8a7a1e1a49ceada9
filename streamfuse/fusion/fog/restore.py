"""The formulas that read the visible frame's own pixels, and write the restored ones.

The haze model is linear, so luma and colour differences are each restored where they lie.
"""

from collections.abc import Sequence

from streamfuse.compute.formula import Block, Pixel, Value, clip, maximum, square
from streamfuse.fusion.grid import averaged
from streamfuse.fusion.pixels import Range, colour_differences, green_tint, storable, stored_luma
from streamfuse.fusion.resample import expanded, under

_FINE_SHARE = 0.5
"""The share of the boost that the finest detail gets, which is where most of the noise is."""
_COLOUR_GAIN = 1.5
"""The boost of colour against that of the finest detail."""
_FAINT_COLOUR = 12.0
"""Grey levels of R − Y or B − Y. Boosting less than this would turn grey things purple."""
_MOST_DARKENING, _MOST_BRIGHTENING = 0.6, 0.3
"""Shares of the way to black and to white, so that no shadow or lamp is clipped."""


def _to_grey(luma: Value, stored: Range[Value]) -> Value:
    return (luma - stored.black) * (255 / (stored.white - stored.black))


def halved_grey(pixel: Value, stored: Range[Value], *, channels: str) -> Value:
    return clip(_to_grey(averaged(stored_luma(pixel, channels)), stored), 0, 255)


def spare_fine_detail(boost: Value, offset: Value, grey: Value) -> tuple[Block, Block]:
    """Double both. What the boost gives up, the offset does to the half-size picture instead."""
    boosts = expanded(boost)
    moved = zip(expanded(offset), boosts, under(grey), strict=True)
    offsets = [offset + (1 - _FINE_SHARE) * boost * grey for offset, boost, grey in moved]
    return Block([_FINE_SHARE * boost for boost in boosts]), Block(offsets)


def _restored_luma(luma: Value, boost: Value, offset: Value, stored: Range[Value]) -> Value:
    """J = A + (I − A)/t, in stored units."""
    above_black, scale = luma - stored.black, (stored.white - stored.black) / 255
    least = -_MOST_DARKENING * maximum(above_black, 0)
    most = _MOST_BRIGHTENING * maximum(stored.white - luma, 0)
    return luma + clip(boost * above_black + offset * scale, least, most)


def _restored_colour(colour: Value, boost: Value, tint: Value, level: Value) -> Value:
    """`level` is a grey level in the colour's units."""
    own = colour - tint
    is_plain = square(own) / (square(own) + square(_FAINT_COLOUR * level))
    return colour + _COLOUR_GAIN * boost * own * is_plain


def luma_plane(
    luma: Value, boost: Value, offset: Value, stored: Range[Value], *, dtype: str
) -> Block:
    """`boost` and `offset` have half the size."""
    pixels = zip(under(luma), expanded(boost), expanded(offset), strict=True)
    return Block(storable([_restored_luma(*pixel, stored) for pixel in pixels], dtype), dtype)


def chroma_plane(chroma: Value, boost: Value, tint: Value, level: Value) -> Pixel:
    return Pixel(storable([_restored_colour(chroma, boost, tint, level)], "uint8"), "uint8")


def colour_pixel(
    pixel: Value,
    boost: Value,
    offset: Value,
    tints: Sequence[Value],
    stored: Range[Value],
    *,
    channels: str,
    dtype: str,
) -> Pixel:
    luma = stored_luma(pixel, channels)
    restored = _restored_luma(luma, boost, offset, stored)
    red, blue = (
        _restored_colour(colour, boost, tint, (stored.white - stored.black) / 255)
        for colour, tint in zip(colour_differences(pixel, channels=channels), tints, strict=True)
    )
    tint = {"r": red, "b": blue, "g": green_tint(red, blue)}
    return Pixel(storable([restored + tint[name] for name in channels], dtype), dtype)
