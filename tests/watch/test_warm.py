"""Watching with no model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfuse.align.displacement import Displacement
from streamfuse.align.rig import Rig
from streamfuse.config.watch import WatchSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.watch.lookout import Lookout
from streamfuse.watch.marks import marked
from streamfuse.watch.scene import Scene
from streamfuse.watch.target import Target
from testbed.datasets import still_pairs
from testbed.watch_scenes import NUISANCES, as_sent, disturbed, reports_of, walk, with_walker, yard

YARD, FPS = yard(), 8
LEFT = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
RIGHT = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def filmed(picture_at, seconds):
    return ((n / FPS, as_sent(picture_at(n / FPS))) for n in range(round(seconds * FPS)))


def stopping(time):
    return with_walker(YARD, min(30 * time - 10, 80), 120, 40) if time >= 1 else YARD


def crossing():
    return walk(YARD, 20, 120, 40, fps=FPS, seconds=6)


def events_of(footage, **settings):
    return [event for _, event in reports_of(footage, **settings) if event.phase == "end"]


@settings(max_examples=10)
@given(x=st.integers(15, 140), feet=st.integers(65, 155), height=st.integers(16, 60))
def test_a_walker_raises_one_event_within_a_second(x, feet, height):
    reports = reports_of(walk(YARD, x, feet, height, fps=FPS, seconds=2.25))
    (told, start), (_, end) = reports
    assert (start.phase, end.phase, start.id, start.kind) == ("start", "end", end.id, "warm")
    assert 1 <= start.start <= told - 0.4
    assert told <= 2
    left, top, width, tall = end.box
    assert left <= x + 0.8 * height * (end.best - 1) <= left + width
    assert top + tall == pytest.approx(feet, abs=0.3 * height)


@pytest.mark.parametrize("nuisance", NUISANCES, ids=lambda nuisance: nuisance.__name__)
def test_a_nuisance_raises_nothing(nuisance):
    assert reports_of(disturbed(YARD, nuisance, seed=1, fps=5)) == []


def test_the_walker_at_the_camp_is_found_after_each_jump(shared):
    footage = [(n / 2, pair.ir) for n, pair in enumerate(still_pairs("tno_nato_camp"))]
    assert [event.start for event in events_of(footage)] == pytest.approx([0, 4, 9], abs=0.5)


def test_one_who_stops_stays_a_target_through_a_shutter_and_a_gain_jump():
    def picture_at(time):
        if 8 < time < 10:
            return np.full_like(YARD, 90)
        return stopping(time) * (1.3 if time >= 10 else 1)

    (event,) = events_of(filmed(picture_at, 30))
    assert event.end > 29.5


def test_what_stays_for_long_becomes_scenery():
    (event,) = events_of(filmed(stopping, 14), forget_after=5)
    assert 6 < event.end < 10


def test_the_place_that_somebody_has_left_is_no_target():
    events = events_of(filmed(lambda time: with_walker(YARD, 120 + 40 * time, 120, 40), 7))
    assert [event.end < 2.5 for event in events] == [True]


def test_a_moving_camera_is_reported_and_watching_resumes():
    lookout, problems, found = Lookout(WatchSettings(), "gate"), [], []
    for time, picture in filmed(lambda time: np.roll(YARD, round(50 * min(time, 3)), 1), 10):
        if time > 8:
            picture = as_sent(with_walker(picture.astype(np.float32), 30 * time - 200, 120, 40))
        found += [time] * len(lookout(Scene(time, (200, 160), picture)))
        problems += lookout.problems
    assert "camera is moving" in problems[0]
    assert lookout.problems == []
    assert 8 < found[0] < 9


def test_each_zone_has_its_own_event():
    zones = [{"name": "left", "polygon": LEFT}, {"name": "right", "polygon": RIGHT}]
    left, right = events_of(crossing(), zones=[*zones, {"name": "cars", "kinds": ["vehicle"]}])
    assert (left.zone, right.zone) == ("left", "right")
    assert (left.end, right.start) == pytest.approx((3.5, 3.5), abs=0.3)


def test_an_excluded_area_a_least_size_and_a_least_duration():
    assert [round(event.start, 1) > 3.3 for event in events_of(crossing(), exclude=[LEFT])] == [1]
    assert events_of(crossing(), min_size=60) == []
    assert events_of(crossing(), min_duration=5.5) == []


def test_zones_change_during_a_run_and_bad_ones_change_nothing():
    lookout = Lookout(WatchSettings(), "gate")
    lookout.set_zones([{"name": "right", "polygon": RIGHT}])
    with pytest.raises(InputError, match="fractions of the picture"):
        lookout.set_zones([{"name": "pixels", "polygon": [[0, 0], [200, 0], [200, 100]]}])
    for time, picture in crossing():
        lookout(Scene(time, (200, 160), picture))
    assert [target.zones for target in lookout.targets] == [("right",)]


def test_a_box_is_in_the_output_s_pixels():
    lookout = Lookout(WatchSettings(), "gate")
    rig = Rig((200, 160), (800, 500), np.array([[3, 0, 70], [0, 3, 0], [0, 0, 1.0]]))
    for time, picture in filmed(stopping, 5):
        scene = Scene(time, (700, 480), picture, rig, corner=(20, 0), panel=(700, 0, 350, 240))
        lookout(scene)
    ((x, y, width, height),) = [target.box for target in lookout.targets]
    assert (x + width / 2, y, height) == pytest.approx((845, 120, 60), abs=4)
    assert np.array_equal(scene.laid_over(picture)[:480:3, 50:650:3], picture)
    near = replace(scene, displacement=Displacement(np.full((2, 2, 2), 6, np.float32), np.eye(3)))
    assert np.array_equal(near.laid_over(picture)[6:, 6:], scene.laid_over(picture)[:-6, :-6])
    box = np.array([[10, 20, 30, 40]])
    assert near.boxes_from_thermal(box) == pytest.approx(scene.boxes_from_thermal(box) + 6)


def test_a_zone_at_its_temperature_raises_one_event_and_a_dead_pixel_none():
    zones = [{"name": "left", "polygon": LEFT}, {"name": "right", "polygon": RIGHT, "hot": 200}]
    events = []
    lookout = Lookout(WatchSettings(hot=80, zones=zones), "gate", on_event=events.append)
    for time, picture in filmed(lambda _: YARD, 10):
        celsius = np.full(YARD.shape, 20, np.float32)
        celsius[5, 5], celsius[100:, :10] = 500, np.nan
        celsius[40:50, 30:40] = celsius[40:50, 150:160] = (
            80.5 + np.sin(9 * time) if time < 6 else 30
        )
        lookout(Scene(time, (200, 160), picture, celsius=celsius))
    (event,) = [each for each in events if each.phase == "end"]
    assert (event.kind, event.zone, event.box) == ("hot", "left", (30, 40, 10, 10))
    assert (event.celsius, event.end) == pytest.approx((81.5, 5.9), abs=0.1)


def test_a_limit_without_degrees_is_a_problem():
    lookout = Lookout(WatchSettings(hot=80), "gate")
    lookout(Scene(0, (200, 160), as_sent(YARD)))
    assert "needs temperatures" in lookout.problems[0]


@pytest.mark.parametrize(
    ("zone", "is_deaf"),
    [
        ({"kinds": ["person", "vehicle"]}, True),
        ({"kinds": ["hot"]}, True),
        ({"kinds": ["hot"], "hot": 80}, False),
        ({"kinds": ["person", "warm"]}, False),
    ],
)
def test_a_zone_that_could_never_raise_an_event_is_a_problem(zone, is_deaf):
    lookout = Lookout(WatchSettings(zones=[{"name": "drive", **zone}]), "gate")
    lookout(Scene(0, (200, 160), as_sent(YARD), celsius=np.zeros((160, 200), np.float32)))
    assert ["zone 'drive'" in problem for problem in lookout.problems] == [True] * is_deaf


@given(
    size=st.tuples(st.integers(16, 41), st.integers(16, 41)),
    box=st.tuples(*[st.integers(0, 15)] * 2, *[st.integers(1, 50)] * 2),
    channels=st.sampled_from([(), (3,)]),
)
def test_marks_fit_any_picture_and_leave_the_original(size, box, channels):
    frame = Frame.from_array(np.random.default_rng(0).integers(0, 99, size + channels, np.uint8))
    before = frame.to_rgb()
    after = marked(frame, [Target(1, "warm", box, (), 0, 0)]).to_rgb()
    assert np.array_equal(frame.to_rgb(), before)
    assert after.shape == before.shape
    assert after[..., 0].max() > 200


def test_outlines_hide_nobody_in_a_group():
    frame = Frame.from_array(np.full((120, 160), 90, np.uint8))
    group = [Target(x, "person", (x, 30, 16, 50), (), 0, 0) for x in (40, 50, 62)]
    car = Target(1, "vehicle", (10, 4, 140, 110), (), 0, 0)
    luma = marked(frame, [*group, car]).luma
    assert (luma[30:80, 40:78] == 90).all()
    assert (luma[26, 40:78] > 200).all()
