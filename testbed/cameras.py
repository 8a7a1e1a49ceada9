"""A real RTSP server on loopback, and cameras whose pictures show when they were taken.

Run as a module, it is one such camera.
"""

import json
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import numpy as np

from streamfuse.capture import CameraLostError, Source, open_live_source
from streamfuse.frame import Frame
from streamfuse.pipeline import load_config
from streamfuse.sinks.screen import Screen
from testbed.pictures import texture

PASSWORD = "Zq7@ss#w0rd"
ROOT = Path(__file__).parents[1]
_BITS = 24
_SERVER_SETTINGS = {
    **dict.fromkeys(["api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"], False),
    "logLevel": "error",
    "rtspTransports": ["tcp"],
    "readTimeout": "60s",
    "writeTimeout": "60s",
    "authInternalUsers": [
        {"user": "camera", "pass": "camera", "permissions": [{"action": "publish"}]},
        {"user": "poster", "pass": PASSWORD, "permissions": [{"action": "publish"}]},
        {"user": "guard", "pass": PASSWORD, "permissions": [{"action": "read"}]},
    ],
    "paths": {"all_others": {}},
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=15.0, why_not=str):
    """What `condition` gives once that is true. A failure shows what `why_not` gives."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Not so after {seconds} s. {why_not()}"
        time.sleep(0.02)
    return result


def fetch(url, body=None, method=None, **headers):
    """The status, headers and content of the answer. `body` is posted as JSON."""
    content = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json", **headers}
    request = urllib.request.Request(url, content, headers, method=method)
    try:
        answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, None, 15
        )
    except urllib.error.HTTPError as refusal:
        answer = refusal
    with answer:
        return answer.status, answer.headers, answer.read()


class Program:
    """A process that can be stalled, killed and started again."""

    _output = subprocess.DEVNULL

    def __init__(self, *command):
        self.command = [str(part) for part in command]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, cwd=ROOT, stdout=self._output)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stall(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Channel(Program):
    _output = subprocess.PIPE

    def start(self):
        """Returns when the camera has booted, just before it connects."""
        super().start()
        with self.process.stdout as output:
            output.readline()


class Server(Program):
    def __init__(self, folder, **more_settings):
        self.port = free_port()
        settings, address = Path(folder, "mediamtx.yml"), f"127.0.0.1:{self.port}"
        settings.write_text(
            json.dumps({**_SERVER_SETTINGS, "rtspAddress": address, **more_settings})
        )
        super().__init__("mediamtx", settings)

    def start(self):
        super().start()
        wait_for(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def url(self, path, login=f"guard:{PASSWORD}"):
        return f"rtsp://{login}@127.0.0.1:{self.port}/{path}"

    def wait_for_channels(self, *paths):
        def is_there(path):
            with suppress(CameraLostError):
                return next(open_live_source(self.url(path)).frames())

        wait_for(lambda: all(map(is_there, paths)), 30)

    def channel(self, path, fps, size=(192, 144), drift=0.0):
        """A camera that publishes to `path`, with a clock that gains `drift` each second."""
        url = self.url(path, "camera:camera")
        return Channel(sys.executable, "-m", "testbed.cameras", url, fps, *size, drift)


def stamped(picture, moment):
    """Write a time, to the millisecond, as black and white blocks along the top.

    A few pixels get a sensor's noise, or a still picture would be a frozen one behind a clock.
    """
    bits = round(moment * 1000) >> np.arange(_BITS) & 1
    picture = picture.copy()
    picture[:8] = 30 + 190 * bits[np.arange(picture.shape[1]) * _BITS // picture.shape[1]]
    noisy = picture[len(picture) * 5 // 8, -_BITS:]
    noisy ^= np.random.default_rng(bits).integers(2, size=noisy.shape, dtype=noisy.dtype)
    return picture


def taken_at(frame):
    """The `time.monotonic` that `stamped` wrote, if that was within the last hours."""
    bits = frame.luma[2, ((np.arange(_BITS) + 0.5) * frame.width / _BITS).astype(int)] > 128
    now = round(time.monotonic() * 1000) + 1000
    return (now - (now - int(bits @ (1 << np.arange(_BITS)))) % (1 << _BITS)) / 1000


class FakeCamera(Source):
    """A camera with no network. Clear `is_plugged` to lose it."""

    is_live = True

    def __init__(self, fps=25, picture=None, name="a fake camera"):
        self.fps, self.name, self.is_plugged = fps, name, True
        self.picture = texture(0, 96, 64) if picture is None else picture
        self._interval = 1 / fps

    def frames(self):
        start = time.monotonic()
        for index in count():
            time.sleep(max(start + index * self._interval - time.monotonic(), 0))
            if not self.is_plugged:
                raise CameraLostError(f"{self.name} is unplugged.")
            yield Frame.from_array(stamped(self.picture, time.monotonic()), index * self._interval)


class Radiometric(FakeCamera):
    """20 °C on the left and 40 °C on the right, in hundredths of a kelvin."""

    def frames(self):
        counts = np.repeat(np.uint16([[29315, 31315]]), 48, axis=1).repeat(64, axis=0)
        return (Frame.from_array(counts, frame.time) for frame in super().frames())


class Watcher(Screen):
    """Keeps the latest sample, and when it last saw plain fusion of two current pictures."""

    sample = None
    fused_at = 0.0

    def write_sample(self, sample):
        self.sample = sample
        if not sample.notices:
            self.fused_at = min(taken_at(sample.thermal_picture), taken_at(sample.visible))

    def wait_for_fusion(self, seconds=60.0):
        since = time.monotonic()
        wait_for(lambda: self.fused_at > since, seconds)
        return time.monotonic() - since

    def wait_for_notices(self, *notices):
        return wait_for(lambda: (sample := self.sample) and sample.notices == notices and sample)


def quick_config(file=None, **settings):
    # A stamped test picture is no scene, and some times on it pass for a black-hot one.
    defaults = {"thermal": {"detect_black_hot": False}}
    quick = {"preset": "fast", "threads": 1, "align": "off"}
    return load_config(file, defaults=defaults, **{**quick, **settings})


def _publish(url, fps, width, height, drift):
    scene, tick = texture(0, width, height), Fraction(1, 90_000)
    options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(round(fps)), "crf": "28"}
    with av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as server:
        stream = server.add_stream("libx264", round(fps), options, time_base=tick)
        codec = stream.codec_context
        codec.width, codec.height, codec.thread_count = width, height, 1
        start = time.monotonic()
        while True:
            index = int((time.monotonic() - start) * fps) + 1
            moment = start + index / fps
            time.sleep(max(moment - time.monotonic(), 0))
            luma = stamped(np.roll(scene, round(moment * 20), axis=1), moment)
            planes = np.vstack([luma, np.full((height // 2, width), 128, np.uint8)])
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            picture.pts, picture.time_base = round(index / fps * (1 + drift) / tick), tick
            server.mux(stream.encode(picture))


if __name__ == "__main__":
    address, rate, across, down, gain = sys.argv[1:]
    print("booted", flush=True)
    while True:
        with suppress(av.FFmpegError):
            _publish(address, float(rate), int(across), int(down), float(gain))
        time.sleep(0.1)
