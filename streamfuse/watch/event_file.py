"""A file of JSON lines, one for each event."""

import json
from pathlib import Path

from streamfuse.errors import InputError, StreamfuseError
from streamfuse.watch.event import Event, Listener


class EventFile(Listener):
    """Appends each event when it ends, in one write, so that several cameras can share a file."""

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
        fields = event.to_json()
        del fields["phase"]
        try:
            with self._path.open("ab") as file:
                file.write(f"{json.dumps(fields)}\n".encode())
        except OSError as error:
            raise StreamfuseError(f"Cannot write {self._path}: {error.strerror}.") from None
