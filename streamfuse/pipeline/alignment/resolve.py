"""What a run does about alignment before its first frame."""

import logging
from collections.abc import Callable

from streamfuse.align.geometry import distance, same_shape, side_of
from streamfuse.align.results import Mapping
from streamfuse.align.space import looks_registered
from streamfuse.align.timing import PLAIN_OFFSET
from streamfuse.capture import Source
from streamfuse.capture.clock import clock_offset
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.pipeline.alignment.measuring import CameraPair, Measurement
from streamfuse.pipeline.alignment.stored import from_stored, stored_homography
from streamfuse.prepare.placement import name_sizes, not_aligned

logger = logging.getLogger("streamfuse")

Say = Callable[[str], None]

_LEFT_ALONE = 10.0
"""Pixels up to which pictures of the very same size are not corrected."""
_UNSEEN = 0.005
"""A misfit, as a share of the visible frame's side, that is not worth a search."""


def resolve_alignment(
    thermal: Source,
    visible: Source,
    config: Config,
    say: Say = logger.info,
    doubt: Say = logger.warning,
) -> AlignSettings:
    """`config.align` with nothing left to find: for `Warp`, and for its own `visible_time`.

    A rig is used as it is. With none the pictures are checked, and what is sure is corrected.
    Pictures that are taken as registered get no homography.
    `say` is told which it was, and `doubt` of whatever the scene did not confirm.

    Raises NotAlignedError if their shapes differ and no mapping is sure.
    """
    by_clocks = 0.0 if isinstance(config.align.offset, float) else clock_offset(thermal, visible)
    if by_clocks:
        logger.info("By the recorded times, thermal begins at %+.1f s.", by_clocks)
    if config.align.mode == "off":
        return config.align.model_copy(update={"offset": by_clocks}) if by_clocks else config.align
    pair = CameraPair(thermal, visible, config)
    wants_offset = config.align.offset == "auto" or bool(by_clocks)  # clocks are seldom exact
    has_rig = pair.given.mapping.sure
    if not has_rig:
        if (stored := stored_homography(pair, config)) is not None:
            return from_stored(pair, stored, say)
        if not plainly_registered(pair):
            return _search(pair, say, doubt)
        say(f"{_as_registered(pair)}.")
        pair.take_as_registered()
        if not wants_offset and pair.seem_out_of_step():
            measurement = pair.measure()
            if measurement.timing.sure:
                return _registered_in_time(pair, measurement, doubt)
            tell_of_timing(pair, measurement, doubt)
    measurement = pair.measure() if wants_offset else pair.given
    if wants_offset:
        tell_of_timing(pair, measurement, doubt)
    return pair.settle(measurement) if has_rig else pair.settle_time(measurement)


def tell_of_timing(pair: CameraPair, measurement: Measurement, doubt: Say = logger.warning) -> None:
    timing = measurement.timing
    if pair.given.timing.sure:
        return
    if not timing.sure:
        start = "as their clocks say" if pair.given.timing.offset else "together"
        doubt(
            f"No time offset of up to {pair.settings.max_offset:g} s is sure (confidence "
            f"{timing.confidence:.2f}), so the recordings are taken to start {start}. If they do "
            "not, give --offset."
        )
        return
    drift = f", and {measurement.drift * 3600:+.2f} s more each hour" if measurement.drift else ""
    logger.info(
        "Aligned in time: %+.3f s is added to infrared timestamps%s (confidence %.2f).",
        *(timing.offset, drift, timing.confidence),
    )


def plainly_registered(pair: CameraPair) -> bool:
    ir_size, vis_size = pair.sizes
    if not same_shape(ir_size, vis_size):
        return False
    # A glance is rough, so a pair near the limit gets the full search.
    within = 0.9 * _LEFT_ALONE if ir_size == vis_size else _UNSEEN * side_of(vis_size)
    times = (0.0,) if pair.is_still else (0.0, 1.0)  # many recordings open on black
    lead, lag = max(-pair.given.timing.offset, 0), max(pair.given.timing.offset, 0)
    scenes = ([(pair.ir.view(time + lead), pair.vis.view(time + lag))] for time in times)
    return pair.is_tiny or any(looks_registered(scene, within=within) for scene in scenes)


def is_worth_correcting(pair: CameraPair, mapping: Mapping) -> bool:
    apart = distance(mapping.homography, pair.rig.homography, *pair.sizes)
    surely_apart = apart - 1.64 * mapping.error > _LEFT_ALONE  # 19 times in 20
    return mapping.sure and (pair.ir.size != pair.vis.size or surely_apart)


def _search(pair: CameraPair, say: Say, doubt: Say) -> AlignSettings:
    measurement = pair.measure()
    mapping = measurement.mapping
    if not mapping.sure and not same_shape(*pair.sizes):
        reason = f"the scene gives no sure mapping (confidence {mapping.confidence:.2f})"
        raise not_aligned(*pair.sizes, reason)
    if is_worth_correcting(pair, mapping):
        apart = distance(mapping.homography, pair.rig.homography, *pair.sizes)
        say(
            f"Aligned in space: thermal is moved by {apart:.0f} px on average (confidence "
            f"{mapping.confidence:.2f}). `streamfuse align` saves this as a rig, and --align off "
            "skips it."
        )
        tell_of_timing(pair, measurement, doubt)
        return pair.settle(measurement)
    if mapping.sure:
        say(f"{_as_registered(pair)}.")
    else:
        doubt(
            f"{_as_registered(pair)}, though the scene does not confirm it. If they are not, see "
            "`streamfuse align`."
        )
    return _registered_in_time(pair, measurement, doubt)


def _registered_in_time(pair: CameraPair, measurement: Measurement, doubt: Say) -> AlignSettings:
    timing = measurement.timing
    is_offset = timing.sure and abs(timing.offset - pair.given.timing.offset) > PLAIN_OFFSET
    if not (is_offset or pair.settings.offset == "auto"):
        return pair.settle_time(pair.given)
    tell_of_timing(pair, measurement, doubt)
    return pair.settle_time(measurement)


def _as_registered(pair: CameraPair) -> str:
    return f"{name_sizes(*pair.sizes)} are taken as registered"
