"""USB cameras: real PyAV over a stand-in for Linux's driver, and mocks of the other systems."""

import errno
import subprocess
import sys
from itertools import islice
from pathlib import Path
from shutil import which

import av
import cv2
import numpy as np
import psutil
import pytest
from av.device import DeviceInfo

from streamfuse.capture import CameraLostError, open_live_source, usb, usb_camera, usb_reader
from streamfuse.config.streams import SourceSettings
from streamfuse.errors import InputError
from streamfuse.pipeline import load_config
from streamfuse.pipeline.probe import probe_source


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if sys.platform != "linux" or not which("g++"):
        pytest.skip("needs Linux and g++")
    library = tmp_path_factory.mktemp("v4l2") / "stand_in.so"
    source = Path(__file__).with_name("v4l2_stand_in.cpp")
    subprocess.run(["g++", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


@pytest.fixture
def plug_in(driver, tmp_path, monkeypatch):
    """Gives a camera that offers `formats` and follows `script`, as v4l2_stand_in.cpp explains."""
    (tmp_path / "lock").touch()
    (tmp_path / "video").symlink_to("/dev/null")
    monkeypatch.setenv("LD_PRELOAD", str(driver))
    monkeypatch.setenv("V4L2_LOCK", str(tmp_path / "lock"))

    def plug_in(formats="Y16 ", script="f", frame=None, timeout=3, **settings):
        monkeypatch.setenv("V4L2_FORMATS", formats)
        monkeypatch.setenv("V4L2_SCRIPT", script)
        if frame is not None:
            (tmp_path / "frame").write_bytes(frame)
            monkeypatch.setenv("V4L2_FRAME", str(tmp_path / "frame"))
        location = f"usb:{tmp_path / 'video'}"
        return open_live_source(location, SourceSettings(**settings), timeout=timeout)

    return plug_in


def frames_until(camera, cause):
    frames = []
    with pytest.raises(CameraLostError, match=cause):
        frames.extend(camera.frames())
    return frames


def numbers(frames):
    return [np.unique(frame.luma & 255).item() for frame in frames]


@pytest.mark.parametrize(
    ("fourcc", "name"), [("Y16 ", "gray16"), ("GREY", "gray"), ("YU12", None), ("YUYV", "YUYV")]
)
def test_frames_outlive_an_unplugged_camera(plug_in, fourcc, name):
    camera = plug_in(fourcc, "f" * 12 + "u", pixel_format=name, size="64x48")
    frames = frames_until(camera, "No such device")
    assert numbers(frames) == list(range(12))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) / 50)


def test_raw_counts_arrive_unchanged(plug_in):
    counts = np.random.default_rng(0).integers(0, 1 << 16, (48, 64), np.uint16)
    camera = plug_in("YU12Y16 ", frame=counts.tobytes(), pixel_format="Y16")
    assert np.array_equal(next(camera.frames()).luma, counts)
    facts = probe_source(camera, load_config())
    assert (facts["bits"], facts["codec"], facts["fps"]) == (16, "rawvideo, gray16le", 50)


def test_swapped_colour_planes_are_put_in_order(plug_in):
    planes = bytes([100] * 3072 + [200] * 768 + [50] * 768)
    blue, red = next(plug_in("YV12", frame=planes).frames()).chroma
    assert (blue.mean(), red.mean()) == (50, 200)


def test_corrupt_and_short_buffers_cost_only_themselves(plug_in):
    frames = frames_until(plug_in(script="cffhffffffcffchfu"), "No such device")
    assert numbers(frames) == [1, 2, 4, 5, 6, 7, 8, 9, 11, 12, 15]


def test_mjpeg_goes_on_after_damage(plug_in):
    jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), 90, np.uint8))[1].tobytes()
    camera = plug_in("YUYVMJPG", "hffffffchffu", jpeg, pixel_format="MJPG")
    assert numbers(frames_until(camera, "No such device")) == [90] * 8


def test_a_camera_that_sends_only_damage_says_so(plug_in):
    assert len(frames_until(plug_in(script="f" * 8 + "c", timeout=1), "only damaged")) == 8


@pytest.mark.parametrize("good_frames", [0, 10])
def test_a_stalled_camera_is_given_up_and_can_be_opened_again(plug_in, monkeypatch, good_frames):
    monkeypatch.setattr("streamfuse.capture.camera._LEAST_OPENING_SECONDS", 0)
    camera = plug_in(script="f" * good_frames + "s", timeout=1)
    assert len(frames_until(camera, "does not answer")) == good_frames
    assert numbers(islice(plug_in().frames(), 2)) == [0, 1]


def test_a_camera_is_held_only_while_it_is_read(plug_in):
    before = set(psutil.Process().children())
    frames = plug_in().frames()
    next(frames)
    frames_until(plug_in(), "it is in use")
    frames.close()
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pixel_format": "gray16le"}, "asked for gray16le, but gives 64x48 yuyv422"),
        ({"size": "640x512"}, "asked for 640x512, but gives 64x48 yuyv422"),
        ({"pixel_format": "mjpeg"}, "does not offer"),
        ({"pixel_format": "nonsense"}, "does not offer"),
    ],
)
def test_no_other_mode_passes_for_the_one_asked_for(plug_in, settings, cause):
    with pytest.raises(InputError, match=cause):
        next(plug_in("YUYV", **settings).frames())


