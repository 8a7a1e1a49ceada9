import sqlite3
from dataclasses import replace

import pytest

from streamfuse.errors import InputError, StreamfuseError
from streamfuse.watch.event import Event
from streamfuse.watch.store import EventStore


def event(number, **changes):
    usual = Event(
        f"e{number}", "gate", "warm", "it's; all", 1, 6, (1, 2, 3, 4), 2, utc=1000 + 10 * number
    )
    return replace(usual, **changes)


def test_events_are_found_by_time_and_expire(tmp_path):
    store = EventStore(tmp_path / "new" / "events.sqlite")
    for number in range(4):
        store.save(event(number, snapshot=bytes([number])))
    assert store.between(1014, 1021) == [event(2), event(1)]
    store.expire(1014)
    assert [each.id for each in store.between()] == ["e3", "e2", "e1"]
    assert (store.snapshot("e0"), store.snapshot("e1")) == (None, b"\x01")


def test_an_event_that_was_left_open_ends_at_its_last_sighting(tmp_path):
    killed = EventStore(tmp_path / "events.sqlite")
    killed.save(event(0, phase="start", end=2))
    killed.save(event(0, phase="update", end=4))
    assert killed.between()[0].phase == "update"
    assert EventStore(killed.path).between() == [event(0, end=4)]


def test_memory_holds_only_the_latest():
    store = EventStore()
    for number in range(230):
        store.save(event(number))
    assert [each.id for each in store.between(limit=999)][::199] == ["e229", "e30"]


def test_a_deleted_file_is_made_again(tmp_path):
    store = EventStore(tmp_path / "events.sqlite")
    store.save(event(0))
    store.path.unlink()
    store.save(event(1))
    assert EventStore(store.path).between() == [event(1)]


def test_a_newer_or_damaged_file_is_named_and_left_alone(tmp_path):
    newer, damaged = tmp_path / "newer.sqlite", tmp_path / "damaged.sqlite"
    sqlite3.connect(newer).execute("PRAGMA user_version = 2").connection.close()
    damaged.write_text("no database " * 20)
    with pytest.raises(InputError, match="newer streamfuse"):
        EventStore(newer).save(event(0))
    with pytest.raises(StreamfuseError, match=r"damaged\.sqlite.*move the file away"):
        EventStore(damaged).save(event(0))
    assert damaged.read_text() == "no database " * 20
