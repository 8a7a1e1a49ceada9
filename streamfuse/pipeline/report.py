"""What a run did, and where its time went."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from streamfuse.sample import Sample


@dataclass
class Report:
    ir: str
    vis: str
    outputs: list[str]
    preset: str
    device: str = ""
    status: Literal["done", "partial", "interrupted", "failed"] = "failed"
    """`partial` means that the output is whole but an input was damaged."""
    problems: list[str] = field(default_factory=list)
    frames: int = 0
    """Frames handed to the outputs: one for each visible frame."""
    start: float = 0.0
    """Seconds of the whole output that come before the first of them."""
    frames_without_thermal: int = 0
    seconds_without_thermal: float = 0.0
    thermal_frames: int = 0
    """Thermal frames that were the partner of at least one visible frame."""
    thermal_seconds_left_over: float = 0.0
    """How long the thermal source goes on after the visible one has ended."""
    alignment: dict[str, Any] = field(default_factory=dict)
    """The keys of a rig, and `mapping`: off, rig, found, registered or each pair.

    If the scene did not confirm it, `confirmed` is false and `doubts` says where and why.
    """
    with_position: list[str] = field(default_factory=list)
    """The outputs whose metadata says where they were taken."""
    working_size: tuple[int, int] | None = None
    """The width and height at which the last frame was fused."""
    events: list[dict[str, Any]] = field(default_factory=list)
    """What watching found in files, in order, as `--events` writes it."""
    seconds: float = 0.0
    stage_seconds: dict[str, float] = field(default_factory=dict)
    """The time that each stage was busy. Stages overlap, so the sum may exceed `seconds`."""

    def __post_init__(self) -> None:
        self._partner_time: float | None = None
        self._alone_until: float | None = None

    def record(self, **fields: Any) -> None:
        for name, value in fields.items():
            setattr(self, name, value)

    def add_problem(self, problem: str) -> None:
        self.problems.append(problem)

    def count(self, sample: Sample, interval: float) -> None:
        """Count a sample that went out. It lasts `interval`, or until the next one comes."""
        if self._alone_until is not None:
            self.seconds_without_thermal += sample.time - self._alone_until
        partner = sample.thermal_frame
        self._alone_until = None if partner else sample.time + interval
        self.seconds_without_thermal += 0 if partner else interval
        self.frames_without_thermal += partner is None
        self.thermal_frames += partner is not None and partner.time != self._partner_time
        self._partner_time = partner.time if partner else None
        self.frames += 1

    @property
    def fps(self) -> float:
        return self.frames / self.seconds if self.seconds else 0.0

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Add the block's time to a stage. Each stage belongs to one thread."""
        start = time.perf_counter()
        try:
            yield
        finally:
            spent = time.perf_counter() - start
            self.stage_seconds[stage] = self.stage_seconds.get(stage, 0.0) + spent

    def summary(self) -> str:
        frames = "1 frame" if self.frames == 1 else f"{self.frames} frames"
        rate = f" ({self.fps:.1f} frames/s)" if self.frames > 1 else ""
        if not self.outputs:
            return f"Watched {frames} in {self.seconds:.1f} s{rate}."
        done = f"Fused {frames} in {self.seconds:.1f} s{rate}: {', '.join(self.outputs)}"
        position = " (it holds a position, which --strip-metadata leaves out)"
        return done + position * bool(self.with_position)

    def to_json(self) -> str:
        return json.dumps({**asdict(self), "fps": self.fps}, indent=2) + "\n"
