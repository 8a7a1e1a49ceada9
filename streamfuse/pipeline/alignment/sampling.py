"""Reading the few stretches of a source that alignment looks at."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import takewhile

import numpy as np

from streamfuse.align.clip import Clip, held_size
from streamfuse.align.geometry import Size, resize, size_of
from streamfuse.align.motion import first_motion
from streamfuse.align.rig import Lens
from streamfuse.align.view import View
from streamfuse.capture import DamagedSourceError, Source
from streamfuse.config.streams import Crop
from streamfuse.config.thermal import ThermalSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.prepare.crop import cropped
from streamfuse.prepare.thermal import ThermalDecoder


class Sampler:
    """One camera's grey pictures as fusion will see them: cropped and, if thermal, decoded."""

    def __init__(
        self, source: Source, crop: Crop | None = None, thermal: ThermalSettings | None = None
    ) -> None:
        self.source = source
        self._crop = crop
        self._thermal = thermal
        self.lens: Lens | None = None
        """Views and clips are free of its distortion."""
        self.mask: np.ndarray | None = None
        with closing(self.pictures()) as pictures:
            first = next(pictures, None)
        if first is None:
            raise InputError(f"{source.name} gave no frames.")
        self._first = first[1]
        self.size: Size = size_of(self._first)
        self.opens_blank = bool(np.ptp(self._first) < 8)

    def frames(self, start: float = 0.0) -> Generator[Frame, None, None]:
        role = "visible" if self._thermal is None else "thermal"
        # Damage ends the sample early. It is for the run that reads everything to report it.
        with suppress(DamagedSourceError):
            for frame in self.source.stretch(start):
                yield cropped(frame, self._crop, role)

    def pictures(self, start: float = 0.0) -> Generator[tuple[float, np.ndarray], None, None]:
        # The decoder that feeds fusion gives the same notices, and once is enough.
        decode = self._thermal and ThermalDecoder(self._thermal, quiet=True)
        for frame in self.frames(start):
            if decode:
                thermal = decode(frame)
                self.mask = thermal.weight
                yield frame.time, thermal.plane
            else:
                yield frame.time, frame.to_8bit().luma

    def view(self, time: float = 0.0) -> View:
        """The picture at `time`, or the first if the source ends sooner."""
        picture = self._first
        if time:
            with closing(self.pictures(time)) as pictures:
                _, picture = next(pictures, (0, picture))
        picture = self._straightened(resize(picture, held_size(self.size)))
        return View([picture], size=self.size, mask=self._straight_mask())

    def clip(self, start: float, seconds: float) -> Clip | None:
        with closing(self.pictures(max(start, 0))) as pictures:
            straight = ((time, self._straightened(picture)) for time, picture in pictures)
            seconds += min(start, 0)
            return Clip.collect(
                straight, seconds=seconds, size=self.size, mask=self._straight_mask()
            )

    def first_motion(self, start: float, end: float) -> float | None:
        """When something begins to move between these times, if it does."""
        with closing(self.pictures(start)) as pictures:
            return first_motion(takewhile(lambda each: each[0] < end, pictures), self.mask)

    def _straightened(self, picture: np.ndarray) -> np.ndarray:
        return (
            self.lens.straightened(resize(picture, held_size(self.size))) if self.lens else picture
        )

    def _straight_mask(self) -> np.ndarray | None:
        return None if self.mask is None else self._straightened(self.mask)


class StillSource(Source):
    """One frame as a source."""

    is_still = can_reread = True

    def __init__(self, frame: Frame) -> None:
        self._frame = replace(frame, time=0.0)

    def frames(self) -> Iterator[Frame]:
        yield self._frame
