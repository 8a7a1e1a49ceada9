"""Certificates of cameras and of servers to publish to, against real servers on loopback."""

import hashlib
import re
import ssl
import subprocess
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from shutil import which

import pytest

from streamfuse.capture import CameraLostError, open_live_source
from streamfuse.capture.address import Address
from streamfuse.config.live import PublishSettings
from streamfuse.config.streams import OutputSettings, SourceSettings, VisibleSettings
from streamfuse.errors import InputError
from streamfuse.sinks.publisher import Publisher
from testbed.cameras import PASSWORD, FakeCamera, Server, free_port, wait_for
from tests.clips import textures, write_clip


@dataclass
class Certificate:
    file: Path
    key: Path

    @property
    def der(self):
        return ssl.PEM_cert_to_DER_cert(self.file.read_text())

    @property
    def fingerprint(self):
        return hashlib.sha256(self.der).hexdigest()


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """`own` and `other` are signed by themselves, and like most cameras' name no address."""
    if not which("openssl"):
        pytest.skip("needs openssl")
    folder, made = tmp_path_factory.mktemp("certificates"), {}
    signed = "-CA authority.pem -CAkey authority.key -addext subjectAltName="
    for name, options in {
        **dict.fromkeys(["own", "other", "authority"], ""),
        "signed": signed + "IP:127.0.0.1",
        "misnamed": signed + "DNS:gate.example",
    }.items():
        command = (
            "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
            f"-subj /CN={name} -out {name}.pem -keyout {name}.key {options}"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        made[name] = Certificate(folder / f"{name}.pem", folder / f"{name}.key")
    return made


class Files(SimpleHTTPRequestHandler):
    """/login/FILE wants a password, and /to/ADDRESS redirects."""

    def do_GET(self):
        self.server.requests.append(self.headers)
        if self.path.startswith("/to/"):
            self._answer(302, "Location", self.path.removeprefix("/to/"))
        elif self.path.startswith("/login/") and "Authorization" not in self.headers:
            self._answer(401, "WWW-Authenticate", 'Basic realm="camera"')
        else:
            self.path = self.path.removeprefix("/login")
            with suppress(OSError):
                super().do_GET()

    def _answer(self, status, *header):
        self.send_response(status)
        self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(certificates, tmp_path):
    """Starts a web server that has /clip.mkv, with the certificate of that name or with no TLS."""
    write_clip(tmp_path / "clip.mkv", textures(3))

    def serve(name=None):
        handler = partial(Files, directory=tmp_path)
        server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        if name:
            server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            server.tls.load_cert_chain(certificates[name].file, certificates[name].key)
            server.socket = server.tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if name else 'http'}://127.0.0.1:{server.server_port}"
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.callback(server.shutdown)
        return server

    with ExitStack() as servers:
        yield serve


def width_at(url, **settings):
    return next(open_live_source(url, SourceSettings(**settings)).frames()).width


def test_a_stranger_gets_no_request_and_the_advice_works(serve, certificates):
    server = serve("own")
    url, settings = f"{server.url}/login/clip.mkv".replace("//", "//a:b@"), VisibleSettings()
    with pytest.raises(InputError, match=r"not trusted \(self.signed") as failure:
        next(open_live_source(url, settings).frames())
    for wrong in ({"fingerprint": "0" * 64}, {"certificate": str(certificates["other"].file)}):
        with pytest.raises(InputError, match="not the one that you trust"):
            width_at(url, **wrong)
    assert server.requests == []
    advised = re.search(r"--set vis\.fingerprint=(\w+)", str(failure.value))[1]
    assert width_at(url, fingerprint=advised) == 64
    assert server.requests[-1]["Authorization"] == "Basic YTpi"
    assert server.requests[-1]["Host"] == server.url.removeprefix("https://")


def test_a_certificate_is_taken_as_people_save_and_paste_it(serve, certificates, tmp_path):
    url, own, file = f"{serve('own').url}/clip.mkv", certificates["own"], tmp_path / "saved"
    text = own.file.read_text()
    for content in (own.der, text.encode("utf-16"), (own.key.read_text() + text).encode()):
        file.write_bytes(content)
        assert width_at(url, certificate=str(file)) == 64
    pairs = bytes.fromhex(own.fingerprint).hex(":").upper()
    for pasted in (f"sha256 Fingerprint={pairs}", pairs.replace(":", " ")):
        assert width_at(url, fingerprint=pasted) == 64
    for file, cause in [(own.key, "holds no certificate"), (tmp_path / "absent", "Cannot read")]:
        with pytest.raises(InputError, match=cause):
            width_at(url, certificate=str(file))
    with pytest.raises(ValueError, match="64 hexadecimal digits"):
        SourceSettings(fingerprint=pairs[:59])


