"""What every source of frames offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np

from streamfuse.capture.packets import Sent
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame

Role = Literal["thermal", "visible"]

DEFAULT_FPS = 30.0
EARLY = 1e-5
"""A frame this many seconds before a time counts as at it, which absorbs rounding."""


class DamagedSourceError(StreamfuseError):
    """Part of a source could not be read. It is raised after every frame that could."""


class CameraLostError(StreamfuseError):
    """A camera cannot be read just now. A live run connects to it again."""


@dataclass(frozen=True)
class TrackPiece:
    """Where a stream of a file lies on a source's clock."""

    path: Path
    index: int
    """The stream's number in the file."""
    start: float
    """The time on the file's own clock at which the frames' time is 0."""
    since: float = -math.inf
    until: float = math.inf
    """The played times between which it counts, if it is one of a drive's."""

    def earlier(self, seconds: float) -> "TrackPiece":
        since, until = self.since - seconds, self.until - seconds
        return replace(self, start=self.start + seconds, since=since, until=until)


AudioTrack = tuple[TrackPiece, ...]


class Source(ABC):
    """A series of frames. Only `frames` must be written; the attributes describe it."""

    name: str = "the source"
    """What messages call it."""
    fps: float = DEFAULT_FPS
    """The usual rate. Each frame carries its own time."""
    duration: float | None = None
    """The expected length in seconds."""
    is_still: bool = False
    is_live: bool = False
    """Frames come at a camera's own pace, and each call of `frames` is a new connection."""
    frames_late: int = 0
    """By how many of its own intervals a camera's frames are known to be held up."""
    gave_keyframe: bool = True
    """A camera's latest frame was coded on its own, as all are but in the likes of H.264."""
    gave_packets: Sent | None = None
    """What came with a camera's latest frame, if its stream is compressed and can be copied."""
    may_spare: bool = False
    """Set while nobody needs a camera's pictures. Its frames may then be held ones."""
    can_reread: bool = False
    """Each call of `frames` starts afresh, so alignment may look through the frames first."""
    paths: tuple[Path, ...] = ()
    """The files and folders that it reads, which no output may touch."""
    audio: tuple[AudioTrack, ...] = ()
    footage: tuple[TrackPiece, ...] = ()
    """The video streams that it plays, whose files have its tags and subtitles."""
    is_drive: bool = False
    """It is made of clips, so its recorded times say how it lies against the other camera."""
    has_clock: bool = False
    """`began` is exact, so it says how this lies against another source that has a clock."""
    began: Mapping[str, float] = {}
    """Seconds since 1970 at the first frame, by the file's "name" and by its "tag"."""
    lost_start: float = 0.0
    """Seconds recorded before the first frame, in clips that cannot be read."""
    lacks_timestamps: bool = False
    """It is a video whose times are made from `fps`."""
    video_tracks: int = 1
    """How many its file holds. `view` tells them apart."""
    bits: int = 16
    """The bits in use in a file's 16-bit pictures, which are scaled up from these."""

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Yield the frames with rising times, which count from the first of them.

        A file is held open only while it is iterated.
        """

    def stretch(self, start: float, end: float = math.inf) -> Iterator[Frame]:
        """The frames from `start` to before `end`, with their usual times. Files seek."""
        for frame in _counted_from_first(self):
            if frame.time >= end - EARLY:
                return
            if frame.time >= start - EARLY:
                yield frame

    def frame(self, index: int) -> Frame | None:
        """The frame of that number, counted from 0. None if there are fewer."""
        return next(islice(self.frames(), index, None), None)

    @property
    def holds_both_views(self) -> bool:
        return self.video_tracks > 1

    def view(self, role: Role) -> "Source":
        """The source for one camera, where this holds the pictures of both. Otherwise itself."""
        return self

    def deep_samples(self) -> Iterator[np.ndarray]:
        """A few of a file's 16-bit pictures, from all along it. None at any other depth."""
        return iter(())

    def played_time(self, time: float) -> float:
        """When the output shows the frame of this time: sooner, once a long gap is cut out."""
        return time

    def recorded_time(self, played: float) -> float:
        """The inverse of `played_time`."""
        return played


def checked_frame(frame: object, source: Source) -> Frame:
    if not isinstance(frame, Frame):
        raise InputError(
            f"{source.name} gave a {type(frame).__name__}, not a Frame. "
            "Wrap an array with Frame.from_array(image, time)."
        )
    return frame


def _counted_from_first(source: Source) -> Iterator[Frame]:
    origin, last = None, -math.inf
    for number, frame in enumerate(source.frames(), 1):
        time = checked_frame(frame, source).time
        if not last < time < math.inf:
            raise InputError(
                f"The times of {source.name} do not rise: frame {number} is at {time} s. Give each "
                "frame a later time than the one before, as in Frame.from_array(image, n / fps)."
            )
        origin, last = time if origin is None else origin, time
        yield replace(frame, time=time - origin) if origin else frame
