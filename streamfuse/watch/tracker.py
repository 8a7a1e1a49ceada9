"""Following boxes from one look to the next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from streamfuse.config.watch import Kind
from streamfuse.watch.boxes import NO_BOXES, areas, centres, common_area, overlap, sizes

_WARM: Kind = "warm"
MEMORY_SECONDS = 2.0
"""How long something that is lost may come back as the same target."""
_SHOWN_SECONDS = 0.4
_SMOOTHING_SECONDS = 0.15
_VELOCITY_SECONDS = 0.4
_FRESH_SECONDS = 0.3
"""After this a slow detector's box is better moved with the warm patch than by its old velocity."""
_TOP_SPEED = 2.5
"""In a target's own lengths a second."""
_LONGEST_FREEZE = 3.0


@dataclass(eq=False)
class Track:
    id: int
    kind: Kind
    box: np.ndarray
    """As at `seen`."""
    since: float
    seen: float
    moved: float
    """When its box last changed. A frozen picture hides how far it has gone since."""
    score: float | None = None
    """The detector's highest."""
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(4))
    """Of each side of the box, so x and y come twice."""
    sightings: int = 1
    misses: int = 0
    has_travelled: bool = False
    """It has been further from where it began than half its length."""
    carrier: "tuple[Track, np.ndarray] | None" = None
    """The warm track at its place, and that one's box as at `seen`."""
    _shown: tuple[float, np.ndarray] | None = None

    def __post_init__(self) -> None:
        self._first = self.box

    def box_at(self, time: float) -> np.ndarray:
        if self.carrier and time - self.seen > _FRESH_SECONDS:
            warm, then = self.carrier
            return self.box + np.tile(centres(warm.box_at(time)) - centres(then), 2)
        return self.box + self.velocity * min(time - self.seen, 1.0)

    def steady_box(self, time: float) -> np.ndarray:
        """The box to show: it glides with the target, and takes up each correction gently."""
        box = self.box_at(time)
        if self._shown:
            then, shown = self._shown
            lag = shown - self.box_at(then)
            box = box + lag * math.exp(-max(time - then, 0) / _SMOOTHING_SECONDS)
        self._shown = time, box
        return box

    def is_in_sight(self, time: float) -> bool:
        """A slow detector's target lasts until its next turn, and one miss is forgiven."""
        return self.misses == 0 or time - self.seen <= _SHOWN_SECONDS

    def follow(self, box: np.ndarray, time: float) -> None:
        # In plain floats, which are many times quicker than NumPy for one box.
        dt = max(time - self.seen, 1e-3)
        left, top, right, bottom = box.tolist()
        width, height = right - left, bottom - top
        shifts = (box - self.box).tolist()
        across, down = shifts[::2], shifts[1::2]
        former_area = (width + across[0] - across[1]) * (height + down[0] - down[1])
        if 0.6 * former_area < width * height < 1.7 * former_area:
            speed = np.array([sum(across) / 2 / dt, sum(down) / 2 / dt] * 2)
            share = max(-math.expm1(-dt / _VELOCITY_SECONDS), 1 / self.sightings)
            self.velocity += (speed - self.velocity) * share
        else:  # A box that splits or merges has not moved by that.
            self.velocity *= math.exp(-dt / _VELOCITY_SECONDS)
        length = max(width, height)
        if max(map(abs, shifts)) > 0.05 * length:
            self.moved = time
        gone = abs(box - self._first).tolist()  # Growing on one side is no travel.
        self.has_travelled |= max(min(gone[::2]), min(gone[1::2])) > length / 2
        self.box, self.seen, self.sightings, self.misses = box, time, self.sightings + 1, 0


class Tracker:
    """`ids` numbers the tracks, and may be shared with another tracker."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self.tracks: list[Track] = []

    def update(
        self,
        boxes: np.ndarray,
        time: float,
        kinds: Sequence[Kind] | None = None,
        scores: Sequence[float] | None = None,
        least_score: float = 0,
    ) -> None:
        """A box under `least_score` can continue a track, but not begin one."""
        kinds = kinds or [_WARM] * len(boxes)
        expected = np.array([track.box_at(time) for track in self.tracks] or NO_BOXES)
        overlaps = overlap(expected[:, None], boxes)
        owners = self._match(expected, boxes, overlaps, kinds, time)
        common, old, new = (
            common_area(expected[:, None], boxes),
            areas(expected)[:, None],
            areas(boxes),
        )
        are_covered = ((common > 0.7 * old) & (overlaps > 0.1)).any(1)
        are_fragments = ((common > 0.7 * new) & (old > 3 * new)).any(0)
        for track, where, is_covered in zip(self.tracks, expected, are_covered, strict=True):
            track.misses += 1
            # Warm things that cross make one patch, in which each is still there.
            may_hide = scores is None and time - track.since > 1 and time - track.moved < 2
            if may_hide and is_covered and track not in owners.values():
                track.seen, track.box = time, where
        for index, box in enumerate(boxes):
            score = None if scores is None else float(scores[index])
            if index in owners:
                owners[index].follow(box, time)
                owners[index].score = score and max(score, owners[index].score or 0)
            elif score >= least_score if score is not None else not are_fragments[index]:
                self.tracks.append(
                    Track(next(self._ids), kinds[index], box, time, time, time, score)
                )
        self.tracks = [track for track in self.tracks if _is_remembered(track, time)]

    def _match(
        self,
        expected: np.ndarray,
        boxes: np.ndarray,
        overlaps: np.ndarray,
        kinds: Sequence[Kind],
        time: float,
    ) -> dict[int, Track]:
        """The track of each box that has one: the nearest first, and older tracks before new."""
        old, new = sizes(expected).max(1), sizes(boxes).max(1)
        apart = map(np.subtract.outer, centres(expected).T, centres(boxes).T)
        distances = np.sqrt(sum(each**2 for each in apart)) / np.maximum.outer(old, new)
        ratios = abs(np.subtract.outer(np.log(old), np.log(new)))
        reaches = np.array([_reach(track, time) for track in self.tracks])[:, None]
        are_new = np.array([time - track.since < 0.5 for track in self.tracks])[:, None]
        costs = distances + 0.3 * ratios - overlaps + 0.5 * are_new
        rows, columns = np.nonzero(((distances < reaches) & (ratios < 0.7)) | (overlaps > 0.05))
        owners: dict[int, Track] = {}
        taken = set()
        possible = zip(costs[rows, columns].tolist(), rows.tolist(), columns.tolist(), strict=True)
        for _, row, column in sorted(possible):
            if row not in taken and column not in owners and self.tracks[row].kind == kinds[column]:
                owners[column] = self.tracks[row]
                taken.add(row)
        return owners


def _reach(track: Track, time: float) -> float:
    """One that is lost comes back near where it was heading. Further off is a newcomer."""
    if track.misses:
        return 0.5 + 0.5 * (time - track.seen)
    return 0.5 + _TOP_SPEED * min(time - track.moved, _LONGEST_FREEZE)


def _is_remembered(track: Track, time: float) -> bool:
    """A track outlasts a loss for no longer than it was seen, so that flickers never add up."""
    return time - track.seen <= min(MEMORY_SECONDS, track.seen - track.since) or track.misses == 0
