"""What a table is given, and what it yields."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

type Rows = Iterator[Sequence[object]]


class Run(NamedTuple):
    folder: Path
    """Empty, and removed afterwards."""
    seconds: int
    """How long each video or live run lasts."""
