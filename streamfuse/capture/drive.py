"""The clips of a drive as one source."""

import logging
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, takewhile
from pathlib import Path
from statistics import median, mode
from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.canvas import letterbox
from streamfuse.capture.clips import is_video
from streamfuse.capture.clock import read_clock, time_in_name
from streamfuse.capture.source import EARLY, AudioTrack, DamagedSourceError, Source, TrackPiece
from streamfuse.capture.start_tag import RECORDERS_CLOCK
from streamfuse.capture.video import VideoSource
from streamfuse.errors import InputError
from streamfuse.frame import Frame

logger = logging.getLogger("streamfuse")

LONGEST_PAUSE = 5.0
"""Seconds for which the output holds its picture over a gap. A longer gap is cut out."""
_STAMP_ERROR = 2.0
_SAME_PICTURE = 3
"""Mean grey levels by which the thumbnails of two encodings of one picture may differ."""


@dataclass(frozen=True)
class _Clip:
    video: VideoSource
    start: float
    """The time of its first frame on the drive's clock."""
    since: float
    """Where it takes over, which is later than `start` if the clip before overlaps it."""
    end: float


class _Loss(NamedTuple):
    """Footage that is missing from the drive, somewhere between two times."""

    problem: str
    since: float = -math.inf
    until: float = math.inf


