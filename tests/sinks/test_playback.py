import io
import os
import time

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.errors import InputError
from streamfuse.pipeline import load_config
from streamfuse.sinks import playback, segment_files
from streamfuse.sinks.footage import Footage
from streamfuse.sinks.playback import piece_after, piece_at, write_clip
from streamfuse.sinks.segment_files import segment_name
from streamfuse.sinks.segments import Archive
from tests.recordings import NOON, levels_in, segment_content, write_segment

HOUR, DAY = 3600, 86400


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """The levels count the frames. Two segments overlap by their names, and one is damaged."""
    folder = tmp_path_factory.mktemp("footage")
    write_segment(folder, NOON, range(20, 79))
    write_segment(folder, NOON + 5, range(79, 82), crf=12)
    write_segment(folder, NOON + 5, range(82, 122), number=2, size=(96, 64))
    write_segment(folder, NOON + 30, [0]).write_bytes(b"not a video")
    write_segment(folder, NOON + 60, range(122, 152))
    write_segment(folder, NOON + 20, [235] * 10, name="gate_2")
    (folder / segment_name("gate", NOON + 40, 1, "thermal", ".mp4")).write_bytes(b"raw")
    other = write_segment(folder, NOON + 45, [235] * 10, name="yard")
    (folder / other.name.replace("yard", "gate")).symlink_to(other)
    return Footage(folder, ["gate"])


def played(footage, piece):
    levels = []
    while piece:
        levels += levels_in(piece.content)
        piece = piece_after(footage, piece.bookmark)
    return levels


def clip(footage, start, end):
    write_clip(footage, NOON + start, NOON + end, file := io.BytesIO())
    return file.getvalue()


def test_the_timeline_has_the_recorders_own_footage_and_its_gaps(footage):
    assert footage.spans(NOON - DAY, NOON + DAY) == [(NOON, NOON + 9), (NOON + 60, NOON + 63)]
    assert footage.spans(NOON + 10, NOON + 59) == []


def test_pieces_give_every_frame_once(footage):
    assert played(footage, piece_at(footage, 0)) == pytest.approx(list(range(20, 152)), abs=1)
    assert piece_at(footage, NOON + 64) is None


@given(st.floats(-5, 62.9))
def test_a_piece_holds_the_moment_or_what_came_next(footage, moment):
    piece = piece_at(footage, NOON + moment)
    if moment < 0 or 9 <= moment < 60:
        assert piece.start - NOON == (0 if moment < 0 else 60)
    else:
        assert piece.start - 0.01 <= NOON + moment < piece.start + 1.01


def test_a_clip_joins_segments_of_any_size_and_closes_gaps(footage):
    content = clip(footage, 2.5, 61.5)
    assert levels_in(content) == pytest.approx(list(range(40, 137)), abs=1)
    assert av.open(io.BytesIO(content)).duration == 9_700_000
    assert b"moof" not in content


def test_a_clip_is_not_encoded_again(footage):
    original = footage.segments()[0].path
    stored = [bytes(packet) for packet in av.open(original).demux() if not packet.is_keyframe]
    content = clip(footage, 0, 5)
    assert all(packet in content for packet in stored[:40])


def test_an_empty_or_overlong_clip_is_refused(footage, monkeypatch):
    with pytest.raises(InputError, match="Nothing was recorded"):
        clip(footage, 20, 50)
    monkeypatch.setattr(playback, "MAX_CLIP_SECONDS", 5)
    with pytest.raises(InputError, match="at most"):
        clip(footage, 0, 100)


def test_playback_follows_a_segment_as_it_grows(tmp_path):
    footage, levels = Footage(tmp_path, ["gate"]), []
    write_segment(tmp_path, NOON, range(20, 45), is_finished=False)
    piece = piece_at(footage, NOON)
    for count, is_finished in [(25, False), (38, False), (70, False), (75, True)]:
        write_segment(tmp_path, NOON, range(20, 20 + count), is_finished=is_finished)
        while following := piece_after(footage, piece.bookmark):
            levels, piece = levels + levels_in(piece.content), following
    assert levels + levels_in(piece.content) == pytest.approx(list(range(20, 95)), abs=1)


def test_among_thousands_only_the_segments_asked_for_are_opened(tmp_path, monkeypatch):
    (one := tmp_path / "one").write_bytes(segment_content([90] * 10))
    for number in range(3000):
        os.link(one, tmp_path / segment_name("gate", NOON + 300 * number, 1, "fused", ".mp4"))
    opened, plain = [], segment_files._stated_duration
    monkeypatch.setattr(segment_files, "_stated_duration", lambda f: opened.append(f) or plain(f))
    footage = Footage(tmp_path, ["gate"])
    assert len(footage.spans(NOON + DAY, NOON + DAY + HOUR)) == 12
    assert piece_at(footage, NOON + DAY + 300).start == NOON + DAY + 300
    assert len(opened) == 12


def test_age_deletes_only_own_segments_that_have_ended(tmp_path):
    now = time.time()
    gone = [write_segment(tmp_path, now - age, [90] * 10) for age in (9 * DAY, HOUR + 5)]
    kept = [write_segment(tmp_path, now - HOUR - 1, [90] * 100)]
    kept += [write_segment(tmp_path, now - 9 * DAY, [90], name) for name in ("yard", "keep_gate")]
    (archive := Archive(tmp_path, "gate", None, HOUR)).claim("fused", ".mp4")
    assert [path.exists() for path in gone + kept] == [False, False, True, True, True]
    assert archive.oldest() == int(now - HOUR - 1)


@pytest.mark.parametrize(("text", "hours"), [("30d", 720), ("2 Weeks", 336), ("90min", 1.5)])
def test_an_age_is_read_as_people_write_it(text, hours):
    record = load_config(record={"folder": "a", "max_age": text}).record
    assert record.max_age.total_seconds() == hours * HOUR
    assert load_config(record=record.model_dump(mode="json")).record == record


@pytest.mark.parametrize("text", [30, "3m", "0d", "1 month"])
def test_an_age_that_could_be_misread_is_refused(text):
    with pytest.raises(InputError, match=r"record\.max_age"):
        load_config(record={"folder": "a", "max_age": text})
