import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, pairwise
from types import SimpleNamespace
from unittest.mock import MagicMock
from urllib.parse import quote

import av
import cv2
import pytest

from streamfuse.capture import (
    CameraLostError,
    camera,
    network_camera,
    open_live_source,
    open_source,
    usb,
)
from streamfuse.config.streams import SourceSettings
from streamfuse.errors import InputError
from streamfuse.pipeline import load_config
from streamfuse.pipeline.probe import probe_machine, probe_source
from testbed.cameras import PASSWORD, free_port, stamped, taken_at, wait_for
from tests.clips import texture, textures, write_clip


def first_frame(url, **settings):
    return next(open_live_source(url, SourceSettings(**settings), timeout=0.3).frames())


def test_a_password_is_taken_in_every_form(rtsp, tmp_path, monkeypatch):
    (tmp_path / "secret").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    monkeypatch.setenv("GATE", PASSWORD)
    plain, bare = rtsp.url("vis", "guard"), rtsp.url("vis", "").replace("@", "")
    frames = [
        first_frame(rtsp.url("vis", f"guard:{quote(PASSWORD)}")),
        first_frame(plain, password_file=str(tmp_path / "secret")),
        first_frame(bare, user="guard", password_env="GATE"),
    ]
    monkeypatch.setenv("STREAMFUSE_PASSWORD", PASSWORD)
    assert {frame.width for frame in [*frames, first_frame(plain)]} == {192}


def test_failures_say_why_and_hold_no_password(rtsp):
    for url, kind, cause in [
        (rtsp.url("vis", f"guard:{PASSWORD}x"), InputError, "refused the user name or password"),
        (rtsp.url("nothing"), CameraLostError, "no stream at that path"),
        (f"rtsp://u:{PASSWORD}@127.0.0.1:{free_port()}/", CameraLostError, "Connection refused"),
        (f"rtsp://u:{PASSWORD}/@127.0.0.1/", InputError, "unclear where the password ends"),
        (f"rtsp://u:{PASSWORD[:3]}", InputError, "malformed"),
        (f"ftp://u:{PASSWORD}@127.0.0.1/", InputError, "not an rtsp"),
    ]:
        with pytest.raises(kind, match=cause) as failure:
            first_frame(url)
        assert PASSWORD[:3] not in "".join(traceback.format_exception(failure.value))
        assert failure.value.__context__ is None


def test_probe_measures_a_stream(rtsp):
    facts = probe_source(rtsp.url("ir"))
    assert (facts["width"], facts["height"], facts["codec"]) == (192, 144, "h264, yuv420p")
    assert facts["fps"] == pytest.approx(9, abs=2)
    assert facts["seconds_to_first_frame"] > 0


def test_a_frozen_server_times_out(rtsp):
    def flowing_frames():
        with suppress(CameraLostError):  # A busy machine may be silent for as long.
            frames = open_live_source(rtsp.url("vis"), timeout=1).frames()
            return next(frames) and frames

    frames = wait_for(flowing_frames)
    rtsp.stall()
    try:
        with pytest.raises(CameraLostError, match="does not answer"):
            list(frames)
    finally:
        rtsp.resume()


def test_a_slow_reader_of_a_server_skips_to_a_keyframe(rtsp):
    source = open_live_source(rtsp.url("vis"))
    # These are the camera's own times, which do not depend on when a frame is read.
    gaps = (later.time - earlier.time for earlier, later in pairwise(source.frames()))

    def skipped_seconds():
        time.sleep(0.2)
        return (gap := next(gaps)) > 0.5 and source.gave_keyframe and gap

    seconds = wait_for(skipped_seconds, 60)
    stamps = [packet.stamp for packet in source.gave_packets.packets]  # for the recorder
    assert stamps[-1] - stamps[0] > seconds / 2