class DriveSource(Source):
    """Frames keep their true distance in time, so that another camera stays in step."""

    can_reread = is_drive = True

    def __init__(
        self,
        name: Path,
        paths: Sequence[Path],
        *,
        clock: str = "auto",
        threads: int | None = None,
        folder: Path | None = None,
    ) -> None:
        self.name = str(name)
        self.paths = (folder, *paths) if folder else tuple(paths)
        with ThreadPoolExecutor(threads) as pool:
            opened = list(pool.map(lambda path: _open(path, threads), paths))
        if all(isinstance(each, str) for each in opened):
            raise InputError(f"No clip of {name} can be read. {opened[0]}")
        placed = self._place(paths, opened, clock)
        self._clips, self._losses = _without_overlaps(placed)
        self._losses += [
            _Loss(f"Skipped a clip: {problem}", *self._room_of(path, paths, placed))
            for path, problem in zip(paths, opened, strict=True)
            if isinstance(problem, str)
        ]
        self.fps = mode(clip.video.fps for clip in self._clips)
        self._size = mode(clip.video.size for clip in self._clips)
        self.duration = self._clips[-1].end
        self.spans = [(clip.since, clip.end) for clip in self._clips]
        """The times for which there are frames."""
        gaps = [after.since - before.end for before, after in pairwise(self._clips)]
        self._cut = list(accumulate((gap * (gap > LONGEST_PAUSE) for gap in gaps), initial=0.0))
        self._since = [clip.since - 0.5 / clip.video.fps for clip in self._clips]
        self.audio = self._sound()
        cuts = zip(self._clips, self._cut, strict=True)
        self.footage = tuple(_played(clip.video.footage[0], clip, cut) for clip, cut in cuts)
        if pauses := [gap for gap in gaps if gap > 0.5 / self.fps]:
            logger.info("%s has %d gap(s), of %.1f s in all.", name, len(pauses), sum(pauses))
            if folder:
                self._name_clips_set_aside(folder)

    def frames(self) -> Iterator[Frame]:
        return self.stretch(0)

    def stretch(self, start: float, end: float = math.inf) -> Iterator[Frame]:
        problems = [
            loss.problem
            for loss in self._losses
            if loss.since < end - EARLY and (loss.until > start + EARLY or start <= 0)
        ]
        last = -math.inf
        for clip, since in zip(self._clips, self._since, strict=True):
            if clip.end <= start or since >= end:
                continue
            try:
                for frame in clip.video.stretch(max(start, since) - clip.start, end - clip.start):
                    last = max(frame.time + clip.start, last + 0.001)
                    yield replace(self._fitted(frame), time=last)
            except (DamagedSourceError, OSError) as error:
                problems.append(str(error))
        if problems:
            raise DamagedSourceError(" ".join(problems))

    def played_time(self, time: float) -> float:
        return time - self._cut[max(bisect_right(self._since, time) - 1, 0)]

    def recorded_time(self, played: float) -> float:
        starts = [clip.since - cut for clip, cut in zip(self._clips, self._cut, strict=True)]
        return played + self._cut[max(bisect_right(starts, played + EARLY) - 1, 0)]

    def _room_of(
        self, broken: Path, paths: Sequence[Path], placed: Sequence[_Clip]
    ) -> tuple[float, float]:
        """Between its neighbours by name, or anywhere if names do not tell the clips' order."""
        by_time = "name" in self.began
        ranks = {path: time_in_name(path.stem) if by_time else n for n, path in enumerate(paths)}
        own = ranks[broken]
        clips = sorted(placed, key=lambda clip: clip.start)
        order = [ranks[clip.video.paths[0]] or 0 for clip in clips]
        if own is None or order != sorted(order):
            return -math.inf, math.inf
        at = bisect_right(order, own)
        since = clips[at - 1].end if at else -math.inf
        until = clips[at].start if at < len(clips) else math.inf
        return min(since, until), max(since, until)

    def _name_clips_set_aside(self, folder: Path) -> None:
        """Cameras move the clips of an incident into a subfolder, such as RO or Event."""
        began = self.began.get("name", math.inf)
        gaps = [(a[1], b[0]) for a, b in pairwise(self.spans) if b[0] - a[1] > EARLY]
        for path in filter(is_video, sorted(folder.glob("*/[!.]*"))):
            time = (time_in_name(path.stem) or 0) - began
            if any(since - 2 <= time < until - 1 for since, until in gaps):
                logger.warning(
                    "%s would fill a gap, but lies in a subfolder. The pattern '%s' takes it in.",
                    *(path, folder / "**" / f"*{path.suffix}"),
                )
                return

    def _fitted(self, frame: Frame) -> Frame:
        if (frame.width, frame.height) == self._size:
            return frame
        # Black bars would pass for the coldest part of a scene in raw counts.
        is_deep = frame.luma.itemsize > 1
        return frame.resize(*self._size) if is_deep else letterbox(frame, *self._size)

    def _place(
        self, paths: Sequence[Path], opened: Sequence[tuple[VideoSource, float] | str], clock: str
    ) -> list[_Clip]:
        videos, lengths = zip(*(each for each in opened if not isinstance(each, str)), strict=True)
        usual = median(lengths)  # what a clip that cannot be read is taken to have lasted
        stamps = {key: [video.began.get(key) for video in videos] for key in ("name", "tag")}
        reading = read_clock(stamps, lengths, clock, self.name)
        if clock == "auto" and not reading:
            _refuse_strays(videos)
        leading = paths[: len(list(takewhile(lambda each: isinstance(each, str), opened)))]
        self.lost_start = usual * len(leading)
        if reading:
            starts, source = reading.starts, reading.clock.removesuffix("-end")
            self.began = {source: reading.began}
            if all(RECORDERS_CLOCK in video.began for video in videos):
                exact = [video.began[RECORDERS_CLOCK] for video in videos]
                starts = [start - min(exact) for start in exact]
                self.began = dict.fromkeys((source, "tag", RECORDERS_CLOCK), min(exact))
            elif reading.clock == "tag":
                starts = _with_chapters_in_turn(videos, starts, lengths)
            if leading and reading.clock == "name" and (first := time_in_name(leading[0].stem)):
                self.lost_start = max(reading.began - first, 0)
        else:
            spans = (usual if isinstance(each, str) else each[1] for each in opened)
            places = zip(accumulate(spans, initial=-self.lost_start), opened, strict=False)
            starts = [start for start, each in places if not isinstance(each, str)]
        order = reading.describe() if reading else "name, back to back"
        logger.info("%s: %d clip(s), placed by %s.", self.name, len(videos), order)
        return [
            _Clip(video, start, start, start + length)
            for video, start, length in zip(videos, starts, lengths, strict=True)
        ]

    def _sound(self) -> tuple[AudioTrack, ...]:
        tracks: list[list[TrackPiece]] = []
        for clip, cut in zip(self._clips, self._cut, strict=True):
            for number, (piece,) in enumerate(clip.video.audio):
                tracks += [[]] * (number == len(tracks))
                tracks[number].append(_played(piece, clip, cut))
        return tuple(map(tuple, tracks))


