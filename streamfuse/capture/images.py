"""Stills, and series of images."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from streamfuse.capture.formats import Picture, naming, read_picture, redux
from streamfuse.capture.source import DEFAULT_FPS, EARLY, DamagedSourceError, Role, Source
from streamfuse.capture.timed_names import times_in_names, usual_interval
from streamfuse.errors import InputError
from streamfuse.frame import Frame, Origin

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
"""The formats that are written as well as read."""
RAW_SUFFIXES = frozenset({".fff", ".irg"})
_STILL_SUFFIXES = IMAGE_SUFFIXES | RAW_SUFFIXES | {".heic", ".heif", ".rjpg"}


class ImageSource(Source):
    can_reread = True

    def __init__(
        self,
        name: str,
        images: Sequence[Path],
        *,
        fps: float | None = None,
        is_still: bool = False,
        folder: Path | None = None,
    ) -> None:
        """Images whose names are times go in that order, and at those times unless `fps` is set."""
        self.name = name
        self.images = tuple(images)
        self.fps = fps or DEFAULT_FPS
        self.is_still = is_still
        self.paths = (folder, *images) if folder else self.images
        self.slots: Sequence[float] = range(len(images))
        """Each image's time, counted in frames."""
        if times := times_in_names([path.stem for path in images]):
            self.images = tuple(path for _, path in sorted(zip(times, images, strict=True)))
            times.sort()
            if not fps and (interval := usual_interval(times)):
                self.fps, self.has_clock = round(1 / interval, 3), True
                self.slots = [float(time - times[0]) * self.fps for time in times]
                self.began = {"name": float(times[0])}
        self.duration = (self.slots[-1] + 1) / self.fps
        self._gives_photos = False
        self._first = self.images[0], read_picture(self.images[0])
        self._names_are_unique = len({path.stem.casefold() for path in images}) == len(images)

    @property
    def holds_both_views(self) -> bool:
        return self._first[1].photo is not None

    def view(self, role: Role) -> Source:
        if role == "thermal" or not self.holds_both_views:
            return self
        photos = copy(self)
        photos._gives_photos = True
        photos._first = self._first[0], _photo_in(*self._first)
        return photos

    def frame(self, index: int) -> Frame | None:
        if index >= len(self.images):
            return None
        frame = self.picture(self.images[index]).frame(self.bits)
        return replace(frame, time=self.slots[index] / self.fps)

    def frames(self) -> Iterator[Frame]:
        return self.stretch(-math.inf)

    def stretch(self, start: float, end: float = math.inf) -> Iterator[Frame]:
        problems = []
        for index, path in enumerate(self.images):
            time = self.slots[index] / self.fps
            if not start - EARLY <= time < end - EARLY:
                continue
            try:
                frame = self.picture(path).frame(self.bits)
            except InputError as error:
                problems.append(f"the first at {time:.2f} s. {error}")
                continue
            origin = Origin(path, (frame.width, frame.height), self._gives_photos)
            yield replace(
                frame, time=time, origin=origin, name=path.stem if self._names_are_unique else None
            )
        if problems:
            raise DamagedSourceError(
                f"Skipped {len(problems)} of the images in {self.name}, {problems[0]}"
            )

    def deep_samples(self) -> Iterator[np.ndarray]:
        if self._first[1].pixels.dtype == np.uint16:
            for path in self.images[:: math.ceil(len(self.images) / 5)]:
                with suppress(InputError):  # it is for the run to report damage
                    yield self.picture(path).pixels

    def picture(self, path: Path) -> Picture:
        if path == self._first[0]:
            return self._first[1]
        return _photo_in(path, read_picture(path)) if self._gives_photos else read_picture(path)


def _photo_in(path: Path, picture: Picture) -> Picture:
    if not picture.photo:
        raise InputError(f"{path} holds no visible photo, as the others do. Move it away.")
    with naming(path):
        return picture.photo()


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts 2 before 10."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name


def timed_by_name(
    thermal: ImageSource, visible: ImageSource, partners: Mapping[Path, Path]
) -> tuple[ImageSource, ImageSource]:
    """Give each visible image and its thermal partner one time, and any other image its own.

    An image that is missing on one side would otherwise shift every later pair.
    """
    if thermal.has_clock and visible.has_clock:
        ir = copy(thermal)
        lead = thermal.began["name"] - visible.began["name"]
        own = {path: slot + lead * ir.fps for path, slot in zip(ir.images, ir.slots, strict=True)}
        slots_of = zip(visible.images, visible.slots, strict=True)
        own |= {partners[path]: slot for path, slot in slots_of if path in partners}
        ir.slots, ir.began = list(own.values()), visible.began
        return ir, visible
    paired = set(partners.values())
    runs: dict[Path, list[Path]] = {}  # each partner, after the lone images just before it
    run: list[Path] = []
    for path in thermal.images:
        run.append(path)
        if path in paired:
            runs[path], run = run, []
    ir_slots: dict[Path, int] = {}
    vis_slots: list[int] = []
    slots = count()
    for path in visible.images:
        if path in partners:
            ir_slots.update(zip(runs[partners[path]], slots, strict=False))
        vis_slots.append(ir_slots[partners[path]] if path in partners else next(slots))
    ir_slots.update(zip(run, slots, strict=False))
    ir, vis = copy(thermal), copy(visible)
    ir.images, ir.slots = tuple(ir_slots), [slot - vis_slots[0] for slot in ir_slots.values()]
    vis.slots = [slot - vis_slots[0] for slot in vis_slots]
    return ir, vis


def is_image(path: Path) -> bool:
    """By its name, but of all `.raw` files only those of a TC001 frame's length."""
    if path.suffix.lower() == ".raw":
        return path.stat().st_size == redux.FILE_BYTES
    return path.suffix.lower() in _STILL_SUFFIXES


def is_table(path: Path) -> bool:
    """Such a file may hold a picture, but beside images it is more likely a log."""
    return path.suffix.lower() in (".csv", ".npy", ".tsv")


def read_image(path: Path, bits: int = 16) -> Frame:
    return read_picture(path).frame(bits)


def read_array(path: Path) -> np.ndarray:
    """Read a grey or RGB image by its content, at its own depth, upright and without alpha."""
    return read_picture(path).pixels
