"""A video file that stays playable however the run ends."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
from av.container import OutputContainer

from streamfuse.capture.source import Source
from streamfuse.config.streams import OutputSettings
from streamfuse.errors import StreamfuseError
from streamfuse.frame import Frame
from streamfuse.media import file_url
from streamfuse.sinks.audio import AudioCopy
from streamfuse.sinks.destination import Destination, announce_unfinished
from streamfuse.sinks.encoder import TICK, Encoder
from streamfuse.sinks.metadata.video import VideoMetadata
from streamfuse.sinks.nvenc import nvenc_options
from streamfuse.sinks.sink import Sink

# An MP4 is written in fragments of a second, each playable without what follows. Closing it turns
# it into an ordinary, indexed MP4 in place. Delaying the header lets it record the codecs' delays.
MP4_OPTIONS = {
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "1000000",
    "video_track_timescale": str(TICK.denominator),
    "flush_packets": "1",
}
MATROSKA_OPTIONS = {"cluster_time_limit": "1000", "flush_packets": "1"}


class VideoSink(Sink):
    _visible: Source
    _partial: Path
    _container: OutputContainer

    def __init__(
        self,
        destination: Destination,
        format_name: str,
        settings: OutputSettings,
        threads: int | None = None,
    ) -> None:
        nvenc_options(settings)  # refuses a demand for NVENC before any work
        self.name = str(destination.path)
        self._destination = destination
        self._format_name = format_name
        self._settings = settings
        self._threads = threads
        self._encoder: Encoder | None = None
        self._audio: list[AudioCopy] = []
        self._metadata: VideoMetadata | None = None
        self._end = 0.0

    def open(self, visible: Source) -> None:
        self._visible = visible
        if not self._settings.strip_metadata:
            self._metadata = VideoMetadata(visible, self._destination)
        self._partial = self._destination.create_partial()
        options = MATROSKA_OPTIONS if self._format_name == "matroska" else MP4_OPTIONS
        self._container = av.open(
            file_url(self._partial), "w", self._format_name, container_options=dict(options)
        )

    def write(self, frame: Frame) -> None:
        with self._explained():
            if self._encoder is None:
                self._encoder = self._add_streams(frame)
            self._end = frame.time + 1 / self._visible.fps
            self._mux(self._encoder.encode(frame))

    def close(self, *, finished: bool) -> None:
        try:
            with self._explained():
                self._flush_and_close()
        except StreamfuseError:
            if finished:  # otherwise the run has an error of its own to tell
                self._abandon()
                raise
        if finished:
            self._destination.publish(self._partial)
            if self._metadata:
                self._metadata.write_srt(self._end)
                self.holds_position = self._metadata.has_position
        else:
            self._abandon()

    def _add_streams(self, first: Frame) -> Encoder:
        container, settings = self._container, self._settings
        fps, on_gpu = self._visible.fps, self.fused_on_gpu
        encoder = Encoder(container, first, fps, settings, self._threads, on_gpu=on_gpu)
        self._add_tracks_and_start()
        return encoder

    def _add_tracks_and_start(self) -> None:
        for track in self._visible.audio if self._settings.audio else ():
            self._audio.append(AudioCopy(track, self._container, lossless=self._settings.lossless))
        if self._metadata:
            self._metadata.add_to(self._container)
        self._container.start_encoding()

    def _mux(self, packets: list[av.Packet]) -> None:
        """Sound follows the encoded video, so that the muxer holds neither back for long."""
        for packet in packets:
            self._mux_tracks(float((packet.dts or 0) * packet.time_base))
            self._container.mux(packet)

    def _mux_tracks(self, time: float) -> None:
        for track in self._tracks:
            for packet in track.until(time):
                self._container.mux(packet)

    @property
    def _tracks(self) -> list[AudioCopy | VideoMetadata]:
        return [*self._audio, *filter(None, [self._metadata])]

    def _flush_and_close(self) -> None:
        with ExitStack() as stack:
            for track in self._tracks:
                stack.callback(track.close)
            stack.callback(self._container.close)
            if self._encoder is not None:
                self._mux(self._encoder.flush())
                self._mux_tracks(self._end)

    def _abandon(self) -> None:
        if self._encoder is not None and self._partial.stat().st_size:
            announce_unfinished(self._partial)
        else:
            self._partial.unlink()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._destination.explained():
                yield
        except av.FFmpegError as error:
            raise StreamfuseError(f"Cannot encode {self.name}: {error.strerror}.") from None
