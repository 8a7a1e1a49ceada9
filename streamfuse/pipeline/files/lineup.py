"""How two recorded sources go together: one alignment for all frames, or one for each still."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from streamfuse.align.geometry import Size, same_shape, size_of
from streamfuse.capture import Source
from streamfuse.capture.images import ImageSource, read_image, timed_by_name
from streamfuse.capture.names import partners
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.errors import InputError, NotAlignedError
from streamfuse.frame import Frame
from streamfuse.pipeline.alignment.resolve import resolve_alignment
from streamfuse.pipeline.pairing import MAX_SKEW, FramePair

logger = logging.getLogger("streamfuse")

_ALIKE = 0.5
"""The correlation of coarse detail from which two images pass for frames of one video."""


class Lineup:
    """Resolves the alignment before the first frame, unless `alignment` is that result already.

    If `quiet`, it speaks only of the pictures that it moves, and leaves its doubts to `describe`.
    """

    def __init__(
        self,
        thermal: Source,
        visible: Source,
        config: Config,
        alignment: AlignSettings | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        self._are_stills = not alignment and _are_unrelated_stills(thermal, visible, config)
        named = _by_name(thermal, visible, are_stills=self._are_stills)
        self.thermal, self.visible = named or (thermal, visible)
        if self._are_stills or (_is_one_picture(thermal) and _is_one_picture(visible)):
            config = config.model_copy(update={"align": _timeless(config.align, quiet=quiet)})
            alignment = alignment and _timeless(alignment, quiet=True)
        self._config = config
        self._quiet = quiet
        can_look_ahead = thermal.can_reread and visible.can_reread and not self._are_stills
        self._starts_aligned = can_look_ahead or alignment is not None
        self._sizes: tuple[Size, Size] | None = None
        self._found: dict[tuple[Size, Size], AlignSettings] = {}
        self._doubts: list[str] = []
        self.alignment = config.align
        if self._starts_aligned:
            self.alignment = alignment or self._resolve(self.thermal, self.visible)
        elif self._are_stills and not quiet:
            logger.info("The images show different scenes, so each pair is taken on its own.")
        elif config.align.offset == "auto" and not self._are_stills:
            raise InputError(
                "The offset cannot be measured on sources that are read only once. Give it in "
                "seconds, or set can_reread on both sources."
            )
        self._clock = self.alignment.visible_time
        shift = max(abs(self._clock(time) - time) for time in (0, thermal.duration or 0))
        self.is_shifted = shift * visible.fps >= 0.5
        self.is_by_name = bool(named) and not self.is_shifted
        if self.is_shifted and self._lie_apart():
            raise InputError(self.apartness())

    def apartness(self) -> str:
        """What to say if no visible frame has a thermal partner."""
        if not self.is_shifted:
            return f"{self.thermal.name} gave no frame to go with those of {self.visible.name}."
        return (
            f"{self.thermal.name} and {self.visible.name} have no moment in common when "
            f"{self._clock(0):+g} s is added to the thermal times. Check --offset, or the rig's."
        )

    def _lie_apart(self) -> bool:
        """By the headers, which spares fusing a whole video for nothing."""
        starts_late = self.visible.duration and self._clock(0) > self.visible.duration + MAX_SKEW
        return bool(starts_late or (self.thermal.duration and self.thermal_end() < -MAX_SKEW))

    @property
    def is_video(self) -> bool:
        return not (self._are_stills or self.visible.is_still)

    def on_visible_clock(self, thermal_frames: Iterator[Frame]) -> Iterator[Frame]:
        if self.is_by_name:
            return thermal_frames
        return (replace(frame, time=self._clock(frame.time)) for frame in thermal_frames)

    def thermal_time(self, visible_time: float) -> float:
        if self.is_by_name:
            return visible_time
        return (visible_time - self._clock(0)) / (1 + self.alignment.drift)

    def thermal_end(self) -> float:
        """Where the thermal source's header says that it ends, on the visible clock."""
        return self._clock(self.thermal.duration or 0)

    def starts_afresh(self, pair: FramePair) -> bool:
        """Whether `pair` has nothing to do with the one before. `alignment` is then its own."""
        if pair.thermal is None:
            return False
        sizes = size_of(pair.thermal.luma), size_of(pair.visible.luma)
        before, self._sizes = self._sizes, sizes
        goes_on = all(map(same_shape, before, sizes)) if before else self._starts_aligned
        if goes_on and not self._are_stills:
            return False
        self.alignment = self._align_alone(pair.thermal, pair.visible, sizes)
        return True

    def describe(self) -> dict[str, Any]:
        """For the report: where the mapping came from, and all that a rig would hold."""
        doubts = {"confirmed": False, "doubts": self._doubts} if self._doubts else {}
        given, used = self._config.align, self.alignment
        if given.mode == "off" or given.homography or given.points:
            mapping = "off" if given.mode == "off" else "rig"
        elif self._are_stills:
            return {"mapping": "each pair", **doubts}
        else:
            mapping = "found" if used.homography else "registered"
        keys = used.model_dump(mode="json", exclude_defaults=True, exclude={"mode"})
        return {"mapping": mapping, **doubts, **keys, "offset": self._clock(0)}

    def _resolve(self, thermal: Source, visible: Source, name: str | None = None) -> AlignSettings:
        notices: list[str] = []
        say = notices.append if self._quiet or self._are_stills else logger.info
        prefix = f"{name}: " if name else ""
        found = resolve_alignment(
            thermal, visible, self._config, say, lambda text: self._doubt(prefix + text)
        )
        for notice in notices if found.homography else ():
            logger.info("%s", prefix + notice)
        return found

    def _doubt(self, text: str) -> None:
        self._doubts.append(text)
        if not self._quiet:
            logger.warning("%s", text)

    def _align_alone(
        self, thermal: Frame, visible: Frame, sizes: tuple[Size, Size]
    ) -> AlignSettings:
        try:
            found = self._resolve(_Still(thermal), _Still(visible), visible.name)
        except NotAlignedError as error:
            if sizes not in self._found:
                where = f"{visible.name}: " if visible.name else ""
                raise NotAlignedError(f"{where}{error}") from None
            # Two odd shapes that come again are the same two cameras.
            self._doubt(
                f"{visible.name or 'A pair'} gives no sure mapping, and takes that of the last "
                "pair of its sizes."
            )
            return self._found[sizes]
        self._found[sizes] = found
        return found


