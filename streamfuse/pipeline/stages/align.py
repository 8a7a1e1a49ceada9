"""Giving each sample its mapping."""

from typing import Any

from streamfuse.pipeline.stages.stage import Stage
from streamfuse.sample import Sample


class Align(Stage):
    name = "align"

    def __call__(self, sample: Sample) -> Sample:
        return self.context.alignment.update(sample)

    def status(self) -> dict[str, Any]:
        return {"alignment": self.context.alignment.status()}

    def findings(self) -> dict[str, Any]:
        return {"alignment": self.context.alignment.describe()}
