"""Measuring how two sources line up, from a few stretches however long they are."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from streamfuse.align.clip import Clip
from streamfuse.align.results import NO_TIMING, Mapping, Timing
from streamfuse.align.rig import Rig
from streamfuse.align.space import find_mapping
from streamfuse.align.timing import Span, fit_drift, seem_out_of_step
from streamfuse.align.video import align_clips, find_offset
from streamfuse.capture import Source
from streamfuse.capture.clock import clock_offset
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.pipeline.alignment.sampling import Sampler

_SMALLEST_SIDE = 48
_STRETCH = 10.0
"""Seconds of shared video behind one reading of the offset."""
_GLANCE = 2.2
"""Seconds of video that show whether registered cameras are in step."""
_LATER_STRETCHES = 3
_LONGEST_WAIT, _MOST_MOTIONS = 1200.0, 5
"""The seconds of a recording that are read in search of motion, and how often it is tried."""
_FASTEST_DRIFT = 0.006


@dataclass(frozen=True)
class Measurement:
    mapping: Mapping
    timing: Timing
    """The offset at the start of the infrared recording."""
    drift: float = 0.0


class CameraPair:
    """Two sources, and what `config.align` already says about them."""

    def __init__(self, thermal: Source, visible: Source, config: Config) -> None:
        self.settings = settings = config.align
        self.ir = Sampler(thermal, config.ir.crop, config.thermal)
        self.vis = Sampler(visible, config.vis.crop)
        self.sizes = self.ir.size, self.vis.size
        self.rig = Rig.from_settings(settings, *self.sizes)
        self.ir.lens, self.vis.lens = self.rig.ir_lens, self.rig.vis_lens
        self.is_still = thermal.is_still or visible.is_still
        self.is_tiny = min(*self.ir.size, *self.vis.size) < _SMALLEST_SIDE
        offset = settings.offset if isinstance(settings.offset, float) else None
        is_timed = offset is not None or self.is_still or thermal is visible
        self.given = Measurement(
            Mapping(float(settings.has_mapping), homography=self.rig.homography),
            Timing(
                float(is_timed), offset=clock_offset(thermal, visible) if offset is None else offset
            ),
            settings.drift,
        )

    def take_as_registered(self) -> None:
        """Spare `measure` the search in space."""
        self.given = replace(self.given, mapping=Mapping(1.0, homography=self.rig.homography))

    def seem_out_of_step(self) -> bool:
        """Whether the first motion speaks against the offset that is taken for granted."""
        if self.is_tiny or self.given.timing.sure:
            return False
        offset = self.given.timing.offset
        start = max(-offset, 0) + (1.0 if self.ir.opens_blank or self.vis.opens_blank else 0.0)
        for time in chain([start], self._motions(start + _GLANCE / 2, _GLANCE)):
            ir, vis = self._clips((time, _GLANCE), (time + offset, _GLANCE))
            verdict = seem_out_of_step(ir, vis, self.rig.homography, offset) if ir and vis else None
            if verdict is not None:
                return verdict
        return False

    def measure(self) -> Measurement:
        """Find whatever is not given."""
        given = self.given
        if self.is_tiny or (given.mapping.sure and given.timing.sure):
            return given
        if self.is_still:
            scene = [(self.ir.view(), self.vis.view())]
            return Measurement(find_mapping(scene), given.timing)
        mapping, timing = self._search(self._opening())
        if not mapping.sure and (later := self._later_starts(given.timing.offset)):
            # A recording may begin in a garage, or with the cap on.
            mapping, timing = self._search(self._stretch(later[0], self._span()))
        if given.timing.sure or not mapping.sure:
            return Measurement(mapping, given.timing, given.drift)
        return Measurement(mapping, *self._follow(mapping.homography, timing))

    def settle(self, measurement: Measurement) -> AlignSettings:
        """The settings with the mapping at the sources' sizes, and the offset if it is sure."""
        rig = replace(self.rig, homography=measurement.mapping.homography)
        return rig.as_settings(self.settle_time(measurement))

    def settle_time(self, measurement: Measurement) -> AlignSettings:
        """The settings with the offset if it is sure. They still suit frames of any size."""
        timed = measurement if measurement.timing.sure else self.given
        found = {"offset": timed.timing.offset, "drift": float(timed.drift)}
        return self.settings.model_copy(update=found)

    def _span(self) -> Span:
        if self.given.timing.sure:
            return self.given.timing.offset, self.given.timing.offset
        expected, reach = self.given.timing.offset, self.settings.max_offset
        return expected - reach, expected + reach

    def _opening(self) -> tuple[Clip | None, Clip | None]:
        """The start of both recordings, as far as it takes to share a stretch at any offset."""
        low, high = self._span()
        seconds = (high - low) / 2 + _STRETCH
        return self._clips((max(-high, 0), seconds), (max(low, 0), seconds))

    def _stretch(self, start: float, span: Span) -> tuple[Clip | None, Clip | None]:
        """A stretch of visible video, and all the infrared that may go with it."""
        low, high = span
        return self._clips((start - high, _STRETCH + high - low), (start, _STRETCH))

    def _clips(
        self, ir: tuple[float, float], vis: tuple[float, float]
    ) -> tuple[Clip | None, Clip | None]:
        """Read both at once, each given as a start and a length."""
        if self.ir.source is self.vis.source:
            return self.ir.clip(*ir), self.vis.clip(*vis)
        with ThreadPoolExecutor(1, thread_name_prefix="read_ir") as pool:
            thermal, visible = pool.submit(self.ir.clip, *ir), self.vis.clip(*vis)
            return thermal.result(), visible

    def _search(self, clips: tuple[Clip | None, Clip | None]) -> tuple[Mapping, Timing]:
        (ir, vis), mapping, timing = clips, self.given.mapping, self.given.timing
        if ir is None or vis is None:
            return mapping, timing
        if mapping.sure:
            return mapping, find_offset(ir, vis, mapping.homography, self._span())
        return align_clips(
            ir, vis, span=self._span(), offset=timing.offset if timing.sure else None
        )

    def _motions(self, start: float, length: float) -> Iterator[float]:
        """Infrared times at which something moves, each at least `length` after the last."""
        for _ in range(_MOST_MOTIONS):
            time = self.ir.first_motion(start, _LONGEST_WAIT)
            if time is None:
                return
            yield time
            start = time + length

    def _at_first_motion(self, homography: np.ndarray) -> Timing:
        """The offset from the first motion that both cameras show, after the opening."""
        low, high = span = self._span()
        for time in self._motions(max(-high, 0) + self.settings.max_offset, _STRETCH):
            ir, vis = self._clips((time - 1, _STRETCH), (time - 1 + low, _STRETCH + high - low))
            if ir and vis and (timing := find_offset(ir, vis, homography, span)).sure:
                return timing
        return NO_TIMING

    def _later_starts(self, offset: float) -> list[float]:
        """Visible times of further stretches, spread over what the opening left unread."""
        ends = (self.ir.source.duration or 0) + offset, self.vis.source.duration or 0
        first, last = max(offset, 0) + self.settings.max_offset, min(ends) - _STRETCH - 1
        count = int(np.clip((last - first) // _STRETCH, 0, _LATER_STRETCHES))
        return np.linspace(first, last, count + 1)[1:].tolist()

    def _follow(self, homography: np.ndarray, opening: Timing) -> tuple[Timing, float]:
        """Read the offset again further on, each time near the last reading, to find the drift."""
        readings = [opening] if opening.sure else []
        for start in self._later_starts(
            opening.offset if opening.sure else self.given.timing.offset
        ):
            span = self._span()
            if readings:
                last = readings[-1]
                reach = min(1.5 + _FASTEST_DRIFT * abs(start - last.at), max(span[1], 30))
                span = last.offset - reach, last.offset + reach
            ir, vis = self._stretch(start, span)
            reading = find_offset(ir, vis, homography, span) if ir and vis else NO_TIMING
            readings += [reading] if reading.sure else []
        if not readings and (reading := self._at_first_motion(homography)).sure:
            return reading, 0.0
        return fit_drift(readings) if readings else (opening, 0.0)
