"""When each clip of a drive began, from the times in its name and tags."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from statistics import mean, median, median_low

from streamfuse.capture.source import Source
from streamfuse.errors import InputError

logger = logging.getLogger("streamfuse")

_DATE_AND_TIME = (
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_. T]| at )?"
    r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d(?:\.\d+)?)",
    r"(?<!\d)(\d\d)(\d\d)(\d\d)[-_](\d\d)(\d\d)(\d\d)(?!\d)",
)
_LONGEST_OVERLAP = 5.0
"""Cameras repeat a second or two between clips. Much more says that the times are wrong."""
_LONG_CLIP = 20.0
"""Seconds over which a clock that shows whole seconds may slip by one against the frames."""
_STEADY = 1.4
"""Seconds from their mean within which joints differ by rounding and jitter alone."""
_MOST_MISSING = 5
_FINE_SLACK = 0.05
_ROUNDING = 0.01
_ZONE_STEP = 1800
_WIDEST_ZONES = 26 * 3600
_CLOCK_ERROR = 300
_WORDS = {"name": "file names", "tag": "creation_time tags"}


def time_in_name(name: str) -> float | None:
    """Seconds since 1970 of a name such as 2024_0102_153000_001F, read as if it were UTC."""
    for pattern in _DATE_AND_TIME:
        if found := re.search(pattern, name):
            year, month, day, hour, minute = map(int, found.groups()[:5])
            try:
                moment = datetime(year + 2000 * (year < 100), month, day, hour, minute, tzinfo=UTC)
            except ValueError:
                continue
            return moment.timestamp() + float(found[6])
    return None


def time_in_tag(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


@dataclass(frozen=True)
class Reading:
    """The clips' places according to one clock."""

    clock: str
    starts: list[float]
    """Seconds from the start of the earliest clip, in the order that the clips were given."""
    began: float
    """What the clock showed at that start."""
    joined: int
    """Clips that follow on from the one before."""
    clashes: int
    """Clips that overlap the one before by more than a camera would."""

    def describe(self) -> str:
        source, _, end = self.clock.partition("-")
        return f"the times in their {_WORDS[source]}" + ", which mark each clip's end" * bool(end)


def read_clock(
    stamps: dict[str, list[float | None]], lengths: Sequence[float], clock: str, name: str
) -> Reading | None:
    """Place clips by the `stamps` of their "name" or "tag". None if no clock can be trusted."""
    whole = {
        source: [time for time in times if time is not None]
        for source, times in stamps.items()
        if None not in times
    }
    if clock == "none":
        return None
    if clock != "auto":
        source = clock.removesuffix("-end")
        if source not in whole:
            raise InputError(
                f"Not all clips of {name} have a time in their {_WORDS[source]}. Set their "
                "`clock` to auto."
            )
        return _reading(clock, whole[source], lengths)
    readings = [_start_or_end(source, times, lengths) for source, times in whole.items()]
    best = max(readings, key=lambda each: (-each.clashes, each.joined), default=None)
    if best and 2 * best.clashes >= max(len(lengths), 2):
        logger.warning("The times on the clips of %s overlap too much to be true.", name)
        return None
    if best and any(_differ(best, other) for other in readings):
        logger.warning("The names and tags in %s disagree. Going by %s.", name, best.describe())
    return best


def _differ(one: Reading, other: Reading) -> bool:
    return any(abs(a - b) > 2 for a, b in zip(one.starts, other.starts, strict=True))


def _start_or_end(source: str, stamps: list[float], lengths: Sequence[float]) -> Reading:
    """Only clips of unequal length tell the two apart, and one joint may fit by chance."""
    start, end = (_reading(clock, stamps, lengths) for clock in (source, f"{source}-end"))
    if end.clashes == start.clashes:
        return end if end.joined > max(start.joined, 1) else start
    return end if end.clashes < start.clashes and end.joined > start.joined else start