@pytest.fixture
def clock(monkeypatch):
    """The simulated time that cameras are read in."""
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    for module in (camera, network_camera):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def scripted(clock, tmp_path, monkeypatch):
    """A camera whose frames arrive at the given times, with a keyframe each second."""

    def connect(arrivals):
        path = tmp_path / "stream.mkv"
        with av.open(path, "w") as file:
            options = {"preset": "ultrafast", "g": "10"}
            stream = file.add_stream("libx264", 10, options, width=64, height=48)
            for _ in arrivals:
                file.mux(stream.encode(av.VideoFrame.from_ndarray(texture(), "gray")))
            file.mux(stream.encode())
        file = av.open(path)

        def demux(stream):
            for arrival, packet in zip(arrivals, file.demux(stream), strict=False):
                clock.now = max(clock.now, arrival)
                yield packet

        connection = MagicMock(streams=file.streams, format=file.format, duration=None, demux=demux)
        connection.__enter__.return_value = connection
        connection.__exit__.side_effect = lambda *_: file.close()
        monkeypatch.setattr(av, "open", lambda *_, **__: connection)
        return open_live_source("rtsp://127.0.0.1/scripted", timeout=1)

    return connect


def test_the_frame_that_ffmpeg_gives_up_at_a_timeout_does_not_pass_for_new(scripted):
    frames, times = scripted([0, 0.1, 0.2, 1.1, 2.2]).frames(), []
    with pytest.raises(CameraLostError, match="does not answer"):
        times.extend(frame.time for frame in frames)
    assert times == pytest.approx([0, 0.1, 0.2, 0.3])


@pytest.mark.parametrize(("seconds_each", "oldest"), [(0.05, 0), (0.3, 1.5)])
def test_a_slow_reader_skips_ahead_and_a_quick_one_does_not(scripted, clock, seconds_each, oldest):
    ages = []
    with suppress(CameraLostError):  # at the end of the stream
        for frame in scripted([index / 10 for index in range(100)]).frames():
            ages.append(clock.now - frame.time)
            clock.now += seconds_each
    assert max(ages) <= oldest + 1e-6
    assert len(ages) == 100 if seconds_each < 0.1 else 10 < len(ages) < 50


@pytest.fixture
def web_camera(tmp_path):
    """MJPEG at 10 frames a second, which FFmpeg takes for 25, and a file at /clip."""
    clip = write_clip(tmp_path / "clip.mkv", textures(10), fps=20).read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            if self.path == "/clip":
                self.send_header("Content-Length", str(len(clip)))
                self.end_headers()
                self.wfile.write(clip)
                return
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=part")
            self.end_headers()
            with suppress(ConnectionError):
                while True:
                    jpeg = cv2.imencode(".jpg", stamped(texture(0, 192, 64), time.monotonic()))[1]
                    head = (
                        f"--part\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    )
                    self.wfile.write(head.encode() + jpeg.tobytes() + b"\r\n")
                    time.sleep(0.1)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_mjpeg_is_timed_by_its_arrival(web_camera):
    *_, first, _, _, _, _, last = islice(open_live_source(web_camera).frames(), 12)
    assert last.time - first.time == pytest.approx(taken_at(last) - taken_at(first), abs=0.15)


def test_a_file_on_a_web_server_plays_at_its_own_pace(web_camera):
    arrivals = [
        time.monotonic() for _ in islice(open_live_source(f"{web_camera}/clip").frames(), 10)
    ]
    assert arrivals[-1] - arrivals[0] > 0.25


def test_an_index_is_a_camera_unless_a_folder_has_that_name(tmp_path):
    (tmp_path / "gate.yaml").write_text("ir: 98\nvis: 99\n")
    (tmp_path / "99").mkdir()
    config = load_config(tmp_path / "gate.yaml")
    assert (config.ir.source, config.vis.source) == ("98", str(tmp_path / "99"))
    with pytest.raises(CameraLostError, match="no camera /dev/video98"):
        first_frame("98")
    with pytest.raises(InputError, match="streamfuse live"):
        open_source("98")


def test_encoders_are_judged_by_opening_them():
    facts = probe_machine()
    assert facts["encoders"]["libx264"]["works"]
    assert facts["encoders"]["h264_nvenc"]["works"] <= usb.Path("/dev/nvidiactl").exists()
