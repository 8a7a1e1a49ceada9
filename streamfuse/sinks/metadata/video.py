"""A video's time, place and subtitles, and the .SRT beside it."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import takewhile

import av
from av.container import OutputContainer

from streamfuse.capture.clock import time_in_tag
from streamfuse.capture.source import Source
from streamfuse.media import open_media
from streamfuse.sinks.destination import Destination
from streamfuse.sinks.metadata.subtitles import SubtitleCopy, cues_beside, srt_beside, text_tracks

logger = logging.getLogger("streamfuse")

_LOCATION_TAGS = ("location", "com.apple.quicktime.location.iso6709")


class VideoMetadata:
    def __init__(self, visible: Source, video: Destination) -> None:
        self._visible = visible
        self._subtitles: list[SubtitleCopy] = []
        self._has_position = False
        self._srt = _srt_destination(visible, video)

    @property
    def has_position(self) -> bool:
        return self._has_position or any(track.has_position for track in self._subtitles)

    def add_to(self, container: OutputContainer) -> None:
        """Call it once the first frame is known, since that sets the output's clock."""
        if not (footage := self._visible.footage):
            return
        with open_media(footage[0].path) as source:
            tags = {key.lower(): value for key, value in source.metadata.items()}
            stream = source.streams[footage[0].index]
            first = float((stream.start_time or 0) * (stream.time_base or 0))
        if created := time_in_tag(tags.get("creation_time", "")):
            moment = datetime.fromtimestamp(created + footage[0].start - first, UTC)
            container.metadata["creation_time"] = moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if location := next(filter(None, map(tags.get, _LOCATION_TAGS)), None):
            container.metadata["location"], self._has_position = location, True
        tracks = range(len(text_tracks(footage[0].path)))
        self._subtitles = [SubtitleCopy(footage, number, container) for number in tracks]

    def until(self, time: float) -> Iterator[av.Packet]:
        for track in self._subtitles:
            yield from track.until(time)

    def close(self) -> None:
        for track in self._subtitles:
            track.close()

    def write_srt(self, end: float) -> None:
        if self._srt is None:
            return
        last = round(1000 * end)
        cues = takewhile(lambda cue: cue.start < last - 1, cues_beside(self._visible.footage))
        partial = self._srt.create_partial()
        with self._srt.explained(), partial.open("wb") as file:
            for number, cue in enumerate(cues, 1):
                self._has_position = self._has_position or cue.has_position
                file.write(cue._replace(end=min(cue.end, last)).as_srt(number))
        self._srt.publish(partial)


def _srt_destination(visible: Source, video: Destination) -> Destination | None:
    if not (found := [path for piece in visible.footage if (path := srt_beside(piece.path))]):
        return None
    path = video.path.with_suffix(found[0].suffix)
    # The thermal video may have one too.
    owners = (srt_beside(each) for each in video.inputs if each.is_file())
    if path.exists() and any(map(path.samefile, filter(None, owners))):
        logger.warning("%s belongs to an input, so no .SRT is written for the output.", path)
        return None
    return Destination(path, video.inputs, overwrite=video.overwrite)
