"""Telling unrelated stills from the frames of a video, and pairing images by their names."""

from contextlib import suppress

import cv2
import numpy as np

from streamfuse.capture import Source
from streamfuse.capture.images import ImageSource, read_image, timed_by_name
from streamfuse.capture.names import partners
from streamfuse.config.job import Config
from streamfuse.errors import InputError

_ALIKE = 0.5
"""The correlation of coarse detail from which two images pass for frames of one video."""


def is_one_picture(source: Source) -> bool:
    return source.is_still or (isinstance(source, ImageSource) and len(source.images) == 1)


def paired_by_name(
    thermal: Source, visible: Source, *, are_stills: bool
) -> tuple[Source, Source] | None:
    """Series of one rate go by their names if most of those match, and stills if any do."""
    if not (isinstance(thermal, ImageSource) and isinstance(visible, ImageSource)):
        return None
    if thermal is visible or thermal.fps != visible.fps:
        return None
    found = partners(thermal.images, visible.images)
    counts = len(thermal.images), len(visible.images)
    if len(found) > (0 if are_stills else min(counts) / 2):
        return timed_by_name(thermal, visible, found)
    if are_stills and counts[0] != counts[1]:
        raise InputError(
            f"{thermal.name} holds {counts[0]} images and {visible.name} {counts[1]}, of different "
            f"scenes, and names such as {thermal.images[0].name} and {visible.images[0].name} do "
            "not tell which go together. Give partners the same name or number, or add --fps if "
            "they are frames of a video."
        )
    return None


def are_unrelated_stills(thermal: Source, visible: Source, config: Config) -> bool:
    """Images with a stated rate are frames. Otherwise a few neighbours are compared."""
    if not (isinstance(thermal, ImageSource) and isinstance(visible, ImageSource)):
        return False
    series = [source for source in (thermal, visible) if len(source.images) > 1]
    if config.ir.fps or config.vis.fps or not series:
        return False
    # Darkness or fog can leave one camera with nothing but noise.
    return thermal.holds_both_views or all(map(_jumps, series))


def _jumps(series: ImageSource) -> bool:
    """Whether the scene changes between most neighbours, a quarter of the way in and further."""
    count, verdicts = len(series.images), []
    for index in {(count - 1) * quarter // 4 for quarter in (1, 2, 3)}:
        with suppress(InputError):  # it is for the run to report damage
            one, other = (read_image(path).luma for path in series.images[index : index + 2])
            verdicts.append(_differ(one, other))
    return 2 * sum(verdicts) > len(verdicts)


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    if one.shape != other.shape:
        return True
    a, b = _coarse_detail(one), _coarse_detail(other)
    return bool(np.vdot(a, b) < _ALIKE * np.linalg.norm(a) * np.linalg.norm(b))


def _coarse_detail(plane: np.ndarray) -> np.ndarray:
    """Without the bright sky and dark ground that any two outdoor scenes share."""
    small = cv2.resize(plane, (32, 24), interpolation=cv2.INTER_AREA).astype(np.float32)
    return small - cv2.blur(small, (7, 7))
