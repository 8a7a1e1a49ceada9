"""The one object that says how thermal lies on the visible picture, throughout a run."""

import logging
import math
import threading
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from streamfuse.align.geometry import Size, same_shape, size_of
from streamfuse.align.results import Mapping
from streamfuse.align.rig import Rig
from streamfuse.align.space import find_mapping
from streamfuse.align.view import Scene
from streamfuse.capture import Source
from streamfuse.config.align import AlignSettings
from streamfuse.config.editing import set_keys
from streamfuse.config.job import Config
from streamfuse.errors import InputError, NotAlignedError, StreamfuseError
from streamfuse.pipeline.alignment.history import History
from streamfuse.pipeline.alignment.measuring import CameraPair
from streamfuse.pipeline.alignment.nudging import MAPPING_KEYS, nudged, rig_file, with_homography
from streamfuse.pipeline.alignment.resolve import (
    is_worth_correcting,
    plainly_registered,
    resolve_alignment,
)
from streamfuse.pipeline.alignment.sampling import StillSource
from streamfuse.prepare.placement import can_place
from streamfuse.sample import Sample

if TYPE_CHECKING:
    from streamfuse.pipeline.alignment.followed import FollowedMapping
    from streamfuse.pipeline.live.cameras import Cameras

logger = logging.getLogger("streamfuse")

