"""Files that hold a series of pictures and are no video: SEQ, CSQ, and stacks in TIFF or .npy."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamfuse.capture.formats import Picture, Reader, open_reader
from streamfuse.capture.formats.reader import DamageError, FormatError
from streamfuse.capture.source import DEFAULT_FPS, EARLY, DamagedSourceError, Source
from streamfuse.frame import Frame

_MOST_TRIES = 100


class SequenceSource(Source):
    can_reread = True

    def __init__(self, path: Path, reader: Reader, fps: float | None = None) -> None:
        """`fps` counts only where the file has no times."""
        self.name, self.paths = str(path), (path,)
        self._is_deep = _first_picture(reader).pixels.dtype == np.uint16
        self.lacks_timestamps = reader.times is None
        if reader.times is None:
            self.fps = fps or DEFAULT_FPS
            self.times = np.arange(reader.count) / self.fps
        else:
            self.times = reader.times
            steps = np.diff(self.times)
            # Whole milliseconds make single steps uneven.
            self.fps = round(1 / float(steps[steps < 1.5 * np.median(steps)].mean()), 3) or 0.001
        self.duration = float(self.times[-1]) + 1 / self.fps

    def frame(self, index: int) -> Frame | None:
        if index >= len(self.times):
            return None
        with open_reader(self.paths[0]) as reader:
            return replace(reader.read(index).frame(self.bits), time=float(self.times[index]))

    def frames(self) -> Iterator[Frame]:
        return self.stretch(0)

    def stretch(self, start: float, end: float = math.inf) -> Iterator[Frame]:
        first, last = self.times.searchsorted([start - EARLY, end - EARLY])
        problem = None
        with open_reader(self.paths[0]) as reader:
            for index in range(first, min(last, reader.count)):
                time = float(self.times[index])
                try:
                    frame = reader.read(index).frame(self.bits)
                except FormatError:
                    problem = problem or f"is damaged at {time:.2f} s"
                    continue
                yield replace(frame, time=time)
            problem = problem or (reader.loss if last >= reader.count else None)
        if problem:
            raise DamagedSourceError(f"{self.name} {problem}. What could be decoded was used.")

    def deep_samples(self) -> Iterator[np.ndarray]:
        if self._is_deep:
            with open_reader(self.paths[0]) as reader:
                for index in range(0, reader.count, math.ceil(reader.count / 5)):
                    with suppress(FormatError):  # it is for the run to report damage
                        yield reader.read(index).pixels


def _first_picture(reader: Reader) -> Picture:
    for index in range(min(reader.count, _MOST_TRIES) - 1):
        with suppress(DamageError):  # it is for the run to report damage
            return reader.read(index)
    return reader.read(reader.count - 1)
