"""Expectation maximisation for a subband's zero-mean Gaussian mixture (Eq. 8–18)."""

from collections.abc import Sequence
from operator import mul
from typing import Literal, NamedTuple

from streamfuse.compute.formula import (
    LOG2_E,
    Sum,
    Value,
    as_value,
    clip,
    decay,
    exp2,
    line,
    maximum,
    minimum,
    mix,
    rsqrt,
    square,
    total,
    where,
)

LEAST_VARIANCE = 1e-3
_FORGETTING = 0.001
_FAIR_SHARE, _NEAR = 0.15, 8.0
_DRIFT = 0.005
"""In a frame. A headlight upsets the fit for a while, and a camera's noise changes more slowly."""
_TINY = 1e-12
# Keeps every posterior above zero, so that none is 0/0, a denormal, or lost for good.
_LEAST_LIKELIHOOD = 1e-20


type Kept = Literal["p", "p·C²"] | None


class Mixture[Item](NamedTuple):
    priors: Sequence[Item]
    variances: Sequence[Item]


def _scale(energy: Value) -> Value:
    """δ² of Eq. 8."""
    return energy + LEAST_VARIANCE


def _starting_ratios(states: int) -> list[float]:
    return [0.05 + 1.9 * m / (states - 1) for m in range(states)]


def initial_mixture(energy: Value, *, states: int) -> Mixture[Value]:
    """Eq. 8, with a noise variance of 0.05 δ²."""
    variances = [ratio * _scale(energy) for ratio in _starting_ratios(states)]
    return Mixture([as_value(1 / states)] * states, variances)


def carried_mixture(last: Mixture[Value], last_energy: Value, energy: Value) -> Mixture[Value]:
    """The previous frame's mixture, at this frame's energy and drawn a little back to Eq. 8.

    EM cannot part states that have merged or revive one that has died, as both do on a blank frame.
    """
    start = initial_mixture(energy, states=len(last.priors))
    gain = _scale(energy) / _scale(last_energy)
    return Mixture(
        [mix(a, b, _FORGETTING) for a, b in zip(last.priors, start.priors, strict=True)],
        [
            mix(a * gain, b, _FORGETTING)
            for a, b in zip(last.variances, start.variances, strict=True)
        ],
    )


def posterior(
    energy: Value, priors: Sequence[Value], densities: Sequence[Value], rough: bool
) -> list[Value]:
    """Eq. 9 and 15: the probability of each state, given a squared coefficient.

    `densities` are 1/σ. Exponents are taken from the widest state's, so that none is far below 0.
    """
    precisions = list(map(square, densities))
    least = minimum(*precisions)
    scaled = energy * (0.5 * LOG2_E)
    likelihoods = [
        prior * density * decay(scaled * (least - precision), rough=rough) + _LEAST_LIKELIHOOD
        for prior, density, precision in zip(priors, densities, precisions, strict=True)
    ]
    normaliser = 1 / total(likelihoods)
    return [likelihood * normaliser for likelihood in likelihoods]


def global_expectation(
    subband: Value, share: Value, mixture: Mixture[Value], *, rough: bool, keep: Kept
) -> tuple[list[Value], list[Sum], list[Sum]]:
    """The planes to `keep`, with the means that `global_maximisation` needs."""
    energy = square(subband)
    states = posterior(energy, mixture.priors, list(map(rsqrt, mixture.variances)), rough)
    details = [p * energy for p in states]
    masses, energies = ([Sum(value * share) for value in each] for each in (states, details))
    return {"p": states, "p·C²": details, None: []}[keep], masses, energies


def global_maximisation(masses: Sequence[Value], energies: Sequence[Value]) -> Mixture[Value]:
    """Eq. 10 and 11."""
    sums = [_floored(mass, energy, _TINY) for mass, energy in zip(masses, energies, strict=True)]
    return Mixture(masses, [energy / mass for mass, energy in sums])


