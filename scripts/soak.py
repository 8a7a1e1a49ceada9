"""Put `streamfuse live` through what weeks in the field bring, and judge each figure.

    python scripts/soak.py                 every row, about 45 minutes
    python scripts/soak.py delay viewers   some rows
    python scripts/soak.py --share 0.1     shorter runs and fewer rounds, for a quick look

It needs mediamtx, FFmpeg and Chromium, and uses loopback only. The cameras write the time into
their pictures, so skew and age are read from the pictures, not from the product's own figures.
"""

import argparse
import http.client
import json
import logging
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

import av
import cv2
import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from streamfuse.capture.decoded import FrameMaker
from streamfuse.pipeline import load_config
from streamfuse.pipeline.live import Live
from streamfuse.pipeline.stages.fuse import Fuse
from testbed.cameras import PASSWORD, Server, Watcher, fetch, free_port, taken_at, wait_for
from testbed.site_soak import crowding, neighbours, playback, site

FULL, SMALL = (640, 512), (320, 256)
VISIBLE_FPS, THERMAL_FPS = 25, 9


class Log(Watcher):
    """For each fused sample: when it came, its time, and when its two pictures were taken."""

    def __init__(self, seconds=0):
        self._rows = np.full((int(seconds * VISIBLE_FPS) + 5000, 4), np.nan)  # so it never grows
        self._count = 0

    def write_sample(self, sample):
        now = time.monotonic()
        super().write_sample(sample)
        if not sample.notices:
            row = (
                now,
                sample.picture.time,
                taken_at(sample.thermal_picture),
                taken_at(sample.visible),
            )
            self._rows[self._count % len(self._rows)] = row
            self._count += 1

    def over(self, seconds):
        self._count = 0
        time.sleep(seconds)
        return self._rows[: self._count].T.copy()


@contextmanager
def cameras(folder, size, drift=0.0):
    with (
        Server(folder) as server,
        server.channel("ir", THERMAL_FPS, size, drift) as thermal,
        server.channel("vis", VISIBLE_FPS, size) as visible,
    ):
        yield server, thermal, visible


@contextmanager
def running(server, watcher, **settings):
    config = load_config(align="off", **settings)
    with Live(server.url("ir"), server.url("vis"), watcher, config=config) as live:
        wait_for(lambda: time.sleep(3) or watcher.wait_for_fusion(120) < 0.5, 180)
        yield live


@contextmanager
def timed_fusion(at_least=0.0):
    """The seconds of each call, which is made to last `at_least` so long."""
    plain, spans = Fuse.__call__, []

    def timed(self, sample):
        start = time.monotonic()
        sample = plain(self, sample)
        time.sleep(max(start + at_least - time.monotonic(), 0)) if at_least else None
        spans.append(time.monotonic() - start)
        return sample

    Fuse.__call__ = timed
    try:
        yield spans
    finally:
        Fuse.__call__ = plain


def command(*arguments):
    return [sys.executable, "-m", "streamfuse", *map(str, arguments)]


def delay(folder, share):
    """Delay from a decoded pair to the sinks at 640×512, with the default preset."""
    log, decoded = Log(), {}

    def note(role, frame):
        decoded[role, taken_at(frame)] = time.monotonic()

    with (
        cameras(folder, FULL) as (server, *_),
        timed_fusion() as spans,
        running(server, log) as live,
        live.cameras.thermal.listening(partial(note, "thermal")),
        live.cameras.visible.listening(partial(note, "visible")),
    ):
        time.sleep(1)
        spans.clear()
        shown, _, *taken = log.over(30 * share)
    pairs = zip(*taken, strict=True)
    whole = [max(decoded["thermal", ir], decoded["visible", vis]) for ir, vis in pairs]
    added = np.percentile(shown - whole, 95)
    fusion = np.percentile(spans, 95)
    figures = f"95th percentile {added * 1e3:.0f} ms, of which fusion takes {fusion * 1e3:.0f} ms"
    return (
        added <= 1 / VISIBLE_FPS + fusion,
        f"{figures}, at {len(shown) / 30 / share:.1f} frames/s",
    )


def overload(folder, share):
    """Fusion forced to half the visible camera's rate."""
    log, seconds = Log(), 60 * share
    with (
        cameras(folder, SMALL) as (server, *_),
        timed_fusion(2 / VISIBLE_FPS),
        running(server, log, preset="fast") as live,
    ):
        shown, _, _, taken = log.over(seconds)
        dropped = live.status()["dropped"]
    first, *_, last = (np.median(part) for part in np.array_split(shown - taken, 6))
    return last < first + 0.5 / VISIBLE_FPS and dropped > 0, (
        f"pictures are {first * 1e3:.0f} ms old at the start and {last * 1e3:.0f} ms after "
        f"{seconds:.0f} s, at {len(shown) / seconds:.1f} frames/s, with {dropped} dropped"
    )


