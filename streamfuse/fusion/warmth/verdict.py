"""From the evidence round a cell to what is to be done there."""

from typing import NamedTuple

from streamfuse.compute.formula import Value, clip, maximum, minimum, mix, sqrt
from streamfuse.fusion.grid import fitted, ramp
from streamfuse.fusion.warmth.evidence import Evidence
from streamfuse.fusion.warmth.heat import Heat

LIT = (35.0, 80.0)
"""Visible levels: under the first the camera shows little, and over the second all that it can."""
CEILING = 244.0
"""Where paint levels off, leaving the rest for the detail inside a thing."""
DEEPEST = 90.0
"""The most contrast that a thing is given by darkening it."""
_DARK = (70.0, 25.0)
"""The wide surroundings' level at which thermal begins to fill the picture, and does so fully."""
_STRENGTH_IN_DARK, _STRENGTH_IN_LIGHT = 0.6, 1.5
"""Contrast for each level of warmth. More than this in the dark turns a person into a lamp."""
_FAINT_SHARE, _FAINT_CONTRAST = 0.9, 28.0
_SEEN = (0.14, 0.36)
"""The likeness of outlines from which a thing may be seen already, and surely is."""
_LEFT_ALONE, _DETAIL_LEFT_ALONE = 0.8, 0.55
"""How much of the paint, and of thermal's detail, a thing that is seen already goes without."""
_NO_ROOM = 228.0
"""On a ground as bright as this, a thing can stand out only by being darker."""
_DARK_OUTLINES = 25.0
"""Outlines that are dark where thermal's are bright count as this much dark contrast."""
_DARK_ENOUGH, _DEEPENING = (10.0, 35.0), 0.2
"""Contrast from which a dark thing needs little help, and the share of it that it then gets."""
_STAYS_BRIGHT, _STAYS_DARK = 0.8, 2.5
"""Hysteresis. Staying dark is the safer, since it leaves a thing as the camera sees it."""
_CLUTTER = (22.0, 10.0)
"""Colour marks a lone warm thing, and not each branch of a warm tree."""
_BLANK = (6.0, 2.0)
"""The visible gradient from which the picture is veiled, and shows nothing."""
_RELIEF_SHARE, _RELIEF = 0.6, (-20.0, 60.0)
"""Cold forms get less, or the sky would darken above a skyline."""


class Verdict[Item](NamedTuple):
    strength: Item
    """Visible contrast for each level of warmth."""
    brighter: Item
    darker: Item
    """How far warm things are drawn each way, from 0 to 1."""
    hue: Item
    """How far colour may make up for contrast that is lacking."""
    darkness: Item
    """How far thermal's background fills the picture."""
    relief: Item
    """Thermal's large forms, to be added where the visible picture is blank."""
    trust: Item
    """The factor on thermal's details. Where it is negative, they would have cancelled."""


def contrast_for(warmth: Value, strength: Value, gain: Value) -> Value:
    """Faint warmth gets thermal's whole gain. What is plainly warm would only burn out with it."""
    return strength * warmth + fitted(_FAINT_SHARE * gain * warmth, _FAINT_CONTRAST)


def _brightness(seen: Evidence[Value], wanted: Value, last: Value | None) -> Value:
    """1 to draw a thing brighter than its ground, and 0 to draw it darker.

    Half-way it would vanish, so the change is abrupt, and a thing keeps the sign that it has.
    """
    room = _NO_ROOM - seen.ground
    outweighed = minimum(0.7 * (wanted + 10), room * abs(room) * (1 / 180))
    dark_outlines = _DARK_OUTLINES * ramp(seen.ground, *LIT) * ramp(-seen.correlation, 0.15, 0.5)
    # A thing that is a little paler than a ground without room is still drawn darker.
    contrast = seen.contrast - clip(seen.contrast, 0, 25)
    lead = (contrast + outweighed - dark_outlines) / (1 + 0.25 * abs(seen.contrast))
    if last is not None:
        lead += minimum(_STAYS_BRIGHT * last, _STAYS_DARK * last)
    return ramp(lead, -0.5, 0.5)


def decide(
    heat: Heat[Value],
    seen: Evidence[Value],
    surroundings: Value,
    last_sign: Value | None,
) -> tuple[Verdict[Value], Value]:
    """The verdict, and the sign for the next frame: from −1 to 1, and 0 where nothing is warm.

    `surroundings` is the visible level.
    """
    root_gain = sqrt(heat.gain)
    dark_gain = sqrt(sqrt(root_gain))
    light = ramp(seen.ground, 30, 110)
    strength = mix(_STRENGTH_IN_DARK, _STRENGTH_IN_LIGHT * root_gain / dark_gain, light)
    wanted = contrast_for(seen.warmth, strength, heat.gain)
    bright = _brightness(seen, wanted, last_sign)
    is_thing = ramp(seen.warmth * heat.gain, 15, 40)

    shown = ramp(seen.likeness, *_SEEN) * ramp(seen.ground, *LIT)
    # Part of the paint on a dark thing would only take its contrast away.
    shown *= 1 - bright * ramp(-seen.contrast, 0, 10)
    painted = 1 - _LEFT_ALONE * shown

    opposed = ramp(-seen.correlation, 0.1, 0.3) * (1 - is_thing * bright)
    sign = 1 - 2 * ramp(maximum(is_thing * (1 - bright), opposed), 0.4, 0.6)
    ground_gain = (1 - heat.sky) * ramp(heat.inland, 0, 0.6)
    # An outline that is steeper than the paint inside it would leave a halo.
    room = mix(minimum(seen.ground, DEEPEST), CEILING - seen.ground, bright)
    slope = (0.8 * fitted(wanted, room) + 16) / (seen.warmth + 7)
    detail_gain = minimum(mix(1.3, 1.1, light) * mix(dark_gain, root_gain, light), slope)
    detail_gain *= 1 - _DETAIL_LEFT_ALONE * shown

    darkness = ramp(surroundings, *_DARK)
    forms = clip(heat.forms * heat.gain, *_RELIEF)
    blank = ramp(seen.detail, *_BLANK) * (1 - darkness) * (1 - heat.sky)
    verdict = Verdict(
        strength,
        brighter=painted * bright,
        darker=painted * (1 - bright) * mix(1, _DEEPENING, ramp(-seen.contrast, *_DARK_ENOUGH)),
        hue=painted * (1 - shown) * is_thing * ramp(heat.clutter * heat.gain, *_CLUTTER),
        darkness=darkness * heat.inland,
        relief=_RELIEF_SHARE * forms * blank * heat.inland,
        trust=sign * ground_gain * detail_gain,
    )
    return verdict, is_thing * (2 * bright - 1)
