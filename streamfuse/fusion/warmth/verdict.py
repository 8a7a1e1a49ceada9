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
_STRENGTH_IN_DARK, _STRENGTH_IN_LIGHT = 0.95, 1.95
"""Contrast for each level of warmth. More than this in the dark turns a person into a lamp."""
_FAINT_CONTRAST, _ABOVE_NOISE = 50.0, (10.0, 24.0)
"""The contrast that faint things are raised to, and the warmth, with gain, that makes one."""
_STEEPEST = 0.9
"""Of the paint's slope: the most for thermal's outlines, which would otherwise leave a halo."""
_SEEN = (0.14, 0.36)
"""The likeness of outlines from which a thing may be seen already, and surely is."""
_PLAIN = (5.0, 10.0)
"""The visible gradient from which it may be seen well, and surely is."""
_LEFT_ALONE, _DETAIL_LEFT_ALONE = 0.72, 0.55
"""How much of the paint, and of thermal's detail, a thing that is seen already goes without."""
_NO_ROOM = 228.0
"""On a ground as bright as this, a thing can stand out only by being darker."""
_DARK_OUTLINES = 25.0
"""Outlines that are dark where thermal's are bright count as this much dark contrast."""
_DARK_ENOUGH, _DEEPENING = (10.0, 35.0), 0.2
"""Contrast from which a dark thing needs little help, and the share of it that it then gets."""
_STAYS_BRIGHT, _STAYS_DARK = 0.8, 2.5
"""Hysteresis. Staying dark is the safer, since it leaves a thing as the camera sees it."""
_LONE = (0.6, 1.8)
"""Warmth in units of the clutter. In a clear picture, each branch of a warm tree needs no paint."""
_PLAINLY_WARM, _UNCLUTTERED = (20.0, 45.0), (19.0, 8.0)
"""Colour is kept for such things, lest the housing of a traffic light glow like a lamp."""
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


def _for_faint_things(warmth: Value, gain: Value) -> Value:
    """They get thermal's whole gain. What is plainly warm would burn out, and noise would show."""
    return ramp(warmth * gain, *_ABOVE_NOISE) * minimum(1.4 * gain, _FAINT_CONTRAST / (warmth + 1))


def _brightness(seen: Evidence[Value], wanted: Value, last: Value | None) -> Value:
    """1 to draw a thing brighter than its ground, and 0 to draw it darker.

    Half-way it would vanish, so the change is abrupt, and a thing keeps the sign that it has.
    """
    room = _NO_ROOM - seen.ground
    outweighed = minimum(0.6 * (wanted + 10), room * abs(room) * (1 / 180))
    dark_outlines = _DARK_OUTLINES * ramp(seen.ground, *LIT) * ramp(-seen.correlation, 0.15, 0.5)
    # A thing that is a little paler than a ground without room is still drawn darker.
    contrast = seen.contrast - clip(seen.contrast, 0, 25)
    lead = (contrast + outweighed - dark_outlines) / (1 + 0.25 * abs(seen.contrast))
    if last is not None:
        lead += minimum(_STAYS_BRIGHT * last, _STAYS_DARK * last)
    return ramp(lead, -0.1, 0.1)


def _detail_sign(seen: Evidence[Value], is_thing: Value, bright: Value) -> Value:
    """That of a thing's paint, and elsewhere the one that agrees with the visible outlines."""
    opposed = ramp(-seen.correlation, 0.1, 0.3) * (1 - is_thing * bright)
    return 1 - 2 * ramp(maximum(is_thing * (1 - bright), opposed), 0.4, 0.6)


def _detail_gain(gain: Value, light: Value) -> Value:
    """Thermal's gain matters where its details have a lit picture's to compete with."""
    return mix(1.3, 1.1, light) * mix(sqrt(sqrt(sqrt(gain))), sqrt(gain), light)


def _paint_slope(seen: Evidence[Value], wanted: Value, bright: Value) -> Value:
    """The offsets make it about 2, and so no bound, where nothing is warm."""
    room = mix(minimum(seen.ground, DEEPEST), CEILING - seen.ground, bright)
    return (_STEEPEST * fitted(wanted, room) + 16) / (seen.warmth + 7)


def decide(
    heat: Heat[Value],
    seen: Evidence[Value],
    surroundings: Value,
    last_sign: Value | None,
) -> tuple[Verdict[Value], Value]:
    """The verdict, and the sign for the next frame: from −1 to 1, and 0 where nothing is warm.

    `surroundings` is the visible level.
    """
    light = ramp(maximum(seen.ground, surroundings), 30, 110)
    strength = mix(_STRENGTH_IN_DARK, _STRENGTH_IN_LIGHT * sqrt(sqrt(heat.gain)), light)
    strength = maximum(strength, _for_faint_things(seen.warmth, heat.gain))
    wanted = strength * seen.warmth
    bright = _brightness(seen, wanted, last_sign)
    is_thing = ramp(seen.warmth * heat.gain, 15, 40)

    shown = ramp(seen.likeness, *_SEEN) * ramp(seen.ground, *LIT) * ramp(seen.detail, *_PLAIN)
    # Part of the paint on a dark thing would only take its contrast away.
    shown *= 1 - bright * ramp(-seen.contrast, 0, 10)
    is_lone = ramp(seen.warmth / (heat.clutter + 5), *_LONE)
    is_blank = ramp(seen.detail, *_BLANK)
    painted = (1 - _LEFT_ALONE * shown) * mix(1, is_lone, light * (1 - is_blank))
    needed = mix(1, _DEEPENING, (1 - bright) * ramp(-seen.contrast, *_DARK_ENOUGH))

    details = minimum(_detail_gain(heat.gain, light), _paint_slope(seen, wanted, bright))
    details *= (1 - heat.sky) * ramp(heat.inland, 0, 0.6)
    darkness = ramp(surroundings, *_DARK)
    forms = clip(heat.forms * heat.gain, *_RELIEF)
    blank = is_blank * (1 - darkness) * (1 - heat.sky)
    is_marked = ramp(seen.warmth, *_PLAINLY_WARM) * ramp(heat.clutter * heat.gain, *_UNCLUTTERED)
    is_undecided = 4 * bright * (1 - bright)
    verdict = Verdict(
        strength,
        brighter=painted * bright,
        darker=painted * (1 - bright) * needed,
        hue=maximum(painted * needed * (1 - shown), is_undecided) * is_marked,
        darkness=darkness * heat.inland,
        relief=_RELIEF_SHARE * forms * blank * heat.inland,
        trust=_detail_sign(seen, is_thing, bright) * details * (1 - _DETAIL_LEFT_ALONE * shown),
    )
    return verdict, is_thing * (2 * bright - 1)