def outages(folder, share):
    """Stalls, kills and restarts of the server or one channel, while publishing to it too."""
    watcher, waits, chance, me = Watcher(), [], random.Random(0), psutil.Process()

    cv2.resize(np.zeros((2000, 2000), np.uint8), (1500, 1500))  # starts OpenCV's lasting pool

    def holdings():
        time.sleep(4)
        counts = [time.sleep(0.2) or (me.num_threads(), me.num_fds()) for _ in range(5)]
        return tuple(np.min(counts, axis=0).tolist())

    with cameras(folder, SMALL) as programs:
        publish = programs[0].url("fused", f"poster:{PASSWORD}")
        with running(programs[0], watcher, preset="fast", publish=publish) as live:
            before = holdings()
            for turn in range(max(round(50 * share), 6)):
                program, is_kill = programs[turn % 3], turn % 2
                program.kill() if is_kill else program.stall()
                time.sleep(chance.uniform(1, 7))
                program.start() if is_kill else program.resume()
                waits.append(watcher.wait_for_fusion())
            after, is_healthy = holdings(), live.status()["healthy"]
    return max(waits) <= 5 and np.less_equal(after, before).all() and is_healthy, (
        f"{len(waits)} outages; fused again after {np.median(waits):.1f} s (median) and "
        f"{max(waits):.1f} s (worst); threads and descriptors {before} before and {after} after"
    )


def kills(folder, share):
    """SIGKILL at random moments of a recording with short segments."""
    chance, losses, played, broken = random.Random(0), [], 0, 0
    options = ["--preset=fast", "--align=off", "--balance=0", "--set=record.segment_seconds=2"]
    with cameras(folder, SMALL) as (server, *_):
        for turn in range(max(round(20 * share), 2)):
            into = folder / str(turn)
            urls = server.url("ir"), server.url("vis")
            arguments = command("live", *urls, "--record", into, "--record-raw", *options)
            with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
                try:
                    wait_for(lambda into=into: any(into.glob("cam*fused.mp4")), 60)
                    time.sleep(chance.uniform(1, 6))
                finally:
                    process.kill()
                killed = time.monotonic()
            ends = {path: last_taken(path) for path in into.glob("cam*")}
            played, broken = played + len(ends), broken + list(ends.values()).count(None)
            losses.append(killed - max(end or 0 for p, end in ends.items() if "fused" in p.name))
    return not broken and max(losses) <= 2, (
        f"{len(losses)} kills; {played - broken} of {played} segments play; "
        f"at most {max(losses):.2f} s lost"
    )


def last_taken(path):
    try:
        with av.open(str(path)) as container:
            *_, last = container.decode(video=0)
    except (av.FFmpegError, ValueError, IndexError):
        return None
    return taken_at(FrameMaker()(last, 0))


def drift(folder, share):
    """Clocks 0.1% apart, while recording under a cap and serving a viewer."""
    seconds, me, memory = 1200 * share, psutil.Process(), []
    log = Log(seconds)
    record = {"folder": folder / "recorded", "segment_seconds": 30, "max_size": "20MB"}
    with (
        cameras(folder, SMALL, drift=0.001) as (server, *_),
        running(server, log, preset="fast", record=record, web=0) as live,
        viewing(live.web_url),
    ):
        time.sleep(60 * share)  # for the allocator's pools to fill
        skews = []
        for _ in range(20):
            _, _, thermal, visible = log.over(seconds / 20)
            skews.append(np.percentile(np.abs(thermal - visible), [50, 99, 100]))
            memory.append(me.memory_info().rss / 1e6)
    typical, high, worst = np.array(skews).T * 1e3
    change = max(memory) / memory[0] - 1
    return high.max() < 1e3 / THERMAL_FPS and change <= 0.05, (
        f"median skew {typical[0]:.0f} ms at the start and {typical[-1]:.0f} ms after "
        f"{seconds / 60:.0f} min; 99th percentile at most {high.max():.0f} ms, worst frame "
        f"{worst.max():.0f} ms; memory {memory[0]:.0f} MB, then at most {change:+.1%}"
    )


@contextmanager
def viewing(url):
    """Fetch pictures as the page does. Gives a list that holds their count."""
    pictures, done = [0], threading.Event()

    def view():
        connection, after = http.client.HTTPConnection(urlsplit(url).netloc), 0
        while not done.is_set():
            connection.request("GET", f"/frame.jpg?after={after}")
            answer = connection.getresponse()
            after = answer.headers["X-Frame"]
            pictures[0] += answer.read().startswith(b"\xff\xd8")
        connection.close()

    thread = threading.Thread(target=view)
    thread.start()
    try:
        yield pictures
    finally:
        done.set()
        thread.join()


