"""The alignment of a live run: found in the background, nudged by hand, and saved."""

import logging
import os
import threading
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamfuse.align.geometry import Size, overlap_points, resizing, same_shape, translation
from streamfuse.align.rig import Rig
from streamfuse.capture.excerpt import take_excerpts
from streamfuse.config.align import AlignSettings
from streamfuse.config.editing import set_keys
from streamfuse.config.files import read_settings
from streamfuse.config.job import Config
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline.alignment.measuring import CameraPair
from streamfuse.pipeline.alignment.resolve import is_worth_correcting, plainly_registered
from streamfuse.pipeline.live.cameras import Cameras
from streamfuse.pipeline.live.preferences import MAPPING_KEYS, Preferences

logger = logging.getLogger("streamfuse")

_FIRST_LOOK, _LATER_LOOKS = 1.5, 6.0
"""Seconds of video. Later tries are long enough to use movement."""
_LOOK_FPS = 10
_LONGEST_PAUSE = 120.0
_LEAST_OVERLAP = 16
"""Of the 576 points at which overlap is tested."""


class Aligning:
    """`settings` are what fusion uses now."""

    sizes: tuple[Size, Size] | None = None
    """Of the latest thermal and visible pictures, after cropping."""

    def __init__(self, config: Config, preferences: Preferences) -> None:
        self._config = config
        self._preferences = preferences
        self.settings = self._saved = self._before_nudges = align = config.align
        is_given = align.homography or align.points
        self.origin = "off" if align.mode == "off" else "rig" if is_given else "searching"
        self._file: Path | None = None
        self._lock = threading.Lock()

    def describe(self) -> dict[str, Any]:
        is_nudged = self.settings is not self._before_nudges
        return {
            "state": "nudged" if is_nudged else self.origin,
            "nudged": is_nudged,
            "unsaved": self.settings is not self._saved,
            "file": self._file and str(self._file),
        }

    def search(self, cameras: Cameras, stopping: threading.Event) -> None:
        """Try until the scene gives a sure answer, which may be only at dawn."""
        seconds, pause = _FIRST_LOOK, 1.0
        while self.origin == "searching" and not stopping.wait(0.1):
            is_seen = self.sizes and all(feed.state == "live" for feed in cameras.feeds)
            if not is_seen or self.settings is not self._before_nudges:
                continue
            try:
                self._look(cameras, seconds, stopping)
            except InputError as error:  # A camera may have gone, or changed its picture.
                logger.warning("A search for the alignment failed, and goes on. %s", error)
            if self.origin == "searching" and seconds == _FIRST_LOOK and not stopping.is_set():
                logger.info("The scene gives no sure alignment yet. The search goes on.")
            stopping.wait(pause if self.origin == "searching" else 0)
            seconds, pause = _LATER_LOOKS, min(2 * pause, _LONGEST_PAUSE)

    def nudge(self, x: float, y: float, scale: float, degrees: float) -> None:
        with self._lock:
            if self.sizes is None:
                raise StreamfuseError("Both cameras must have sent a picture first.")
            ir_size, vis_size = sizes = self.sizes
            if not (np.isfinite([x, y, degrees]).all() and 0.1 <= scale <= 10):
                raise InputError("A nudge takes finite numbers, and a scale from 0.1 to 10.")
            centre = (vis_size[0] - 1) / 2, (vis_size[1] - 1) / 2
            turn = np.vstack([cv2.getRotationMatrix2D(centre, -degrees, scale), [0, 0, 1]])
            homography = translation(x, y) @ turn @ self._homography(ir_size, vis_size)
            if len(overlap_points(homography, *sizes)) < _LEAST_OVERLAP:
                raise InputError("That would move thermal out of the picture.")
            self.settings = self._with(homography, sizes)

    def undo_nudges(self) -> None:
        with self._lock:
            self.settings = self._before_nudges

    def save(self) -> Path:
        with self._lock:
            settings, given = self.settings, self._config.align
            if not settings.homography:
                raise StreamfuseError("There is no alignment to save yet.")
            values = settings.model_dump(mode="json", include=MAPPING_KEYS)
            values |= {"points": []} if given.points else {}
            values |= {"mode": "auto"} if given.mode == "off" else {}
            path = self._file = self._file or _rig_file(self._config)
            set_keys(path, "align", values)
            if not (self._config.rig or self._config.file):
                self._preferences.keep("alignment", values)
            self._saved = self._before_nudges = settings
            self.origin = "rig"
        logger.info("Saved the alignment to %s.", path)
        return path

    def _look(self, cameras: Cameras, seconds: float, stopping: threading.Event) -> None:
        thermal, visible = take_excerpts([*cameras.roles.values()], seconds, _LOOK_FPS, stopping)
        if stopping.is_set():
            return
        timed = self._config.align.model_copy(update={"offset": cameras.offset, "drift": 0.0})
        pair = CameraPair(thermal, visible, self._config.model_copy(update={"align": timed}))
        if plainly_registered(pair):
            self._settle("registered", self._config.align)
        elif (mapping := pair.measure().mapping).sure:
            if is_worth_correcting(pair, mapping):
                self._settle("found", self._with(mapping.homography, pair.sizes))
            else:
                self._settle("registered", self._config.align)

    def _settle(self, origin: str, settings: AlignSettings) -> None:
        with self._lock:
            if self.origin != "searching":
                return
            if self.settings is self._before_nudges:  # The operator's own work comes first.
                self.settings = settings
            self.origin, self._before_nudges = origin, settings
        if origin == "found":
            logger.info("The cameras are aligned. Save in the view keeps that for the next start.")
        else:
            logger.info("The cameras are taken as registered.")

    def _homography(self, ir_size: Size, vis_size: Size) -> np.ndarray:
        settings = self.settings
        is_told = settings.mode == "off" or settings.homography or settings.points
        if is_told or same_shape(ir_size, vis_size):
            return Rig.from_settings(settings, ir_size, vis_size).homography
        zoom = min(np.divide(vis_size, ir_size))  # Start in the middle, and unstretched.
        margins = (np.array(vis_size) - 1 - zoom * (np.array(ir_size) - 1)) / 2
        return translation(*margins) @ np.diag([zoom, zoom, 1])

    def _with(self, homography: np.ndarray, sizes: tuple[Size, Size]) -> AlignSettings:
        """The config's settings with this mapping, at the sizes that its lenses refer to."""
        given = self._config.align
        ir_size, vis_size = given.ir_size or sizes[0], given.vis_size or sizes[1]
        homography = resizing(sizes[1], vis_size) @ homography @ resizing(ir_size, sizes[0])
        rows = (homography / homography[2, 2]).round(12)
        mapping = [float(f"{number:.8g}") + 0.0 for number in rows.flat]
        found = {"homography": mapping, "ir_size": ir_size, "vis_size": vis_size}
        return AlignSettings.model_validate({**dict(given), **found, "mode": "auto", "points": ()})


def _rig_file(config: Config) -> Path:
    """The file whose mapping counts at the next start, or else a new one."""
    own = read_settings(config.file, Config) if config.file else {}
    overrules_rig = "rig" in own and {"homography", "points"} & set(own.get("align", ()))
    if config.rig and not overrules_rig:
        return Path(config.rig)
    if config.file:
        return config.file
    names = (Path("rig.yaml" if number == 1 else f"rig-{number}.yaml") for number in count(1))
    path = next(name for name in names if not os.path.lexists(name)).absolute()
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write("# Saved from the live view. Use it with --rig.\nversion: 1\n")
    except OSError as error:
        raise StreamfuseError(f"Cannot save {path}: {error.strerror}.") from None
    return path
