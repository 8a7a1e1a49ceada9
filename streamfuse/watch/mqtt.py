"""Events over MQTT, announced so that Home Assistant finds them."""

import json
import logging
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from streamfuse.capture.address import Address
from streamfuse.config.watch import MqttSettings
from streamfuse.watch.event import Event, Listener
from streamfuse.watch.tls import trusting_context

logger = logging.getLogger("streamfuse")

PASSWORD_VARIABLE = "STREAMFUSE_MQTT_PASSWORD"
_MOST_WAITING = 1000
_KEEPALIVE_SECONDS = 20


def topic_word(name: str) -> str:
    """A name in the characters that Home Assistant allows. No two names give the same word.

    >>> topic_word("back_yard-2"), topic_word("a/b #1")
    ('back_yard-2', 'a--2fb--20--231')
    """
    return re.sub(
        r"[^A-Za-z0-9_-]|-(?![A-Za-z0-9_])",
        lambda found: "".join(f"--{byte:02x}" for byte in found[0].encode()),
        name,
    )


class Mqtt(Listener):
    """No call waits for the network. Events that a lost broker misses are sent when it is back."""

    def __init__(self, settings: MqttSettings, camera: str, zones: Sequence[str]) -> None:
        address = Address(settings.url, settings, PASSWORD_VARIABLE)
        parts = urlsplit(address.url)
        self._name, self._camera, self._discovery = address.name, camera, settings.discovery
        self._login_remedy = address.login_remedy
        self._topic = f"{settings.topic}/{topic_word(camera)}"
        self._device = topic_word(self._topic)
        self._context = copy_context()  # It names the camera in the log.
        self._lock = threading.RLock()
        self._open: dict[str, set[str]] = {zone: set() for zone in zones}
        self._snapshot: bytes | None = None
        self._last_event: MQTTMessageInfo | None = None
        self._has_picture = False
        self._is_closing = False
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or "") or None)
        self._tls = trusting_context(address.trust, "watch.mqtt")
        if is_secure := address.scheme == "mqtts":
            client.tls_set_context(self._tls)
        client.will_set(f"{self._topic}/availability", "offline", qos=1, retain=True)
        client.max_queued_messages_set(_MOST_WAITING)
        client.reconnect_delay_set(1, 10)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = client.on_disconnect = self._on_loss
        port = parts.port or (8883 if is_secure else 1883)
        client.connect_async(str(parts.hostname), port, _KEEPALIVE_SECONDS)
        client.loop_start()

    def tell(self, event: Event) -> None:
        with self._lock:
            inside = self._open.get(event.zone, set())
            was_occupied = bool(inside)
            (inside.discard if event.phase == "end" else inside.add)(event.id)
            # The picture goes first, so that whatever the sensor triggers finds it there.
            if event.snapshot and event.snapshot != self._snapshot:
                self._snapshot = event.snapshot
                self._retain(f"{self._topic}/snapshot", event.snapshot)
            text = json.dumps(event.to_json())
            self._last_event = self._client.publish(f"{self._topic}/events", text, qos=1)
            if bool(inside) != was_occupied and event.zone in self._open:
                self._send_state(event.zone)

    def set_zones(self, zones: Sequence[str]) -> None:
        with self._lock:
            for zone in set(self._open) - set(zones):
                self._withdraw(topic_word(zone))
            self._open = {zone: self._open.get(zone, set()) for zone in zones}
            self._send_all()

    def set_available(self, has_picture: bool) -> None:
        """A camera that shows nothing must not pass for one that sees nobody."""
        if has_picture != self._has_picture:
            with self._lock:
                self._has_picture = has_picture
                self._send_availability()

    def close(self) -> None:
        self._is_closing = True
        with self._lock:
            self._has_picture = False
            last = self._send_availability()
        for message in filter(None, [last and self._last_event, last]):
            with suppress(RuntimeError, ValueError):  # The connection has just been lost.
                message.wait_for_publish(0.5)
        self._client.disconnect()

    def _on_connect(
        self, client: Client, _: Any, flags: Any, reason: ReasonCode, *more: Any
    ) -> None:
        if reason.is_failure:
            refusal = f"The MQTT broker {self._name} refused the connection: {reason}."
            self._report(f"{refusal} {self._login_remedy}")
            return
        self.problem = None
        if self._discovery:
            client.subscribe(f"{self._discovery}/status")
        client.subscribe(f"{self._topic}/zones/+")
        self._send_all()

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        folder, _, word = message.topic.rpartition("/")
        with self._lock:
            if folder != f"{self._topic}/zones":
                if message.payload == b"online":  # Home Assistant has restarted.
                    self._send_all()
            elif message.retain and word not in map(topic_word, self._open):
                self._withdraw(word)  # An earlier run's zone would show its last state for ever.

    def _on_loss(self, *_: Any) -> None:
        cause = self._tls.refusal or "check its address, and that it runs"
        self._report(
            f"No connection to the MQTT broker {self._name}: {cause}. Events wait until it is back."
        )

    def _withdraw(self, zone_word: str) -> None:
        self._retain(f"{self._topic}/zones/{zone_word}", "")
        self._announce("binary_sensor", f"zone_{zone_word}", None)

    def _report(self, problem: str) -> None:
        if self.problem is None and not self._is_closing:
            self.problem = problem
            self._context.run(logger.warning, problem)

    def _send_all(self) -> None:
        with self._lock:
            picture = {"name": "Last event", "image_topic": f"{self._topic}/snapshot"}
            self._announce("image", "snapshot", picture | {"content_type": "image/jpeg"})
            for zone in self._open:
                sensor = {"name": zone, "device_class": "occupancy"}
                sensor["state_topic"] = self._zone_topic(zone)
                self._announce("binary_sensor", f"zone_{topic_word(zone)}", sensor)
                self._send_state(zone)
            if self._snapshot:
                self._retain(f"{self._topic}/snapshot", self._snapshot)
            self._send_availability()

    def _announce(self, component: str, name: str, entity: dict[str, str] | None) -> None:
        """An entity of None is withdrawn."""
        common = {
            "unique_id": f"{self._device}.{name}",
            "availability_topic": f"{self._topic}/availability",
            "device": {"identifiers": [self._device], "name": self._camera, "model": "streamfuse"},
        }
        if self._discovery:
            topic = f"{self._discovery}/{component}/{self._device}/{name}/config"
            self._retain(topic, json.dumps(entity | common) if entity else "")

    def _zone_topic(self, zone: str) -> str:
        return f"{self._topic}/zones/{topic_word(zone)}"

    def _send_state(self, zone: str) -> None:
        self._retain(self._zone_topic(zone), "ON" if self._open[zone] else "OFF")

    def _send_availability(self) -> MQTTMessageInfo | None:
        state = "online" if self._has_picture else "offline"
        return self._retain(f"{self._topic}/availability", state)

    def _retain(self, topic: str, payload: str | bytes) -> MQTTMessageInfo | None:
        """A state is never queued, since each connection begins with all of the current ones."""
        is_connected = self._client.is_connected()
        return self._client.publish(topic, payload, retain=True) if is_connected else None
