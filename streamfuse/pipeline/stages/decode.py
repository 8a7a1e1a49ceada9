"""From the frames as they were read to two cropped pictures in 8 bits."""

from dataclasses import replace

from streamfuse.frame import Frame
from streamfuse.pipeline.stages.stage import Context, Stage
from streamfuse.prepare.crop import cropped
from streamfuse.prepare.thermal import Thermal, ThermalDecoder
from streamfuse.sample import Sample


class Decode(Stage):
    name = "decode"

    def __init__(self, context: Context, *, quiet: bool = False) -> None:
        super().__init__(context)
        self._decoder = ThermalDecoder(context.config.thermal, quiet=quiet)
        self._last: tuple[Frame, Thermal] | None = None

    def __call__(self, sample: Sample) -> Sample:
        thermal, visible = sample.thermal_frame, sample.visible_frame
        if visible:
            visible = cropped(visible, self.context.config.vis.crop, "visible").to_8bit()
        return replace(sample, thermal=self._decode(thermal) if thermal else None, visible=visible)

    def reset(self) -> None:
        self._decoder.reset()

    def _decode(self, frame: Frame) -> Thermal:
        # A slow thermal camera's frame is the partner of several visible ones.
        if self._last is None or self._last[0] is not frame:
            part = cropped(frame, self.context.config.ir.crop, "thermal")
            self._last = frame, self._decoder(part)
        return self._last[1]
