"""The plans, buffers and carried estimates that restore visible frames of one format."""

import math
from collections.abc import Sequence

import numpy as np

from streamfuse.compute.device import Array, Device
from streamfuse.compute.plan import Plane, Shape, halved, scalar
from streamfuse.config.fusion import FogSettings
from streamfuse.fusion.fog import restore
from streamfuse.fusion.fog.estimate import Estimate, estimate
from streamfuse.fusion.grid import halvings_to_cells, shrink
from streamfuse.fusion.interfaces import FramePlan, unchanged
from streamfuse.fusion.pixels import PER_CHROMA, Format, Range, colour_differences
from streamfuse.fusion.replay import Replay
from streamfuse.fusion.resample import double, double_through


class Dehazer:
    """Its results lie in device buffers that the next run overwrites."""

    def __init__(
        self, device: Device, settings: FogSettings, visible: Format, chroma_shape: Shape | None
    ) -> None:
        self.formats = visible, chroma_shape
        self._device, self._settings = device, settings
        self._replay = Replay(device)
        self._channels = visible.channels
        self._pixels, self._picture = visible.plane("visible"), visible.plane("restored")
        shapes = [chroma_shape] * 2 if chroma_shape else []
        self._chroma = [Plane(shape, "uint8", name=("chroma", i)) for i, shape in enumerate(shapes)]
        self._colours = [
            Plane(shape, "uint8", name=("colour", i)) for i, shape in enumerate(shapes)
        ]
        self._halvings = halvings_to_cells(visible.shape)
        self._hidden = Plane(halved(visible.shape, self._halvings), channels=2, name="hidden")
        self._height = Plane(self._hidden.shape, name="height")
        self._range = Range(scalar("black"), scalar("white"))
        self._rate = scalar("rate")
        heights = np.linspace(np.ones(self._height.shape[1]), 0, self._height.shape[0])
        self._replay.workspace.write(self._height, heights)

    @property
    def picture(self) -> Array:
        return self._replay.workspace.view(self._picture)

    @property
    def chroma(self) -> list[Array]:
        return [self._replay.workspace.view(plane) for plane in self._colours]

    @property
    def hidden(self) -> Array:
        """On the coarse grid, how thick the fog or glare is, and how little detail it has left."""
        return self._replay.workspace.view(self._hidden)

    def run(
        self,
        pixels: Array,
        chroma: Sequence[Array],
        stored: Range[float],
        interval: float,
        *,
        warm: bool,
    ) -> None:
        """`interval` is the seconds since the frame before."""
        rate = -math.expm1(-interval / self._settings.settle_seconds)
        arrays = dict(zip([self._pixels, *self._chroma], [pixels, *chroma], strict=True))
        numbers = dict(zip([*self._range, self._rate], [*stored, rate], strict=True))
        self._replay.run(self._plan, arrays, numbers, warm=warm)

    def reset(self) -> None:
        self._replay.last_plan = None

    def _plan(self, previous: FramePlan | None) -> FramePlan:
        plan = FramePlan(self._device, previous)
        half = halved(self._pixels.shape)
        greys = [
            plan.run(
                restore.halved_grey, self._pixels, self._range, grid=half, channels=self._channels
            )
        ]
        for _ in range(self._halvings - 1):
            greys.append(shrink(plan, greys[-1]))
        colours = self._colour_cells(plan)
        fog = estimate(plan, greys[-3], colours, self._height, self._rate, self._settings)
        fog.hidden.name = self._hidden.name

        boost, offset = (double_through(plan, p, greys[1:-1]) for p in (fog.boost, fog.offset))
        boost, offset = plan.run(restore.spare_fine_detail, boost, offset, greys[0])
        self._restore(plan, fog._replace(boost=boost, offset=offset))
        return plan

    def _colour_cells(self, plan: FramePlan) -> list[Plane]:
        """Only their mean over many cells is used, so one sample from each will do."""
        colours = self._chroma
        if self._channels != "y":
            half = halved(self._pixels.shape)
            colours = plan.run(colour_differences, self._pixels, grid=half, channels=self._channels)
        while colours and colours[0].shape != self._hidden.shape:
            colours = [plan.run(unchanged, each, grid=halved(each.shape)) for each in colours]
        return colours

    def _restore(self, plan: FramePlan, fog: Estimate) -> None:
        """`fog` has half the frame's size."""
        pixels, stored, dtype = self._pixels, self._range, self._pixels.dtype
        if self._channels == "y":
            planes = (pixels, fog.boost, fog.offset, stored)
            picture = plan.run(restore.luma_plane, *planes, dtype=dtype)
        else:
            boost, offset = double(plan, fog.boost, pixels), double(plan, fog.offset, pixels)
            inputs = (pixels, boost, offset, fog.tints, stored)
            picture = plan.run(restore.colour_pixel, *inputs, channels=self._channels, dtype=dtype)
        picture.name = self._picture.name
        if self._chroma:
            is_full = self._chroma[0].shape == pixels.shape
            boost = double(plan, fog.boost, pixels) if is_full else fog.boost
            each = zip("br", self._chroma, fog.tints, self._colours, strict=True)
            for name, chroma, tint, result in each:
                level = 1 / PER_CHROMA[name]
                plan.run(restore.chroma_plane, chroma, boost, tint, level).name = result.name
