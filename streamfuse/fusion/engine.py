"""The plans, buffers and carried state for frames of one format."""

from collections.abc import Sequence
from functools import partial

from streamfuse.compute.device import Array, Device
from streamfuse.compute.plan import Plane, Shape, halved, scalar
from streamfuse.fusion import pixels
from streamfuse.fusion.fog.lean import lean_on_thermal
from streamfuse.fusion.grid import halvings_to_cells
from streamfuse.fusion.interfaces import FramePlan, Pair
from streamfuse.fusion.method import Method
from streamfuse.fusion.pixels import Format, Range
from streamfuse.fusion.replay import Replay
from streamfuse.fusion.resample import Ladder, reduce
from streamfuse.fusion.warmth import colour


class Engine:
    """Fuses at the infrared's size, which is the visible's or, for grey frames, a halving of it."""

    def __init__(
        self,
        device: Device,
        method: Method,
        formats: Pair[Format],
        chroma_shape: Shape | None = None,
        *,
        keep_maps: bool = False,
    ) -> None:
        self.method, self.formats, self.chroma_shape = method, formats, chroma_shape
        shapes = [chroma_shape] * 2 if chroma_shape and method.uses_colour else []
        self._chroma, self._warmed = (
            [Plane(shape, "uint8", name=(name, index)) for index, shape in enumerate(shapes)]
            for name in ("chroma", "warmed")
        )
        self._replay = Replay(device)
        self.workspace = self._replay.workspace
        self._device, self._keep_maps = device, keep_maps
        self._pixels = Pair(formats.ir.plane("ir"), formats.vis.plane("vis"))
        self._result = formats.vis.plane("result")
        self._weight = Plane(formats.ir.shape, name="weight")
        self._ranges = Pair(*(Range(scalar((s, 0)), scalar((s, 1))) for s in Pair._fields))
        self._balance, self._stand_in = scalar("balance"), scalar("stand in")
        cells = halved(formats.vis.shape, halvings_to_cells(formats.vis.shape))
        self._hidden = Plane(cells, channels=2, name="hidden")

    @property
    def last_plan(self) -> FramePlan | None:
        """The plan of the last frame that ran to its end."""
        return self._replay.last_plan

    @property
    def chroma(self) -> list[Array]:
        """The last frame's Cb and Cr, if the method changes them."""
        return [self.workspace.view(plane) for plane in self._warmed]

    def run(
        self,
        frames: Pair[Array],
        ranges: Pair[Range[float]],
        weight: Array | None,
        balance: float,
        hidden: Array | None = None,
        chroma: Sequence[Array] = (),
        *,
        warm: bool,
        stand_in: bool,
    ) -> Array:
        """The fused frame, in a device buffer that the next run overwrites.

        `hidden` is the dehazer's, for a method that leans on thermal in fog. `pixels.load`
        explains `stand_in`.
        """
        planes = zip(
            [*self._pixels, self._weight, self._hidden], [*frames, weight, hidden], strict=True
        )
        arrays = {plane: array for plane, array in planes if array is not None}
        arrays |= dict(zip(self._chroma, chroma, strict=False))
        scalars = [*self._ranges.ir, *self._ranges.vis, self._balance, self._stand_in]
        numbers = dict(zip(scalars, [*ranges.ir, *ranges.vis, balance, stand_in], strict=True))
        record = partial(self._plan, weight=None if weight is None else self._weight)
        self._replay.run(record, arrays, numbers, warm=warm)
        return self.workspace.view(self._result)

    def _plan(self, previous: FramePlan | None, weight: Plane | None) -> FramePlan:
        plan = FramePlan(self._device, previous, keep_maps=self._keep_maps)
        visible = [self._pixels.vis]
        while visible[-1].shape != self.formats.ir.shape:
            visible.append(reduce(plan, visible[-1]))
        working = Pair(self._pixels.ir, visible[-1])
        channels = Pair(*(each.channels for each in self.formats))
        sources, cover = plan.run(
            pixels.load, working, self._ranges, weight, self._stand_in, channels=channels
        )
        fused, hue = self.method.fuse(plan, sources, cover, self._tints(plan))
        if most := self.method.fog_lean:
            fused = lean_on_thermal(plan, fused, sources.vis, self._hidden, most)
        fused = plan.run(pixels.compose, fused, sources, weight, self._balance)
        if hue:
            hue = plan.run(pixels.composed_hue, hue, weight, self._balance, self._ranges.vis)
            hue = Ladder(plan, hue, finest=visible[0].shape)[self.chroma_shape or visible[0].shape]
        if self._chroma:
            warmed = plan.run(colour.warmed_chroma, self._chroma, hue)
            for plane, place in zip(warmed, self._warmed, strict=True):
                plane.name = place.name
        self._store(plan, fused, visible, None if self._chroma else hue).name = self._result.name
        return plan

    def _tints(self, plan: FramePlan) -> Sequence[Plane]:
        stored, channels = self._ranges.vis, self.formats.vis.channels
        if self._chroma:
            grid = halved(self._chroma[0].shape)
            return plan.run(colour.tints_of_chroma, self._chroma, stored, grid=grid)
        if channels == "y" or not self.method.uses_colour:
            return ()
        grid = halved(self.formats.vis.shape)
        return plan.run(
            colour.tints_of_pixels, self._pixels.vis, stored, grid=grid, channels=channels
        )

    def _store(
        self, plan: FramePlan, fused: Plane, visible: list[Plane], hue: Plane | None
    ) -> Plane:
        stored, dtype, channels = self._ranges.vis, self._result.dtype, self.formats.vis.channels
        if len(visible) == 1:
            return plan.run(
                pixels.store, fused, visible[0], stored, hue, channels=channels, dtype=dtype
            )
        fused = plan.run(pixels.to_stored, fused, stored)
        for finer in reversed(range(len(visible) - 1)):
            planes = (fused, visible[finer + 1], visible[finer], self._balance)
            fused = plan.run(pixels.enlarge, *planes, dtype=None if finer else dtype)
        return fused
