import numpy as np
import pytest

from streamfuse.config.thermal import ThermalSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.prepare.profiles import Profile
from streamfuse.prepare.thermal import ThermalDecoder


def cut(frame, name="auto"):
    return Profile(name, lambda message: None)(frame).luma


@pytest.mark.parametrize("on_top", [False, True])
@pytest.mark.parametrize(
    ("name", "width", "height", "rows"),
    [
        ("boson", 640, 512, 2),
        ("boson", 320, 256, 2),
        ("lepton", 160, 120, 2),
        ("lepton", 80, 60, 3),
    ],
)
def test_telemetry_is_cropped_from_either_end(scene, name, width, height, rows, on_top):
    picture = scene(width, height).astype(np.uint16) + 8000
    telemetry = np.zeros((rows, width), np.uint16)
    telemetry[0, :20] = 58000
    frame = Frame(0, np.vstack([telemetry, picture] if on_top else [picture, telemetry]))
    assert np.array_equal(cut(frame), picture)
    assert np.array_equal(cut(frame, name), picture)
    assert cut(frame, "none") is frame.luma
    assert cut(Frame(0, picture), name) is picture


def test_a_profile_that_does_not_suit_the_size_is_refused(scene):
    with pytest.raises(InputError, match=r"thermal\.profile is boson.*160×120"):
        cut(Frame(0, scene()), "boson")


def split_frame(scene, step):
    """The 8-bit picture, its counts, and both as the camera sends them."""
    picture = scene(256, 192)
    noise = np.random.default_rng(0).normal(0, 3, picture.shape)
    counts = ((18500 + 6.0 * picture + noise) // step * step).astype("<u2")
    return picture, counts, np.vstack([picture + np.uint16(0x8000), counts])


def as_yuyv(words):
    return words.view(np.uint8).reshape(384, 256, 2)


@pytest.mark.parametrize("step", [1, 4])
def test_the_16_bit_half_survives_lossless_recording(scene, recorded, step):
    _, counts, words = split_frame(scene, step)
    [frame] = recorded([as_yuyv(words)], "yuyv422", "ffv1", "yuv422p")
    assert np.array_equal(cut(frame), counts)
    assert np.array_equal(cut(Frame(0, words)), counts)


@pytest.mark.parametrize("name", ["auto", "p2pro"])
@pytest.mark.parametrize(
    ("codec", "stored", "options"),
    [
        ("libx264", "yuv420p", {}),
        ("libx264", "yuv422p", {"crf": "23"}),
        ("libx264", "yuv422p", {"crf": "8"}),
        ("libx264", "yuv444p", {}),
        ("mjpeg", "yuvj422p", {"qmax": "2"}),
        ("ffv1", "yuv420p", {}),
        ("ffv1", "gray", {}),
        ("ffv1", "bgr0", {}),
    ],
)
def test_the_upper_half_is_used_after_lossy_recording(
    scene, recorded, name, codec, stored, options
):
    picture, _, words = split_frame(scene, 4)
    [frame] = recorded([as_yuyv(words)], "yuyv422", codec, stored, **options)
    upper = cut(frame, name)
    assert (upper.shape, upper.dtype) == ((192, 256), np.uint8)
    assert np.corrcoef(upper.ravel(), picture.ravel())[0, 1] > 0.99


def test_blank_frames_at_the_start_do_not_cost_the_depth(scene, recorded):
    _, counts, words = split_frame(scene, 4)
    images = [as_yuyv(np.full_like(words, 0x8000)), as_yuyv(words)]
    profile = Profile("auto", lambda message: None)
    blank, first = map(profile, recorded(images, "yuyv422", "ffv1", "yuv422p"))
    assert blank.luma.shape == (192, 256)
    assert np.array_equal(first.luma, counts)


def test_an_ordinary_picture_of_the_split_size_stays_whole(scene, recorded):
    picture = scene(256, 384)
    for frame in Frame(0, picture), Frame(0, picture * np.uint16(9)), *recorded([picture], "gray"):
        assert cut(frame) is frame.luma


def test_a_real_tc001_frame(shared, recorded):
    [path] = (shared / "data/thermal_raw/tc001").iterdir()
    words = np.fromfile(path, "<u2", offset=8).reshape(384, 256)
    [frame] = recorded([as_yuyv(words)], "yuyv422", "ffv1", "yuv422p")
    celsius = cut(frame, "tc001") / 64 - 273.15
    assert (round(celsius.min()), round(celsius.max())) == (16, 45)
    assert np.array_equal(cut(Frame(0, words)), cut(frame))
    [frame] = recorded([as_yuyv(words)], "yuyv422", "libx264", "yuv422p")
    assert np.abs(cut(frame) - (words[:192] & 255).astype(int)).mean() < 3


@pytest.mark.parametrize(("words", "step"), [((1, 1), 0.01), ((1, 0), 0.1), ((0, 0), None)])
def test_a_leptons_telemetry_says_whether_its_counts_are_kelvin(scene, words, step):
    counts = (scene() / 10 + 283.15) / (step or 0.04)
    telemetry = np.zeros(320)
    telemetry[208:210] = words
    sent = np.rint(np.vstack([counts, telemetry.reshape(2, 160)])).astype(np.uint16)
    celsius = ThermalDecoder()(Frame(0, sent)).celsius
    assert np.abs(celsius - 10 - scene() / 10).max() < step if step else celsius is None


def test_a_tc001_and_a_camera_with_a_stated_step_give_degrees(scene):
    celsius = 10 + scene(256, 192) / 10
    counts = np.rint((celsius + 273.15) * 64).astype(np.uint16)
    split = Frame(0, np.vstack([0x8000 + scene(256, 192).astype(np.uint16), counts]))
    assert np.abs(ThermalDecoder()(split).celsius - celsius).max() < 0.01
    assert ThermalDecoder()(Frame(0, counts)).celsius is None
    stated = ThermalDecoder(ThermalSettings(kelvin_per_count=1 / 64, masks=[(0, 0, 20, 20)]))
    measured = stated(Frame(0, counts)).celsius
    assert np.isnan(measured[:20, :20]).all()
    assert np.abs(measured - celsius)[30:].max() < 0.01
