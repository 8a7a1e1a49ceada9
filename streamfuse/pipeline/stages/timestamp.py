"""Writing the time on the picture."""

import time
from dataclasses import replace

from streamfuse.compose.marks import labelled
from streamfuse.config.job import Config
from streamfuse.pipeline.stages.stage import Stage
from streamfuse.sample import Sample


class Timestamp(Stage):
    name = "timestamp"

    @staticmethod
    def is_wanted(config: Config) -> bool:
        return config.view.timestamp

    def __call__(self, sample: Sample) -> Sample:
        assert sample.picture is not None
        if self.context.is_live:
            text = time.strftime("%Y-%m-%d %H:%M:%S %z", time.localtime(sample.utc))
        else:  # A file's date is too often wrong, so it shows the place in the recording.
            minutes, seconds = divmod(round((sample.visible_frame or sample).time, 2), 60)
            text = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:05.2f}"
        return replace(sample, picture=labelled(sample.picture, text))