def viewers(folder, share):
    """Ten viewers, one of which never reads, against a single one."""
    seconds, port = 30 * share, free_port()
    url = f"http://127.0.0.1:{port}/"

    def status():
        return json.loads(fetch(url + "status")[2])

    def rates(readers):
        with ExitStack() as stack:
            counts = [stack.enter_context(viewing(url)) for _ in range(readers)]
            before, seen = status(), np.ravel(counts)
            time.sleep(seconds)
            after, seen = status(), np.ravel(counts) - seen
        frames, jpegs = (after[key] - before[key] for key in ("frames", "jpegs"))
        lost = after["sinks"]["record"]["dropped"] - before["sinks"]["record"]["dropped"]
        return seen.min() / seconds, (frames - lost) / seconds, jpegs / frames

    with cameras(folder, FULL) as (server, *_), socket.socket() as deaf:
        options = ["--web", port, "--record", folder / "recorded", "--preset=fast", "--align=off"]
        arguments = command("live", server.url("ir"), server.url("vis"), *options)
        with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(lambda: any((folder / "recorded").glob("cam*")), 60)
                wait_for(lambda: time.sleep(3) or status()["healthy"], 120)
                alone = rates(1)
                deaf.connect(("127.0.0.1", port))
                deaf.sendall(b"GET /stream.mjpg HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
                crowd = rates(9)
            finally:
                process.terminate()
    return crowd[0] > 0.95 * alone[0] and crowd[1] > 0.97 * alone[1], (
        f"the slowest of 9 readers gets {crowd[0]:.1f} frames/s (one alone {alone[0]:.1f}); "
        f"{crowd[1]:.1f} are recorded ({alone[1]:.1f}); {crowd[2]:.2f} JPEGs a frame"
    )


def secrecy(folder, share):
    """The password on every path that fails, and in all that a working run puts out."""
    port, seen = free_port(), []
    with cameras(folder, SMALL) as (server, *_):
        ir, vis, wrong = server.url("ir"), server.url("vis"), f"guard:{PASSWORD}x"
        closed = f"guard:{PASSWORD}@127.0.0.1:{free_port()}/a"
        brief = ["--duration=4", "--preset=fast", "--record=kept", "--record-raw", "--overwrite"]
        brief += ["--report=kept/report.json", f"--web={port}"]
        (folder / "kept").mkdir()
        for arguments in (
            ["live", ir, vis, *brief, "--publish", server.url("out", f"poster:{PASSWORD}")],
            ["live", ir, vis, *brief, "--publish", server.url("out", wrong)],
            ["live", ir, vis, *brief, "--publish", f"rtsp://{closed}"],
            ["live", ir, vis, *brief, "--publish", f"rtmp://{closed}"],
            ["live", server.url("ir", wrong), vis, *brief],
            ["live", server.url("missing"), vis, *brief],
            ["live", f"rtsp://{closed}", f"http://{closed}?password={PASSWORD}", *brief],
            ["live", f"rtps://{closed}", closed],
            ["live", closed, vis],
            ["live", f"rtsp://guard:{PASSWORD}/x@127.0.0.1/a", vis],
            ["live", ir, vis, vis],
            ["live", ir, vis, "--web", f"x{closed[:-2]}"],
            ["live", "--set", ir],
            ["probe", ir],
            ["probe", server.url("ir", wrong)],
            ["probe", f"rtsp://{closed}"],
            ["align", server.url("ir", wrong), vis],
            ["fuse", ir, vis, "-o", "out.mp4"],
            ["score", ir, vis, vis],
        ):
            seen.append(everything_shown(command(*arguments), folder, port))
            seen += [path.read_bytes() for path in (folder / "kept").iterdir()]
    halves = PASSWORD[:4], PASSWORD[-4:], quote(PASSWORD, safe="")[:6]
    parts = [PASSWORD.encode(), quote(PASSWORD, safe="").encode()]
    texts = [each for each in seen if b"ftyp" not in each[:16]]
    leaks = sum(part in each for each in seen for part in parts)
    leaks += sum(half.encode() in text for text in texts for half in halves)
    return not leaks, f"{leaks} leaks in {len(seen)} outputs and files"


def everything_shown(arguments, folder, port):
    pages = []
    environment = {**os.environ, "PYTHONPATH": sys.path[0]}
    with subprocess.Popen(
        arguments, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        while process.poll() is None:
            time.sleep(0.5)
            with suppress(OSError, http.client.HTTPException):
                for page in ("", "status", "healthz", "metrics"):
                    pages.append(fetch(f"http://127.0.0.1:{port}/{page}")[2])
        return b"".join([process.stdout.read(), *pages])


ROWS = {row.__name__: row for row in (delay, overload, outages, kills, drift, viewers, secrecy)}
ROWS |= {row.__name__: row for row in (site, neighbours, crowding, playback)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--share", type=float, default=1.0, help="of the full durations and rounds")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}")
    logging.getLogger("streamfuse").addHandler(logging.NullHandler())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that its servers are ended too
    failures = 0
    for name in arguments.rows or ROWS:
        with tempfile.TemporaryDirectory() as folder:
            is_met, figures = ROWS[name](Path(folder), arguments.share)
        print(f"{'met   ' if is_met else 'MISSED'} {name}: {figures}", flush=True)
        failures += not is_met
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