class _Still(Source):
    is_still = can_reread = True

    def __init__(self, frame: Frame) -> None:
        self._frame = replace(frame, time=0.0)

    def frames(self) -> Iterator[Frame]:
        yield self._frame


def _is_one_picture(source: Source) -> bool:
    return source.is_still or (isinstance(source, ImageSource) and len(source.images) == 1)


def _timeless(settings: AlignSettings, *, quiet: bool) -> AlignSettings:
    """Stills have no clock to correct: an offset would only part them from their partners."""
    if settings.visible_time(0) and not quiet:
        logger.info("The time offset does not apply to stills.")
    return settings.model_copy(update={"offset": None, "drift": 0.0})


def _by_name(thermal: Source, visible: Source, *, are_stills: bool) -> tuple[Source, Source] | None:
    """Series of one rate go by their names if most of those match, and stills if any do."""
    if not (isinstance(thermal, ImageSource) and isinstance(visible, ImageSource)):
        return None
    if thermal is visible or thermal.fps != visible.fps:
        return None
    found = partners(thermal.images, visible.images)
    counts = len(thermal.images), len(visible.images)
    if len(found) > (0 if are_stills else min(counts) / 2):
        return timed_by_name(thermal, visible, found)
    if are_stills and counts[0] != counts[1]:
        raise InputError(
            f"{thermal.name} holds {counts[0]} images and {visible.name} {counts[1]}, of different "
            f"scenes, and names such as {thermal.images[0].name} and {visible.images[0].name} do "
            "not tell which go together. Give partners the same name or number, or add --fps if "
            "they are frames of a video."
        )
    return None


def _are_unrelated_stills(thermal: Source, visible: Source, config: Config) -> bool:
    """Images with a stated rate are frames. Otherwise a few neighbours are compared."""
    if not (isinstance(thermal, ImageSource) and isinstance(visible, ImageSource)):
        return False
    series = [source for source in (thermal, visible) if len(source.images) > 1]
    if config.ir.fps or config.vis.fps or not series:
        return False
    # Darkness or fog can leave one camera with nothing but noise.
    return all(map(_jumps, series))


def _jumps(series: ImageSource) -> bool:
    """Whether the scene changes between most neighbours, a quarter of the way in and further."""
    count, verdicts = len(series.images), []
    for index in {(count - 1) * quarter // 4 for quarter in (1, 2, 3)}:
        with suppress(InputError):  # it is for the run to report damage
            one, other = (read_image(path).luma for path in series.images[index : index + 2])
            verdicts.append(_differ(one, other))
    return 2 * sum(verdicts) > len(verdicts)


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    if one.shape != other.shape:
        return True
    a, b = _coarse_detail(one), _coarse_detail(other)
    return bool(np.vdot(a, b) < _ALIKE * np.linalg.norm(a) * np.linalg.norm(b))


def _coarse_detail(plane: np.ndarray) -> np.ndarray:
    """Without the bright sky and dark ground that any two outdoor scenes share."""
    small = cv2.resize(plane, (32, 24), interpolation=cv2.INTER_AREA).astype(np.float32)
    return small - cv2.blur(small, (7, 7))
