import logging

import av
import cv2
import numpy as np
import pytest

from streamfuse.align.geometry import distance, resizing, translation
from streamfuse.capture import open_source
from streamfuse.config.job import load_config
from streamfuse.errors import InputError
from streamfuse.pipeline.alignment.resolve import resolve_alignment
from streamfuse.pipeline.alignment.sampling import Sampler
from tests.align.world import IR_SIZE, MOUNT, VIS_SIZE, Camera


@pytest.fixture(autouse=True)
def notices(caplog):
    caplog.set_level(logging.INFO, "streamfuse")


def resolve(ir, vis, **align):
    return resolve_alignment(ir, vis, load_config(align=align))


def error(settings, truth):
    return distance(truth, np.array(settings.homography), settings.ir_size, settings.vis_size)


def record(path, camera):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", camera.fps, {"preset": "superfast", "g": "25"})
        codec = stream.codec_context
        codec.height, codec.width = next(camera.frames()).luma.shape
        for frame in camera.frames():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.luma, "gray")))
        container.mux(stream.encode())
    return open_source(path)


def test_registered_video_is_known_from_its_first_frames(caplog):
    ir = Camera(0, 60, homography=translation(6, 3), size=VIS_SIZE, walkers=3)
    vis = Camera(1, 60, walkers=3)
    settings = resolve(ir, vis)
    assert (settings.homography, settings.ir_size, settings.offset) == (None, None, 0)
    assert ir.reads == vis.reads < 40
    assert "taken as registered" in caplog.text


@pytest.mark.parametrize("late", [0, 0.4, 2])
def test_registered_video_is_searched_in_time_only_if_its_motion_is_out_of_step(late):
    ir = Camera(0, 7, start=late, homography=np.eye(3), size=VIS_SIZE, walkers=3)
    settings = resolve(ir, Camera(1, 7, walkers=3))
    assert settings.homography is None
    assert settings.offset == (pytest.approx(late, abs=0.03) if late else 0)
    assert (ir.reads > 100) == bool(late)


@pytest.mark.parametrize(("rest", "late"), [(4, 1.5), (4, 0), (18, -1.5)])
def test_the_offset_is_found_after_a_motionless_opening(rest, late):
    ir = Camera(0, rest + 7, fps=10, homography=np.eye(3), size=VIS_SIZE, walkers=3)
    vis = Camera(1, rest + 7, fps=10, walkers=3)
    for camera, lead in ((ir, late), (vis, 0)):
        moving, resting = camera._look, camera._look(0)
        camera._look = lambda time, moving=moving, resting=resting, first=rest - lead: (
            moving(time - first) if time > first else resting
        )
    assert resolve(ir, vis, max_offset=3).offset == (pytest.approx(late, abs=0.03) if late else 0)


def test_motion_that_no_offset_explains_is_warned_of(caplog):
    ir = Camera(0, 4, start=50, homography=np.eye(3), size=VIS_SIZE, walkers=3)
    assert resolve(ir, Camera(1, 4, walkers=3)).offset == 0
    assert "give --offset" in caplog.text


def test_a_black_opening_needs_no_search():
    ir = Camera(0, 60, homography=np.eye(3), size=VIS_SIZE, walkers=3)
    lit = ir._look
    ir._look = lambda time: lit(time) * (time > 0.5)
    assert resolve(ir, Camera(1, 60, walkers=3)).homography is None
    assert ir.reads < 80


def test_the_same_size_is_corrected_beyond_10_px(caplog):
    truth = translation(12, 0)
    assert error(resolve(Camera(0, homography=truth, size=VIS_SIZE), Camera(1)), truth) < 0.5
    assert "moved by 12 px" in caplog.text


def test_the_same_shape_is_corrected_by_less():
    truth = translation(5, 0) @ resizing((160, 90), VIS_SIZE)
    assert error(resolve(Camera(0, homography=truth, size=(160, 90)), Camera(1)), truth) < 0.5


def test_the_same_shape_with_no_answer_is_taken_as_registered(caplog):
    settings = resolve(Camera(0, size=(160, 90), seed=1), Camera(1))
    assert settings.homography is None
    assert "does not confirm" in caplog.text


def test_another_shape_with_no_answer_stops():
    with pytest.raises(InputError, match=r"differ in shape.*align --web.*--ir-crop.*--align off"):
        resolve(Camera(0, seed=1), Camera(1))


def test_off_reads_nothing():
    ir = Camera(0, 5)
    assert resolve(ir, Camera(1, 5), mode="off", offset=1).offset == 1
    assert ir.reads == 0


def test_a_rig_is_used_with_no_search():
    ir = Camera(0, 5, seed=1)
    assert error(resolve(ir, Camera(1, 5), homography=MOUNT), MOUNT) < 1e-6
    assert ir.reads == 1


def test_an_offset_set_by_hand_wins():
    settings = resolve(Camera(0, 4, start=1, walkers=3), Camera(1, 4, walkers=3), offset=0.25)
    assert settings.offset == 0.25
    assert error(settings, MOUNT) < 1


def test_the_offset_is_found_with_the_mapping(caplog):
    settings = resolve(Camera(0, 7, fps=9, start=1.5, walkers=3), Camera(1, 7, walkers=3))
    assert settings.offset == pytest.approx(1.5, abs=0.02)
    assert "Aligned in time" in caplog.text


def test_a_lens_is_allowed_for_in_the_search():
    matrix, bend = np.array([[170, 0, 80], [0, 170, 64], [0, 0, 1.0]]), np.array([-0.3, 0.1, 0, 0])
    pixels = np.stack(np.meshgrid(*map(np.arange, IR_SIZE)), -1).astype(np.float32)
    ideal = cv2.undistortPoints(pixels.reshape(-1, 1, 2), matrix, bend, P=matrix) + 20
    wide = Camera(0, homography=MOUNT @ translation(-20, -20), size=(200, 168))
    straight = wide._look
    wide._look = lambda time: cv2.remap(straight(time), ideal.reshape(pixels.shape), None, 1)
    settings = resolve(wide, Camera(1), ir_lens={"camera_matrix": matrix, "distortion": bend})
    assert error(settings, MOUNT) < 0.5


def test_drift_is_followed_through_long_files(tmp_path):
    ir = record(tmp_path / "ir.mkv", Camera(0, 80, fps=6, start=2, drift=0.003, walkers=3))
    vis = record(tmp_path / "vis.mp4", Camera(1, 80, fps=10, walkers=3))
    settings = resolve(ir, vis, homography=MOUNT, offset="auto", max_offset=5)
    assert [settings.visible_time(0), settings.visible_time(80)] == pytest.approx(
        [2, 82.24], abs=0.03
    )


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
def test_seeking_gives_the_frames_and_times_of_reading_through(tmp_path, suffix):
    source = record(tmp_path / f"ir{suffix}", Camera(0, 12, fps=10, size=(48, 48), walkers=9))
    time, picture = next(Sampler(source).pictures(9.05))
    expected = next(frame for frame in source.frames() if frame.time >= 9.05)
    assert time == pytest.approx(expected.time)
    assert np.array_equal(picture, expected.luma)
