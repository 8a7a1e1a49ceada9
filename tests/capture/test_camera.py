import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from urllib.parse import quote

import cv2
import pytest

from streamfuse.capture import CameraLostError, open_live_source, open_source, usb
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


def test_a_frozen_server_times_out_and_its_last_frame_does_not_pass_for_new(rtsp):
    frames = open_live_source(rtsp.url("vis"), timeout=(timeout := 3)).frames()
    wait_for(lambda: time.monotonic() - taken_at(next(frames)) < timeout / 3)
    rtsp.stall()
    ages = [0]
    try:
        with pytest.raises(CameraLostError, match="does not answer"):
            ages.extend(time.monotonic() - taken_at(frame) for frame in frames)
    finally:
        rtsp.resume()
    assert max(ages) < timeout


def test_a_slow_reader_skips_ahead(rtsp):
    ages, start = [], time.monotonic()
    for frame in open_live_source(rtsp.url("vis")).frames():
        ages.append(time.monotonic() - taken_at(frame))
        if len(ages) > 5 and (ages[-1] < max(ages) - 0.5 or time.monotonic() > start + 10):
            break
        time.sleep(0.2)
    assert ages[-1] < max(ages) - 0.5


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
