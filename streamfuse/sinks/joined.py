"""One video from consecutive pieces, without encoding them again."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av

from streamfuse.errors import StreamfuseError
from streamfuse.media import open_media
from streamfuse.sinks.encoder import TICK, catch_up
from streamfuse.sinks.video import VideoSink

_REORDERING = 2
"""Frames by which x264 decodes ahead of showing, when it uses B-frames."""


class VideoPiece(NamedTuple):
    path: Path
    times: list[float]
    """Each frame's time in the whole. The file's own are rounded, and start at 0."""


class UnlikePiecesError(StreamfuseError):
    """The pieces differ in size or format, as when a video changes these midway."""


class JoinedVideo(VideoSink):
    """Takes `copy` in place of `write`. The sound comes whole from the source, with no seams."""

    def copy(self, pieces: Sequence[VideoPiece]) -> None:
        if len(set(map(_form, pieces))) > 1:
            raise UnlikePiecesError(f"The pieces of {self.name} cannot be joined.")
        with self._explained(), open_media(pieces[0].path) as first:
            template = first.streams.video[0]
            stream = self._container.add_stream_from_template(template)
            stream.time_base = TICK
            self._add_tracks_and_start()
            ticks = [round(time / TICK) for piece in pieces for time in piece.times]
            interval = round(1 / (self._visible.fps * TICK))
            ahead = _REORDERING if template.codec_context.has_b_frames else 0
            for number, (packet, pts) in enumerate(_packets(pieces)):
                packet.stream, packet.time_base, packet.duration = stream, TICK, interval
                packet.pts = pts
                packet.dts = ticks[max(number - ahead, 0)] - max(ahead - number, 0) * interval
                if number == len(ticks) - 1 and self._format_name != "matroska":
                    catch_up(packet, ahead * interval)
                self._mux([packet])
            self._end = pieces[-1].times[-1] + 1 / self._visible.fps
            self._mux_tracks(self._end)


def _form(piece: VideoPiece) -> tuple[object, ...]:
    with open_media(piece.path) as container:
        codec = container.streams.video[0].codec_context
        return codec.width, codec.height, codec.pix_fmt, codec.extradata


def _packets(pieces: Sequence[VideoPiece]) -> Iterator[tuple[av.Packet, int]]:
    """In decoding order, each with its exact time in ticks."""
    for piece in pieces:
        with open_media(piece.path) as container:
            stored = sorted(packet.pts or 0 for packet in container.demux(video=0) if packet.size)
        if len(stored) != len(piece.times):
            raise StreamfuseError(f"{piece.path} has lost frames. Delete it and run again.")
        with open_media(piece.path) as container:
            for packet in container.demux(video=0):
                if packet.size:
                    yield packet, round(piece.times[bisect_left(stored, packet.pts or 0)] / TICK)
