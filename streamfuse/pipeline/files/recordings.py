"""Two recordings, as one sample for each visible frame."""

import logging
import math
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from streamfuse.align.geometry import Size, same_shape, size_of
from streamfuse.capture import Source
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.pipeline.alignment.alignment import Alignment
from streamfuse.pipeline.files.playback import Playback
from streamfuse.pipeline.files.stills import are_unrelated_stills, is_one_picture, paired_by_name
from streamfuse.pipeline.pairing import MAX_SKEW, Timeline
from streamfuse.pipeline.report import Report
from streamfuse.pipeline.workers import read_ahead
from streamfuse.sample import Sample

logger = logging.getLogger("streamfuse")


class Recordings:
    """It resolves their alignment at once, unless `known` is that result already."""

    def __init__(
        self,
        thermal: Source,
        visible: Source,
        config: Config,
        known: AlignSettings | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        self._are_stills = are_stills = not known and are_unrelated_stills(thermal, visible, config)
        named = paired_by_name(thermal, visible, are_stills=are_stills)
        self.thermal, self.visible = named or (thermal, visible)
        self.is_video = not (are_stills or visible.is_still)
        if are_stills or (is_one_picture(thermal) and is_one_picture(visible)):
            # Stills have no clock to correct: an offset would only part them from their partners.
            if config.align.visible_time(0) and not quiet:
                logger.info("The time offset does not apply to stills.")
            config = config.model_copy(update={"align": _timeless(config.align)})
            known = known and _timeless(known)
        self.alignment = Alignment(config, quiet=quiet)
        self.alignment.look_ahead(self.thermal, self.visible, known, are_stills=are_stills)
        self._timing = self.alignment.settings
        self._clock = self._timing.visible_time
        shift = max(abs(self._clock(time) - time) for time in (0, thermal.duration or 0))
        self.is_shifted = shift * visible.fps >= 0.5
        self._is_by_name = bool(named) and not self.is_shifted
        self._sizes: tuple[Size, Size] | None = None
        # By the headers, which spares fusing a whole video for nothing.
        starts_late = visible.duration and self._clock(0) > visible.duration + MAX_SKEW
        ends_early = thermal.duration and self._clock(thermal.duration) < -MAX_SKEW
        if self.is_shifted and (starts_late or ends_early):
            raise InputError(self.why_apart())

    def why_apart(self) -> str:
        """What to say if no visible frame has a thermal partner."""
        if not self.is_shifted:
            return f"{self.thermal.name} gave no frame to go with those of {self.visible.name}."
        return (
            f"{self.thermal.name} and {self.visible.name} have no moment in common when "
            f"{self._clock(0):+g} s is added to the thermal times. Check --offset, or the rig's."
        )

    def timeline(self, thermal_frames: Iterator[Frame]) -> Timeline:
        """The thermal frames on the visible clock."""
        if not self._is_by_name:
            thermal_frames = (replace(each, time=self._clock(each.time)) for each in thermal_frames)
        return Timeline(thermal_frames, self.thermal.fps)

    def sample(self, thermal: Frame | None, visible: Frame) -> Sample:
        """The next pair. It starts afresh among stills, and where either picture changes shape."""
        is_new = False
        if thermal:
            before, self._sizes = self._sizes, (size_of(thermal.luma), size_of(visible.luma))
            has_changed = before is not None and not all(map(same_shape, before, self._sizes))
            is_new = self._are_stills or has_changed
        began = self.visible.began.get("tag")
        utc = began + visible.time if began else None
        return Sample(visible.time, thermal, visible, utc, starts_afresh=is_new)

    @contextmanager
    def samples(self, playback: Playback, report: Report) -> Iterator[Iterator[Sample]]:
        """Read both sources at once. One that holds both views is read only once."""
        with ExitStack() as stack:

            def read(source: Source, name: str, stretch: tuple[float, float]) -> Iterator[Frame]:
                timer = partial(report.timing, name)
                return stack.enter_context(read_ahead(source, report.add_problem, stretch, timer))

            start, end = playback.read_from, playback.end
            visible = read(self.visible, "read_vis", (start, end))
            if self.thermal is self.visible and not self.is_shifted:
                samples: Iterator[Sample] = (self.sample(frame, frame) for frame in visible)
            else:
                reach = MAX_SKEW + 2 / self.thermal.fps  # any partner, and one more to each side
                stretch = self._thermal_time(start) - reach, self._thermal_time(end) + reach
                thermal = read(self.thermal, "read_ir", stretch)
                samples = self._by_time(thermal, visible, report, is_cut=end < math.inf)
            yield map(playback.timed, samples)

    def _thermal_time(self, visible_time: float) -> float:
        if self._is_by_name:
            return visible_time
        return (visible_time - self._clock(0)) / (1 + self._timing.drift)

    def _by_time(
        self, thermal: Iterator[Frame], visible: Iterator[Frame], report: Report, *, is_cut: bool
    ) -> Iterator[Sample]:
        timeline, end = self.timeline(thermal), 0.0
        for frame in visible:
            partner = timeline.at(frame.time)
            # A neighbour does not stand in for a missing image: it may show another scene.
            is_stranger = self._is_by_name and partner and partner.time != frame.time
            yield self.sample(None if is_stranger else partner, frame)
            end = frame.time + 1 / self.visible.fps
        if is_cut:
            deque(thermal, maxlen=0)  # damage is told after the stretch's last frame
            return
        timeline.at(end)  # reads on to where the output ends, and so meets any damage up to there
        latest = timeline.latest
        if latest and latest.time > end - 0.5 / max(self.thermal.fps, self.visible.fps):
            thermal_end = latest.time + 1 / self.thermal.fps
            if not timeline.has_ended:  # The header tells what is left, which spares decoding it.
                thermal_end = max(thermal_end, self._clock(self.thermal.duration or 0))
            left_over = round(thermal_end - max(end, timeline.start), 3)
            report.record(thermal_seconds_left_over=left_over)


def _timeless(settings: AlignSettings) -> AlignSettings:
    return settings.model_copy(update={"offset": None, "drift": 0.0})