def test_another_rate_is_reported_and_a_swapped_camera_is_waited_out(plug_in, caplog):
    camera = plug_in(pixel_format="y16", fps=9)
    next(camera.frames())
    assert "gives 50 frames a second, not 9" in caplog.text
    plug_in("YUYV")
    frames_until(camera, "asked for gray16le")


@pytest.mark.parametrize(
    ("number", "cause"), [(errno.ENOSPC, "bandwidth.*mjpeg"), (errno.EACCES, "group `video`")]
)
def test_a_failure_to_start_is_explained(plug_in, monkeypatch, number, cause):
    monkeypatch.setenv("V4L2_ERRNO", str(number))
    frames_until(plug_in(), cause)


def test_a_camera_that_comes_late_is_read(plug_in, tmp_path):
    for name in ("/dev/v4l/by-id/usb-absent", "/dev/absent-thermal"):
        frames_until(open_live_source(name), "There is no camera")
    camera = plug_in()
    (tmp_path / "video").rename(tmp_path / "unplugged")
    frames_until(camera, "There is no camera")
    (tmp_path / "unplugged").rename(tmp_path / "video")
    assert next(camera.frames()).width == 64


def test_a_device_that_is_no_camera_is_refused():
    with pytest.raises(InputError, match="not a camera"):
        next(usb_camera.UsbCamera("/dev/null", SourceSettings(), 3).frames())


def on_system(monkeypatch, interface, devices):
    listed = [DeviceInfo(name, text, False, ["video"]) for name, text in devices.items()]
    monkeypatch.setattr(usb, "interface", lambda: interface)
    monkeypatch.setattr(av, "enumerate_input_devices", lambda _: listed)


@pytest.mark.parametrize(
    ("interface", "names", "pattern"),
    [
        ("dshow", ["@device_a", "@device_b", "@device_c"], "video={}"),
        ("avfoundation", "012", "{}:none"),
    ],
)
def test_cameras_of_one_name_are_told_apart(monkeypatch, interface, names, pattern):
    on_system(monkeypatch, interface, dict(zip(names, ["USB Cam", "USB Cam", "USB"], strict=True)))
    expected = [pattern.format(name) for name in names]
    assert [usb.device_name(each.source) for each in usb.list_cameras()] == expected
    assert [usb.device_name(index) for index in "012"] == expected
    with pytest.raises(InputError, match=f"Give usb:{names[0]} or usb:{names[1]}"):
        usb.device_name("usb:USB Cam")
    settings = SourceSettings(size="640x512", fps=9, pixel_format="YUYV")
    options = {"video_size": "640x512", "framerate": "9", "pixel_format": "yuyv422"}
    assert usb.device_options(settings) == options


def test_a_screen_does_not_stand_in_for_an_unplugged_camera(monkeypatch):
    on_system(monkeypatch, "avfoundation", {"0": "FaceTime", "1": "Capture screen 0"})
    with pytest.raises(CameraLostError, match="no camera 1"):
        usb.device_name("1")


def test_a_camera_that_may_not_be_opened_is_listed_with_the_remedy(monkeypatch, tmp_path):
    on_system(monkeypatch, "v4l2", {})
    (tmp_path / "video4").mkdir()
    (tmp_path / "video4" / "name").write_text("Boson\n")
    for name in ("_LINUX_DEVICES", "_DEVICE_FOLDER", "_STABLE_NAMES"):
        monkeypatch.setattr(usb, name, tmp_path)
    monkeypatch.setattr(usb.os, "access", lambda *_: False)
    listed = usb.ListedDevice(str(tmp_path / "video4"), f"Boson: {usb.NO_ACCESS}")
    assert usb.list_cameras() == [listed]


def test_macos_gets_a_rate_that_the_camera_offers(monkeypatch, request):
    modes = {"160x120": 8.700000, "640x480": 25.000000}

    def open_as_on_macos(*_, container_options):
        size, rate = container_options.get("video_size"), float(container_options["framerate"])
        if any(size in (None, each) and abs(rate - modes[each]) < 0.01 for each in modes):
            return size, rate
        for each, top in modes.items():
            av.logging.log(av.logging.ERROR, "avfoundation", f"  {each}@[1.000000 {top:f}]fps\n")
        return av.error.err_check(-errno.EIO)

    request.addfinalizer(lambda: av.logging.set_level(None))
    monkeypatch.setattr(av, "open", open_as_on_macos)
    for options, mode in [({}, ("640x480", 25)), ({"video_size": "160x120"}, ("160x120", 8.7))]:
        assert usb_reader.open_device("0:none", "avfoundation", options) == mode
    for options in ({"framerate": "60"}, {"video_size": "320x240"}):
        with pytest.raises(av.ArgumentError):
            usb_reader.open_device("0:none", "avfoundation", options)


def test_a_frame_that_is_not_ready_is_waited_for():
    steps = iter([None, "first", None, None, "second"])

    def demux():
        for step in steps:
            yield step or av.error.err_check(-errno.EAGAIN)

    assert list(usb_reader.when_ready(demux)) == ["first", "second"]
