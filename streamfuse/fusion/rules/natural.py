"""The low-band rule of `edges`: the visible picture's brightness, with warmth added to it."""

from streamfuse.compute.formula import (
    Value,
    clip,
    line,
    maximum,
    minimum,
    mix,
    sqrt,
    square,
    where,
)
from streamfuse.compute.plan import Plane
from streamfuse.config.fusion import LowBandSettings
from streamfuse.fusion.grid import follow
from streamfuse.fusion.interfaces import FramePlan, Level, Pair
from streamfuse.fusion.resample import double_through, reduce
from streamfuse.fusion.warmth.heat import thermal_mean

_SHADOW_LIFT = 0.55
"""How far shadows rise towards the thermal mean, so that what is cold can show as darker."""
_MID_GREY = 100.0
_HIGHLIGHT_CUT = 0.45
"""How far highlights fall towards mid-grey, so that a person can show against glare or fog."""
_CEILING = 232.0
"""Where warmth levels off, leaving the rest for the detail inside a hot object."""
_RIM_SHARE = 0.6
_COLD_GAIN = 0.4
_SURROUND_SHARE = 0.4
"""Warmth is taken against the wide surroundings in part, so that a warm road is not white."""
_SURROUND_CELLS = 4


def _deviation(ir: Value, share: Value, mean: Value) -> Value:
    return where(share <= 0, 0, ir - mean)


def _natural(low: Pair[Value], mean: Value, surround: Value) -> tuple[Value, Value]:
    """The low band with warmth at full gain, and how much of that there is no room for."""
    highlight = maximum(low.vis - maximum(mean, _MID_GREY), 0)
    # A wide cold area is the sky. Nothing needs room there, so it keeps its light.
    skylike = clip(-surround / (mean + 1), 0, 1)
    lit = low.vis + _SHADOW_LIFT * maximum(mean - low.vis, 0)
    lit -= _HIGHLIGHT_CUT * highlight * (1 - skylike)

    warmth = low.ir - mean - _SURROUND_SHARE * surround
    cold_gain = minimum(_COLD_GAIN * (1 - highlight / (255 - _MID_GREY)), lit / (mean + 1))
    heat = maximum(warmth, 0)
    fitting = heat / sqrt(sqrt(1 + square(square(heat / maximum(_CEILING - lit, 1)))))
    return lit + heat + cold_gain * minimum(warmth, 0), heat - fitting


def _level_off(low: Value, excess: Value) -> Value:
    """Take the excess mostly from inside a hot object. From its rim, it spills out as a halo."""
    inside = minimum(*line(excess, 3, axis=0), *line(excess, 3, axis=1))
    return low - mix(inside, excess, _RIM_SHARE)


class NaturalRule:
    """No statistic of the visible picture enters, so a headlight changes only its own pixels."""

    def __init__(self, settings: LowBandSettings) -> None:
        self._rate = 1 / settings.settle_frames

    def fuse(self, plan: FramePlan, low: Level) -> Plane:
        (pair,) = low.subbands
        (mean,) = follow(plan, self, [thermal_mean(plan, pair.ir, low.share)], self._rate)
        deviations = [plan.run(_deviation, pair.ir, low.share, mean)]
        while max(deviations[-1].shape) > _SURROUND_CELLS:
            deviations.append(reduce(plan, deviations[-1]))
        surround = double_through(plan, deviations[-1], deviations[:-1])
        return plan.run(_level_off, *plan.run(_natural, pair, mean, surround))
