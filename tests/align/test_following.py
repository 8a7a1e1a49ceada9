"""A rig that is kept true, on a generated place whose truth is known."""

import cv2
import numpy as np
import pytest

from streamfuse.align.following import Follower
from streamfuse.align.geometry import distance, project, translation
from streamfuse.align.rig import Rig
from streamfuse.align.stillness import Stillness
from testbed.misalignment import shown_from, warped, zoom
from tests.align.world import hand_held, look, mount

FPS = 15
IR, VIS = (256, 192), (400, 300)
MOUNT = mount(1.45, 1.0, (4, -3), IR, VIS)
RIG = Rig(IR, VIS, MOUNT)
STILL = np.eye(3)


def pair(time=0.0, *, ir=STILL, vis=STILL, **scene):
    """`ir` and `vis` move each camera's picture. The mapping is then vis @ MOUNT @ inv(ir)."""
    thermal = look(0, time, homography=MOUNT @ np.linalg.inv(ir), size=IR, **scene)
    return thermal, look(1, time, homography=np.linalg.inv(vis), size=VIS, **scene)


def run(follower, start, seconds, pair_at):
    for frame in range(round(start * FPS), round((start + seconds) * FPS)):
        follower.update(*pair_at(frame / FPS), frame / FPS)
        yield frame / FPS


def settled():
    follower, pictures = Follower(RIG), pair()
    list(run(follower, 0, 1, lambda _: pictures))
    return follower


def error(follower, truth):
    return distance(truth, follower.rig.homography, IR, VIS)


@pytest.mark.parametrize("factor", [1.5, 1 / 1.4])
def test_a_zoom_is_followed_while_it_happens(factor):
    def zoomed(time):
        return zoom(VIS, np.interp(time, (1, 2.5), (1, factor)))

    follower = settled()
    for time in run(follower, 1, 3.5, lambda time: pair(vis=zoomed(time))):
        assert error(follower, zoomed(time) @ MOUNT) < 5
        assert not follower.is_contradicted
    assert error(follower, zoomed(9) @ MOUNT) < 2
    assert follower.moves == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_bump_of_either_camera_is_made_good(seed):
    rng = np.random.default_rng(seed)
    angle = rng.uniform(0, 2 * np.pi)
    bump = translation(*rng.uniform(6, 45) * np.array([np.cos(angle), np.sin(angle)]))
    ir, vis = (bump, STILL) if seed % 2 else (STILL, bump)
    follower, pictures = settled(), pair(ir=ir, vis=vis)
    list(run(follower, 1, 2, lambda _: pictures))
    assert error(follower, vis @ MOUNT @ np.linalg.inv(ir)) < 2
    assert not follower.is_contradicted


