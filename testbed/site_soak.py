"""The soak script's rows for a site of several cameras."""

import json
import os
import random
import time
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import psutil

from streamfuse.sinks.segment_files import segment_name
from testbed.browser import Browser
from testbed.cameras import Program, Server, fetch, free_port, wait_for
from testbed.timing import FFMPEG, STREAMFUSE, as_users_run, cost_of

SIZE, FPS = (640, 512), 15
NAMES = "gate", "yard", "dock", "roof"
SEGMENTS, SEGMENT_SECONDS = 10_000, 300


@contextmanager
def on_two_cores():
    """The cameras and their servers share them too."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def pair_on_a_server(folder):
    folder.mkdir()
    with (
        Server(folder) as server,
        server.channel("ir", FPS, SIZE),
        server.channel("vis", FPS, SIZE),
    ):
        yield server


class RecordedSite(Program):
    """`streamfuse live` with `fast`, and one camera for each server."""

    def __init__(self, folder, servers, **of_the_gate):
        cameras = {name: {"ir": s.url("ir"), "vis": s.url("vis")} for name, s in servers.items()}
        cameras["gate"] |= of_the_gate
        port, config = free_port(), folder / "site.yaml"
        settings = {"preset": "fast", "device": "cpu", "web": port, "record": "recordings"}
        config.write_text(json.dumps({**settings, "cameras": cameras}))
        self.url = f"http://127.0.0.1:{port}/"
        super().__init__(*as_users_run([*STREAMFUSE, "live", "-c", config]))

    def statuses(self):
        with suppress(OSError):
            return {
                each["name"]: each for each in json.loads(fetch(self.url + "cameras")[2])["cameras"]
            }
        return {}

    def wait_until_fused(self, *names):
        def is_fused():
            time.sleep(0.5)
            statuses = self.statuses()
            return all(_is_fused(statuses.get(name, {})) for name in names)

        wait_for(is_fused, 180)

    def counts(self):
        """For each camera: the visible frames that came, and those that were not recorded."""
        return {
            name: np.array(
                [
                    status["cameras"]["visible"]["frames"],
                    status["dropped"] + status["sinks"]["record"]["dropped"],
                ]
            )
            for name, status in self.statuses().items()
        }


def _is_fused(status):
    is_up = all(camera["up"] for camera in status.get("cameras", {}).values())
    return is_up and status.get("fusion_time") is not None and status["sinks"]["record"]["up"]


@contextmanager
def four_cameras(folder, **of_the_gate):
    """The gate has a server of its own. The other three read one pair, to spare the cores."""
    with ExitStack() as stack:
        stack.enter_context(on_two_cores())
        own, common = (stack.enter_context(pair_on_a_server(folder / n)) for n in ("own", "common"))
        for settings in ({}, of_the_gate):  # This fills the kernel cache.
            with RecordedSite(folder, {"gate": own}, **settings) as alone:
                alone.wait_until_fused("gate")
        running = stack.enter_context(
            RecordedSite(folder, dict.fromkeys(NAMES, common) | {"gate": own}, **of_the_gate)
        )
        running.wait_until_fused(*NAMES)
        time.sleep(15)  # for the first search for an alignment
        yield running, own


def site(folder, share):
    """Four 640×512 pairs at 15 frames a second, recorded on two cores."""
    seconds = 120 * share
    with four_cameras(folder) as (running, _):
        process = psutil.Process(running.process.pid)
        before, _ = running.counts(), process.cpu_percent()
        time.sleep(seconds)
        after, cores = running.counts(), process.cpu_percent() / 100
    came, lost = np.transpose([after[name] - before[name] for name in NAMES])
    worst, slowest = max(lost / came), min(came) / seconds
    return worst < 0.01 and slowest > 0.98 * FPS, (
        f"{lost.sum()} of {came.sum()} frames dropped, {worst:.2%} of the worst camera's; the "
        f"slowest got {slowest:.1f} frames/s; {cores:.2f} cores in use"
    )


def neighbours(folder, share):
    """One pair's server is killed again and again."""
    kills, chance, others = max(round(20 * share), 2), random.Random(0), NAMES[1:]
    with four_cameras(folder) as (running, server):
        before, start = running.counts(), time.monotonic()
        for _ in range(kills):
            server.kill()
            time.sleep(chance.uniform(1, 4))
            server.start()
            running.wait_until_fused("gate")
            time.sleep(1)
        after, seconds, statuses = running.counts(), time.monotonic() - start, running.statuses()
    came, lost = np.transpose([after[name] - before[name] for name in others])
    returns = statuses["gate"]["cameras"]["visible"]["reconnections"]
    return not lost.any() and min(came) > 0.98 * FPS * seconds and returns >= kills, (
        f"{kills} kills and {returns} returns; the other cameras lost {lost.sum()} of {came.sum()} "
        f"frames, and the slowest got {min(came) / seconds:.1f} frames/s"
    )


def crowding(folder, share):
    """One of the four is fused with `nss`, which two cores cannot do at this rate."""
    with four_cameras(folder, preset="nss") as (running, _):
        before = running.counts()
        time.sleep(60 * share)
        after = running.counts()
    came, lost = np.transpose([after[name] - before[name] for name in NAMES])
    slow, *others = lost / came
    return slow > 0.1 and max(others) < 0.01, (
        f"the overloaded camera dropped {slow:.0%}, and the worst of the others {max(others):.2%}"
    )


def playback(folder, share):
    """From a click on the timeline to moving video in Chromium, among 10,000 segments."""
    _write_segments(folder)
    places, waits = np.random.default_rng(0).uniform(0.02, 0.98, max(round(20 * share), 3)), []
    with (
        on_two_cores(),
        pair_on_a_server(folder / "own") as server,
        RecordedSite(folder, {"gate": server}) as running,
        Browser(folder / "profile") as browser,
        browser.profile(folder) as tab,
    ):
        running.wait_until_fused("gate")
        start = time.monotonic()
        fetch(f"{running.url}timeline?start=0")
        listing = time.monotonic() - start
        tab.open(running.url)
        tab.choose("#length", str(31 * 86400))
        tab.reveal("#track")
        tab.wait_for("spans.querySelectorAll(':not(.future)').length")
        for place in places:
            start = time.monotonic()
            tab.stroke([tab.point("#track", place)])
            tab.wait_for("video.played.length && video.played.end(0) > video.played.start(0)")
            waits.append(time.monotonic() - start)
            tab.click("#go-live")
            tab.wait_for("!video.played.length")
    return max(waits) <= 1, (
        f"{len(waits)} clicks; playing after {np.median(waits):.2f} s (median) and "
        f"{max(waits):.2f} s (worst); the first timeline of all segments took {listing:.2f} s"
    )


def _write_segments(folder):
    """Five weeks up to now. They are links to one file, which a disk would be slower to read."""
    short, long, recordings = folder / "short.mp4", folder / "long.mp4", folder / "recordings"
    source = "-f", "lavfi", "-i", f"testsrc2=s={SIZE[0]}x{SIZE[1]}:r={FPS}:d=5"
    cost_of([*FFMPEG, *source, "-preset", "veryfast", "-tune", "zerolatency", "-g", FPS, short])
    cost_of([*FFMPEG, "-stream_loop", -1, "-i", short, "-t", SEGMENT_SECONDS, "-c", "copy", long])
    recordings.mkdir()
    for start in time.time() - SEGMENT_SECONDS * np.arange(1, SEGMENTS + 1):
        (recordings / segment_name("gate", start, 1, "fused", ".mp4")).hardlink_to(long)
