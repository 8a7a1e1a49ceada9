"""Measured figures, each with the bound that it must keep."""

from collections.abc import Iterable
from typing import NamedTuple


class Figure(NamedTuple):
    label: str
    value: float
    bound: float
    at_least: bool = True

    @property
    def passes(self) -> bool:
        return self.value >= self.bound if self.at_least else self.value <= self.bound

    def __str__(self) -> str:
        bound = f"{'at least' if self.at_least else 'at most'} {self.bound:g}"
        return f"{self.label:68} {self.value:10.4g}  {bound:16} {'ok' if self.passes else 'MISSED'}"


def report(figures: Iterable[Figure]) -> bool:
    """Prints each as it comes. True if all keep their bounds."""
    passed = True
    for figure in figures:
        print(figure, flush=True)
        passed &= figure.passes
    return passed
