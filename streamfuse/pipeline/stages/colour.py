"""Giving the fused picture its colour mode."""

from dataclasses import replace

from streamfuse.compose import colourise, shows_heat
from streamfuse.pipeline.stages.stage import Stage
from streamfuse.sample import Sample


class Colour(Stage):
    """From here to `Compose`, `picture` is the fused picture alone, for stages to draw on."""

    name = "compose"

    def __call__(self, sample: Sample) -> Sample:
        fused, visible, view = sample.fused, sample.visible, self.context.controls.view
        if fused is None or visible is None:
            return sample
        heat = sample.warped.heat if sample.warped and shows_heat(view) else None
        return replace(sample, picture=colourise(fused, heat, visible, view.colour, sample.weight))
