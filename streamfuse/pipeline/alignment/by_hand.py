"""Alignment from points that the user clicks, on recordings or a few seconds of two cameras."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import streamfuse
from streamfuse.align.geometry import project, resizing
from streamfuse.align.matching import Choice
from streamfuse.align.points import check_points
from streamfuse.align.preview import chequerboard, outlined
from streamfuse.capture import Source
from streamfuse.capture.clock import clock_offset
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.config.live import WebSettings
from streamfuse.config.section import validate
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.pipeline.alignment.measuring import CameraPair
from streamfuse.pipeline.alignment.rig import PathName, RigMaker, preview_warp
from streamfuse.pipeline.inputs import Input, Settings
from streamfuse.pipeline.pairing import MAX_SKEW

_LONGEST_SIDE = 1920
_UNKNOWN_DURATION = 30.0
"""Seconds that are offered of a video that does not state its length."""


def align_in_browser(
    ir: Input | None = None,
    vis: Input | None = None,
    output: PathName = "rig.yaml",
    *,
    preview: PathName | None = None,
    offset: float | None = None,
    config: Settings = None,
) -> None:
    """Serve a page for matching points until the rig is saved: `streamfuse align --web`."""
    from streamfuse.web.aligning import serve_until_saved

    maker = RigMaker(ir, vis, output, preview, offset, config)

    def keep(settings: AlignSettings) -> Path:
        maker.make(settings)
        return Path(output)

    matching = PointMatching(maker.thermal, maker.visible, maker.config, keep)
    serve_until_saved(maker.config.web or WebSettings(), matching)


class PointMatching:
    """`keep` stores settings that hold the points and the offset, and says where."""

    def __init__(
        self,
        thermal: Source,
        visible: Source,
        config: Config,
        keep: Callable[[AlignSettings], Path],
    ) -> None:
        self._sources, self._config, self._keep = (thermal, visible), config, keep
        self._pair = pair = CameraPair(thermal, visible, config)
        self._given = pair.settle(pair.given)
        # Each new point needs a preview of the same moment, and seeking is slow.
        self._thermal_at = lru_cache(1)(self._read_thermal)
        self._visible_at = lru_cache(1)(self._read_visible)

    def describe(self) -> dict[str, Any]:
        (thermal, visible), pair, given = self._sources, self._pair, self._given
        lengths = [each.duration or _UNKNOWN_DURATION for each in self._sources]
        offset, expected = given.visible_time(0), clock_offset(thermal, visible)
        low = max(expected - given.max_offset, -lengths[0])
        high = min(expected + given.max_offset, lengths[1])
        has_offset = not pair.is_still and thermal is not visible
        return {
            "ir_size": pair.ir.size,
            "vis_size": pair.vis.size,
            "points": self._given_points(),
            "duration": 0 if pair.is_still else max(lengths[1] - 1 / visible.fps, 0),
            "interval": 1 / visible.fps,
            "offset": offset,
            "drift": given.drift,
            "offsets": [min(low, offset), max(high, offset)] if has_offset else None,
        }

    def thermal(self, choice: Choice) -> np.ndarray:
        plane = self._thermal_plane(choice)
        return _clearer(cv2.normalize(plane, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))

    def visible(self, choice: Choice) -> np.ndarray:
        frame = self._visible_at(choice.time)
        step = math.ceil(max(frame.width, frame.height) / _LONGEST_SIDE)
        frame = frame.resize(frame.width // step, frame.height // step)
        return _bgr(replace(frame, luma=_clearer(frame.luma)).to_rgb())

    def preview(self, choice: Choice) -> np.ndarray:
        plane = self._thermal_plane(choice)
        warp = preview_warp(self._pair, self._settings(choice))
        thermal, rgb = warp(plane), self._visible_at(choice.time).resize(*warp.size).to_rgb()
        if choice.view == "fused":
            config = self._config
            fuser = streamfuse.Fuser(config.preset, config.device, config.threads, colour="tint")
            with fuser:
                return _bgr(fuser(thermal, rgb, weight=warp.weight))
        draw = outlined if choice.view == "outlines" else chequerboard
        return draw(thermal, _bgr(rgb), warp.weight > 0.5)

    def measure_offset(self, choice: Choice) -> tuple[float, float]:
        untimed = self._settings(choice).model_copy(update={"offset": None, "drift": 0.0})
        pair = CameraPair(*self._sources, self._config.model_copy(update={"align": untimed}))
        measurement = pair.measure()
        if not measurement.timing.sure:
            raise StreamfuseError("The movement gives no sure offset. Set it by eye.")
        return float(measurement.timing.offset), float(measurement.drift)

    def save(self, choice: Choice) -> Path:
        return self._keep(self._settings(choice))

    def _settings(self, choice: Choice) -> AlignSettings:
        check_points(np.array(choice.points), *self._pair.sizes)
        chosen = {"homography": None, **choice.model_dump(include={"points", "offset", "drift"})}
        return validate(AlignSettings, {"The request": {**dict(self._given), **chosen}})

    def _given_points(self) -> list[list[float]]:
        align, (ir_size, vis_size) = self._config.align, self._pair.sizes
        points = np.array(align.points).reshape(-1, 4)
        ir = project(resizing(align.ir_size or ir_size, ir_size), points[:, :2])
        vis = project(resizing(align.vis_size or vis_size, vis_size), points[:, 2:])
        return np.hstack([ir, vis]).tolist()

    def _thermal_plane(self, choice: Choice) -> np.ndarray:
        return self._thermal_at((choice.time - choice.offset) / (1 + choice.drift))

    def _read_thermal(self, time: float) -> np.ndarray:
        return _nearest(self._pair.ir.pictures, self._sources[0], time, "thermal")

    def _read_visible(self, time: float) -> Frame:
        def timed(start: float) -> Generator[tuple[float, Frame]]:
            with closing(self._pair.vis.frames(start)) as frames:
                yield from ((frame.time, frame.to_8bit()) for frame in frames)

        return _nearest(timed, self._sources[1], time, "visible")


def _nearest[T](
    read: Callable[[float], Generator[tuple[float, T]]], source: Source, time: float, role: str
) -> T:
    interval, nearest = 1 / source.fps, None
    time, reach = 0.0 if source.is_still else time, max(MAX_SKEW, interval)
    with closing(read(max(time - 2 * interval, 0))) as pictures:
        for moment, picture in pictures:
            if abs(moment - time) <= reach:
                nearest, reach = picture, abs(moment - time)
            if moment >= time:
                break
    if nearest is None:
        raise InputError(f"There is no {role} picture at this moment. Choose another.")
    return nearest


def _clearer(plane: np.ndarray) -> np.ndarray:
    """The scenes that need a user's help are dark or smoky."""
    return cv2.createCLAHE(clipLimit=3, tileGridSize=(4, 4)).apply(plane)


def _bgr(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