def test_a_zoom_in_the_dark_is_found_when_the_light_is_back():
    follower, (ir, vis), zoomed = settled(), pair(), pair(vis=zoom(VIS, 1.5))
    list(run(follower, 1, 3, lambda _: (ir, vis // 255)))
    list(run(follower, 4, 1, lambda _: zoomed))
    assert error(follower, zoom(VIS, 1.5) @ MOUNT) < 2


@pytest.mark.parametrize("skew", [0, 0.025])
def test_a_mount_that_moves_as_one_keeps_its_rig(skew):
    def swinging(time):
        ir = look(0, time + skew, homography=MOUNT, size=IR, pose=hand_held, walkers=2)
        return ir, look(1, time, size=VIS, pose=hand_held, walkers=2)

    follower = Follower(RIG)
    for _ in run(follower, 0, 3, swinging):
        assert follower.rig is RIG


@pytest.mark.parametrize("hindrance", ["darkness", "smoke", "lorry"])
def test_the_rig_holds_still_without_evidence(hindrance):
    rng, (ir, vis) = np.random.default_rng(0), pair()
    cloud = cv2.resize(rng.random((6, 16), np.float32), (800, 300), interpolation=cv2.INTER_CUBIC)

    def hindered(time):
        if hindrance == "darkness":
            return ir, rng.integers(0, 14, vis.shape, np.uint8)
        if hindrance == "smoke":
            return ir, (150 + 50 * cloud[:, round(40 * time) :][:, :400]).astype(np.uint8)
        return (ir, pair(vis=translation(200 * time, 0), seed=5)[1]) if time < 3 else (ir, vis)

    follower = settled()
    for _ in run(follower, 1, 3.5, hindered):
        assert follower.rig is RIG
        assert not follower.is_contradicted


def test_another_place_contradicts_until_the_view_is_back():
    follower, (ir, vis), elsewhere = settled(), pair(), pair(seed=1)[1]
    list(run(follower, 1, 3.4, lambda _: (ir, elsewhere)))
    assert follower.is_contradicted
    list(run(follower, 4.4, 1, lambda _: (ir, vis)))
    assert not follower.is_contradicted
    assert follower.rig is RIG


def test_a_still_of_two_places_contradicts_and_one_of_darkness_does_not():
    ir, vis = pair()[0], pair(seed=1)[1]
    for visible, is_contradicted in ((vis, True), (vis // 40, False)):
        follower = Follower(RIG)
        follower.update(ir, visible, 0)
        assert follower.is_contradicted is is_contradicted
        assert follower.displacement is None


@pytest.mark.parametrize("changes", [{}, {"ir": translation(4, 0)}, {"vis": translation(30, 9)}])
def test_a_still_is_aligned_as_a_videos_first_pair_is(changes):
    still, video = Follower(RIG, is_still=True), Follower(RIG)
    for follower in (still, video):
        follower.update(*pair(**changes), 0)
    assert np.array_equal(still.rig.homography, video.rig.homography)
    np.testing.assert_equal(
        *(each.displacement and vars(each.displacement) for each in (still, video))
    )


def test_a_true_rig_displaces_nothing():
    assert settled().displacement is None


def with_walker(pictures, place, parallax):
    """A warm figure at this visible pixel, which thermal sees `parallax` away."""
    outline = np.array([(0, -60), (12, -45), (24, -30), (16, 55), (2, 10), (-18, 55), (-22, -32)])
    ir, vis = (picture.copy() for picture in pictures)
    thermal = project(np.linalg.inv(MOUNT), outline + place + parallax)
    for picture, corners, level in ((ir, thermal, 255), (vis, outline + place, 10)):
        cv2.fillPoly(picture, [np.rint(16 * corners).astype(np.int32)], level, cv2.LINE_AA, 4)
    return ir, vis


@pytest.mark.parametrize("parallax", [(12, 0), (-10, 0), (0, 11)])
def test_a_near_walker_is_moved_as_a_whole_and_the_ground_stays(parallax):
    def place(time):
        return np.array([110 + 30 * time, 150])

    follower, empty = settled(), pair()
    *_, time = run(follower, 1, 3, lambda time: with_walker(empty, place(time), parallax))
    body = place(time) + np.array([(0, -50), (15, -25), (0, 0), (-14, 45), (12, 45)])
    ground = np.array([(60.0, 60), (340, 250), (80, 240)])
    assert np.abs(project(MOUNT, shown_from(follower, body)) - body - parallax).max() < 2
    assert np.abs(project(MOUNT, shown_from(follower, ground)) - ground).max() < 1.5
    assert follower.rig is RIG


def test_a_displacement_stays_the_same_under_noise():
    rng, (ir, vis) = np.random.default_rng(0), pair(vis=translation(4, 2))

    def noisy(_):
        return [cv2.add(each, rng.integers(0, 6, each.shape, np.uint8)) for each in (ir, vis)]

    follower, centre = Follower(RIG), np.array([[200.0, 150]])
    places = [shown_from(follower, centre) for _ in run(follower, 0, 3, noisy)]
    assert np.ptp(places, axis=0).max() < 0.3
    assert np.allclose(project(MOUNT, places[0]), centre - (4, 2), atol=0.7)


@pytest.mark.parametrize("shift", [(2, 0), (0, -2), (30, 9)])
def test_stillness_ends_with_a_shift_and_not_with_a_passer_by(shift):
    vis = pair()[1]
    stillness = Stillness(vis)
    assert stillness.holds_in(pair(walkers=5)[1])
    assert not stillness.holds_in(warped(vis, translation(*shift)))