def _reading(clock: str, stamps: list[float], lengths: Sequence[float]) -> Reading:
    """Clips follow on from each other for as long as rounded stamps can explain their times."""
    is_fine = any(stamp % 1 for stamp in stamps)
    if clock.endswith("-end"):
        stamps = [stamp - length for stamp, length in zip(stamps, lengths, strict=True)]
    order = sorted(range(len(stamps)), key=lambda index: (stamps[index], -lengths[index]))
    steps = [stamps[b] - stamps[a] - lengths[a] for a, b in pairwise(order)]
    may_slip = median(lengths) >= _LONG_CLIP and not is_fine
    habit = _habit(steps) if may_slip else 0.0
    period = median(lengths) + habit
    slack = _FINE_SLACK if is_fine else 1 + (_ROUNDING if may_slip else -_ROUNDING)

    began, starts = stamps[order[0]], [0.0] * len(stamps)
    end, low, high = lengths[order[0]], 0.0, 0.0
    joined = clashes = 0
    for index in order[1:]:
        late = stamps[index] - began - end - habit
        # A gap of whole clips, which are broken or deleted, is known finer than the stamps tell.
        missing = round(late / period) if may_slip and 0 < late < _MOST_MISSING * period else 0
        rest = late - missing * period
        if max(high, rest) - min(low, rest) <= slack:
            starts[index] = end + habit + missing * period
            low, high = min(low, rest), max(high, rest)
            joined += not missing
        else:
            low = high = (low + high) / 2
            starts[index] = end + habit + late - low
            clashes += end - starts[index] > min(_LONGEST_OVERLAP, lengths[index] - _ROUNDING)
        end = max(end, starts[index] + lengths[index])
    return Reading(clock, starts, began, joined, clashes)


def _habit(steps: list[float]) -> float:
    """Seconds that the camera loses at each joint, or repeats if negative."""
    small = [step for step in steps if abs(step) <= _LONGEST_OVERLAP] or [0.0]
    middle = median_low(small)
    usual = [step for step in small if abs(step - middle) <= 2 + _ROUNDING]
    # It shows in more than one joint, and adds up to more than rounding can.
    total, largest = abs(sum(usual)), max(map(abs, usual))
    is_habit = total > 2 - _ROUNDING and total - largest > 1 - _ROUNDING
    is_steady = all(abs(step - mean(usual)) < _STEADY for step in usual)
    return mean(usual) if is_habit and is_steady else 0.0


def clock_offset(thermal: Source, visible: Source) -> float:
    """Seconds by which thermal began later, as far as the sources' clocks tell."""
    if not (thermal.is_drive or visible.is_drive or (thermal.has_clock and visible.has_clock)):
        return 0.0
    shared = [clock for clock in thermal.began if clock in visible.began]
    for clocks in [(clock, clock) for clock in shared] or [("name", "tag"), ("tag", "name")]:
        if clocks[0] not in thermal.began or clocks[1] not in visible.began:
            continue
        apart = thermal.began[clocks[0]] - visible.began[clocks[1]]
        # One camera may show local time and the other UTC.
        zoned = apart - round(apart / _ZONE_STEP) * _ZONE_STEP
        is_zoned = abs(zoned) <= _CLOCK_ERROR and abs(apart) <= _WIDEST_ZONES
        offset = zoned if is_zoned else apart
        # A camera may also have started half an hour later, or at the same time the next day.
        if clocks[0] == clocks[1] and (as_shown := _in_common(thermal, visible, apart)):
            fits = as_shown >= _in_common(thermal, visible, offset) - _CLOCK_ERROR
            offset = apart if fits else offset
        if -(thermal.duration or 0) < offset < (visible.duration or 0):
            return float(offset)
    return thermal.lost_start - visible.lost_start


def _in_common(thermal: Source, visible: Source, offset: float) -> float:
    """Seconds for which both cameras recorded, if thermal began `offset` later."""
    ours, theirs = (getattr(s, "spans", [(0.0, s.duration or 0.0)]) for s in (thermal, visible))
    spans = sorted([*((start + offset, end + offset) for start, end in ours), *theirs])
    common, reached = 0.0, -math.inf
    for start, end in spans:
        common += max(min(end, reached) - start, 0)
        reached = max(reached, end)
    return common
