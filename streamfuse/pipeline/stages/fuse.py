"""Fusing warped thermal with the visible picture."""

import logging
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from streamfuse.align.geometry import size_of
from streamfuse.compute.plan import halved
from streamfuse.frame import Frame
from streamfuse.limits import MAX_HALVINGS
from streamfuse.pipeline.stages.stage import Context, Stage
from streamfuse.sample import Sample

if TYPE_CHECKING:
    from streamfuse.fusion.fuser import RegisteredFuser

logger = logging.getLogger("streamfuse")

_WARM_UP_SIDE = 128
_LONGEST_REST = 0.8
"""Seconds without fusion, after which what the fuser remembers is of another scene."""


class Fuse(Stage):
    name = "fuse"
    may_stall = True
    _last_time: float | None

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._fuser = context.fuser
        self._findings: dict[str, Any] = {}
        if context.is_live:
            warm_up(self._fuser)
        self.reset()

    def __call__(self, sample: Sample) -> Sample:
        fuser, visible = self._fuser, sample.visible
        if visible is None or sample.mapping is None or not sample.needs_picture:
            return sample
        if not self._findings:  # only now, so that a refusal of the first pair stands alone
            device = self._findings["device"] = fuser.device.description
            logger.info("Fusing with preset %s on %s.", self.context.config.preset, device)
        if sample.warped:
            self._findings["working_size"] = size_of(sample.warped.plane)
        interval = 0.0 if self._last_time is None else abs(visible.time - self._last_time)
        if self.context.is_live and interval > _LONGEST_REST:
            fuser.reset()
        self._last_time = visible.time
        fuser.balance = self.context.controls.balance
        fused = _fused(fuser, sample, interval)
        return replace(sample, fused=fused, fused_on_gpu=fuser.device.name == "cuda")

    def reset(self) -> None:
        self._fuser.reset()
        self._last_time = None

    def close(self) -> None:
        if not self.context.lend_fuser:
            self._fuser.close()

    def findings(self) -> dict[str, Any]:
        return self._findings


def _fused(fuser: "RegisteredFuser", sample: Sample, interval: float) -> Frame:
    thermal, visible = sample.warped, sample.visible
    assert visible is not None
    options: dict[str, Any] = {"luma_range": visible.luma_range, "interval": interval}
    if fuser.settings.uses_chroma and visible.chroma:
        is_full = visible.subsampling() == (1, 1)
        height, width = halved(visible.luma.shape, 0 if is_full else 1)
        options["chroma"] = visible.chroma_at(width, height)
    if thermal is None:
        luma = fuser.without_thermal(visible.luma, **options)
    else:
        options |= {"weight": sample.weight, "ir_range": thermal.decoded.luma_range}
        luma = fuser.fuse_planes(thermal.plane, visible.luma, **options)
    return replace(visible, luma=luma, chroma=fuser.fused_chroma() or visible.chroma)


def inner_maps(sample: Sample, like: "RegisteredFuser") -> np.ndarray:
    """A picture of the maps behind the fusion of a sample that has thermal."""
    from streamfuse.fusion.fuser import RegisteredFuser

    fuser = RegisteredFuser(device=like.device, settings=like.settings, keep_maps=True)
    _fused(fuser, sample, interval=0)
    return fuser.maps()


def warm_up(fuser: "RegisteredFuser") -> None:
    """Compile whatever a run may come to need, by fusing each kind of frame in small.

    Kernels depend on the halvings, on which planes a frame has and on being warm, but not on size.
    """
    luma = np.zeros((_WARM_UP_SIDE, _WARM_UP_SIDE), np.uint8)
    chromas = [[np.zeros(halved(luma.shape), np.uint8)] * 2, [luma] * 2, None]
    for halvings in range(MAX_HALVINGS + 1):
        thermal = np.zeros(halved(luma.shape, halvings), np.uint8)
        weights = None, np.ones(thermal.shape, np.float32)
        for weight, chroma in product(weights, chromas[:1] if halvings else chromas):
            for _ in ("cold", "warm"):
                fuser.fuse_planes(thermal, luma, weight, chroma=chroma)
            fuser.without_thermal(luma, chroma=chroma)
            fuser.reset()
