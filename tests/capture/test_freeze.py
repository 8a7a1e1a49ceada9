from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfuse.capture.freeze import FreezeWatch
from streamfuse.frame import Frame
from tests.clips import flat, texture

FPS = 10


def noisy(count):
    noise = np.random.default_rng(0).normal(0.5, 0.5, (count, 96, 128))
    return list((texture(0, 128, 96) + noise).clip(0, 255).astype(np.uint8))


def through_h264(pictures, gop):
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt = 128, 96, "yuv420p"
    encoder.time_base, encoder.thread_count = Fraction(1, FPS), 1
    encoder.options = {"preset": "veryfast", "tune": "zerolatency", "crf": "28", "g": str(gop)}
    for number, luma in enumerate(pictures):
        picture = av.VideoFrame.from_ndarray(np.vstack([luma, flat(128, 128, 48)]), "yuv420p")
        picture.pts = number
        for packet in encoder.encode(picture):
            yield from ((each.to_ndarray()[:96], each.key_frame) for each in decoder.decode(packet))


def verdicts(stream):
    watch, frozen = FreezeWatch(), []
    for number, (luma, is_keyframe) in enumerate(stream):
        watch.see(Frame(number / FPS, luma), is_keyframe=is_keyframe)
        frozen.append(watch.is_frozen)
    return frozen


def test_a_shutter_is_no_freeze_but_longer_is_until_the_picture_changes():
    one, two, three = noisy(3)
    frozen = verdicts((luma, True) for luma in [one] * 35 + [two] * 60 + [three])
    assert np.flatnonzero(frozen).tolist() == list(range(86, 95))


def test_darkness_is_no_freeze():
    assert not any(verdicts([(flat(16), True)] * 100))


@pytest.mark.parametrize("gop", [10, 100])
def test_a_still_scene_through_h264_is_no_freeze(gop):
    assert not any(verdicts(through_h264(noisy(320), gop)))


def test_a_frozen_picture_through_h264_is_one():
    assert all(verdicts(through_h264(noisy(1) * 200, 10))[-30:])


def test_a_stream_without_keyframes_gets_a_minute():
    assert verdicts([(texture(), False)] * 610).index(True) == 601


def with_clock(pictures, row=12):
    for number, luma in enumerate(pictures):
        yield cv2.putText(luma.copy(), f"21:53:{number // FPS:02}", (4, row), 0, 0.35, 255)


def through_mjpeg(pictures):
    return ((cv2.imdecode(cv2.imencode(".jpg", luma)[1], 0), True) for luma in pictures)


CODECS = pytest.mark.parametrize(
    "coded",
    [lambda pictures: through_h264(pictures, 10), through_mjpeg],
    ids=["h264", "mjpeg"],
)


@CODECS
@pytest.mark.parametrize("row", [12, 92])
def test_a_picture_frozen_behind_a_clock_is_a_freeze_until_it_moves(coded, row):
    pictures = noisy(30) + noisy(1) * 270 + [texture(1, 128, 96)] * 20
    frozen = verdicts(coded(with_clock(pictures, row)))
    assert (any(frozen[:80]), all(frozen[250:300]), any(frozen[306:])) == (False, True, False)


@CODECS
def test_a_still_scene_with_a_clock_and_shutters_is_no_freeze(coded):
    pictures = noisy(300)
    for start in range(40, 300, 50):
        pictures[start : start + 30] = [pictures[start]] * 30
    assert not any(verdicts(coded(with_clock(pictures))))


@CODECS
def test_slow_movement_shows_that_a_camera_without_noise_is_live(coded):
    scene = texture(0, 128, 96)
    pictures = (cv2.circle(scene.copy(), (10 + n // 5, 48), 3, 255, -1) for n in range(300))
    assert not any(verdicts(coded(with_clock(pictures))))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(16, 99)] * 2), min_size=1, max_size=3), st.booleans())
def test_noise_is_live_at_any_size_and_depth(sizes, is_deep):
    random, (kind, level) = np.random.default_rng(0), (np.uint16, 8000) if is_deep else ("u1", 99)
    pictures = (
        (level + np.arange(size[1]) + random.integers(2, size=size)).astype(kind)
        for size in sizes
        for _ in range(70)
    )
    assert not any(verdicts((luma, True) for luma in pictures))
