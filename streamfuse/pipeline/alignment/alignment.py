"""The one object that says how thermal lies on the visible picture, throughout a run."""

import logging
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamfuse.align.geometry import Size, size_of
from streamfuse.align.rig import Rig
from streamfuse.capture import Source
from streamfuse.config.align import AlignSettings
from streamfuse.config.editing import set_keys
from streamfuse.config.job import Config
from streamfuse.errors import InputError, NotAlignedError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.pipeline.alignment.measuring import CameraPair
from streamfuse.pipeline.alignment.nudging import MAPPING_KEYS, nudged, rig_file, with_homography
from streamfuse.pipeline.alignment.resolve import (
    is_worth_correcting,
    plainly_registered,
    resolve_alignment,
)
from streamfuse.prepare.placement import can_place
from streamfuse.sample import Sample

if TYPE_CHECKING:
    from streamfuse.pipeline.live.cameras import Cameras

logger = logging.getLogger("streamfuse")

_FIRST_LOOK, _LATER_LOOKS = 1.5, 6.0
"""Seconds of video. Later tries are long enough to use movement."""
_LONGEST_PAUSE = 120.0
_MOST_UNDONE = 1000


class Alignment:
    """Recordings are searched ahead of time, cameras in the background, and the rest pair by pair.

    If `quiet`, it speaks only of the pictures that it moves, and leaves its doubts to `describe`.
    """

    def __init__(self, config: Config, *, is_live: bool = False, quiet: bool = False) -> None:
        self._config, self._is_live, self._quiet = config, is_live, quiet
        self._saved = given = config.align
        self._steps = [given]
        """What was given or found, and then each nudge since."""
        self._origin = "off" if given.mode == "off" else "rig" if given.has_mapping else "searching"
        self._is_resolved = is_live
        self._sizes: tuple[Size, Size] | None = None
        self._found: dict[tuple[Size, Size], AlignSettings] = {}
        self._doubts: list[str] = []
        self._are_stills = False
        self._file: Path | None = None
        self._lock = threading.Lock()

    @property
    def settings(self) -> AlignSettings:
        """What holds now."""
        return self._steps[-1]

    def look_ahead(
        self,
        thermal: Source,
        visible: Source,
        known: AlignSettings | None = None,
        *,
        are_stills: bool = False,
    ) -> None:
        """Settle on a mapping before the first frame: `known`, or else what the recordings show."""
        self._are_stills = are_stills
        if are_stills:
            if not self._quiet:
                logger.info("The images show different scenes, so each pair is taken on its own.")
        elif known or (thermal.can_reread and visible.can_reread):
            self._adopt(known or self._resolve(thermal, visible))
        elif self.settings.offset == "auto":
            raise InputError(
                "The offset cannot be measured on sources that are read only once. Give it in "
                "seconds, or set can_reread on both sources."
            )

    def search(self, cameras: "Cameras", stopping: threading.Event) -> None:
        """Try until the cameras' scene gives a sure answer, which may be only at dawn."""
        seconds, pause = _FIRST_LOOK, 1.0
        while self._origin == "searching" and not stopping.wait(0.1):
            if not (self._sizes and cameras.are_up) or self._is_nudged:
                continue
            try:
                thermal, visible = cameras.excerpts(seconds, stopping)
                if not stopping.is_set():
                    self._look(thermal, visible, cameras.offset)
            except InputError as error:  # A camera may have gone, or changed its picture.
                logger.warning("A search for the alignment failed, and goes on. %s", error)
            if self._origin != "searching" or stopping.is_set():
                return
            if seconds == _FIRST_LOOK:
                logger.info("The scene gives no sure alignment yet. The search goes on.")
            stopping.wait(pause)
            seconds, pause = _LATER_LOOKS, min(2 * pause, _LONGEST_PAUSE)

    def update(self, sample: Sample) -> Sample:
        """Give a decoded sample its mapping. With none, cameras get a notice and files an error."""
        if sample.thermal and sample.visible:
            self._sizes = sizes = size_of(sample.thermal.plane), size_of(sample.visible.luma)
            if not self._is_live and (sample.starts_afresh or not self._is_resolved):
                self._adopt(self._resolve_pair(sample, sizes))
            if self._is_live and not can_place(self.settings, *sizes):
                return sample.with_notice("Not aligned")
        return replace(sample, mapping=self.settings)

    def nudge(self, x: float, y: float, scale: float, degrees: float) -> None:
        with self._lock:
            if (sizes := self._sizes) is None:
                raise StreamfuseError("Both cameras must have sent a picture first.")
            homography = nudged(self.settings, sizes, x, y, scale, degrees)
            self._step(with_homography(self.settings, homography, sizes))

    def place(self, rig: Rig, offset: float | None) -> None:
        """Take the operator's own mapping, and offset if there is one, as a nudge is taken."""
        with self._lock:
            step = with_homography(self._config.align, rig.homography, (rig.ir_size, rig.vis_size))
            offset_now = self.settings.offset if offset is None else offset
            self._step(step.model_copy(update={"offset": offset_now}))

    def _step(self, settings: AlignSettings) -> None:
        self._steps = [self._steps[0], *self._steps[1:][-_MOST_UNDONE:], settings]

    def undo(self, *, everything: bool) -> None:
        """Take back the last nudge, or all of them."""
        with self._lock:
            self._steps = self._steps[: 1 if everything else max(len(self._steps) - 1, 1)]

    def save(self) -> tuple[Path, dict[str, Any]]:
        """Write the mapping to the file that the next start reads. Also gives the keys written."""
        with self._lock:
            settings, given = self.settings, self._config.align
            if not settings.homography:
                raise StreamfuseError("There is no alignment to save yet.")
            values = settings.model_dump(mode="json", include=MAPPING_KEYS)
            values |= {"offset": settings.offset} if settings.offset != self._saved.offset else {}
            values |= {"points": []} if given.points else {}
            values |= {"mode": "auto"} if given.mode == "off" else {}
            path = self._file = self._file or rig_file(self._config)
            set_keys(path, self._config.key_in(path, "align"), values)
            self._saved, self._steps = settings, [settings]
            self._origin = "rig"
        logger.info("Saved the alignment to %s.", path)
        return path, values

    def status(self) -> dict[str, Any]:
        return {
            "state": "nudged" if self._is_nudged else self._origin,
            "nudged": self._is_nudged,
            "unsaved": self.settings is not self._saved,
            "file": self._file and str(self._file),
        }

    def problems(self) -> list[str]:
        """Why a live run is unhealthy, beyond the notices on its samples."""
        return []

    def describe(self) -> dict[str, Any]:
        """For the report: where the mapping came from, and all that a rig would hold."""
        doubts = {"confirmed": False, "doubts": self._doubts} if self._doubts else {}
        if self._are_stills and self._origin not in ("off", "rig"):
            return {"mapping": "each pair", **doubts}
        keys = self.settings.model_dump(mode="json", exclude_defaults=True, exclude={"mode"})
        offset = self.settings.visible_time(0)
        return {"mapping": self.status()["state"], **doubts, **keys, "offset": offset}

    @property
    def _is_nudged(self) -> bool:
        return len(self._steps) > 1

    def _adopt(self, settings: AlignSettings) -> None:
        with self._lock:
            if self._is_live and self._origin != "searching":
                return
            self._steps = [settings, *self._steps[1:]]  # The operator's own work comes first.
            self._is_resolved = True
            if self._origin not in ("off", "rig"):
                self._origin = "found" if settings.homography else "registered"

    def _look(self, thermal: Source, visible: Source, offset: float) -> None:
        given = self._config.align
        timed = given.model_copy(update={"offset": offset, "drift": 0.0})
        pair = CameraPair(thermal, visible, self._config.model_copy(update={"align": timed}))
        mapping = None if plainly_registered(pair) else pair.measure().mapping
        if mapping and is_worth_correcting(pair, mapping):
            self._adopt(with_homography(given, mapping.homography, pair.sizes))
            logger.info("The cameras are aligned. Save in the view keeps that for the next start.")
        elif mapping is None or mapping.sure:
            self._adopt(given)
            logger.info("The cameras are taken as registered.")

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

    def _resolve_pair(self, sample: Sample, sizes: tuple[Size, Size]) -> AlignSettings:
        assert sample.thermal_frame and sample.visible_frame  # noqa: PT018
        thermal, visible = Still(sample.thermal_frame), Still(sample.visible_frame)
        name = sample.visible_frame.name
        try:
            self._found[sizes] = self._resolve(thermal, visible, name)
        except NotAlignedError as error:
            if sizes not in self._found:
                raise NotAlignedError(f"{name}: {error}" if name else str(error)) from None
            # Two odd shapes that come again are the same two cameras.
            self._doubt(
                f"{name or 'A pair'} gives no sure mapping, and takes that of the last pair of its "
                "sizes."
            )
        return self._found[sizes]

    def _doubt(self, text: str) -> None:
        self._doubts.append(text)
        if not self._quiet:
            logger.warning("%s", text)


class Still(Source):
    """One frame as a source."""

    is_still = can_reread = True

    def __init__(self, frame: Frame) -> None:
        self._frame = replace(frame, time=0.0)

    def frames(self) -> Iterator[Frame]:
        yield self._frame