def _played(piece: TrackPiece, clip: _Clip, cut: float) -> TrackPiece:
    """`cut` is the length of the gaps that were skipped before the clip."""
    start = piece.start - (clip.start - cut)
    return replace(piece, start=start, since=clip.since - cut, until=clip.end - cut)


def _open(path: Path, threads: int | None) -> tuple[VideoSource, float] | str:
    """A clip and its length, or what is wrong with it."""
    try:
        video = VideoSource(path, threads)
        return video, video.exact_duration()
    except InputError as error:
        return str(error)
    except OSError as error:
        return f"Cannot read {path}: {error.strerror}."


def _refuse_strays(videos: Sequence[VideoSource]) -> None:
    """Joining by name would close every gap, and put the other camera out of step."""
    strays = [video for video in videos if "name" not in video.began]
    if 0 < 2 * len(strays) < len(videos):
        raise InputError(
            f"{strays[0].name} has no date and time in its name, as the other clips do. Move it "
            "away, leave it out with a pattern, or set `clock` to none to join them all by name."
        )


def _with_chapters_in_turn(
    videos: Sequence[VideoSource], starts: Sequence[float], lengths: Sequence[float]
) -> list[float]:
    """Action cameras give every file of one recording the same tag. A copy has the same size."""
    placed, ends, seen = list(starts), dict[float, float](), dict[tuple[float, int], float]()
    for index, video in enumerate(videos):
        tag = video.began["tag"]
        key = tag, video.paths[0].stat().st_size
        placed[index] = seen.setdefault(key, ends.get(tag, starts[index]))
        ends[tag] = max(ends.get(tag, -math.inf), placed[index] + lengths[index])
    return placed


def _without_overlaps(placed: Sequence[_Clip]) -> tuple[list[_Clip], list[_Loss]]:
    clips: list[_Clip] = []
    losses: list[_Loss] = []
    for clip in sorted(placed, key=lambda clip: (clip.start, -clip.end)):
        since = max(clip.start, clips[-1].end) if clips else clip.start
        if clip.end - since > 0.5 / clip.video.fps or not clips:
            clips.append(replace(clip, since=since))
            continue
        told = f"{clip.video.name} is left out: its time is all within {clips[-1].video.name}"
        if _repeats(clip, clips[-1]):
            logger.warning("%s.", told)
        else:
            remedy = "Fuse it on its own, or set `clock` to none to join all clips by name."
            losses.append(
                _Loss(f"{told}, but it shows other footage. {remedy}", clip.start, clip.end)
            )
    return clips, losses


def _repeats(inner: _Clip, outer: _Clip) -> bool:
    """Cameras save an incident a second time, but a clock that was set back hides other footage."""
    at = inner.start - outer.start
    with suppress(DamagedSourceError, OSError):
        first = _thumbnail(next(inner.video.frames()))
        nearby = outer.video.stretch(at - _STAMP_ERROR, at + _STAMP_ERROR)
        return any(cv2.absdiff(_thumbnail(each), first).mean() < _SAME_PICTURE for each in nearby)
    return False


def _thumbnail(frame: Frame) -> np.ndarray:
    return frame.resize(32, 24).to_8bit().to_grey()
