"""What watching finds at one moment."""

from dataclasses import dataclass

from streamfuse.config.watch import Kind


@dataclass(frozen=True)
class Target:
    id: int
    """The same for as long as it is followed."""
    kind: Kind
    box: tuple[int, int, int, int]
    """x, y, width and height in output pixels."""
    zones: tuple[str, ...]
    since: float
    seen: float
    """When it was first and last seen. The box is carried on from the last sighting."""
    score: float | None = None
    """The detector's highest so far."""
    celsius: float | None = None
