"""Colour's two parts: it tells signs and lamps, and it carries warmth where brightness cannot."""

from collections.abc import Sequence

from streamfuse.compute.formula import Pixel, Value, maximum, minimum, mix, sqrt, square
from streamfuse.compute.plan import Plan, Plane
from streamfuse.fusion.grid import WIDE, averaged, blur, ramp, shrink
from streamfuse.fusion.pixels import PER_CHROMA, WARM_HUE, Range, colour_differences, storable
from streamfuse.fusion.resample import double
from streamfuse.fusion.warmth.verdict import LIT

_VIVID, _UNLIKE = (22.0, 40.0), (16.0, 32.0)
"""The length of (R − Y, B − Y), and its distance from the surroundings', that make a sign."""
_COLOURED_GROUND = 0.4
"""A lawn or a lamp-lit wall varies by this share of its colour, and must not hide a person."""
_PROTECTION, _PROTECTION_IN_DARK = 0.95, 0.45


def tints_of_pixels(pixel: Value, stored: Range[Value], *, channels: str) -> list[Value]:
    """R − Y and B − Y in grey levels, on a grid of half the size."""
    gain = 255 / (stored.white - stored.black)
    return [gain * tint for tint in colour_differences(pixel, channels=channels)]


def tints_of_chroma(chroma: Sequence[Value], stored: Range[Value]) -> list[Value]:
    """As `tints_of_pixels`, from Cb and Cr."""
    gain = 255 / (stored.white - stored.black)
    planes = dict(zip("br", chroma, strict=True))
    return [(averaged(planes[name]) - 128) * (gain * PER_CHROMA[name]) for name in "rb"]


def warmed_chroma(chroma: Sequence[Value], hue: Value) -> list[Pixel]:
    warmed = [
        plane + hue * (WARM_HUE[name] / PER_CHROMA[name])
        for name, plane in zip("br", chroma, strict=True)
    ]
    return [Pixel([plane], "uint8") for plane in storable(warmed, "uint8")]


def _length(red: Value, blue: Value) -> Value:
    return sqrt(square(red) + square(blue))


def _is_sign(tints: Sequence[Value], around: Sequence[Value]) -> Value:
    unlike = _length(tints[0] - around[0], tints[1] - around[1])
    return ramp(_length(*tints), *_VIVID) * ramp(
        unlike - _COLOURED_GROUND * _length(*around), *_UNLIKE
    )


def _protection(signs: Value, level: Value) -> Value:
    """The blurred signs are amplified, to take in their letters and rims."""
    return minimum(2.5 * signs, 1) * mix(_PROTECTION_IN_DARK, _PROTECTION, ramp(level, *LIT))


def _brighter(ground: Value, contrast: Value) -> Value:
    return ground + maximum(contrast, 0)


def find_signs(plan: Plan, tints: Sequence[Plane], ground: Plane, contrast: Plane) -> Plane:
    """How far each place keeps its visible value. `tints` and the result have 2×2 to a cell."""
    around = [double(plan, blur(plan, shrink(plan, tint), WIDE), tint) for tint in tints]
    signs = blur(plan, plan.run(_is_sign, tints, around))
    return plan.run(_protection, signs, double(plan, plan.run(_brighter, ground, contrast), signs))
