"""Events on their way out of a live run: the store, the file, MQTT and the webhook."""

import base64
import json
import re
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.config.watch import WatchSettings
from streamfuse.frame import Frame
from streamfuse.watch.lookout import LiveLookout
from streamfuse.watch.mqtt import topic_word
from streamfuse.watch.scene import Scene
from streamfuse.watch.store import EventStore
from testbed.broker import MOSQUITTO, Broker, Subscriber
from testbed.cameras import free_port, wait_for
from testbed.watch_scenes import walk, yard

needs_broker = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")
JPEG = b"\xff\xd8"
PASSWORD = "p@ss/w#rd"


def lookout_with(camera="gate", store=None, oldest_footage=lambda: None, **settings):
    return closing(
        LiveLookout(WatchSettings(**settings), camera, store=store, oldest_footage=oldest_footage)
    )


def show_walker(lookout):
    for time, ir in walk(yard(), 20, 120, 40, fps=8, seconds=2):
        lookout(Scene(time, (200, 160), ir, fused=Frame.from_array(ir), utc=1000 + time))


@pytest.fixture
def certificate(tmp_path):
    """Self-signed, and for another name, as a device's own is."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub"
    files = tmp_path / "hub.crt", tmp_path / "hub.key"
    subprocess.run([*command.split(), "-out", files[0], "-keyout", files[1]], check=True)
    return files


@contextmanager
def web_server(answer, certificate=None):
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if (status := answer()) == 200:
                posts.append((self.headers["Authorization"], body))
            self.send_response(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", posts
        server.shutdown()


def test_an_event_is_stored_as_it_starts_and_expires_with_the_footage(tmp_path):
    store, file = tmp_path / "events.sqlite", tmp_path / "events.jsonl"
    with lookout_with(store=store, events=str(file)) as lookout:
        show_walker(lookout)
        (event,) = wait_for(lookout.store.between)
        assert (event.phase, event.utc) == ("start", 1001)
        assert lookout.store.snapshot(event.id).startswith(JPEG)
    assert [json.loads(line)["id"] for line in file.read_text().splitlines()] == [event.id]
    for oldest, left in (1001.5, 1), (1003, 0):
        with lookout_with(store=store, oldest_footage=lambda oldest=oldest: oldest) as lookout:
            wait_for(lambda left=left: len(lookout.store.between()) == left)
        assert len(EventStore(store).between()) == left


@needs_broker
def test_home_assistant_finds_a_sensor_that_follows_the_events(tmp_path):
    name = 'a/b #+"ü'
    with Broker(tmp_path) as broker, Subscriber(broker) as heard:
        with lookout_with(name, mqtt={"url": broker.url}, zones=[{"name": name}]) as lookout:
            wait_for(lambda: any(m.payload == b"offline" for m in heard.messages))
            found = {m.topic: m.payload for m in heard.messages if m.topic.endswith("/config")}
            assert all(re.fullmatch(r"homeassistant(/[\w-]+){3}/config", t, re.A) for t in found)
            image, sensor = map(json.loads, found.values())
            assert sensor["name"] == sensor["device"]["name"] == name
            show_walker(lookout)
            wait_for(lambda: b"ON" in heard.on(sensor["state_topic"]))
            assert heard.on(image["image_topic"])[0].startswith(JPEG)
        wait_for(
            lambda: heard.on(sensor["availability_topic"]) == [b"offline", b"online", b"offline"]
        )
    assert heard.on(sensor["state_topic"]) == [b"OFF", b"ON", b"OFF"]
    events = map(json.loads, heard.on(f"streamfuse/{topic_word(name)}/events"))
    assert [(e["phase"], e["zone"]) for e in events] == [("start", name), ("end", name)]


@needs_broker
def test_the_sensor_of_a_zone_that_is_gone_is_withdrawn(tmp_path):
    with Broker(tmp_path) as broker, Subscriber(broker) as heard:
        with lookout_with(mqtt={"url": broker.url}, zones=[{"name": "old"}]):
            wait_for(lambda: heard.on("streamfuse/gate/zones/old"))
        with lookout_with(mqtt={"url": broker.url}) as lookout:
            wait_for(lambda: b"" in heard.on("streamfuse/gate/zones/old"))
            lookout.set_zones([{"name": "new"}])
            wait_for(lambda: heard.on("streamfuse/gate/zones/new"))
    last = {m.topic.split("/")[3]: m.payload for m in heard.messages if "_sensor/" in m.topic}
    assert [name for name, payload in last.items() if payload] == ["zone_new"]


@needs_broker
def test_a_broker_that_comes_late_gets_what_it_missed(tmp_path):
    broker = Broker(tmp_path)
    with lookout_with(mqtt={"url": broker.url}) as lookout:
        show_walker(lookout)
        assert "No connection to the MQTT broker" in wait_for(lambda: lookout.problems)[0]
        assert wait_for(lookout.store.between)
        with broker, Subscriber(broker) as heard:
            wait_for(lambda: heard.on("streamfuse/gate/zones/all") == [b"ON"])
            assert lookout.problems == []


@needs_broker
def test_a_broker_gets_the_password_only_when_it_is_trusted(
    tmp_path, certificate, monkeypatch, caplog
):
    port, users = free_port(), tmp_path / "users"
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "me", PASSWORD], check=True)
    listener = f"listener {port} 127.0.0.1\npassword_file {users}\n"
    listener += "certfile {}\nkeyfile {}".format(*certificate)
    url = f"mqtts://me@127.0.0.1:{port}"
    with Broker(tmp_path, listener) as broker, Subscriber(broker) as heard:
        monkeypatch.setenv("STREAMFUSE_MQTT_PASSWORD", PASSWORD + "?")
        with lookout_with(mqtt={"url": url}) as lookout:
            advice = re.search(
                r"watch.mqtt.fingerprint=(\w+)", wait_for(lambda: lookout.problems)[0]
            )
        trusting = {"url": url, "fingerprint": advice[1]}
        with lookout_with(mqtt=trusting) as lookout:
            assert "refused the connection" in wait_for(lambda: lookout.problems)[0]
        monkeypatch.setenv("STREAMFUSE_MQTT_PASSWORD", PASSWORD)
        with lookout_with(mqtt=trusting):
            wait_for(lambda: heard.on("streamfuse/gate/availability"))
    assert PASSWORD not in caplog.text


@given(st.lists(st.text("-/_+#2fdé ", min_size=1, max_size=4), unique=True, min_size=20))
def test_no_two_names_share_a_topic(names):
    words = {topic_word(name) for name in names}
    assert len(words) == len(names)
    assert all(re.fullmatch(r"[\w-]+", word, re.A) for word in words)


def test_a_slow_webhook_delays_nothing_and_gets_every_event(monkeypatch):
    monkeypatch.setenv("STREAMFUSE_WEBHOOK_PASSWORD", PASSWORD)
    awake, statuses = threading.Event(), iter([503, 200, 200])
    with (
        web_server(lambda: awake.wait() and next(statuses)) as (host, posts),
        lookout_with(webhook={"url": f"http://me@{host}/hook"}) as lookout,
    ):
        show_walker(lookout)
        lookout.end_events()
        wait_for(lambda: [event.phase for event in lookout.store.between()] == ["end"])
        awake.set()
        wait_for(lambda: len(posts) == 2)
    (login, start), (_, end) = posts
    assert base64.b64decode(login.removeprefix("Basic ")).decode() == f"me:{PASSWORD}"
    assert (start["phase"], end["phase"]) == ("start", "end")
    assert base64.b64decode(start["snapshot"]).startswith(JPEG)


def test_a_webhook_s_certificate_is_checked_and_its_path_is_not_shown(certificate, caplog):
    with web_server(lambda: 200, certificate) as (host, posts):
        url = f"https://{host}/secret"
        with lookout_with(webhook={"url": url}) as lookout:
            show_walker(lookout)
            assert "watch.webhook.certificate" in wait_for(lambda: lookout.problems)[0]
        assert (posts, "secret" in caplog.text) == ([], False)
        with lookout_with(webhook={"url": url, "certificate": str(certificate[0])}) as lookout:
            show_walker(lookout)
            assert wait_for(lambda: posts)[0][1]["camera"] == "gate"
