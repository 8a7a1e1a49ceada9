"""Passing a caller's arrays through the stages that files get."""

import math
import os
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from streamfuse.align.geometry import same_shape
from streamfuse.compute.device import Array
from streamfuse.config.job import Config, load_config
from streamfuse.errors import InputError, NotAlignedError
from streamfuse.frame import resize_plane
from streamfuse.fusion import arrays
from streamfuse.pipeline.alignment.alignment import Alignment
from streamfuse.pipeline.alignment.rig import FoundRig
from streamfuse.pipeline.runtime import Pipeline
from streamfuse.pipeline.stages import STAGES
from streamfuse.pipeline.stages.fuse import Fuse
from streamfuse.pipeline.stages.stage import Context, Stage
from streamfuse.sample import Sample

if TYPE_CHECKING:
    from streamfuse.fusion.fuser import Ends, RegisteredFuser

Shapes = tuple[tuple[int, ...], ...]


def config_for(rig: object, preset: str) -> Config:
    if isinstance(rig, FoundRig):
        return load_config(preset=preset).model_copy(update={"align": rig.settings})
    if isinstance(rig, np.ndarray | list | tuple):
        return load_config(preset=preset, align={"homography": rig})
    if isinstance(rig, str | os.PathLike):
        if not rig:
            raise InputError("rig is an empty name. Give a rig file's name, or 'auto'.")
        return load_config(preset=preset, flags={"rig": None if rig == "auto" else os.fspath(rig)})
    raise InputError(
        f"rig is a {type(rig).__name__}. Give the result of find_rig, a rig file's name, a 3×3 "
        "homography, or 'auto'."
    )


def config_without_rig(shapes: Shapes, preset: str) -> Config:
    """The pictures are taken as they are, and laid edge to edge."""
    if not same_shape(*((width, height) for height, width in shapes)):
        raise _shapes_differ(shapes, "Give rig='auto', or the rig from find_rig.")
    as_it_is = {"profile": "none", "detect_black_hot": False, "fade_frozen": False}
    return load_config(preset=preset, align="off", thermal=as_it_is)


def _shapes_differ(shapes: Shapes, remedy: str) -> NotAlignedError:
    ir, vis = (f"{width}×{height}" for height, width in shapes)
    return NotAlignedError(f"ir is {ir} but vis is {vis}, so they show different views. {remedy}")


class ArrayStream:
    """The pairs of one video, which all have the same `shapes`."""

    def __init__(
        self,
        fuser: "RegisteredFuser",
        config: Config,
        shapes: Shapes,
        channels: str,
        ir_range: "Ends | None",
    ) -> None:
        self.shapes = shapes
        self._channels, self._ir_range, self._time = channels, ir_range, 0.0
        config = config.model_copy(update={"fusion": fuser.settings})
        self._context = Context(config, Alignment(config), lend_fuser=lambda _: fuser)
        at = STAGES.index(Fuse)
        self._pipeline = Pipeline(self._context, stages=[*STAGES[:at], _Weigh, *STAGES[at:]])

    def __call__(
        self, ir: Array, vis: Array, weight: Array | None, interval: float, colour: str
    ) -> Array:
        if not (isinstance(interval, Real) and 0 <= interval < math.inf):
            raise InputError(f"interval is {interval}. Pass the seconds since the frame before.")
        if weight is not None:
            weight = arrays.on_host(weight).astype(np.float32)
            if weight.shape != vis.shape[:2]:
                raise InputError(f"weight has shape {weight.shape}. Use {vis.shape[:2]}.")
        time = self._time + interval
        frames = arrays.as_frames(ir, vis, self._channels, time, self._ir_range, weight)
        self._context.controls.adjust(balance=self._context.fuser.balance, colour=colour)
        try:
            picture = self._pipeline(Sample(time, *frames, metadata={"weight": weight})).output
        except NotAlignedError:
            remedy = "The scene gives no sure mapping. Call find_rig on a clearer pair."
            raise _shapes_differ(self.shapes, remedy) from None
        self._time = time
        is_grey = vis.ndim == 2 and colour in ("natural", "grey")
        return arrays.like(vis, picture.to_grey() if is_grey else picture.to_rgb(), self._channels)


class _Weigh(Stage):
    """Brings the caller's weight onto the working grid."""

    def __call__(self, sample: Sample) -> Sample:
        own = sample.metadata["weight"]
        if own is None or sample.warped is None:
            return sample
        placement = sample.warped.placement
        x, y, width, height = placement.box or (0, 0, *own.shape[::-1])
        own = resize_plane(own[y : y + height, x : x + width], *placement.shape[::-1])
        return replace(sample, weight=own * (1 if sample.weight is None else sample.weight))
