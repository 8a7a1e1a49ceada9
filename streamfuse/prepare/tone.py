"""Raw thermal counts to 8 bits, by a curve that follows the scene slowly.

The bulk of the scene is partly equalised into the middle levels. The top levels are kept for
whatever is warmer than the bulk, so a person always stands out, and a hot object that enters
finds room without moving the rest.

A curve is held as its 255 thresholds: the counts at which the output steps up by one level.
"""

import math

import numpy as np

from streamfuse.errors import InputError

COUNTS = 65536

_STEPS = np.arange(255) + 0.5
_BULK_BLACK, _BULK_WHITE = 10, 200
_HOT_LEVELS = 32
_BULK_SHARES = np.linspace(0.005, 0.99, 25)
_HOT_SHARES = np.linspace(0.0, 1.0, 7)
_TAIL = 2.0 ** np.arange(-3, 12, 0.5)
_CATCH_UP_SECONDS = 0.6


class ToneMapper:
    """Makes the look-up table for each frame of one thermal stream.

    `fixed_range` locks the counts shown as black and white, with a straight line between them.
    Otherwise no fewer than `min_span` counts are stretched over the 256 levels, and the curve
    follows the scene with a time constant of `settle` seconds.
    """

    def __init__(
        self,
        fixed_range: tuple[float, float] | None = None,
        *,
        min_span: float = 400,
        settle: float = 2,
    ) -> None:
        self._locked = None if fixed_range is None else _linear_table(*fixed_range)
        self.min_span = min_span
        self._settle = settle
        self.reset()

    def reset(self) -> None:
        self._thresholds: np.ndarray | None = None
        self._catching_up = 0.0

    def curve(self, samples: np.ndarray, dt: float = 1 / 30) -> np.ndarray:
        """The 65536-entry uint8 table for a frame, to apply with `table.take(frame)`.

        `samples` are a few thousand of its unmasked counts, and `dt` is the seconds since the
        frame before.
        """
        if self._locked is not None:
            return self._locked
        counts = np.sort(samples, axis=None).astype(np.int32)
        if counts.size == 0:
            counts = np.zeros(1, np.int32)
        target = _fit(counts, self.min_span)
        if counts[0] == counts[-1]:
            # A blank frame, as cameras send while they start, says nothing of the scene.
            return _table(target if self._thresholds is None else self._thresholds)
        if self._thresholds is not None:
            if _has_lost_scene(self._thresholds, target, counts):
                self._catching_up = _CATCH_UP_SECONDS
            settle = min(self._settle, _CATCH_UP_SECONDS / 5) if self._catching_up else self._settle
            elapsed = max(dt, 0.0)
            self._catching_up = max(self._catching_up - elapsed, 0.0)
            target = _blend(self._thresholds, target, -math.expm1(-elapsed / settle))
        self._thresholds = target
        return _table(target)


def _linear_table(low: float, high: float) -> np.ndarray:
    if not 0 <= low < high < COUNTS:
        raise InputError(
            f"The thermal range ({low}, {high}) must be two counts from 0 to {COUNTS - 1}, "
            "the lower one first."
        )
    return _table(low + _STEPS * (high - low) / 255)


def _table(thresholds: np.ndarray) -> np.ndarray:
    edges = np.concatenate(([0], np.ceil(thresholds).clip(0, COUNTS), [COUNTS])).astype(np.intp)
    return np.repeat(np.arange(256, dtype=np.uint8), edges[1:] - edges[:-1])


def _quantiles(ordered: np.ndarray, shares: np.ndarray | list[float]) -> np.ndarray:
    return ordered[np.multiply(shares, ordered.size - 1).astype(np.intp)].astype(np.float64)


