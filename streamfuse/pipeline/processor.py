"""One pair in, one output frame out: prepare, fuse, compose."""

import logging
from itertools import cycle
from typing import Any

import numpy as np

from streamfuse.align.geometry import size_of
from streamfuse.compose import compose, shows_heat
from streamfuse.compute.plan import halved
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.frame import Frame
from streamfuse.fusion.fuser import Fuser
from streamfuse.limits import MAX_HALVINGS
from streamfuse.pipeline.pairing import FramePair
from streamfuse.pipeline.preparation import Preparation, Prepared
from streamfuse.pipeline.report import Report

logger = logging.getLogger("streamfuse")

_WARM_UP_SIDE = 128


def make_fuser(config: Config) -> Fuser:
    return Fuser(
        config.preset, device=config.device, threads=config.threads, settings=config.fusion
    )


def warm_up(fuser: Fuser) -> None:
    """Compile whatever a run may come to need, by fusing each kind of frame in small.

    Kernels depend on the halvings, on which planes a frame has and on being warm, but not on size.
    """
    luma = np.zeros((_WARM_UP_SIDE, _WARM_UP_SIDE), np.uint8)
    chromas = cycle([[np.zeros(halved(luma.shape), np.uint8)] * 2, [luma] * 2, None])
    for halvings in range(MAX_HALVINGS + 1):
        thermal = np.zeros(halved(luma.shape, halvings), np.uint8)
        for weight, chroma in zip(
            (None, np.ones(thermal.shape, np.float32)), chromas, strict=False
        ):
            for _ in ("cold", "warm"):
                fuser.fuse_planes(thermal, luma, weight, chroma=chroma)
            fuser.without_thermal(luma, chroma=chroma)
            fuser.reset()


class Processor:
    """`view`, `fuser.balance` and `prepare.alignment` may be set at any time, from any thread.

    They hold from the next frame on. `alignment` is `config.align` unless given. A `fuser` is
    borrowed: it is reset, and not closed.
    """

    prepared: Prepared
    """The latest pair, as it was fused."""

    def __init__(
        self,
        config: Config,
        report: Report,
        alignment: AlignSettings | None = None,
        fuser: Fuser | None = None,
    ) -> None:
        config.require_thermal()
        self.view = config.view
        self.fuser = fuser or make_fuser(config)
        self.fuser.reset()
        self._is_borrowed = fuser is not None
        self.prepare = Preparation(config, self.fuser.device, alignment)
        self._report = report
        self._last: Prepared | None = None

    def __call__(self, pair: FramePair) -> Frame:
        """Raises NotAlignedError if the shapes differ and there is no mapping, and stays usable."""
        report = self._report
        with report.timing("prepare"):
            prepared = self.prepared = self.prepare(pair)
        if not report.device:  # only now, so that a refusal of the first pair stands alone
            report.device = self.fuser.device.description
            logger.info("Fusing with preset %s on %s.", report.preset, report.device)
        with report.timing("fuse"):
            last, self._last = self._last or prepared, prepared
            fused = self._fuse(self.fuser, prepared, abs(prepared.visible.time - last.visible.time))
            chroma = self.fuser.restored_chroma()
        with report.timing("compose"):
            view, thermal = self.view, prepared.thermal
            heat = thermal.heat if thermal and shows_heat(view) else None
            return compose(fused, heat, prepared.visible, view, prepared.weight, chroma)

    def maps(self) -> np.ndarray:
        """The picture of the last pair's inner maps. That pair must have had thermal."""
        assert self._last is not None
        fuser = Fuser(device=self.fuser.device, settings=self.fuser.settings, keep_maps=True)
        self._fuse(fuser, self._last, interval=0)
        return fuser.maps()

    def start_afresh(self, alignment: AlignSettings) -> None:
        """Forget the frames so far, as before an unrelated pair."""
        self.prepare.start_afresh(alignment)
        self.fuser.reset()

    def close(self) -> None:
        if not self._is_borrowed:
            self.fuser.close()

    def _fuse(self, fuser: Fuser, prepared: Prepared, interval: float) -> np.ndarray:
        thermal, visible = prepared.thermal, prepared.visible
        options: dict[str, Any] = {"luma_range": visible.luma_range, "interval": interval}
        if fuser.settings.fog.is_on and visible.chroma:
            is_full = visible.subsampling() == (1, 1)
            height, width = halved(visible.luma.shape, 0 if is_full else 1)
            options["chroma"] = visible.chroma_at(width, height)
        if thermal is None:
            return fuser.without_thermal(visible.luma, **options)
        self._report.working_size = size_of(thermal.plane)
        return fuser.fuse_planes(
            thermal.plane,
            visible.luma,
            weight=prepared.weight,
            ir_range=thermal.decoded.luma_range,
            **options,
        )
