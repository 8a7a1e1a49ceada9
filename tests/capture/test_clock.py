from datetime import UTC, datetime
from itertools import accumulate
from math import floor
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.capture.clock import clock_offset, read_clock, time_in_name
from streamfuse.errors import InputError

NOON = datetime(2024, 3, 9, 12, 30, 45, tzinfo=UTC).timestamp()


def starts(lengths, name=None, tag=None, clock="auto"):
    stamps = {"name": name or [None], "tag": tag or [None]}
    reading = read_clock(stamps, lengths, clock, "card")
    return reading and pytest.approx(reading.starts, abs=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "2024_0309_123045_001F",
        "20240309_123045_NF",
        "NO20240309-123045-000123F",
        "REC_2024_03_09_12_30_45_F",
        "2024-03-09_12-30-45-front",
        "240309_123045_012_FH",
        "20240309123045_000001",
        "FILE240309-123045",
    ],
)
def test_time_in_a_name(name):
    assert time_in_name(name) == NOON


@pytest.mark.parametrize("name", ["GRMN0012", "0111_1716", "20241399_123045", "clip 123456789"])
def test_no_time_in_a_name(name):
    assert time_in_name(name) is None


@given(st.floats(0, 0.98), st.lists(st.integers(600, 5400), min_size=2, max_size=40))
def test_rounded_stamps_make_no_gap_and_lose_no_frame(phase, frames):
    lengths = [count / 29.97 for count in frames]
    true = list(accumulate(lengths, initial=0))[:-1]
    assert true == starts(lengths, name=[floor(NOON + phase + start) for start in true])


@pytest.mark.parametrize(
    ("lengths", "stamps", "expected"),
    [
        ([60] * 4, [0, 61, 120, 181], [0, 60, 120, 180]),  # jitter
        ([61] * 3, [0, 60, 120], [0, 60, 120]),  # a second is repeated
        ([60.5] * 6, [0, 60, 120, 180, 240, 300], [0, 60, 120, 180, 240, 300]),
        ([60] * 6, [0, 60, 120, 182, 242, 302], [0, 60, 120, 182, 242, 302]),
        ([60] * 3, [0, 60, 122], [0, 60, 122]),
        ([60.3] * 3, [0, 60, 181], [0, 60.3, 180.9]),  # a clip is missing
        ([59] * 3, [0, 60, 120], [0, 60, 120]),  # a second is lost
        ([60] * 3, [0, 60, 50_000], [0, 60, 50_000]),  # parked
        ([2, 2], [0, 3], [0, 3]),
        ([2, 2], [0.5, 2.8], [0, 2.3]),  # fine stamps are taken at their word
        ([60, 60, 23], [60, 120, 143], [0, 60, 120]),  # they mark the ends
        ([23, 60, 60], [23, 83, 143], [0, 23, 83]),
        ([60] * 3, [120, 0, 60], [120, 0, 60]),
    ],
)
def test_places(lengths, stamps, expected):
    assert expected == starts(lengths, tag=stamps)


@pytest.mark.parametrize("tags", [[7, 7, 7], [0, 4, 9]])
def test_times_of_copying_or_converting_are_not_believed(tags):
    assert starts([60] * 3, tag=tags) is None
    assert starts([60] * 3, name=[0, 60, 200], tag=tags) == [0, 60, 200]


def test_tags_win_when_summer_time_ends_in_the_names(caplog):
    assert starts([60] * 3, name=[3540, 0, 60], tag=[0, 60, 120]) == [0, 60, 120]
    assert "disagree" in caplog.text


def test_a_clock_can_be_named():
    assert starts([60, 30], name=[0, 60], tag=[60, 100], clock="tag-end") == [0, 70]
    assert starts([60, 30], name=[0, 60], clock="none") is None
    with pytest.raises(InputError, match="creation_time"):
        starts([60, 30], name=[0, 60], clock="tag")


@pytest.mark.parametrize(
    ("thermal", "visible", "offset"),
    [
        ({"name": 90}, {"name": 0}, 90),
        ({"tag": -7200 - 40}, {"name": 0}, -40),
        ({"tag": 19_800 + 5}, {"tag": 0}, 5),
        ({"name": 1200}, {"name": 0}, 1200),
        ({"tag": 1e8}, {"name": 0}, 0),
        ({}, {"name": 0}, 0),
    ],
)
def test_the_two_cameras_clocks(thermal, visible, offset):
    drives = (
        SimpleNamespace(began=began, is_drive=True, duration=3000, lost_start=0.0)
        for began in (thermal, visible)
    )
    found = clock_offset(*drives)
    assert (found, type(found)) == (offset, float)  # A config takes only a float for an offset.


@pytest.mark.parametrize(
    ("apart", "seconds", "spans", "offset"),
    [
        (1700, 900, [(0, 3600)], 1700),  # switched on when the fog came
        (86_520, 1500, [(0, 1800), (86_500, 88_300)], 86_520),  # the next day's commute
        (3610, 10_000, [(0, 10_000)], 10),  # one camera is on summer time
        (3610, 1500, [(0, 1800), (30_000, 31_800)], 10),
    ],
)
def test_a_time_zone_is_assumed_only_where_it_fits_better(apart, seconds, spans, offset):
    thermal = SimpleNamespace(began={"name": apart}, is_drive=False, duration=seconds)
    card = SimpleNamespace(began={"name": 0}, is_drive=True, duration=spans[-1][1], spans=spans)
    assert clock_offset(thermal, card) == offset
