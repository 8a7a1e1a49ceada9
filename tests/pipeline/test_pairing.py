import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.frame import Frame
from streamfuse.pipeline.pairing import Timeline
from tests.clips import flat


def partners(thermal_times, fps, visible_times):
    timeline = Timeline((Frame(time, flat(0)) for time in thermal_times), fps)
    return [frame and frame.time for frame in map(timeline.at, visible_times)]


@given(st.floats(1, 120), st.floats(1, 120))
def test_the_partner_is_the_nearest_in_time(thermal_fps, visible_fps):
    thermal = [index / thermal_fps for index in range(int(3 * thermal_fps) + 1)]
    visible = [index / visible_fps for index in range(int(2 * visible_fps))]
    for time, partner in zip(visible, partners(thermal, thermal_fps, visible), strict=True):
        assert abs(partner - time) == pytest.approx(min(abs(t - time) for t in thermal), abs=1e-5)


def test_the_last_frame_lasts_one_interval():
    assert partners([0, 0.1], 10, [0.1, 0.167, 0.2]) == [0.1, 0.1, None]


def test_nothing_stale_fills_a_gap():
    assert partners([0, 0.1, 5], 10, [0.3, 2, 4.9]) == [0.1, None, 5]
