"""Making the picture that is shown, from the fused one or else from whatever there is."""

from dataclasses import replace

from streamfuse.canvas import letterbox
from streamfuse.compose import arranged
from streamfuse.compose.marks import slate
from streamfuse.frame import Frame
from streamfuse.pipeline.stages.stage import Stage
from streamfuse.sample import Sample


class Compose(Stage):
    name = "compose"
    _last: Frame | None = None

    def __call__(self, sample: Sample) -> Sample:
        visible, layout = sample.visible, self.context.controls.view.layout
        if sample.is_idle:  # Nobody is shown it, and the visible picture is old.
            picture = sample.thermal_picture or slate("No picture", None)
            return replace(sample, picture=replace(picture, time=sample.time))
        if sample.picture and visible:
            thermal = sample.warped.heat.picture if sample.warped and layout != "fused" else None
            picture = arranged(sample.picture, thermal, visible, layout)
        elif sample.thermal and visible and sample.mapping is None:
            picture = replace(sample, notices=()).view("side-by-side")
        else:
            picture = self._stand_in(sample)
        if visible:
            self._last = picture
        return replace(sample, picture=replace(picture, time=sample.time))

    def _stand_in(self, sample: Sample) -> Frame:
        """It keeps the output's size, so that recordings and streams run on."""
        last = self._last
        picture = sample.visible or sample.thermal_picture or slate("No picture", last)
        return letterbox(picture, last.width, last.height) if last else picture
