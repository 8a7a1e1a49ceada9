"""Carrying sound over, on the same clock as the frames."""

import logging
import math
from collections.abc import Generator, Iterator
from contextlib import suppress

import av
from av.audio.stream import AudioStream
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer

from streamfuse.capture.source import AudioTrack
from streamfuse.media import open_media
from streamfuse.sinks.splice import decoded, spliced

logger = logging.getLogger("streamfuse")

_PLAYABLE = {
    "mp4": {"aac", "mp3", "opus", "flac"},
    "mov": {"aac", "mp3"},
    "matroska": {"aac", "mp3", "opus", "flac", "vorbis"},
    "mpegts": set(),
}
"""What each container holds and browsers play. Anything else becomes AAC."""
_AAC_LAYOUTS = {1: "mono", 6: "5.1"}
_SEEK_LEAD = 10.0
_LEAD_IN_SECONDS = 0.1
"""Sound kept from before the first frame, which decoders need and MP4 can mark as not played."""


class AudioCopy:
    """Adds one track to a container, and hands out its packets as the video catches up."""

    def __init__(self, track: AudioTrack, container: OutputContainer, *, lossless: bool) -> None:
        self._piece = piece = track[0]
        self._input = open_media(piece.path)
        source = self._input.streams[piece.index]
        assert isinstance(source, AudioStream)
        self._source = source
        self._packets: Iterator[av.Packet] = iter(())
        self._next: av.Packet | None = None
        codec = source.codec_context
        if codec is None or not codec.sample_rate:
            logger.warning("A sound track of %s cannot be decoded, and is left out.", piece.path)
            return
        kind = container.format.name
        is_pcm_to_keep = (
            lossless and kind == "matroska" and codec.name in ("pcm_s16le", "pcm_s24le")
        )
        is_spliced = piece.until < math.inf
        if (codec.codec.canonical_name in _PLAYABLE[kind] or is_pcm_to_keep) and not is_spliced:
            self._stream = container.add_stream_from_template(source)
            self._packets = self._copied(0 if kind == "matroska" else -_LEAD_IN_SECONDS)
        else:
            rate = codec.sample_rate if codec.sample_rate in (44_100, 48_000) else 48_000
            layout = _AAC_LAYOUTS.get(codec.layout.nb_channels, "stereo")
            self._stream = container.add_stream("aac", rate, layout=layout)
            self._stream.codec_context.bit_rate = 80_000 * av.AudioLayout(layout).nb_channels
            if is_spliced:  # Copied packets cannot end where a clip does, and the error adds up.
                self._packets = self._encoded(spliced(track, layout, rate))
            else:
                self._packets = self._encoded(decoded(source, self._shifted(), layout, rate, 0))
        if source.language:
            self._stream.metadata["language"] = source.language

    def until(self, time: float) -> Iterator[av.Packet]:
        """The packets that start before `time` and were not handed out yet."""
        while True:
            packet = self._next if self._next is not None else next(self._packets, None)
            self._next = None
            if packet is None:
                return
            if (packet.pts or 0) * packet.time_base >= time:
                self._next = packet
                return
            yield packet

    def close(self) -> None:
        if isinstance(self._packets, Generator):
            self._packets.close()
        self._input.close()

    def _shifted(self) -> Iterator[av.Packet]:
        """The source's packets on the frames' clock, with timestamps that rise."""
        shift = round(self._piece.start / float(self._source.time_base or 1))
        if self._piece.start - (self._input.start_time or 0) / av.time_base > 2 * _SEEK_LEAD:
            with suppress(av.FFmpegError):  # then it is read from its start
                self._input.seek(int((self._piece.start - _SEEK_LEAD) * av.time_base))
        last_pts, last_duration = None, 0
        try:
            for packet in self._input.demux(self._source):
                if not packet.size or packet.is_corrupt:
                    continue
                pts = (packet.pts or 0) - shift
                if last_pts is not None and (packet.pts is None or pts <= last_pts):
                    pts = last_pts + max(last_duration, 1)
                packet.pts = packet.dts = last_pts = pts
                last_duration = packet.duration or 0
                yield packet
        except av.FFmpegError:
            logger.warning("The sound of %s is damaged, and ends early.", self._piece.path)

    def _copied(self, earliest: float) -> Iterator[av.Packet]:
        # AAC from a transport stream has a header on every packet, which files do not take.
        is_adts = (
            self._source.codec_context.name == "aac" and not self._source.codec_context.extradata
        )
        unwrap = BitStreamFilterContext("aac_adtstoasc" if is_adts else "null", self._source)
        for packet in self._shifted():
            if (packet.pts or 0) * packet.time_base < earliest:
                continue
            tick = packet.time_base
            try:
                unwrapped = unwrap.filter(packet)
            except av.FFmpegError:
                continue
            for each in unwrapped:
                each.time_base = tick
                each.stream = self._stream
                yield each

    def _encoded(self, sounds: Iterator[av.AudioFrame]) -> Iterator[av.Packet]:
        for sound in sounds:
            yield from self._stream.encode(sound)
        yield from self._stream.encode(None)
