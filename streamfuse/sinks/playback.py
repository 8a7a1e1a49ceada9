"""Recorded footage as MP4, by copying its packets: pieces for a player, and whole clips."""

import io
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import IO

import av
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer

from streamfuse.errors import InputError
from streamfuse.media import open_media
from streamfuse.sinks.encoder import TICK
from streamfuse.sinks.footage import Footage
from streamfuse.sinks.segment_files import Segment

MAX_CLIP_SECONDS = 3600
_NOTHING = "Nothing was recorded in that time."
_PIECE_SECONDS = 3.5
_CLIP_OPTIONS = {"video_track_timescale": str(TICK.denominator)}
_PIECE_OPTIONS = _CLIP_OPTIONS | {
    "movflags": "empty_moov+frag_custom+default_base_moof+skip_trailer"
}


@dataclass(frozen=True)
class Piece:
    """A few seconds from a keyframe on, as a fragmented MP4 that a browser's MediaSource takes."""

    content: bytes
    codec: str
    start: float
    """Seconds since 1970."""
    duration: float
    bookmark: str
    """Where the next piece begins. A time could not say that, since names are rounded."""


def piece_at(footage: Footage, moment: float) -> Piece | None:
    """The one that holds `moment`, or else the next that was recorded."""
    segments = footage.segments()
    first = max(bisect_right(segments, moment, key=lambda each: each.start) - 1, 0)
    offset = max(moment - segments[first].start, 0) if segments else 0
    return _first_piece(segments[first:], offset)


def piece_after(footage: Footage, bookmark: str) -> Piece | None:
    """None until more has been recorded."""
    try:
        start, number, offset = map(float, bookmark.split(","))
    except ValueError:
        raise InputError("That bookmark did not come with a piece.") from None
    segments = footage.segments()
    rest = segments[bisect_left(segments, (start, number), key=lambda s: (s.start, s.number)) :]
    is_still_there = bool(rest) and (rest[0].start, rest[0].number) == (start, number)
    return _first_piece(rest, offset if is_still_there else 0)


def clip_seconds(footage: Footage, start: float, end: float) -> float:
    """How much footage a clip would hold. Raises InputError if that is none, or too much."""
    seconds = sum(min(s.end, end) - max(s.start, start) for s in footage.between(start, end))
    seconds = min(seconds, end - start)  # Their rounded names make segments seem to overlap.
    if seconds > MAX_CLIP_SECONDS:
        raise InputError(f"A clip holds {MAX_CLIP_SECONDS // 60} minutes at most. Choose less.")
    if seconds <= 0:
        raise InputError(_NOTHING)
    return seconds


def write_clip(footage: Footage, start: float, end: float, file: IO[bytes]) -> None:
    """An ordinary MP4, from the keyframe before `start`. Gaps in the footage are closed."""
    clip_seconds(footage, start, end)
    with av.open(file, "w", "mp4", container_options=dict(_CLIP_OPTIONS)) as container:
        clip = _Copy(container)
        for segment in footage.between(start, end):
            with _reading(segment, start - segment.start) as packets:
                clip.add(packets, until=end - segment.start)
        if not clip.ticks:
            raise InputError(_NOTHING)


def _first_piece(segments: list[Segment], offset: float) -> Piece | None:
    for segment in segments:
        if offset < segment.end - segment.start:
            may_grow = segment is segments[-1] and not segment.is_finished
            with _reading(segment, offset) as packets:
                taken, following = _take_piece(packets, may_grow)
                if taken and following > offset:
                    return _packed(segment, taken, following)
        offset = 0
    return None


def _take_piece(packets: Iterable[av.Packet], may_grow: bool) -> tuple[list[av.Packet], float]:
    """It ends before a keyframe, whose time is given too, or at the end of the segment."""
    taken: list[av.Packet] = []
    whole, following = 0, 0.0
    for packet in packets:
        if packet.is_keyframe and taken:
            whole, following = len(taken), _seconds(packet)
            if following - _seconds(taken[0]) >= _PIECE_SECONDS:
                return taken, following
        taken.append(packet)
    return (taken[:whole], following) if may_grow else (taken, math.inf)


def _packed(segment: Segment, packets: list[av.Packet], following: float) -> Piece:
    start = segment.start + _seconds(packets[0])
    assert packets[0].stream is not None
    profile_and_level = (packets[0].stream.codec_context.extradata or b"")[1:4]
    with av.open(file := io.BytesIO(), "w", "mp4", container_options=dict(_PIECE_OPTIONS)) as mp4:
        (copy := _Copy(mp4)).add(packets)
    bookmark = f"{segment.start:.0f},{segment.number},{following}"
    codec = f"avc1.{profile_and_level.hex()}"
    return Piece(file.getvalue(), codec, start, float(copy.ticks * TICK), bookmark)


class _Copy:
    """Lays runs of packets end to end."""

    def __init__(self, container: OutputContainer) -> None:
        self.ticks = 0
        self._container = container

    def add(self, packets: Iterable[av.Packet], until: float = math.inf) -> None:
        container, headers, shift = self._container, None, 0
        for packet in takewhile(lambda packet: _seconds(packet) < until, packets):
            packet.pts, packet.dts, packet.duration = (
                round((value or 0) * packet.time_base / TICK)
                for value in (packet.pts, packet.dts, packet.duration)
            )
            if headers is None:
                assert packet.stream is not None
                # Segments may differ in size or quality, so each keyframe takes its own headers.
                new = None if self.ticks else container.add_stream_from_template(packet.stream)
                headers = BitStreamFilterContext("h264_mp4toannexb", packet.stream, new)
                shift = self.ticks - packet.dts
            packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
            self.ticks = packet.dts + max(packet.duration, 1)
            for whole in headers.filter(packet):
                whole.stream, whole.time_base = container.streams.video[0], TICK
                container.mux(whole)


@contextmanager
def _reading(segment: Segment, offset: float) -> Iterator[Iterator[av.Packet]]:
    """From the keyframe at or before `offset`. A damaged or deleted file gives what it can."""

    def packets() -> Iterator[av.Packet]:
        with suppress(OSError, av.FFmpegError, IndexError):
            container = stack.enter_context(open_media(segment.path))
            stream = container.streams.video[0]
            if stream.codec_context.name != "h264":
                return
            if offset > 0:
                container.seek(round(offset / (stream.time_base or TICK)), stream=stream)
            stored = container.demux(stream)
            yield from takewhile(lambda packet: packet.size and not packet.is_corrupt, stored)

    with ExitStack() as stack:
        yield packets()


def _seconds(packet: av.Packet) -> float:
    return float((packet.pts or 0) * packet.time_base)
