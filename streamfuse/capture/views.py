"""Which of a file's video tracks or image topics is thermal, and which is visible."""

import re
from collections.abc import Sequence

import numpy as np

from streamfuse.capture.source import Role
from streamfuse.frame import Frame

_THERMAL = re.compile(r"therm|infrared|boson|lepton|(?<![a-z])(lw|mw|t)?ir(?![a-z])", re.IGNORECASE)
_VISIBLE = re.compile(r"vis|rgb|colou?r|optical", re.IGNORECASE)


def pick_view(role: Role, tracks: Sequence[tuple[str, Frame]]) -> int:
    """By each track's title and first frame. Where nothing tells them apart, it is the first."""
    ranks = [_thermal_rank(title, frame) for title, frame in tracks]
    return ranks.index(max(ranks) if role == "thermal" else min(ranks))


def _thermal_rank(title: str, frame: Frame) -> tuple[int, ...]:
    is_grey = frame.chroma is None or all(np.ptp(plane) <= 4 for plane in frame.chroma)
    return (
        1 if _THERMAL.search(title) else -1 if _VISIBLE.search(title) else 0,
        frame.chroma is None and frame.luma.itemsize > 1,
        is_grey and bool(np.ptp(frame.luma) >= 8),  # Many recordings open on black.
        -frame.luma.size,
    )
