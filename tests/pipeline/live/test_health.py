"""What /healthz says during a fault, and after it."""

import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace

import cv2
import pytest

from streamfuse.capture import retry, shortfall
from streamfuse.pipeline import Sink
from streamfuse.pipeline.live import Live
from streamfuse.pipeline.stages.fuse import Fuse
from testbed.cameras import FakeCamera, fetch, free_port, quick_config, wait_for
from tests.clips import texture


@pytest.fixture(autouse=True)
def _short_memory(monkeypatch):
    monkeypatch.setattr(shortfall, "WINDOW_SECONDS", 1.0)


def watched(thermal=None, visible=None, sinks=(), **settings):
    config = quick_config(web=str(free_port()), **settings)
    return Live(thermal or FakeCamera(), visible or FakeCamera(), sinks, config=config)


def wait_for_health(live, problem=None):
    def is_so():
        code, _, body = fetch(f"{live.web_url.rstrip('/')}/healthz")
        problems = " ".join(json.loads(body)["problems"])
        return (code == 503 and problem in problems) if problem else code == 200

    wait_for(is_so, 60)


def test_slow_fusion_is_unhealthy_while_it_lasts(monkeypatch):
    plain = Fuse.__call__
    with watched() as live:
        wait_for_health(live)
        with monkeypatch.context() as slow:
            slow.setattr(Fuse, "__call__", lambda *given: time.sleep(0.2) or plain(*given))
            wait_for_health(live, "Fusion is too slow")
        wait_for_health(live)


def test_a_sink_that_drops_frames_is_unhealthy_while_it_lasts_and_no_failure():
    class Slow(Sink):
        seconds = 0.15

        def write(self, frame):
            time.sleep(self.seconds)

    with watched(sinks=(sink := Slow())) as live:
        wait_for_health(live, "Writing to the sink is too slow")
        sink.seconds = 0
        wait_for_health(live)
        sink.seconds = 0.15
        wait_for(lambda: not live.status()["sinks"]["own_1"]["up"])
    assert live.report.status == "done"


def test_a_recorder_is_up_only_once_it_writes(tmp_path):
    thermal, visible = FakeCamera(), FakeCamera()
    thermal.is_plugged = visible.is_plugged = False
    with watched(thermal, visible, record=tmp_path) as live:
        wait_for_health(live, "Nothing is being recorded")
        assert not live.status()["sinks"]["record"]["up"]
        thermal.is_plugged = visible.is_plugged = True
        wait_for(lambda: live.status()["sinks"]["record"]["up"])
        assert list(tmp_path.glob("cam*.mp4"))


def test_a_full_disk_leaves_the_view_running(tmp_path, monkeypatch):
    disk = SimpleNamespace(total=10**11, free=10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    monkeypatch.setattr("streamfuse.sinks.recorder._RETRY_SECONDS", 0.1)
    with watched(record=tmp_path) as live:
        wait_for_health(live, "the disk is full")
        assert not list(tmp_path.iterdir())
        disk.free = 10**10
        wait_for_health(live)


@pytest.mark.parametrize("code", [401, 403])
def test_a_camera_that_refuses_a_reconnection_ends_nothing(tmp_path, monkeypatch, code):
    monkeypatch.setattr(retry, "SECONDS_AFTER_REFUSAL", 1.0)
    cut, connections = threading.Event(), count()

    class Mjpeg(BaseHTTPRequestHandler):
        def do_GET(self):
            if (number := next(connections)) == 1:
                self.send_error(code)
                return
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for seed in count():
                jpeg = cv2.imencode(".jpg", texture(seed, 96, 64))[1].tobytes()
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                if number == 0 and cut.is_set():
                    return
                time.sleep(0.05)

    with ThreadingHTTPServer(("127.0.0.1", 0), Mjpeg) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            with watched(f"http://127.0.0.1:{server.server_port}/ir", record=tmp_path) as live:
                wait_for_health(live)
                cut.set()
                wait_for_health(live, "refused")
                assert live.status()["sinks"]["record"]["up"]
                wait_for_health(live)
        finally:
            server.shutdown()
    assert (live.report.status, next(connections)) == ("done", 3)
