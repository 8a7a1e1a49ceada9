"""A file of JSON lines, one for each event."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from streamfuse.errors import InputError, StreamfuseError
from streamfuse.watch.event import Event, Listener


def as_lines(events: Iterable[Mapping[str, Any]]) -> bytes:
    return "".join(f"{json.dumps(event)}\n" for event in events).encode()


class EventFile(Listener):
    """A live run's. It appends each event as it ends, in one write, so cameras can share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None

    def tell(self, event: Event) -> None:
        if event.phase != "end":
            return
        try:
            with self._path.open("ab") as file:
                file.write(as_lines([event.to_json()]))
        except OSError as error:
            raise StreamfuseError(f"Cannot write {self._path}: {error.strerror}.") from None
