"""Passing samples through a list of stages, for files, cameras and arrays alike."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from streamfuse.pipeline.report import Report
from streamfuse.pipeline.stages import STAGES
from streamfuse.pipeline.stages.stage import Context, Stage
from streamfuse.sample import Sample


class Pipeline:
    """Makes those of the stages that the config wants, and books their time in the report."""

    def __init__(
        self, context: Context, report: Report | None = None, stages: Iterable[type[Stage]] = STAGES
    ) -> None:
        self._report = report or Report("", "", [], context.config.preset)
        self._stages: list[Stage] = []
        with ExitStack() as stack:
            stack.callback(self.record_findings)
            for kind in stages:
                if kind.is_wanted(context.config):
                    self._stages.append(kind(context))
                    stack.callback(self._stages[-1].close)
            self._closing = stack.pop_all()

    def __call__(self, sample: Sample) -> Sample:
        if sample.starts_afresh:
            self.reset()
        for stage in self._stages:
            with self._report.timing(stage.name):
                sample = stage(sample)
        return sample

    def reset(self) -> None:
        for stage in self._stages:
            stage.reset()

    def close(self) -> None:
        self._closing.close()

    def status(self) -> dict[str, Any]:
        return {key: value for stage in self._stages for key, value in stage.status().items()}

    def problems(self) -> list[str]:
        return [problem for stage in self._stages for problem in stage.problems()]

    def record_findings(self) -> None:
        for stage in self._stages:
            self._report.record(**stage.findings())
