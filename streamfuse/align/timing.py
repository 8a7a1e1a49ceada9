"""The time offset between two clips, from their motion, and the drift between their clocks."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamfuse.align.clip import RATE, Clip
from streamfuse.align.geometry import overlap_points
from streamfuse.align.motion import Signal, activity, camera_shake, outline_match
from streamfuse.align.results import NO_TIMING, Timing, confidence

Span = tuple[float, float]
"""The lowest and highest offset to accept, in seconds."""

PLAIN_OFFSET = 0.1
"""Seconds up to which sources that need no correction in space get none in time."""

_AT_REST = 0.02
_PLAIN_MATCH = 0.15
_LEAST_OVERLAP = 1.5
_PEAK_WIDTH = round(0.4 * RATE)
_BLOCK = round(0.3 * RATE)
_LEAST_LEAD = 2.0
"""How many times the height of any other lag the peak must have."""
_MOST_SCATTER = 0.04
"""Seconds by which the peak may move when the evidence is drawn again."""
_LEAST_ACTIVITY_MATCH = 0.08
_LEAST_SHAKE_MATCH = 0.6
_ENOUGH_SHAKE = 6.0
"""Seconds beyond which overlap adds no weight: a rhythmic shake half matches for any length."""
_LEAST_OUTLINE_MATCH = 8.0
_MOMENTS = 12
_SLIGHTEST_DRIFT = 0.03
_MOST_MISFIT = 0.08


def offset_from_activity(ir: Clip, vis: Clip, homography: np.ndarray, span: Span) -> Timing:
    """The offset at which things move in the same places."""
    if not _long_enough(ir, vis) or len(overlap_points(homography, ir.size, vis.size)) < 20:
        return NO_TIMING
    timing, busiest = _best_lag(*activity(ir, vis, homography), span, _LEAST_ACTIVITY_MATCH)
    if not timing.sure:
        return timing
    outlines = outline_match(ir, vis, homography, timing.offset, busiest)
    return timing.at_most(confidence(outlines / _LEAST_OUTLINE_MATCH))


def seem_out_of_step(ir: Clip, vis: Clip, homography: np.ndarray, offset: float) -> bool | None:
    """Whether something moves that the two do not show together at `offset`. It is a glance.

    True means that a search is needed, not that the offset is wrong. None, that nothing moves.
    """
    if not _long_enough(ir, vis):
        return None
    ours, theirs = activity(ir, vis, homography)
    lags, _, match = _correlate(ours.values, theirs.values)
    if not len(lags) or max(ours.values.std(), theirs.values.std()) < _AT_REST:
        return None
    best = lags[match.argmax()]
    rival = abs(match[abs(lags - best) > _PEAK_WIDTH]).max(initial=0) or np.inf
    # In fog or darkness the two share little motion, but it still stands out at one lag alone.
    needed = np.clip(_LEAST_LEAD * rival, _LEAST_ACTIVITY_MATCH, _PLAIN_MATCH)
    found = theirs.start - ours.start + best / RATE
    return bool(match.max() < needed or abs(found - offset) > PLAIN_OFFSET)


def offset_from_shake(ir: Clip, vis: Clip, span: Span) -> Timing:
    """The offset at which two cameras on one moving mount turn and shake together."""
    if not _long_enough(ir, vis):
        return NO_TIMING
    return _best_lag(*camera_shake(ir, vis), span, _LEAST_SHAKE_MATCH, _ENOUGH_SHAKE)[0]


def fit_drift(readings: Sequence[Timing]) -> tuple[Timing, float]:
    """The offset at time 0 and the seconds that it gains each second, from sure readings.

    Readings that lie on no line, as after a gap in one recording, give an unsure offset.
    """
    times, offsets = np.array([(reading.at, reading.offset) for reading in readings]).T
    trust = min(reading.confidence for reading in readings)
    if np.ptp(offsets) < _SLIGHTEST_DRIFT:
        return Timing(trust, offset=float(offsets.mean())), 0.0
    drift, offset = np.polyfit(times, offsets, 1)
    misfit = np.abs(offset + drift * times - offsets).max()
    timing = Timing(trust, offset=float(offset)).at_most(confidence(_MOST_MISFIT / (misfit + 1e-6)))
    return timing, float(drift)


def _long_enough(*clips: Clip) -> bool:
    return all(np.ptp(clip.times) >= _LEAST_OVERLAP and len(clip.times) > 4 for clip in clips)


def _best_lag(
    ir: Signal, vis: Signal, span: Span, least_match: float, enough: float = np.inf
) -> tuple[Timing, np.ndarray]:
    """The offset, and the infrared times that speak most for it.

    Lags outside `span` compete too: a better match there means that this one is wrong.
    """
    lags, overlap, match = _correlate(ir.values, vis.values)
    offsets = vis.start - ir.start + lags / RATE
    # Fisher's z, which chance scatters by the same amount whatever the overlap.
    heights = np.arctanh(match.clip(-0.999, 0.999)) * np.sqrt(np.minimum(overlap, enough * RATE))
    allowed = (offsets >= span[0] - 1 / RATE) & (offsets <= span[1] + 1 / RATE)
    allowed[:1] = allowed[-1:] = False
    if not allowed.any():
        return NO_TIMING, np.zeros(0)
    heights -= np.median(heights)
    best = int(np.where(allowed, heights, -np.inf).argmax())
    rivals = heights[np.abs(lags - lags[best]) > _PEAK_WIDTH]
    if len(rivals) < 2 * _PEAK_WIDTH or match[best] <= 0:
        return NO_TIMING, np.zeros(0)
    first = max(-lags[best], 0)
    scatter, support = _scatter(ir.values[first:][: overlap[best]], vis.values, first + lags[best])
    times = ir.start + (first + (np.arange(len(support)) + 0.5) * _BLOCK) / RATE
    middle = float(np.average(times, weights=np.maximum(support, 1e-12)))
    trust = confidence(
        match[best] / least_match,
        heights[best] / max(rivals.max(), 1e-6) / _LEAST_LEAD,
        _MOST_SCATTER / (scatter + 1e-6),
    )
    before, peak, after = match[best - 1 : best + 2]
    fraction = np.clip((after - before) / (2 * max(2 * peak - before - after, 1e-9)), -1, 1)
    offset = float(offsets[best] + fraction / RATE)
    return Timing(trust, offset=offset, at=middle), times[np.argsort(-support)[:_MOMENTS]]


def _correlate(ir: np.ndarray, vis: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each lag of `vis` with enough overlap, that overlap, and the correlation within it."""
    length = cv2.getOptimalDFTSize(len(ir) + len(vis))
    ir_spectra, vis_spectra = (np.fft.rfft(rows.T, length) for rows in (ir, vis))
    products = np.fft.irfft((ir_spectra.conj() * vis_spectra).sum(axis=0), length)
    least = int(_LEAST_OVERLAP * RATE)
    lags = np.arange(least - len(ir), len(vis) - least + 1)
    first, last = np.maximum(-lags, 0), np.minimum(len(ir), len(vis) - lags)
    energies = _energy(ir, first, last) * _energy(vis, first + lags, last + lags)
    return lags, last - first, products[lags] / np.sqrt(energies)


