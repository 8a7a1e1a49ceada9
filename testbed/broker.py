"""A mosquitto broker on loopback, and a client that notes all that passes through it."""

import os
import socket
import subprocess
import time
from pathlib import Path
from shutil import which
from typing import NamedTuple, Self

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from testbed.cameras import free_port, wait_for

MOSQUITTO = which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


class Broker:
    """`port` is open to anyone. `more` is added to mosquitto's configuration."""

    def __init__(self, folder: Path, more: str = "") -> None:
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        # Started by root, mosquitto would change to a user who cannot read the folder.
        self._config.write_text(
            "user root\nper_listener_settings true\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n{more}\n"
        )

    def __enter__(self) -> Self:
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(self._answers)
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def _answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Message(NamedTuple):
    topic: str
    payload: bytes
    time: float


class Subscriber:
    def __init__(self, broker: Broker) -> None:
        self.messages: list[Message] = []
        subscribed = []
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _, __, message: self.messages.append(
            Message(message.topic, message.payload, time.monotonic())
        )
        client.connect("127.0.0.1", broker.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        wait_for(lambda: subscribed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.disconnect()

    def on(self, topic: str) -> list[bytes]:
        return [message.payload for message in self.messages if message.topic == topic]
