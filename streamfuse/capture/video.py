"""Video files."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.stream import VideoStream

from streamfuse.capture.clock import time_in_name, time_in_tag
from streamfuse.capture.dahua import DahuaClock
from streamfuse.capture.decoded import FrameMaker, deinterlaced
from streamfuse.capture.depth import widened
from streamfuse.capture.formats import refusal
from streamfuse.capture.source import (
    DEFAULT_FPS,
    EARLY,
    DamagedSourceError,
    Role,
    Source,
    TrackPiece,
)
from streamfuse.capture.start_tag import RECORDERS_CLOCK, tagged_start
from streamfuse.capture.truncation import is_cut_off, why_unopened
from streamfuse.capture.views import pick_view
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.limits import check_frame_size
from streamfuse.media import open_media

logger = logging.getLogger("streamfuse")

_FULL_HD_PIXELS = 1920 * 1088
_SEEK_LEADS = (0.2, 3.0, 15.0, 90.0)
"""Seconds to seek early, tried in turn, because some containers land after the time asked for."""
_TEXT_ART_CODECS = ("ansi", "bintext", "idf", "xbin")  # FFmpeg plays text files as video

Retiming = Callable[[Iterable[av.Packet]], Iterator[av.Packet]]


class VideoSource(Source):
    can_reread = True

    def __init__(
        self, path: Path, threads: int | None = None, fps: float | None = None, track: int = 0
    ) -> None:
        """`fps` counts only for a bare stream, which has no timestamps."""
        self._threads, self._track = threads, track
        self._retimed: Retiming = iter
        self.name = str(path)
        self.paths = (path,)
        try:
            with open_media(path) as container:
                self._describe(container, fps)
        except PermissionError:
            raise
        except av.FFmpegError:
            raise refusal(path) or InputError(f"{path} {why_unopened(path)}") from None
        except InputError as error:  # FFmpeg takes some files for video by their names alone.
            raise refusal(path) or error from None

    def _describe(self, container: InputContainer, fps: float | None) -> None:
        stream = self._stream(container)
        if stream.codec_context.width:
            size = stream.codec_context
            check_frame_size(self.name, width=size.width, height=size.height)
        self.lacks_timestamps = _lacks_timestamps(container)
        self.video_tracks = len(_video_streams(container))
        self.fps = fps if fps and self.lacks_timestamps else _rate(stream)
        self.duration = None if self.lacks_timestamps else _duration(container, stream)
        if container.format.name == "dhav":
            self._retimed = DahuaClock(self.paths[0])
        first = next(_Decoding(container, stream, self.fps, self._retimed).pictures(), None)
        if first is None:
            raise InputError(f"No frame of {self.name} can be decoded. Check that it plays.")
        self._first_pts = first.pts or 0
        frame = FrameMaker(float(stream.sample_aspect_ratio or 1))(first, 0)
        self.size = frame.width, frame.height
        self._is_deep_grey = frame.chroma is None and frame.luma.itemsize > 1 and frame.depth == 16
        self.audio = tuple(
            (TrackPiece(self.paths[0], track.index, first.time or 0),)
            for track in container.streams.audio
        )
        self.footage = (TrackPiece(self.paths[0], stream.index, first.time or 0),)
        tag = time_in_tag(container.metadata.get("creation_time", ""))
        tag = first.time if container.format.name == "dhav" else tag
        stamps = {"name": time_in_name(self.paths[0].stem), "tag": tag}
        if exact := tagged_start(container.metadata):
            stamps = {"name": stamps["name"] and exact, "tag": exact, RECORDERS_CLOCK: exact}
        self.began = {clock: time for clock, time in stamps.items() if time is not None}
        if self.video_tracks > 1:
            self._title = stream.metadata.get("title") or stream.metadata.get("handler_name", "")
            self._start = first.time or 0

    def view(self, role: Role) -> Source:
        if self.video_tracks == 1:
            return self
        sources, tracks = [], []
        for number in range(self.video_tracks):
            with suppress(InputError, DamagedSourceError):  # A track may be only a thumbnail.
                source = VideoSource(self.paths[0], self._threads, self.fps, number)
                if 2 * (source.duration or 0) >= (self.duration or 0):
                    tracks.append((source._title, next(source.frames())))
                    sources.append(source)
        if not tracks or pick_view("thermal", tracks) == pick_view("visible", tracks):
            return self
        source = sources[pick_view(role, tracks)]
        source.video_tracks, source.has_clock = 1, True
        source.began = {f"in {self.paths[0].resolve()}": source._start, **source.began}
        logger.info("The %s input is video track %d of %s.", role, source._track + 1, self.name)
        return source

    def exact_duration(self) -> float:
        """Up to the end of the last frame. A header's figure may count the sound as well."""
        last = self._first_pts
        with open_media(self.paths[0]) as container:
            stream = self._stream(container)
            tick, stated = float(stream.time_base or 0), self.duration or 0
            if stated and container.format.name == "avi":
                return stated
            with suppress(av.FFmpegError):
                if stated > 2:
                    container.seek(last + int((stated - 2) / tick), stream=stream)
                for packet in self._retimed(container.demux(stream)):
                    last = max(last, packet.pts or last)
        measured = (last - self._first_pts) * tick + 1 / self.fps
        # A cut-off clip keeps the room that its header claims.
        is_cut = stated - measured > 0.5 and (measured == 1 / self.fps or self._is_cut_off())
        return stated if is_cut else measured

    def _is_cut_off(self) -> bool:
        with open_media(self.paths[0]) as container:
            return is_cut_off(self.paths[0], container, self._stream(container))

    def frames(self) -> Iterator[Frame]:
        return self.stretch(0)

    def stretch(self, start: float, end: float = math.inf) -> Iterator[Frame]:
        leads = () if self.lacks_timestamps else _SEEK_LEADS
        for target in [*(start - lead for lead in leads if lead < start), None]:
            with open_media(self.paths[0]) as container:
                stream = self._tuned_stream(container)
                decoding = _Decoding(container, stream, self.fps, self._retimed, since=start)
                pictures = decoding.after_seek(target, self._first_pts)
                if pictures is None:
                    continue
                make_frame = FrameMaker(float(stream.sample_aspect_ratio or 1))
                for picture in deinterlaced(pictures):
                    time = (picture.time or 0) - float(decoding.start)
                    if time >= end - EARLY:
                        problem = decoding.damage(before=end)
                        break
                    if time >= start - EARLY:
                        yield self._widened(make_frame(picture, time))
                else:
                    problem = decoding.problem(self.paths[0])
            if problem:
                raise DamagedSourceError(f"{self.name} {problem}. What could be decoded was used.")
            return

    def deep_samples(self) -> Iterator[np.ndarray]:
        for fifth in range(5) if self._is_deep_grey else ():
            with suppress(DamagedSourceError):  # it is for the run to report damage
                frames = self.stretch((self.duration or 0) * fifth / 5)
                yield from (frame.luma for frame in islice(frames, 1))

    def _widened(self, frame: Frame) -> Frame:
        is_narrow = self._is_deep_grey and self.bits < 16
        return replace(frame, luma=widened(frame.luma, self.bits)) if is_narrow else frame

    def _stream(self, container: InputContainer) -> VideoStream:
        if streams := _video_streams(container):
            return streams[self._track]
        if container.streams.video and not container.streams.video[0].codec_context:
            raise InputError(f"{self.name} is in a codec that is not read. Export it as H.264.")
        raise InputError(
            f"{self.name} holds no video. Give a video file, an image or a folder of images."
        )

    def _tuned_stream(self, container: InputContainer) -> VideoStream:
        stream = self._stream(container)
        codec = stream.codec_context
        # Frame threads lose some of the decoder's damage flags, so use them only where needed.
        codec.thread_type = "AUTO" if codec.width * codec.height > _FULL_HD_PIXELS else "SLICE"
        codec.thread_count = self._threads or 0
        return stream