def _fit(counts: np.ndarray, min_span: float) -> np.ndarray:
    """The thresholds that suit these sorted counts alone."""
    if counts[-1] > counts[0] and not ((counts & 255).any() and (counts % 257).any()):
        min_span = max(min_span, 64 * 256)  # 8-bit values scaled up: a step of noise is 256 counts.
    max_gain = 255 / min_span
    middle, warm = _quantiles(counts, [0.35, 0.85])
    fence = int(warm + max(1.5 * (warm - middle), min_span / 4))
    bulk = counts[: counts.searchsorted(fence, "right")]

    x, y = _equalise(_quantiles(bulk, _BULK_SHARES), _BULK_WHITE - _BULK_BLACK, max_gain)
    y += _BULK_BLACK + 0.4 * (_BULK_WHITE - _BULK_BLACK - y[-1])
    # The tails leave the bulk at about the gain of its warm half, and never quite level off.
    gain = min(max_gain, (y[-1] - y[0]) / 2 / max(x[-1] - x[x.size // 2], 1) or max_gain)
    rise = _TAIL / (1 + _TAIL)
    cold_x, cold_y = x[0] - _TAIL[::-1] * y[0] / gain, y[0] * (1 - rise[::-1])

    hot = counts[counts.searchsorted(int(x[-1])) :]
    hot_x, hot_y = _equalise(_quantiles(hot, _HOT_SHARES), _HOT_LEVELS, gain / 2)
    room = 255 - y[-1] - hot_y[-1]
    tail_x = x[-1] + _TAIL * room / gain
    warm_x = np.sort(np.concatenate((tail_x, hot_x)))
    warm_y = y[-1] + np.interp(warm_x, hot_x, hot_y)
    warm_y += room * (warm_x - x[-1]) / (warm_x - x[-1] + room / gain)
    return np.interp(
        _STEPS, np.concatenate((cold_y, y, warm_y)), np.concatenate((cold_x, x, warm_x))
    )


def _equalise(knots: np.ndarray, levels: float, max_gain: float) -> tuple[np.ndarray, np.ndarray]:
    """Share at most `levels` among the intervals between quantiles: (counts, levels from 0).

    The cube root of the width lies between a linear stretch and full equalisation.
    Warm intervals count for more than cold ones, which are mostly sky.
    """
    widths = knots[1:] - knots[:-1]
    usual = max(np.sort(widths)[widths.size // 4], levels / max_gain / widths.size)
    steps = np.cbrt(np.minimum(widths, 16 * usual)) * (0.4 + np.arange(widths.size) / widths.size)
    steps = np.minimum(steps * levels / max(steps.sum(), 1e-9), widths * max_gain)
    # A wide gap spends most of its levels at its start, where people lie below something hot.
    bend = np.minimum(0.75 * widths, 12 * usual)
    x, y = np.empty((2, 2 * widths.size + 1))
    x[::2], x[1::2] = knots, knots[:-1] + bend
    y[0], y[2::2] = 0, steps.cumsum()
    y[1::2] = y[2::2] - 0.25 * steps
    return x, y


def _has_lost_scene(current: np.ndarray, target: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the curve shows most of the scene too dark, too bright or without contrast."""
    probes = _quantiles(counts, [0.1, 0.3, 0.7, 0.9])
    shown, wanted = np.interp(probes, current, _STEPS), np.interp(probes, target, _STEPS)
    too_dark = shown[2] < min(3 * _BULK_BLACK, wanted[2] / 2)
    too_flat = shown[3] - shown[0] < (wanted[3] - wanted[0]) / 3 - 4
    return bool(too_dark or shown[1] > _BULK_WHITE or (too_flat and shown[3] < _BULK_WHITE))


def _blend(current: np.ndarray, target: np.ndarray, share: float) -> np.ndarray:
    """Mix two curves by their outputs, so that no count moves by more than `share` of the way."""
    x = np.sort(np.concatenate((current, target)))
    y = (1 - share) * np.interp(x, current, _STEPS) + share * np.interp(x, target, _STEPS)
    return np.interp(_STEPS, y, x)
