"""The high-band rule of NSST-MCHMM: fit the model to each source, and compare their activity."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from streamfuse.compute.formula import square
from streamfuse.compute.plan import Plane, constant
from streamfuse.config.fusion import FusionSettings, LevelSettings
from streamfuse.fusion.interfaces import FramePlan, Level, Pair, unchanged
from streamfuse.fusion.rules.choice import Noise, agree, choose
from streamfuse.fusion.rules.mchmm import context, mixture, saliency
from streamfuse.fusion.rules.mchmm.context import Family

_MOST_NOISE = Pair(ir=1.5, vis=60.0)
"""A subband's variance. A quietest state above this is texture that fills the picture."""


class MchmmRule:
    """A cold frame measures each whole-plane statistic and then uses it, which takes two passes.

    A warm frame measures only the subbands' energy first, and takes the rest from the last frame.
    """

    def __init__(self, level: LevelSettings, settings: FusionSettings) -> None:
        self._level = level
        self._model = settings.model
        self._choice = settings.choice

    def fuse(self, plan: FramePlan, level: Level, parent: Level | None) -> list[Plane]:
        # A parent on a coarser grid has no coefficient at most of this level's pixels.
        parents = parent.subbands if parent and parent.stride == level.stride else []
        sources = [
            _SourceModel(self, plan, source, level, [pair[source] for pair in parents])
            for source in (0, 1)
        ]
        # Without agreement each direction is finished before the next, while it is in the cache.
        activities: Iterable[Pair[Plane]] = (
            self._activity(plan, k, sources, level.share) for k in range(len(level.subbands))
        )
        if self._choice.agreement and len(level.subbands) > 1:
            activities = plan.run(agree, list(activities), self._choice.agreement)
        fused = []
        for k, (subbands, activity) in enumerate(zip(level.subbands, activities, strict=True)):
            how = (
                self._choice,
                self._level.pooling,
                level.trust,
                self._noise(plan, k, sources, level),
            )
            fused.append(choose(plan, (self, k), subbands, activity, *how))
        return fused

    def _noise(
        self, plan: FramePlan, direction: int, sources: list["_SourceModel"], level: Level
    ) -> Noise[Plane] | None:
        grid, darkness = level.subbands[0].ir.shape, level.darkness
        if not self._model.denoise or self._model.activity != "variance":
            return None
        key, factor = (self, "noise", direction), self._model.denoise
        each = zip(sources, _MOST_NOISE, plan.recall(key) or (None, None), strict=True)
        variances = [
            plan.run(mixture.noise_variance, source.fits[direction], factor, most, last)
            for source, most, last in each
        ]
        plan.remember(key, variances)
        return Noise(
            Pair(*variances), darkness[grid] if darkness and grid in darkness else constant(0.0)
        )

    def _activity(
        self, plan: FramePlan, direction: int, sources: list["_SourceModel"], share: Plane
    ) -> Pair[Plane]:
        key, alpha, side = (self, direction), self._model.alpha, sources[0].averaged_over
        details = Pair(*(source.detail(direction) for source in sources))
        if self._model.activity == "variance":
            plan.expose((*key, "SM"), saliency.variance_saliency, details)
            each = zip(details, self._contexts(plan, direction, sources), strict=True)
            return Pair(*(plan.run(saliency.variance_activity, *e, alpha, side=side) for e in each))

        columns = plan.run(saliency.detail_gaps, details)
        if side > 1:
            columns = plan.run(saliency.column_gaps, columns, side=side)
        contexts = self._contexts(plan, direction, sources)

        def compare(gaps: Sequence[Plane]) -> tuple[Pair[Plane], Sequence[Plane]]:
            return plan.run(
                saliency.published_activity, columns, contexts, share, gaps, alpha, side=side
            )

        gaps = plan.recall((key, "gaps")) or compare([constant(1.0)] * self._model.states)[1]
        plan.expose((*key, "SM"), saliency.saliency, columns, gaps, side=side)
        activity, measured = compare(gaps)
        plan.remember((key, "gaps"), measured)
        return activity

    def _contexts(
        self, plan: FramePlan, direction: int, sources: list["_SourceModel"]
    ) -> Pair[Plane]:
        contexts = Pair(*(source.context(direction) for source in sources))
        for name, soft in contexts._asdict().items():
            plan.expose((self, direction, f"V {name}"), unchanged, soft)
        return contexts


