"""Bringing thermal into the visible camera's view, on the working grid."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from streamfuse.align.displacement import Displacement
from streamfuse.align.geometry import Size, size_of
from streamfuse.config.align import AlignSettings
from streamfuse.frame import Frame
from streamfuse.pipeline.stages.stage import Context, Stage
from streamfuse.prepare.placement import Placement
from streamfuse.prepare.shutter import FrozenShutter
from streamfuse.sample import Sample, WarpedThermal

_LAST_PLACEMENTS = WeakKeyDictionary[object, tuple[object, Placement]]()
"""By fuser. A batch lends one to run after run, and its pairs mostly lie alike."""


class WarpThermal(Stage):
    """The first mapping chooses the working grid and the crop, and later ones keep them."""

    name = "prepare"
    may_stall = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._device = context.fuser.device
        self._shutter = FrozenShutter()
        self._halvings: dict[Size, int] = {}
        self._cropped: dict[Size, Placement] = {}
        self._displaced: tuple[Placement, Displacement | None, Placement] | None = None
        self._placement: tuple[object, Placement] | None = None
        self._warped: WarpedThermal | None = None

    def __call__(self, sample: Sample) -> Sample:
        thermal, visible, mapping = sample.thermal, sample.visible, sample.mapping
        if visible is None or mapping is None:
            return sample
        self.context.alignment.fusion_has_begun = True
        size = size_of(visible.luma)
        if thermal is None:
            self._shutter.reset()
            return replace(sample, visible=_within(visible, self._place_of_missing(mapping, size)))
        placement = self._place(mapping, size_of(thermal.plane), size, thermal.weight)
        if sample.is_misaligned:
            self._shutter.reset()
            return replace(sample, visible=_within(visible, placement))
        placement = self._displace(placement, sample.displacement)
        warped = self._warped
        if not warped or warped.decoded is not thermal or warped.placement is not placement:
            warped = self._warped = WarpedThermal(thermal, placement, self._device)
        if self.context.is_live:
            _ = warped.heat  # Screens ask for it from threads that must not touch the device.
        visible = _within(visible, placement)
        return replace(sample, visible=visible, warped=warped, weight=self._weight(warped, visible))

    def reset(self) -> None:
        self._shutter.reset()
        if not self.context.is_video:
            self._halvings.clear()
            self._cropped.clear()

    def _place(
        self, mapping: AlignSettings, ir_size: Size, vis_size: Size, mask: np.ndarray | None
    ) -> Placement:
        key = mapping, ir_size, vis_size, mask is None  # the mask follows from the size
        if self._placement is None or self._placement[0] != key:
            halvings = self._halvings.get(vis_size, self.context.config.halvings)
            earlier = self._cropped.get(vis_size)
            make = partial(Placement, *key[:3], self._device, halvings=halvings)
            if mask is None and earlier is None:
                self._placement = key, self._shared((key, halvings), make)
            else:
                self._placement = key, make(mask=mask, earlier=earlier)
        placement = self._placement[1]
        self._halvings[vis_size] = placement.halvings
        if mapping.crop and mapping.has_mapping:
            self._cropped[vis_size] = placement
        return placement

    def _shared(self, key: object, make: Callable[[], Placement]) -> Placement:
        fuser = self.context.fuser
        if fuser not in _LAST_PLACEMENTS or _LAST_PLACEMENTS[fuser][0] != key:
            _LAST_PLACEMENTS[fuser] = key, make()
        return _LAST_PLACEMENTS[fuser][1]

    def _displace(self, placement: Placement, displacement: Displacement | None) -> Placement:
        if self._displaced is None or self._displaced[:2] != (placement, displacement):
            self._displaced = placement, displacement, placement.displaced(displacement)
        return self._displaced[2]

    def _place_of_missing(self, mapping: AlignSettings, vis_size: Size) -> Placement | None:
        """A cropped output keeps its size while thermal is missing."""
        if not (mapping.crop and mapping.has_mapping):
            return None
        if vis_size in self._cropped or not mapping.ir_size:
            return self._cropped.get(vis_size)
        return self._place(mapping, mapping.ir_size, vis_size, None)

    def _weight(self, warped: WarpedThermal, visible: Frame) -> np.ndarray | None:
        cover, shape = warped.placement.weight, warped.placement.shape
        if not self.context.config.thermal.fade_frozen:
            return cover
        fresh = self._shutter(warped.decoded.sensed, visible.luma, visible.time, shape)
        if fresh is None or cover is None:
            return cover if fresh is None else fresh
        return np.multiply(fresh, cover, out=fresh)


def _within(visible: Frame, placement: Placement | None) -> Frame:
    return visible.crop(*placement.box) if placement and placement.box else visible
