"""Two recordings that `live` made of its cameras, paired as it paired the cameras."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from streamfuse.capture.source import Source
from streamfuse.capture.start_tag import RECORDERS_CLOCK
from streamfuse.frame import Frame


def in_step(thermal: Source, visible: Source) -> Source:
    """`thermal` on the other's clock, if the recorder timed both and they overlap.

    Each begins at a keyframe of its own. A rig's offset knows nothing of that, and comes on top.
    """
    if RECORDERS_CLOCK not in thermal.began.keys() & visible.began.keys():
        return thermal
    lead = thermal.began[RECORDERS_CLOCK] - visible.began[RECORDERS_CLOCK]
    overlaps = -(thermal.duration or 0) < lead < (visible.duration or 0)
    return _Shifted(thermal, lead, visible) if overlaps else thermal


class _Shifted(Source):
    can_reread = True

    def __init__(self, source: Source, lead: float, visible: Source) -> None:
        self._source, self._lead = source, lead
        self.name, self.fps, self.paths = source.name, source.fps, source.paths
        self.duration = (source.duration or 0) + lead
        self.began = visible.began

    def frames(self) -> Iterator[Frame]:
        return self.stretch(0)

    def stretch(self, start: float, end: float = math.inf) -> Iterator[Frame]:
        for frame in self._source.stretch(start - self._lead, end - self._lead):
            yield replace(frame, time=frame.time + self._lead)

    def deep_samples(self) -> Iterator[np.ndarray]:
        return self._source.deep_samples()