def _energy(rows: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Floored, so that the rounding noise of a quiet stretch cannot look like a match."""
    sums = np.concatenate([[0], np.einsum("tc,tc->t", rows, rows).cumsum(dtype=float)])
    return sums[last] - sums[first] + 1e-4 * sums[-1] + 1e-9


def _scatter(ir: np.ndarray, vis: np.ndarray, first: int) -> tuple[float, np.ndarray]:
    """How far the peak moves when blocks of time are drawn with replacement, and each one's part.

    `ir` matches `vis` from `first` on. A peak that hangs on one moment, such as a keyframe in both
    files, moves far.
    """
    padded = np.pad(vis, ((_PEAK_WIDTH, _PEAK_WIDTH), (0, 0)))
    shifted = [padded[first + step :][: len(ir)] for step in range(2 * _PEAK_WIDTH + 1)]
    blocks = np.arange(0, len(ir), _BLOCK)
    products = np.add.reduceat([np.einsum("tc,tc->t", ir, other) for other in shifted], blocks, 1)
    energies = np.add.reduceat([np.einsum("tc,tc->t", each, each) for each in shifted], blocks, 1)
    count = len(blocks)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), 100)
    peaks = (draws @ products.T / np.sqrt(draws @ energies.T + 1e-9)).argmax(axis=1)
    deviation = np.quantile(np.abs(peaks - _PEAK_WIDTH), 0.9) / 1.64
    return float(deviation / RATE), products[_PEAK_WIDTH]
