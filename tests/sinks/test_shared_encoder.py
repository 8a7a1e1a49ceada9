import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.config.streams import OutputSettings
from streamfuse.frame import Frame
from streamfuse.sinks.shared_encoder import SharedEncoders, Tap
from tests.clips import texture

FRAMES = [Frame(number / 25, texture(0)) for number in range(150)]
SETTINGS = OutputSettings(speed="ultrafast")


def numbers(encoded):
    return [round(each.time * 25) for each in encoded]


def test_sinks_that_agree_get_the_same_packets():
    encoders = SharedEncoders(1)
    taps, taken = [Tap(encoders) for _ in range(3)], [[], [], []]
    for frame in FRAMES[:10]:
        for tap, size, mine in zip(taps, [None, (64, 48), (32, 24)], taken, strict=True):
            mine += tap.encode(frame, 25, SETTINGS, size)
    assert encoders.count == 2
    assert all(one is other for one, other in zip(taken[0][1:], taken[1], strict=True))
    assert [mine[0].template.codec_context.width for mine in taken] == [64, 64, 32]
    assert all(mine[0].is_keyframe for mine in taken)
    for tap in taps:
        tap.close()
    assert encoders.count == 0


@given(st.integers(1, 20), st.lists(st.booleans(), min_size=40, max_size=40))
def test_a_viewer_that_joins_ahead_costs_the_recorder_no_frame(lead, turns):
    recorder, viewer = Tap(encoders := SharedEncoders(1)), Tap(encoders)
    recorded = recorder.encode(FRAMES[0], 25, SETTINGS)
    to_record, to_view, seen = iter(FRAMES[1:64]), iter(FRAMES[lead:]), []
    for is_viewers_turn in turns:
        if is_viewers_turn:
            seen += viewer.encode(next(to_view), 25, SETTINGS)
        else:
            recorded += recorder.encode(next(to_record), 25, SETTINGS)
    for frame in to_record:
        recorded += recorder.encode(frame, 25, SETTINGS)
    assert numbers(recorded) == list(range(64))
    assert not seen or seen[0].is_keyframe


@pytest.mark.parametrize("pause", [30, 140])
def test_a_sink_that_hangs_holds_up_no_other(pause):
    stuck, other = Tap(encoders := SharedEncoders(1)), Tap(encoders)
    for frame in FRAMES[:2]:
        for tap in (stuck, other):
            tap.encode(frame, 25, SETTINGS)
    for frame in FRAMES[2:pause]:
        assert numbers(other.encode(frame, 25, SETTINGS)) == [round(frame.time * 25)]
    late = stuck.encode(FRAMES[2], 25, SETTINGS)
    assert numbers(late)[-1] == pause - 1
    assert numbers(late)[0] == 2 or (late[0].is_keyframe and len(late) < 50)
