"""From the fitted model to the two sources' activity (Eq. 23–28)."""

import math
from collections.abc import Sequence

from streamfuse.compute.formula import Sum, Value, clip, line, mix, total, window
from streamfuse.fusion.interfaces import Pair


def _reliability(states: int) -> list[float]:
    """Eq. 27, scaled to sum to 1."""
    weights = [1 / (1 + math.exp(states - 1 - 2 * m)) for m in range(states)]
    return [weight / sum(weights) for weight in weights]


def detail_gaps(detail: Pair[Sequence[Value]]) -> list[Value]:
    """The infrared's VP less the visible's, for each state."""
    return [a - b for a, b in zip(*detail, strict=True)]


def column_gaps(gaps: Sequence[Value], *, side: int) -> list[Value]:
    """The vertical half of their sums over the window."""
    return [total(line(gap, side, axis=0)) for gap in gaps]


def _gaps(columns: Sequence[Value], side: int) -> list[Value]:
    return [total(line(column, side, axis=1)) * side**-2 for column in columns]


def saliency(columns: Sequence[Value], mean_gaps: Sequence[Value], *, side: int) -> Value:
    """Eq. 24 and 26: the infrared's SM, from the `column_gaps`. The visible's is 1 less this."""
    terms = zip(_gaps(columns, side), mean_gaps, _reliability(len(mean_gaps)), strict=True)
    lead = total(clip(gap * (1 / (mean + 1e-12)), -1, 1) * d for gap, mean, d in terms)
    return 0.5 + 0.5 * lead


def published_activity(
    columns: Sequence[Value],
    context: Pair[Value],
    share: Value,
    mean_gaps: Sequence[Value],
    alpha: Value,
    *,
    side: int,
) -> tuple[Pair[Value], list[Sum]]:
    """Eq. 28: MH of each source. Also measures the `mean_gaps` of Eq. 24 on this frame."""
    ir = saliency(columns, mean_gaps, side=side)
    activity = Pair(mix(context.ir, ir, alpha), mix(context.vis, 1 - ir, alpha))
    return activity, [Sum(abs(gap) * share) for gap in _gaps(columns, side)]


def variance_activity(detail: Sequence[Value], context: Value, alpha: Value, *, side: int) -> Value:
    """The variance that the model expects, raised where the context is rich.

    Unlike MH it keeps the coefficients' scale, so that faint noise cannot outvote a real edge.
    """
    return total(window(total(detail), side)) * side**-2 * mix(context, 1, alpha)


def variance_saliency(detail: Pair[Sequence[Value]]) -> Value:
    """The infrared's share of the expected variance, which stands in for SM."""
    return total(detail.ir) / (total(detail.ir) + total(detail.vis))
