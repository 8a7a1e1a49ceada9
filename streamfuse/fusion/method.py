"""Putting a fusion method together from its settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import NamedTuple

from streamfuse.compute.plan import Plane
from streamfuse.config.fusion import FusionSettings, LevelSettings
from streamfuse.errors import InputError
from streamfuse.fusion.interfaces import (
    FramePlan,
    HighBandRule,
    HighBandSelector,
    Level,
    LowBandRule,
    LowBandSelector,
    Pair,
    Transform,
    unchanged,
)
from streamfuse.fusion.rules.choice import EnergyRule
from streamfuse.fusion.rules.mchmm.rule import MchmmRule
from streamfuse.fusion.rules.natural import NaturalRule
from streamfuse.fusion.rules.nss.sml import SmlRule
from streamfuse.fusion.rules.nss.smooth import SmoothRule
from streamfuse.fusion.rules.nss.sparse import SparseRule
from streamfuse.fusion.rules.own import OwnHighRule, OwnLowRule, own_high_rule, own_low_rule
from streamfuse.fusion.rules.regional_energy import RegionalEnergyRule
from streamfuse.fusion.steadying import steady
from streamfuse.fusion.transforms.directional import Nsct, Nsst
from streamfuse.fusion.warmth.paint import WarmthRule


def _low_rule(settings: FusionSettings) -> LowBandRule:
    match settings.low_band.rule:
        case "warmth":
            return WarmthRule(settings.low_band)
        case "natural":
            return NaturalRule(settings.low_band)
        case "regional_energy":
            return RegionalEnergyRule(settings.low_band)
        case "nss":
            return SmoothRule() if settings.warm_start else SparseRule()
        case "smooth":
            return SmoothRule()
        case "sparse":
            return SparseRule()


def _high_rule(level: LevelSettings, settings: FusionSettings) -> HighBandRule:
    name = settings.high_band.rule or level.rule
    if name == "mchmm":
        return MchmmRule(level, settings)
    return (SmlRule if name == "sml" else EnergyRule)(level.window, settings.choice)


class _Analysed(NamedTuple):
    details: list[list[list[Plane]]]
    """By level, direction and source."""
    lows: list[Plane]
    low_level: Level


@dataclass(frozen=True)
class Method:
    transform: Transform
    low_rule: LowBandRule
    high_rules: list[HighBandRule]
    """One for each level, finest first."""
    steadying: float = 0
    fog_lean: float = 0

    @staticmethod
    def of(
        settings: FusionSettings, low_rule: OwnLowRule = None, high_rule: OwnHighRule = None
    ) -> "Method":
        """The caller's own rules take the place of those in the settings."""
        transform = (Nsct if settings.transform == "nsct" else Nsst)(settings)
        low = own_low_rule(low_rule) or _low_rule(settings)
        high = [own_high_rule(high_rule) or _high_rule(each, settings) for each in settings.levels]
        return Method(transform, low, high, settings.steadying, settings.fog.lean)

    @property
    def uses_colour(self) -> bool:
        return isinstance(self.low_rule, WarmthRule)

    def fuse(
        self,
        plan: FramePlan,
        sources: Pair[Plane],
        cover: Plane | None,
        tints: Sequence[Plane] = (),
    ) -> tuple[Plane, Plane | None]:
        """The fused luma and, if the visible `tints` are given, warm hue at half the size."""
        if isinstance(self.low_rule, WarmthRule):
            visible, hue, trust, darkness = self.low_rule.paint(plan, sources, cover, tints)
        else:
            visible, hue, trust, darkness = sources.vis, None, None, None
        levels, low = self.transform.analyse(plan, Pair(sources.ir, visible), cover)
        levels = [replace(level, trust=trust, darkness=darkness) for level in levels]
        families = zip(self.high_rules, levels, [*levels[1:], None], strict=True)
        details = [rule.fuse(plan, level, parent) for rule, level, parent in families]
        for rule, level in zip(self.high_rules, levels, strict=True):
            for direction, subbands in enumerate(level.subbands):
                for source, subband in subbands._asdict().items():
                    plan.expose((rule, direction, source), unchanged, subband)
        fused = self.transform.synthesise(plan, details, self.low_rule.fuse(plan, low))
        if self.steadying:
            fused = steady(plan, fused, sources, visible, self.steadying)
        return fused, hue

    def fuse_stack(self, plan: FramePlan, channels: Sequence[Sequence[Plane]]) -> list[Plane]:
        """Fuse each channel of any number of sources, by the choices made on the first channel."""
        if len(channels) == 1 and len(channels[0]) == 2:
            return [self.fuse(plan, Pair(*channels[0]), None)[0]]
        rules = [rule for rule in self.high_rules if isinstance(rule, HighBandSelector)]
        if len(rules) < len(self.high_rules) or not isinstance(self.low_rule, LowBandSelector):
            raise InputError(
                "Colour focus stacks and more than two images need the rule sml on every level, "
                "and sparse or smooth for the low band. Use the preset nss with its own rules, or "
                "fuse two grey images."
            )
        analysed = [self._analyse(plan, sources) for sources in channels]
        details = [
            [rule.select(plan, subband) for subband in zip(*level, strict=True)]
            for rule, *level in zip(rules, *(each.details for each in analysed), strict=True)
        ]
        lows = self.low_rule.select(plan, [each.lows for each in analysed], analysed[0].low_level)
        return [
            self.transform.synthesise(plan, [[s[channel] for s in level] for level in details], low)
            for channel, low in enumerate(lows)
        ]

    def _analyse(self, plan: FramePlan, sources: Sequence[Plane]) -> _Analysed:
        """The transform takes sources two at a time, so an odd one goes with itself."""
        pairs = zip_longest(sources[::2], sources[1::2], fillvalue=sources[-1])
        results = [self.transform.analyse(plan, Pair(*pair), None) for pair in pairs]

        def joined(levels: Sequence[Level]) -> list[list[Plane]]:
            subbands = zip(*(level.subbands for level in levels), strict=True)
            return [list(chain(*pairs))[: len(sources)] for pairs in subbands]

        details, lows = zip(*results, strict=True)
        return _Analysed(list(map(joined, zip(*details, strict=True))), joined(lows)[0], lows[0])
