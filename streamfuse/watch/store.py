"""One camera's events in SQLite, with their snapshots."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamfuse.errors import InputError, StreamfuseError
from streamfuse.watch.event import Event

FORMAT_VERSION = 1
_KEPT_IN_MEMORY = 200
_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN;
    CREATE TABLE IF NOT EXISTS events (
        id TEXT PRIMARY KEY,
        start_utc REAL NOT NULL,
        end_utc REAL NOT NULL,
        event TEXT NOT NULL,
        snapshot BLOB
    );
    CREATE INDEX IF NOT EXISTS events_by_start ON events (start_utc);
    CREATE INDEX IF NOT EXISTS events_by_end ON events (end_utc);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
_END_THE_UNFINISHED = """
    UPDATE events SET event = json_set(event, '$.phase', 'end')
    WHERE json_extract(event, '$.phase') != 'end'
"""


class EventStore:
    """Any thread may call it. With no `path` it holds the latest events in memory.

    Events that a killed run left open end at their last stored sighting.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.changes = 0
        """Goes up with each event that is saved, so that a page knows when to ask again."""
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def save(self, *events: Event) -> None:
        with self._transaction() as database:
            insert = "INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?)"
            database.executemany(insert, map(_row, events))
            if self.path is None:
                database.execute(
                    "DELETE FROM events WHERE id IN "
                    "(SELECT id FROM events ORDER BY end_utc DESC LIMIT -1 OFFSET ?)",
                    [_KEPT_IN_MEMORY],
                )
        self.changes += len(events)

    def between(self, since: float = 0, until: float = 1e18, limit: int = 200) -> list[Event]:
        """The events that touch a span of Unix time, latest start first, without snapshots."""
        with self._transaction() as database:
            rows = database.execute(
                "SELECT event FROM events WHERE end_utc >= ? AND start_utc <= ? "
                "ORDER BY start_utc DESC LIMIT ?",
                [since, until, limit],
            ).fetchall()
        stored = (json.loads(text) for (text,) in rows)
        return [Event(**fields | {"box": tuple(fields["box"])}) for fields in stored]

    def snapshot(self, event_id: str) -> bytes | None:
        with self._transaction() as database:
            query = "SELECT snapshot FROM events WHERE id = ?"
            row = database.execute(query, [event_id]).fetchone()
        return row[0] if row else None

    def expire(self, before: float) -> None:
        """Delete the events that ended before this Unix time."""
        with self._transaction() as database:
            database.execute("DELETE FROM events WHERE end_utc < ?", [before])

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if self.path and not self.path.exists():  # Deleted with the footage, by hand.
                    self._disconnect()
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
            except (sqlite3.Error, OSError) as error:
                raise StreamfuseError(
                    f"Cannot use the events in {self.path}: {error}. Check the disk, and move the "
                    "file away if it is damaged."
                ) from None

    def _connect(self) -> sqlite3.Connection:
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self.path or ":memory:", check_same_thread=False)
        try:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{self.path} is of a newer streamfuse (version {version}). Upgrade, or "
                    "record into another folder."
                )
            database.executescript(_END_THE_UNFINISHED if version else _SCHEMA)
        except BaseException:
            database.close()
            raise
        return database

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _row(event: Event) -> tuple[object, ...]:
    fields = dict(vars(event))
    snapshot, start = fields.pop("snapshot"), event.utc or 0.0
    return event.id, start, start + event.end - event.start, json.dumps(fields), snapshot
