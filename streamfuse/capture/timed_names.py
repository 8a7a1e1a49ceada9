"""Frames that are named by the time at which they were taken."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from statistics import median

from streamfuse.capture.clock import time_in_name

_SINCE_1970 = re.compile(r"(?<![\d.])(1\d{9})(?:\.(\d+)|[-_]?(\d{9}|\d{6}|\d{3}))?(?!\d)")
_SECONDS = re.compile(r"\d+\.\d+")
_CLOCK_AND_FRACTION = re.compile(r"(.*\d\d[-_.:m]?\d\d)(?:\.(\d+)|[-_]?(\d{6}|\d{3}))\D*")
_SHORTEST, _LONGEST = Decimal("0.002"), 5
"""Seconds between frames. Closer ones only count, and ones further apart are a time-lapse."""


def times_in_names(stems: Sequence[str]) -> list[Decimal] | None:
    """The seconds that each name gives, if all of them give one and no two the same."""
    for read in (_since_1970, _seconds, _date_and_time):
        times = [time for time in map(read, stems) if time is not None]
        if 1 < len(stems) == len(set(times)):
            return times
    return None


def usual_interval(times: Sequence[Decimal]) -> float | None:
    """Of rising times. None if they cannot be those of a video's frames."""
    interval = median(later - time for time, later in pairwise(times))
    return float(interval) if _SHORTEST <= interval <= _LONGEST else None


def _since_1970(stem: str) -> Decimal | None:
    """In seconds, milliseconds, microseconds or nanoseconds."""
    found = _SINCE_1970.search(stem)
    return Decimal(f"{found[1]}.{found[2] or found[3] or 0}") if found else None


def _seconds(stem: str) -> Decimal | None:
    return Decimal(stem) if _SECONDS.fullmatch(stem) else None


def _date_and_time(stem: str) -> Decimal | None:
    """With a fraction of a second, which the names of a camera's separate photos lack."""
    found = _CLOCK_AND_FRACTION.fullmatch(stem)
    if not found or (whole := time_in_name(found[1])) is None:
        return None
    return Decimal(f"{int(whole)}.{found[2] or found[3]}")
