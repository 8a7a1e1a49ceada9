"""One image topic of a ROS bag."""

import logging
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from statistics import median

import numpy as np

from streamfuse.capture.formats import naming
from streamfuse.capture.formats.reader import FormatError
from streamfuse.capture.formats.ros import Bag, open_bag
from streamfuse.capture.source import DEFAULT_FPS, EARLY, DamagedSourceError, Role, Source
from streamfuse.capture.views import pick_view
from streamfuse.frame import Frame

logger = logging.getLogger("streamfuse")

_SECOND = 10**9
_MOST_DELAY = 2.0
"""Seconds by which the delay between taking and recording a frame may vary."""


class BagSource(Source):
    can_reread = has_clock = True

    def __init__(self, path: Path, topic: str | None = None) -> None:
        """Without a `topic` it is the first, and `view` chooses among them all."""
        self.name = f"{path}/{topic.lstrip('/')}" if topic else str(path)
        self.paths = (path,)
        with naming(path), open_bag(path) as bag:
            self._topics = _topics(bag, topic)
            self._topic = self._topics[0]
            messages = bag.messages(self._topic)
            first = next(messages)
            self._first = first.picture().frame()
            times = [first.taken, *(each.taken for each in islice(messages, 10))]
            count = bag.topics[self._topic]
        self._recorded, self._taken = first.recorded, first.taken
        steps = [later - time for time, later in pairwise(times) if later > time]
        self.fps = round(_SECOND / median(steps), 3) or 0.001 if steps else DEFAULT_FPS
        self.duration = max(count / self.fps, (bag.end - first.recorded) / _SECOND)
        self.began = {"tag": first.taken / _SECOND}
        self.video_tracks = len(self._topics)

    def view(self, role: Role) -> Source:
        if len(self._topics) == 1:
            return self
        sources = [BagSource(self.paths[0], topic) for topic in self._topics]
        tracks = [(each._topic, each._first) for each in sources]
        if pick_view("thermal", tracks) == pick_view("visible", tracks):
            return self
        source = sources[pick_view(role, tracks)]
        logger.info("The %s input is %s.", role, source.name)
        return source

    def frames(self) -> Iterator[Frame]:
        return self.stretch(0)

    def stretch(self, start: float, end: float = math.inf) -> Iterator[Frame]:
        since = self._recorded + int(max(start - _MOST_DELAY, 0) * _SECOND)
        last, problem = -math.inf, None
        with naming(self.paths[0]), open_bag(self.paths[0]) as bag:
            try:
                for message in bag.messages(self._topic, since):
                    last = max((message.taken - self._taken) / _SECOND, last + 0.001)
                    if last >= end - EARLY:
                        break
                    if last >= start - EARLY:
                        try:
                            yield replace(message.picture().frame(self.bits), time=last)
                        except FormatError:
                            problem = problem or last
            except FormatError:
                problem = problem or max(last, 0)
        if problem is not None:
            raise DamagedSourceError(
                f"{self.name} is damaged at {problem:.2f} s. What could be decoded was used."
            )

    def deep_samples(self) -> Iterator[np.ndarray]:
        for fifth in range(5) if self._first.luma.itemsize > 1 else ():
            frames = (frame for frame in self.stretch((self.duration or 0) * fifth / 5))
            with suppress(DamagedSourceError), closing(frames):  # the run reports damage
                yield from (frame.luma for frame in islice(frames, 1))


def _topics(bag: Bag, named: str | None) -> list[str]:
    """Depth maps are left out, unless one is named."""
    if named:
        found = [topic for topic in bag.topics if topic.strip("/") == named.strip("/")]
    else:
        found = [topic for topic in bag.topics if "depth" not in topic.lower()]
    if found:
        return found
    if not bag.topics:
        raise FormatError("is a ROS bag with no Image or CompressedImage topic. Give another.")
    raise FormatError(
        f"has the image topics {', '.join(bag.topics)}. Put one of them after the bag's name."
    )