_FIRST_LOOK, _LATER_LOOKS = 1.5, 6.0
"""Seconds of video. Later tries are long enough to use movement."""
_LONGEST_PAUSE = 120.0
_MOST_UNDONE = 1000
_HELD_SECONDS = 60.0
"""After a nudge nothing is followed for so long, so that the operator sees the mapping itself."""
_NOT_ALIGNED, _CONTRADICTED = "Not aligned", "The cameras' views do not match"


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
        self._history = History(quiet=quiet)
        self._followed: FollowedMapping | None = None
        self._is_warm = not is_live
        self.fusion_has_begun = False
        """Cameras are followed only from then on, so that the first picture is not held up."""
        self._searches = SimpleQueue[tuple[Scene, Future[Mapping]]]()
        self._time, self._held_until = 0.0, -math.inf
        self._are_stills = self._is_one_pair = False
        self._file: Path | None = None
        self._lock = threading.Lock()

    @property
    def settings(self) -> AlignSettings:
        """What holds now."""
        start, followed = self._steps[-1], self._followed
        return followed.settings if followed and followed.start is start else start

    def look_ahead(
        self,
        thermal: Source,
        visible: Source,
        known: AlignSettings | None = None,
        *,
        are_stills: bool = False,
    ) -> None:
        """Settle on a mapping before the first frame: `known`, or else what the recordings show."""
        self._are_stills, self._is_one_pair = are_stills, thermal.is_still and visible.is_still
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
        """Make a live run's searches, which would hold its frames up.

        With no rig it tries until the scene gives a sure answer, which may be only at dawn.
        """
        seconds, pause, due = _FIRST_LOOK, 1.0, 0.0
        while not stopping.wait(0.1):
            if self._config.follows_alignment and self.fusion_has_begun and not self._is_warm:
                from streamfuse.pipeline.alignment.followed import warm_up

                warm_up()
                self._is_warm = True
            while not self._searches.empty():
                scene, answer = self._searches.get()
                answer.set_result(find_mapping(scene))
            is_wanted = self._origin == "searching" and not self._is_nudged
            if not (is_wanted and self._sizes and cameras.are_up and time.monotonic() >= due):
                continue
            try:
                thermal, visible = cameras.excerpts(seconds, stopping)
                if not stopping.is_set():
                    self._look(thermal, visible, cameras.offset)
            except InputError as error:  # A camera may have gone, or changed its picture.
                logger.warning("A search for the alignment failed, and goes on. %s", error)
            if self._origin != "searching" or stopping.is_set():
                seconds, pause = _FIRST_LOOK, 1.0
                continue
            if seconds == _FIRST_LOOK:
                logger.info("The scene gives no sure alignment yet. The search goes on.")
            due = time.monotonic() + pause
            seconds, pause = _LATER_LOOKS, min(2 * pause, _LONGEST_PAUSE)

    def update(self, sample: Sample) -> Sample:
        """Give a decoded sample its mapping. With none, cameras get a notice and files an error."""
        if not (sample.thermal and sample.visible):
            return replace(sample, mapping=self.settings)
        sizes = size_of(sample.thermal.plane), size_of(sample.visible.luma)
        before, self._sizes, self._time = self._sizes or sizes, sizes, sample.time
        is_new = sample.starts_afresh or not all(map(same_shape, before, sizes))
        if not self._is_resolved or (is_new and not self._can_follow_to(sizes)):
            self._start_again(sample, sizes)
        if self._is_live and not can_place(self.settings, *sizes) and not self._followed:
            return sample.with_notice(_NOT_ALIGNED)
        if not self._config.follows_alignment:
            return replace(sample, mapping=self.settings)
        is_held = self._time < self._held_until or not self._is_warm or sample.is_idle
        return self._follow(sample, sizes, is_held=is_held and sizes == before)

    def _can_follow_to(self, sizes: tuple[Size, Size]) -> bool:
        """Whether new shapes are the same two cameras, and edge to edge will not do for them."""
        is_registered = not self._steps[-1].has_mapping and same_shape(*sizes)
        is_unknown = self._origin == "searching" and not self._is_nudged
        return bool(self._followed) and not (self._are_stills or is_registered or is_unknown)

    def _start_again(self, sample: Sample, sizes: tuple[Size, Size]) -> None:
        self._followed = None
        if not self._is_live:
            self._adopt(self._resolve_pair(sample, sizes))
        elif self._origin in ("found", "registered"):
            with self._lock:
                self._steps, self._origin = [self._config.align], "searching"

    def _follow(self, sample: Sample, sizes: tuple[Size, Size], *, is_held: bool) -> Sample:
        # It needs the compiler, which is slow to import.
        from streamfuse.pipeline.alignment.followed import FollowedMapping

        assert sample.thermal and sample.visible  # noqa: PT018
        start, followed = self._steps[-1], self._followed
        if followed is None or followed.start is not start:
            search = self._search_later if self._is_live else None
            is_still = self._are_stills or self._is_one_pair
            followed = self._followed = FollowedMapping(start, sizes, search, is_still=is_still)
        if not is_held:
            moves = followed.moves
            followed.update(sample.thermal, sample.visible.luma, sample.time)
            self._history.note_moves(followed.moves - moves, sample.time)
        if not sample.is_warm_up:
            still = (sample.visible.name or "A pair") if self._are_stills else None
            self._history.note_frame(sample.time, is_hidden=followed.is_contradicted, still=still)
        if followed.is_guessed and self._is_live:  # It may be dark, so both pictures are shown.
            return sample.with_notice(_NOT_ALIGNED)
        if followed.is_contradicted:
            sample = replace(sample, is_misaligned=True).with_notice(_CONTRADICTED)
        return replace(sample, mapping=followed.settings, displacement=followed.displacement)

    def _search_later(self, scene: Scene) -> Future[Mapping]:
        answer = Future[Mapping]()
        self._searches.put((scene, answer))
        return answer

    def nudge(self, x: float, y: float, scale: float, degrees: float) -> None:
        with self._lock:
            if (sizes := self._sizes) is None:
                raise StreamfuseError("Both cameras must have sent a picture first.")
            homography = nudged(self.settings, sizes, x, y, scale, degrees)
            self._step(with_homography(self.settings, homography, sizes))

    def place(self, rig: Rig, offset: float | None) -> None:
        """Take the operator's own mapping, and offset if there is one, as a nudge is taken."""
        with self._lock:
            step = with_homography(self.settings, rig.homography, rig.sizes)
            offset_now = self.settings.offset if offset is None else offset
            self._step(step.model_copy(update={"offset": offset_now}))

    def _step(self, settings: AlignSettings) -> None:
        """An undo leads back to what was shown, which may have been followed from the last step."""
        first, *later = *self._steps[:-1], self.settings
        self._steps = [first, *later[-_MOST_UNDONE:], settings]
        self._held_until = self._time + _HELD_SECONDS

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
            values |= settings.model_dump(mode="json", include=_resized_lenses(settings, given))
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

    def describe(self) -> dict[str, Any]:
        """For the report: where the mapping came from, and all that a rig would hold."""
        history, start = self._history.describe(), self._steps[-1]
        if self._are_stills and self._origin not in ("off", "rig"):
            return {"mapping": "each pair", **history}
        keys = start.model_dump(mode="json", exclude_defaults=True, exclude={"mode", "follow"})
        if self.settings is not start and not self._are_stills:
            keys["last"] = self.settings.model_dump(mode="json", include=MAPPING_KEYS)
        offset = start.visible_time(0)
        return {"mapping": self.status()["state"], **history, **keys, "offset": offset}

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
            thermal, visible, self._config, say, lambda text: self._history.doubt(prefix + text)
        )
        for notice in notices if found.homography else ():
            logger.info("%s", prefix + notice)
        return found

    def _resolve_pair(self, sample: Sample, sizes: tuple[Size, Size]) -> AlignSettings:
        assert sample.thermal_frame and sample.visible_frame  # noqa: PT018
        thermal, visible = StillSource(sample.thermal_frame), StillSource(sample.visible_frame)
        name = sample.visible_frame.name
        try:
            self._found[sizes] = self._resolve(thermal, visible, name)
        except NotAlignedError as error:
            if sizes not in self._found:
                raise NotAlignedError(f"{name}: {error}" if name else str(error)) from None
            # Two odd shapes that come again are the same two cameras.
            self._history.doubt(
                f"{name or 'A pair'} gives no sure mapping, and takes that of the last pair of its "
                "sizes."
            )
        return self._found[sizes]


def _resized_lenses(settings: AlignSettings, given: AlignSettings) -> set[str]:
    return {key for key in ("ir_lens", "vis_lens") if getattr(settings, key) != getattr(given, key)}
