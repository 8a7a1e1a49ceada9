"""What became of each pair of a batch."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Literal


@dataclass
class Outcome:
    ir: str
    vis: str
    output: str
    status: Literal["to do", "done", "up to date", "partial", "failed"] = "to do"
    """`partial` means that the output is whole but an input was damaged."""
    frames: int = 0
    chunks: int = 0
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    beside: str | None = None
    """The output's usual name, if that was taken by a result that may be of other footage."""
    holds_position: bool = False
    """The output was written in this run, and its metadata says where it was taken."""

    def fail(self, problem: str) -> None:
        self.status, self.problems = "failed", [problem]


@dataclass
class BatchReport:
    pairs: list[Outcome]
    leftovers: list[str]
    ambiguous: list[list[str]]
    seconds: float = 0.0

    @property
    def ok(self) -> bool:
        """No pair failed, was damaged or was ambiguous."""
        return not (self.ambiguous or any(pair.problems for pair in self.pairs))

    def summary(self) -> str:
        counts = Counter[str](pair.status for pair in self.pairs)
        counts.update({"ambiguous": len(self.ambiguous), "without a partner": len(self.leftovers)})
        parts = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
        warned = sum(bool(pair.warnings) for pair in self.pairs)
        warnings = f" Check the warnings of {warned} pair(s)." if warned else ""
        placed = sum(pair.holds_position for pair in self.pairs)
        position = f" {placed} of the new outputs {'holds' if placed == 1 else 'hold'} a position."
        remedy = " --strip-metadata leaves it out."
        return f"{parts}, in {self.seconds:.1f} s.{warnings}" + (position + remedy) * bool(placed)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"
