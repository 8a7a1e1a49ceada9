"""A camera whose pictures nobody needs, in simulated time."""

import math
from dataclasses import replace

import numpy as np
import pytest

from streamfuse.capture import sparing
from tests.clips import read_frames, texture, textures
from tests.coded_camera import CODINGS, FPS, CodedCamera, write_stream

MOVING = [np.roll(texture(), number, axis=1) for number in range(150)]


def frames_of(path, needs_pictures):
    """With the camera's own times."""
    camera, frames = CodedCamera(path), []
    camera.play(
        lambda frame: frames.append(replace(frame, time=camera.gave_packets.stamp)),
        lambda: needs_pictures(len(frames)),
    )
    return frames


@pytest.mark.parametrize("coding", CODINGS)
def test_only_keyframes_are_decoded_and_the_others_keep_the_pace(tmp_path, coding):
    frames = frames_of(write_stream(tmp_path, MOVING, coding), lambda _: False)
    decoded = [number for number, frame in enumerate(frames) if not frame.is_held]
    assert decoded == list(range(0, 148, 23 if coding == "mjpeg" else 50))
    assert len(frames) >= 148
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / FPS, abs=1e-3)


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("seconds_to_catch_up", [0, math.inf])
def test_as_need_comes_and_goes_each_picture_is_right_and_soon(
    tmp_path, monkeypatch, coding, seconds_to_catch_up
):
    monkeypatch.setattr(sparing, "_CATCH_UP_SECONDS", seconds_to_catch_up)
    path = write_stream(tmp_path, MOVING, coding)
    truth, random = read_frames(path), np.random.default_rng(1)
    for _ in range(6):
        is_needed = np.cumsum(random.random(151) < 0.04) % 2 == 1
        waited = 0
        frames = frames_of(path, is_needed.__getitem__)
        for number, frame in enumerate(frames):
            due = truth[round((frame.time - frames[0].time) * FPS)]
            assert frame.is_held or np.array_equal(frame.luma, due.luma)
            waited = waited + 1 if frame.is_held and is_needed[number] else 0
            assert waited <= (2 if seconds_to_catch_up else 50)


def test_a_stream_with_rare_keyframes_is_still_looked_at(tmp_path, monkeypatch):
    monkeypatch.setattr(sparing, "_MOST_WAITING", 20)
    monkeypatch.setattr(sparing, "_CATCH_UP_SECONDS", math.inf)
    frames = frames_of(write_stream(tmp_path, MOVING[:50]), lambda _: False)
    assert [number for number, frame in enumerate(frames) if not frame.is_held] == [0, 21, 42]


def noisy(count):
    noise = np.random.default_rng(0).normal(0, 3, (count, *texture().shape))
    return list((texture() + noise).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("coding", ["h264", "mjpeg"])
@pytest.mark.parametrize(
    ("pictures", "conditions"),
    [
        (noisy(400), {"live"}),
        (textures(100) * 4, {"live"}),
        ([texture()] * 400, {"live", "frozen"}),
    ],
    ids=["still", "looped", "frozen"],
)
def test_keyframes_tell_a_working_camera_from_a_frozen_one(tmp_path, coding, pictures, conditions):
    camera, seen = CodedCamera(write_stream(tmp_path, pictures, coding)), set()
    feed = camera.feed
    camera.play(lambda _: seen.add(feed.shortfall or feed.condition), lambda: False)
    assert seen == conditions
    assert feed.interval == pytest.approx(1 / FPS, abs=1e-3)
