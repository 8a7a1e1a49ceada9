"""Subtitles on the output's clock. Drones keep their position for each frame in them."""

import logging
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import OutputContainer

from streamfuse.capture.source import TrackPiece
from streamfuse.media import open_media

logger = logging.getLogger("streamfuse")

_TEXT_CODECS = ("mov_text", "subrip", "srt", "ass", "ssa", "webvtt", "text")
_POSITION = re.compile(r"latitude|gps|\b[NS]:? ?\d+\.\d{4}|\d\.\d{4,} ?°? ?[NS]\b", re.IGNORECASE)
_TIMES = re.compile(r"\s*(\d+):(\d\d):(\d\d)[,.](\d{3}) *--> *(\d+):(\d\d):(\d\d)[,.](\d{3})")
_MILLISECOND = Fraction(1, 1000)
_LONGEST_LINE = 10_000
_STYLE = b"[Script Info]\nScriptType: v4.00+\n"
"""FFmpeg's subtitle encoders open only with a header of this kind."""


class Cue(NamedTuple):
    start: int
    end: int
    """In milliseconds."""
    text: bytes

    @property
    def has_position(self) -> bool:
        return bool(_POSITION.search(self.text.decode(errors="replace")))

    def as_srt(self, number: int) -> bytes:
        start, end = (
            f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"
            for ms in (self.start, self.end)
        )
        return f"{number}\n{start} --> {end}\n".encode() + self.text + b"\n\n"


def srt_beside(video: Path) -> Path | None:
    return next(
        (path for end in (".SRT", ".srt") if (path := video.with_suffix(end)).is_file()), None
    )


def cues_beside(footage: tuple[TrackPiece, ...]) -> Iterator[Cue]:
    """From the .SRT beside each clip, whose times count from the clip's first frame."""
    for piece in footage:
        if path := srt_beside(piece.path):
            with open_media(piece.path) as container:
                stream = container.streams[piece.index]
                first = float((stream.start_time or 0) * (stream.time_base or 0))
            yield from _placed(_read_srt(path), first, piece)


def text_tracks(video: Path) -> list[str | None]:
    """The language of each track of text subtitles."""
    with open_media(video) as container:
        return [stream.language for stream in _text_streams(container)]


class SubtitleCopy:
    """Adds one track to a container, and hands out its packets as the video catches up."""

    def __init__(
        self, footage: tuple[TrackPiece, ...], number: int, container: OutputContainer
    ) -> None:
        self._is_mp4 = container.format.name != "matroska"
        self._stream = container.add_stream("mov_text" if self._is_mp4 else "subrip")
        self._stream.codec_context.subtitle_header = _STYLE
        self._stream.codec_context.time_base = self._stream.time_base = _MILLISECOND
        if language := text_tracks(footage[0].path)[number]:
            self._stream.metadata["language"] = language
        self._cues = (cue for piece in footage for cue in _placed(_read(piece, number), 0, piece))
        self._next = next(self._cues, None)
        self._written = -1
        self.has_position = False

    def until(self, time: float) -> Iterator[av.Packet]:
        while (cue := self._next) and cue.start < round(1000 * time):
            self._next = next(self._cues, None)
            if cue.start > self._written:
                self._written = cue.start
                self.has_position = self.has_position or cue.has_position
                yield self._packet(cue)

    def close(self) -> None:
        self._cues.close()

    def _packet(self, cue: Cue) -> av.Packet:
        text = cue.text[:_LONGEST_LINE]
        packet = av.Packet(len(text).to_bytes(2) + text if self._is_mp4 else text)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, _MILLISECOND, True
        packet.pts = packet.dts = cue.start
        end = min(cue.end, self._next.start) if self._next else cue.end
        packet.duration = max(end - cue.start, 1)
        return packet


def _placed(cues: Iterator[Cue], zero: float, piece: TrackPiece) -> Iterator[Cue]:
    """`zero` is where the cues' times start on the file's clock."""
    shift, since = round(1000 * (zero - piece.start)), round(1000 * max(piece.since, 0))
    for cue in cues:
        start, end = max(cue.start + shift, since), min(cue.end + shift, 1000 * piece.until)
        if cue.text and end - start > 1:  # Less is the rounding of a cue that ends at the cut.
            yield Cue(start, math.floor(end), cue.text)


def _text_streams(container: av.container.InputContainer) -> list[av.stream.Stream]:
    streams = container.streams.subtitles
    return [each for each in streams if each.codec_context and each.name in _TEXT_CODECS]


def _read(piece: TrackPiece, number: int) -> Iterator[Cue]:
    try:
        with open_media(piece.path) as container:
            for stream in _text_streams(container)[number : number + 1]:
                for packet in container.demux(stream):
                    if packet.size and packet.pts is not None:
                        start = round(packet.pts * packet.time_base * 1000)
                        end = round((packet.pts + (packet.duration or 0)) * packet.time_base * 1000)
                        yield Cue(start, end, _plain(bytes(packet), stream.name or ""))
    except av.FFmpegError:
        logger.warning("The subtitles of %s are damaged, and end early.", piece.path)


def _plain(data: bytes, codec: str) -> bytes:
    if codec == "mov_text":
        return data[2 : 2 + int.from_bytes(data[:2])]
    if codec in ("ass", "ssa"):  # Eight fields of style come first.
        return re.sub(rb"\{.*?\}", b"", data.split(b",", 8)[-1]).replace(rb"\N", b"\n")
    return data


def _read_srt(path: Path) -> Iterator[Cue]:
    """Line by line, and with the bytes kept. FFmpeg would hold a whole flight in memory."""
    times: list[int] = []
    lines: list[str] = []
    with path.open("rb") as start:
        encoding = "utf-16" if start.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    errors = "replace" if encoding == "utf-16" else "surrogateescape"

    def cue() -> Cue:
        return Cue(times[0], times[1], "".join(lines).strip().encode(errors="surrogateescape"))

    with path.open(encoding=encoding, errors=errors) as file:
        while line := file.readline(_LONGEST_LINE):
            if found := _TIMES.match(line):
                if lines and lines[-1].strip().isdigit():
                    lines.pop()
                if times:
                    yield cue()
                parts = [*map(int, found.groups())]
                times = [
                    ((h * 60 + m) * 60 + s) * 1000 + ms for h, m, s, ms in (parts[:4], parts[4:])
                ]
                lines = []
            elif len(lines) < 100:
                lines.append(line)
    if times:
        yield cue()