class _SourceModel:
    """The model of one source's subbands on one level."""

    def __init__(
        self, rule: MchmmRule, plan: FramePlan, source: int, level: Level, parents: Sequence[Plane]
    ) -> None:
        self._plan, self._share, self._key = plan, level.share, (rule, source)
        self._model, self._side = rule._model, rule._level.window
        subbands = [pair[source] for pair in level.subbands]
        self._energies = plan.run(context.mean_energy, subbands, level.share)
        parent_energies = parents and plan.run(context.mean_energy, parents, level.share)
        directions = range(len(subbands))
        self._families = [Family.of(k, subbands, parents) for k in directions]
        self._thresholds = [
            plan.run(
                context.threshold, Family.of(k, self._energies, parent_energies), self._model.omega
            )
            for k in directions
        ]
        self._starts = [self._start(k) for k in directions]
        self.fits: dict[int, mixture.Mixture[Plane]] = {}
        """For each direction done, a global mixture that needs no wait for this frame's sums."""
        self._contexts: dict[int, Plane] = {}
        self._is_warm = plan.recall((self._key, "mixture", 0)) is not None
        self._steps = self._model.warm_local_steps if self._is_warm else self._model.local_steps
        self.averaged_over = 1 if self._steps else self._side
        """The side of the window whose mean of `detail` is VP."""

    def _start(self, direction: int) -> tuple[mixture.Mixture[Plane], int]:
        """The mixture that global EM begins with, and how many steps it is to take."""
        energy = self._energies[direction]
        last = self._plan.recall((self._key, "mixture", direction))
        if last is None:
            start = self._plan.run(mixture.initial_mixture, energy, states=self._model.states)
            return start, self._model.global_steps
        start = self._plan.run(mixture.carried_mixture, *last, energy)
        return start, self._model.warm_global_steps

    def context(self, direction: int) -> Plane:
        """V. It is recorded where it is first needed."""
        if direction not in self._contexts:
            self._contexts[direction] = self._context(direction)
        return self._contexts[direction]

    def _context(self, direction: int) -> Plane:
        def soft_context(spread: Plane) -> tuple[Plane, Plane]:
            family, t = self._families[direction], self._thresholds[direction]
            soft, measured = self._plan.run(
                context.soft_context, family, self._share, self._model.omega, t, spread
            )
            return soft, self._plan.run(context.spread_of, measured)

        key = (self._key, "spread", direction)
        soft, spread = soft_context(self._plan.recall(key) or soft_context(constant(1.0))[1])
        self._plan.remember(key, spread)
        return soft

    def detail(self, direction: int) -> Sequence[Plane]:
        """Global EM, local EM, and VP for each state.

        With no local step it is p·C², whose mean over the window is, by Eq. 17, the local variance
        times the mean of p.
        """
        plan, model, subband = self._plan, self._model, self._families[direction].own
        # One local step for five changes a warm frame far more than rough arithmetic does.
        warm, side = self._is_warm, self._side
        fit, steps = self._starts[direction]
        expect = partial(plan.run, mixture.global_expectation, subband, self._share, rough=warm)
        # The expected variance sums p·C² over the states, which leaves C².
        is_energy = not self._steps and model.activity == "variance"
        kept = "p" if self._steps else None if is_energy else "p·C²"
        for left in reversed(range(steps)):
            states, *means = expect(fit, keep=kept if warm and not left else None)
            fit = plan.run(mixture.global_maximisation, *means)
        plan.remember((self._key, "mixture", direction), (fit, self._energies[direction]))
        self.fits[direction] = self._starts[direction][0] if warm else fit
        if not warm:  # A warm frame makes do with its step's posterior, which saves a pass.
            states = expect(fit, keep="p")[0]
        if is_energy:
            return [plan.run(square, subband)]

        # Beside steps left out, sampling the priors changes little. With none left out it shows.
        sampled = self._steps < model.local_steps
        fixed: dict[str, Any] = {"side": side, "rough": warm, "sampled": sampled}
        for left in reversed(range(self._steps)):
            soft = self.context(direction)
            # A small window's column sums cost less to repeat than to store and read back.
            stored = plan.run(mixture.column_sums, subband, states, side=side) if side > 3 else None
            given = subband, soft, states, stored, model.epsilon
            states = plan.run(mixture.local_step, *given, **fixed, as_detail=not left)
        return states