class _Decoding:
    """One pass over a stream, which goes on past damage and remembers it."""

    def __init__(
        self,
        container: InputContainer,
        stream: VideoStream,
        fps: float,
        retimed: Retiming,
        since: float = 0,
    ) -> None:
        assert stream.time_base is not None
        self._container = container
        self._stream, self._retimed = stream, retimed
        self._tick = Fraction(stream.time_base.numerator, stream.time_base.denominator)
        self._is_counted = _lacks_timestamps(container)
        if self._is_counted:
            self._tick = 1 / Fraction(fps).limit_denominator(1001)
        self._interval = 1 / fps
        self.start = Fraction(0)
        self._last_pts: int | None = None
        self._damaged_at: float | None = None
        self._since = since
        self._has_sought = False

    def after_seek(self, time: float | None, first_pts: int) -> Iterator[av.VideoFrame] | None:
        """The pictures from a keyframe near `time`. None if that is too late or has no time."""
        if time is None:
            return self.pictures()
        self.start, self._has_sought = first_pts * self._tick, True
        try:
            self._container.seek(first_pts + int(time / self._tick), stream=self._stream)
        except av.FFmpegError:
            return None
        pictures = self.pictures()
        for picture in pictures:
            if self._elapsed() > self._since:
                break
            if picture.key_frame:
                return chain([picture], pictures)
        return None

    def pictures(self) -> Iterator[av.VideoFrame]:
        """Every picture that decodes, with timestamps that rise."""
        step = max(1, round(self._interval / self._tick))
        # AVI stores no display times, and FFmpeg's guesses are out of order around B-frames.
        in_decoding_time = self._container.format.name == "avi"
        for picture in self._decode():
            pts = picture.dts if in_decoding_time else picture.pts
            pts = None if self._is_counted else pts
            if self._last_pts is None:
                if self._has_sought and pts is None:
                    return
                pts = pts or 0
                self.start = self.start if self._has_sought else pts * self._tick
            elif pts is None or pts <= self._last_pts:
                pts = self._last_pts + step
            picture.pts = self._last_pts = pts
            picture.time_base = self._tick
            if picture.is_corrupt:
                self._note_damage()
            yield picture

    def _decode(self) -> Iterator[av.VideoFrame]:
        try:
            packets = self._container.demux(self._stream, *self._container.streams.audio)
            for packet in self._retimed(packets):
                if packet.is_corrupt:
                    self._note_damage()
                if packet.stream_index == self._stream.index and packet.size:
                    yield from self._decode_packet(packet)
        except av.FFmpegError:
            self._note_damage()
        yield from self._decode_packet(None)

    def _decode_packet(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            self._note_damage()
            return []

    def _note_damage(self) -> None:
        # Errors before the first picture only mean that recording began between keyframes.
        is_wanted = self._last_pts is not None and self._elapsed() >= self._since - 1
        if self._damaged_at is None and is_wanted:
            self._damaged_at = self._elapsed()

    def _elapsed(self) -> float:
        return float((self._last_pts or 0) * self._tick - self.start)

    def problem(self, path: Path) -> str | None:
        """What was wrong with the stream, once it has been read to its end."""
        if is_cut_off(path, self._container, self._stream):
            return f"is cut off at {self._elapsed() + self._interval:.2f} s"
        return self.damage()

    def damage(self, before: float = math.inf) -> str | None:
        if self._damaged_at is not None and self._damaged_at < before:
            return f"is damaged at {self._damaged_at:.2f} s"
        return None


def _video_streams(container: InputContainer) -> list[VideoStream]:
    return [
        stream
        for stream in container.streams.video
        if stream.codec_context
        and stream.codec_context.name not in _TEXT_ART_CODECS
        and Disposition.attached_pic not in stream.disposition
    ]


def _lacks_timestamps(container: InputContainer) -> bool:
    """A bare stream, such as H.264, or images laid end to end."""
    kind = container.format
    return Flags.no_timestamps in Flags(kind.flags) or kind.name.endswith("_pipe")


def _rate(stream: VideoStream) -> float:
    """The mean rate, unless it is missing or counts fields or clock ticks."""
    rates = [float(rate) for rate in (stream.average_rate, stream.guessed_rate) if rate]
    return min(rates, default=DEFAULT_FPS)


def _duration(container: InputContainer, stream: VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if not container.duration:
        return None
    # Matroska's duration counts from 0, wherever its first frame is.
    start = (container.start_time or 0) if "matroska" in container.format.name else 0
    return max(container.duration - start, 0) / av.time_base or None
