import json
import socket
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from streamfuse.config.live import WebSettings
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline.live import Live
from streamfuse.web.access import Access
from testbed.cameras import FakeCamera, fetch, quick_config, wait_for
from tests.clips import flat

TOKEN = "s3cret+token/="
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "token").write_text(TOKEN)
    (folder / "gate.yaml").write_text("# The gate\nweb: {listen: 0, token_file: token}\n")
    return folder


@pytest.fixture(scope="module")
def live(folder):
    thermal = FakeCamera(9, flat(200, 96, 64), "<b>thermal</b>")
    visible = FakeCamera(25, flat(60, 96, 64))
    with Live(thermal, visible, config=quick_config(folder / "gate.yaml")) as live:
        wait_for(lambda: live.status()["healthy"], 60)
        yield live


def ask(live, path, body=None, **headers):
    return fetch(live.web_url.partition("?")[0] + path, body, **{**BEARER, **headers})


def status(live):
    return json.loads(ask(live, "status")[2])


def test_everything_needs_the_token(live):
    for path in ("", "status", "healthz", "metrics", "frame.jpg", "snapshot.jpg", "stream.mjpg"):
        assert ask(live, path, Authorization="Bearer é")[0] == 401
    assert ask(live, "control", {"balance": 1}, Authorization="")[0] == 401
    code, headers, page = fetch(live.web_url)
    assert (code, headers["Referrer-Policy"], TOKEN.encode() in page) == (200, "no-referrer", False)


def test_other_sites_are_refused(live):
    for headers in (
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
    ):
        assert ask(live, "control", {"balance": 1}, **headers)[0] == 403
    assert ask(live, "control", {"balance": 1}, **{"Content-Type": "text/plain"})[0] == 400
    assert status(live)["balance"] == 0.5


@pytest.mark.parametrize("host", ["0.0.0.0", "192.0.2.7", "[::]", "gate.example"])
def test_any_other_address_gets_a_token(host):
    settings = WebSettings(listen=f"{host}:8080", hosts=["proxy.example"])
    access = Access(settings)
    assert len(access.token) >= 24
    assert access.token != Access(settings).token
    assert not access.admits(make_mocked_request("GET", "/status"))
    assert access.admits(make_mocked_request("GET", f"/status?token={access.token}"))
    for name in ("192.0.2.7:8080", "proxy.example"):
        access.check_site(make_mocked_request("GET", "/", {"Host": name}))
    with pytest.raises(web.HTTPForbidden):
        access.check_site(make_mocked_request("GET", "/", {"Host": "other.example:8080"}))


def test_a_generated_token_is_printed_but_not_logged(monkeypatch, capsys, caplog):
    plain = socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: plain(("127.0.0.1", 0)))
    caplog.set_level("DEBUG")
    with Live(FakeCamera(), FakeCamera(), config=quick_config(web="0.0.0.0:0")) as live:
        address, _, token = capsys.readouterr().out.strip().partition("?token=")
        assert (fetch(address)[0], fetch(live.web_url)[0]) == (401, 200)
    assert token not in caplog.text + live.report.to_json()


def test_loopback_needs_none():
    assert WebSettings().address == ("127.0.0.1", None)
    assert Access(WebSettings()).token is None


def test_a_taken_port_is_a_failure_that_a_restart_may_cure(live):
    config = quick_config(web=urlsplit(live.web_url).port)
    second = Live(FakeCamera(), FakeCamera(), config=config)
    with pytest.raises(StreamfuseError, match="in use") as failure, second:
        pass
    assert not isinstance(failure.value, InputError)


@pytest.mark.parametrize(
    "body",
    [[], {"balance": 2}, {"colour": "x"}, {"nudge": {"x": 1e9}}, {"nudge": {"scale": 0}}, {"a": 1}],
)
def test_bad_commands_change_nothing(live, body):
    assert ask(live, "control", body)[0] == 400
    assert not status(live)["alignment"]["nudged"]


def test_each_view_shows_its_picture(live):
    def levels(view):
        picture = cv2.imdecode(np.frombuffer(ask(live, f"frame.jpg?view={view}")[2], np.uint8), 0)
        return picture[30, 48::96].tolist()

    assert (levels("thermal"), levels("visible")) == ([200], [60])
    assert levels("side-by-side") == levels("wipe") == [200, 60]
    assert "attachment" in ask(live, "snapshot.jpg")[1]["Content-Disposition"]
    assert b'\nstreamfuse_camera_up{camera="thermal"} 1\n' in ask(live, "metrics")[2]


def test_a_picture_is_encoded_once_for_all_and_not_for_none(live):
    idle = status(live)
    wait_for(lambda: live.report.frames > idle["frames"] + 5)
    assert (before := status(live))["jpegs"] == idle["jpegs"]
    address = urlsplit(live.web_url)
    request = f"GET /stream.mjpg?{address.query} HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n"
    viewers = [socket.create_connection(("127.0.0.1", address.port), 10) for _ in range(10)]
    for viewer in viewers:
        viewer.sendall(request.encode())
    for viewer in viewers[1:]:  # The first never reads.
        received = b""
        while received.count(b"--frame") < 10:
            received += viewer.recv(65536)
    after = status(live)
    assert 10 <= after["jpegs"] - before["jpegs"] <= after["frames"] - before["frames"] + 2
    for viewer in viewers:
        viewer.close()
    wait_for(lambda: status(live)["viewers"] == 1)