@pytest.mark.parametrize("is_the_systems", [True, False])
def test_an_authority_vouches_only_for_the_host_named(
    serve, certificates, monkeypatch, is_the_systems
):
    settings = {"certificate": str(certificates["authority"].file)}
    if is_the_systems:
        monkeypatch.setenv("SSL_CERT_FILE", settings.pop("certificate"))
    assert width_at(f"{serve('signed').url}/clip.mkv", **settings) == 64
    with pytest.raises(InputError, match="mismatch"):
        width_at(f"{serve('misnamed').url}/clip.mkv", **settings)


def test_a_certificate_that_changes_during_a_run_is_an_outage(serve, certificates):
    server, settings = serve("own"), SourceSettings(fingerprint=certificates["own"].fingerprint)
    camera = open_live_source(f"{server.url}/clip.mkv", settings)
    next(camera.frames())
    server.tls.load_cert_chain(certificates["other"].file, certificates["other"].key)
    server.requests.clear()
    with pytest.raises(CameraLostError, match=certificates["other"].fingerprint):
        next(camera.frames())
    assert server.requests == []


@pytest.mark.parametrize("first", [None, "own"])
@pytest.mark.parametrize("way", ["redirect", "playlist"])
def test_where_a_server_leads_on_to_is_checked_too(serve, certificates, tmp_path, first, way):
    write_clip(tmp_path / "part.ts", textures(8), codec="libx264")
    start, trust = serve(first), {"fingerprint": certificates["own"].fingerprint}

    def width_by_way_of(server):
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", f"{server.url}/part.ts"]
        (tmp_path / "list.m3u8").write_text("\n".join([*lines, "#EXT-X-ENDLIST"]))
        path = "list.m3u8" if way == "playlist" else f"to/{server.url}/clip.mkv"
        return width_at(f"{start.url}/{path}", **trust)

    assert width_by_way_of(serve("own")) == 64
    refused = {"not the one that you trust": serve("other")}
    if first:
        refused["not encrypted"] = serve()
    for cause, server in refused.items():
        with pytest.raises(InputError, match=cause):
            width_by_way_of(server)
        assert server.requests == []


def test_other_failures_are_not_blamed_on_the_certificate(serve):
    threads = set(threading.enumerate())
    with pytest.raises(CameraLostError, match="Connection refused"):
        width_at(f"rtsps://127.0.0.1:{free_port()}/")
    assert set(threading.enumerate()) <= threads
    with pytest.raises(CameraLostError, match=r"handshake failed.*port"):
        width_at(serve().url.replace("http", "https"))


@pytest.fixture
def rtsps(certificates, tmp_path):
    if not which("mediamtx"):
        pytest.skip("needs mediamtx on the PATH")
    place, own = f"127.0.0.1:{free_port()}", certificates["own"]
    files = {"rtspServerCert": str(own.file), "rtspServerKey": str(own.key)}
    with Server(tmp_path, rtspEncryption="optional", rtspsAddress=place, **files) as server:
        server.secure_url = lambda user: f"rtsps://{user}:{PASSWORD}@{place}/fused"
        yield server


def publish(url, until, **trust):
    """Gives what `until` gives for the publisher, once that is true."""
    camera, settings = FakeCamera(), PublishSettings(url=url, **trust)
    publisher = Publisher(Address(url, settings), OutputSettings(), 1)
    publisher.open(camera)
    try:
        for frame in islice(camera.frames(), 1000):
            publisher.write(frame)
            if result := until(publisher):
                return result
    finally:
        publisher.close(finished=True)
    return None


def test_rtsps_is_published_to_and_read_only_when_trusted(rtsps, certificates):
    trust, widths = {"fingerprint": certificates["own"].fingerprint}, []
    with pytest.raises(InputError, match=rf"publish\.fingerprint={trust['fingerprint']}"):
        publish(rtsps.secure_url("poster"), lambda _: False)
    with pytest.raises(InputError, match=rf"ir\.fingerprint={trust['fingerprint']}"):
        width_at(rtsps.secure_url("guard"))

    def read():
        with suppress(CameraLostError):
            widths.append(width_at(rtsps.secure_url("guard"), **trust))
        return widths

    threading.Thread(target=wait_for, args=[read, 40], daemon=True).start()
    assert publish(rtsps.secure_url("poster"), lambda _: widths, **trust) == [96]


def test_a_server_that_refuses_during_a_run_is_tried_again(rtsps, certificates, monkeypatch):
    monkeypatch.setattr("streamfuse.capture.retry.SECONDS_AFTER_REFUSAL", 0)
    settings = Path(rtsps.command[1])
    welcoming = settings.read_text()
    steps = [("", welcoming.replace("poster", "nobody")), ("refused the user name", welcoming)]
    publishes = []

    def follow(publisher):
        problem = publisher.problem or ""
        if not steps:
            return not problem
        if publishes and steps[0][0] in problem:
            rtsps.kill()
            settings.write_text(steps.pop(0)[1])
            rtsps.start()
        return False

    monkeypatch.setattr("streamfuse.sinks.publisher.logger.info", lambda *_: publishes.append(1))
    assert publish(rtsps.secure_url("poster"), follow, fingerprint=certificates["own"].fingerprint)
