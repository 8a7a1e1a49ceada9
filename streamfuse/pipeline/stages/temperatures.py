"""Drawing the hottest spot, an isotherm and a scale bar."""

import logging
from dataclasses import replace

import numpy as np

from streamfuse.compose.temperatures import TemperatureDrawing
from streamfuse.config.job import Config
from streamfuse.pipeline.radiometry import NO_DEGREES
from streamfuse.pipeline.stages.stage import Context, Stage
from streamfuse.sample import Sample

logger = logging.getLogger("streamfuse")


class DrawTemperatures(Stage):
    name = "compose"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._settings = context.config.temperature
        self._has_warned = False
        if self._settings.scale_bar and context.config.view.colour != "palette":
            logger.warning("The scale bar is drawn only with --colour palette.")

    @staticmethod
    def is_wanted(config: Config) -> bool:
        return config.temperature.draws

    def __call__(self, sample: Sample) -> Sample:
        settings, thermal = self._settings, sample.thermal
        if not (sample.picture and thermal):
            return sample
        if sample.temperatures is None:
            if not self._has_warned and np.ptp(thermal.sensed):  # Cameras start with blank frames.
                self._has_warned = True
                logger.warning("No temperatures are drawn, as the thermal input %s", NO_DEGREES)
            return sample
        drawing = TemperatureDrawing(sample.picture, sample.temperatures, settings.unit)
        if settings.isotherm is not None:
            drawing.isotherm(settings.isotherm)
        if settings.scale_bar and self.context.controls.view.colour == "palette":
            drawing.scale_bar(thermal.plane)
        if settings.hottest:
            drawing.hottest()
        return replace(sample, picture=drawing.frame())