def noise_variance(
    mixture: Mixture[Value], factor: Value, most: Value, last: Value | None
) -> Value:
    """The quietest state that a fair share of the picture is in holds little but noise.

    A rarer one is a clipped or blank area, which says nothing of the noise elsewhere. States near
    it count too, since EM may spread the noise over several.
    """
    states = list(zip(mixture.priors, mixture.variances, strict=True))
    quietest = minimum(most, *(where(p >= _FAIR_SHARE, v, most) for p, v in states))
    weights = [p / (1 + square(square(minimum(v / (_NEAR * quietest), 1e3)))) for p, v in states]
    mean = total(map(mul, weights, mixture.variances)) / (total(weights) + _TINY)
    found = factor * minimum(mean, most)
    return found if last is None else clip(found, last * (1 - _DRIFT), last * (1 + _DRIFT))


def _floored(mass: Value, energy: Value, least_mass: float) -> tuple[Value, Value]:
    """The sums of p and of p·C², raised so that their ratio is a variance of at least the least."""
    return mass + least_mass, maximum(energy, (mass + least_mass) * LEAST_VARIANCE)


def _neighbours(side: int, sampled: bool) -> list[tuple[int, int]]:
    """The window without its centre. Its sample is the diagonal steps, or the knight's moves."""
    span = range(-(side // 2), side // 2 + 1)
    places = [(dy, dx) for dy in span for dx in span if dy or dx]
    return [(dy, dx) for dy, dx in places if not sampled or abs(dy * dx) == side // 2]


def local_priors(
    context: Value, states: Sequence[Value], epsilon: Value, side: int, rough: bool, sampled: bool
) -> list[Value]:
    """Eq. 16 and 18 together, as P(m)·P(v|m) up to a factor that Eq. 15 cancels.

    Each neighbour counts by w of Eq. 14: how like the centre's its context is.
    """
    places = _neighbours(side, sampled)
    stands_for = (side**2 - 1) / len(places)
    share = stands_for / side**2
    offsets = [context.at(*place) - context for place in places]
    variance = total(map(square, offsets)) * share - square(total(offsets) * share)
    # No offset exceeds 2·side·σ, so the exponent is bounded.
    rate = -LOG2_E / (2 * variance + epsilon)
    weights = [exp2(square(offset) * rate, rough=rough) for offset in offsets]
    return [
        p * (1 / stands_for) + total(map(mul, (p.at(*place) for place in places), weights))
        for p in states
    ]


def column_sums(subband: Value, states: Sequence[Value], *, side: int) -> list[list[Value]]:
    """The vertical half of Eq. 17's two window sums, of p and of p·C², for each state."""
    return [[total(line(v, side, axis=0)) for v in (p, p * square(subband))] for p in states]


def local_step(
    subband: Value,
    context: Value,
    states: Sequence[Value],
    columns: Sequence[Sequence[Value]] | None,
    epsilon: Value,
    *,
    side: int,
    rough: bool,
    sampled: bool,
    as_detail: bool,
) -> list[Value]:
    """Eq. 16–18, then the posterior of Eq. 15 or, `as_detail`, VP of Eq. 23.

    `columns` are the `column_sums`, where those were stored.
    """
    priors = local_priors(context, states, epsilon, side, rough, sampled)
    columns = columns or column_sums(subband, states, side=side)
    least_mass = side**2 * _TINY
    sums = [
        _floored(total(line(mass, side, axis=1)), total(line(energy, side, axis=1)), least_mass)
        for mass, energy in columns
    ]
    # One root gives both σ and 1/σ.
    roots = [rsqrt(mass * energy, rough=rough) for mass, energy in sums]
    densities = [mass * root for (mass, _), root in zip(sums, roots, strict=True)]
    states = posterior(square(subband), priors, densities, rough)
    variances = [square(energy * root) for (_, energy), root in zip(sums, roots, strict=True)]
    return list(map(mul, variances, states)) if as_detail else states
