"""`streamfuse live` on two cameras, which are recordings that a real RTSP server replays."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import devnull
from typing import NamedTuple
from urllib.parse import quote

import psutil

from testbed.benchmarks.files import write_drone_clips
from testbed.benchmarks.run import Rows, Run
from testbed.cameras import PASSWORD, Program, Server, fetch, free_port, wait_for
from testbed.timing import FFMPEG, STREAMFUSE, as_users_run, cost_of

RTSP = "-rtsp_transport", "tcp"
AS_A_CAMERA = "-bf", "0", "-g", "50"
SETTLING_SECONDS = 5


class Load(NamedTuple):
    cores: float
    """CPU seconds a second."""
    fps: float | str


def cores_used(program: Program, seconds: float) -> float:
    time.sleep(SETTLING_SECONDS)
    process = psutil.Process(program.process.pid)

    def used() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in [process, *process.children(True)])

    before = used()
    time.sleep(seconds)
    assert program.process.poll() is None, f"{program.command} stopped."
    return (used() - before) / seconds


def _live(options: Sequence[object], seconds: int, readers: int = 0) -> Load:
    """The web server runs in every case, since it says when the run is under way."""
    port = free_port()

    def status() -> dict:
        with suppress(OSError, ValueError):
            return json.loads(fetch(f"http://127.0.0.1:{port}/status")[2])
        return {}

    with ExitStack() as stack:
        command = as_users_run([*STREAMFUSE, "live", *options, "--device=cpu", f"--web={port}"])
        program = stack.enter_context(Program(*command))
        wait_for(lambda: time.sleep(0.5) or status().get("healthy"), 120)
        for _ in range(readers):
            url = f"http://127.0.0.1:{port}/stream.ts"
            stack.enter_context(Program(*FFMPEG, "-i", url, "-c", "copy", "-f", "null", devnull))
        return Load(cores_used(program, seconds), status()["fps"])


def _decoding(urls: Sequence[str], seconds: int) -> Load:
    inputs = [part for url in urls for part in (*RTSP, "-i", url)]
    with Program(*FFMPEG, *inputs, "-map", "0", "-map", "1", "-f", "null", devnull) as program:
        return Load(cores_used(program, seconds), "")


class _Pair(NamedTuple):
    server: Server
    urls: list[str]
    recording: Callable[..., Load]
    """Measures a run that records, with further options."""


@contextmanager
def _drone_cameras(run: Run) -> Iterator[_Pair]:
    clips = write_drone_clips(run.folder, *AS_A_CAMERA)
    rig, recordings = run.folder / "rig.yaml", run.folder / "recordings"
    cost_of([*STREAMFUSE, "align", *clips, "-o", rig])
    with Server(run.folder) as server, ExitStack() as cameras:
        for clip in clips:
            source = "-re", "-stream_loop", -1, "-i", clip, "-c", "copy"
            target = *RTSP, "-f", "rtsp", server.url(clip.stem, "camera:camera")
            cameras.enter_context(Program(*FFMPEG, *source, *target))
        server.wait_for_channels("ir", "vis")
        urls = [server.url(path, f"guard:{quote(PASSWORD)}") for path in ("ir", "vis")]

        def recording(*options: object, readers: int = 0) -> Load:
            shutil.rmtree(recordings, ignore_errors=True)
            given = [*urls, "--rig", rig, "--record", recordings, *options]
            return _live(given, run.seconds, readers)

        yield _Pair(server, urls, recording)


def _against_the_first(run: Run, loads: dict[str, Load]) -> Rows:
    yield f"{run.seconds} s of a 1080p pair", "CPU s", "Cores", "Ratio", "Frames/s"
    yardstick = next(iter(loads.values()))
    for label, load in loads.items():
        yield label, load.cores * run.seconds, load.cores, load.cores / yardstick.cores, load.fps


def live(run: Run) -> Rows:
    """Several outputs against one."""
    with _drone_cameras(run) as pair:
        publish = "--publish", pair.server.url("fused", f"poster:{PASSWORD}")
        loads = {
            "Recording": pair.recording(),
            "Recording, publishing and three readers": pair.recording(*publish, readers=3),
        }
    return _against_the_first(run, loads)


def idle(run: Run) -> Rows:
    """Keeping the cameras' own streams with no viewer, against decoding them."""
    with _drone_cameras(run) as pair:
        events = "--events", run.folder / "events.jsonl"
        loads = {
            "FFmpeg decoding both streams": _decoding(pair.urls, run.seconds),
            "Keeping both, and watching": pair.recording("--record-raw-only", *events),
            "Keeping both": pair.recording("--record-raw-only"),
        }
    return _against_the_first(run, loads)
