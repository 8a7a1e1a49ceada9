"""The record of an event, and the interface of whatever is told of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from streamfuse.config.watch import Kind

FORMAT_VERSION = 1
"""Of an event as JSON: in files, MQTT messages and webhook calls."""

Phase = Literal["start", "update", "end"]


@dataclass(frozen=True)
class Event:
    """One target's stay in one zone. Each report of it is a new record with the same `id`."""

    id: str
    camera: str
    kind: Kind
    zone: str
    start: float
    end: float
    """Seconds in the output. Until the event is over, `end` is the latest sighting."""
    box: tuple[int, int, int, int]
    """x, y, width and height in output pixels, at `best`."""
    best: float
    """The time at which the target showed best."""
    phase: Phase = "end"
    utc: float | None = None
    """The Unix time of `start`, where it is known."""
    score: float | None = None
    """The detector's highest score."""
    celsius: float | None = None
    """The highest temperature of a `hot` event."""
    snapshot: bytes | None = field(default=None, repr=False)
    """A JPEG of the picture at `best`, with the target outlined."""

    def to_json(self) -> dict[str, Any]:
        """Without the snapshot, and with `utc` in ISO 8601."""
        fields = {"version": FORMAT_VERSION, **asdict(self)}
        del fields["snapshot"]
        if self.utc is not None:
            fields["utc"] = datetime.fromtimestamp(self.utc, UTC).isoformat(timespec="milliseconds")
        return fields


class Listener:
    """Is told of each event's start, of its progress every few seconds, and of its end."""

    problem: str | None = None
    """Why events are not getting through at present."""
    gathers: float = 0
    """In a live run, the seconds after one call for which further events are saved up."""

    def tell(self, event: Event) -> None:
        raise NotImplementedError

    def tell_all(self, events: Sequence[Event]) -> None:
        for event in events:
            self.tell(event)

    def tidy(self) -> None:
        """In a live run, called every few seconds."""

    def close(self) -> None:
        pass
