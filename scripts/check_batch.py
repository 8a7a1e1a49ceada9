"""Checks that a batch's chunks, a killed worker and a second worker do what they should.

python scripts/check_batch.py [seams] [kill] [speed] [split] [--preset NAME] [--seconds S]

Needs the outside data and the dev extra. `speed` and `split` need Linux and two idle cores.
Exits with status 1 if a figure misses its bound.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import psutil

from streamfuse.batch import fuse_batch
from streamfuse.capture import open_source
from streamfuse.pipeline import fuse_streams, load_config

sys.path.append(str(Path(__file__).parents[1]))
from testbed.bounds import Figure, report
from testbed.cluster import dask_cluster, wait_for
from testbed.datasets import clip_frames, clip_names
from testbed.pictures import psnr

FPS = 30
CHUNK = 10


def write_pair(folder: Path, name: str, seconds: float, *, raw: bool = False) -> None:
    """A clip played forth and back. `raw` makes thermal counts whose level and gain wander."""
    forth = list(clip_frames(name, 150, colour=True))
    for side, label in enumerate(("ir", "vis")):
        (folder / label).mkdir(parents=True, exist_ok=True)
        is_raw = raw and label == "ir"
        with av.open(folder / label / f"{name}.{'mkv' if is_raw else 'mp4'}", "w") as container:
            options = {} if is_raw else {"preset": "veryfast", "crf": "18", "g": "60"}
            stream = container.add_stream("ffv1" if is_raw else "libx264", FPS, options)
            stream.codec_context.height, stream.codec_context.width = forth[0][side].shape[:2]
            stream.codec_context.pix_fmt = "gray16le" if is_raw else "yuv420p"
            for n, pair in enumerate(islice(cycle(forth + forth[::-1]), round(seconds * FPS))):
                image, form = pair[side], "rgb24" if pair[side].ndim == 3 else "gray"
                if is_raw:
                    counts = 8000 + 200 * np.sin(n / 90) + image * (6 + 2 * np.sin(n / 130))
                    image, form = counts.astype(np.uint16), "gray16le"
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, form)))
            container.mux(stream.encode(None))


def compare(label: str, joined: Path, whole: Path) -> Iterator[Figure]:
    times = [[frame.time for frame in open_source(path).frames()] for path in (joined, whole)]
    wrong = abs(len(times[0]) - len(times[1])) + sum(a != b for a, b in zip(*times, strict=False))
    yield Figure(f"{label}: frames lost, doubled or at another time", wrong, 0, at_least=False)
    frames = zip(open_source(joined).frames(), open_source(whole).frames(), strict=False)
    worst = min(psnr(a.to_rgb(), b.to_rgb()) for a, b in frames)
    yield Figure(f"{label}: worst frame against one run, dB", worst, 40)


def fuse_whole(folder: Path, name: str, preset: str) -> Path:
    ir, vis = (next((folder / side).glob(f"{name}.*")) for side in ("ir", "vis"))
    config = load_config(preset=preset, output={"lossless": True})
    fuse_streams(ir, vis, folder / f"{name}.mkv", config=config)
    return folder / f"{name}.mkv"


def seams(folder: Path, preset: str, seconds: float | None) -> Iterator[Figure]:
    config = load_config(preset=preset, output={"lossless": True})
    names = clip_names()
    for name in names:
        write_pair(folder, name, seconds or 2 * CHUNK, raw=name == names[0])
    fuse_batch(folder / "ir", folder / "vis", folder / "out", config=config, jobs=1, chunk=CHUNK)
    for name in names:
        label = name + " as raw counts" * (name == names[0])
        yield from compare(label, folder / "out" / f"{name}.mkv", fuse_whole(folder, name, preset))


def command(folder: Path, output: str, preset: str, *options: str) -> list[object]:
    places = [folder / "ir", folder / "vis", "-o", folder / output]
    return [sys.executable, "-m", "streamfuse", "batch", *places, f"--preset={preset}", *options]


def kill(folder: Path, preset: str, seconds: float | None) -> Iterator[Figure]:
    name = clip_names()[1]
    write_pair(folder, name, seconds or 2 * CHUNK)
    with dask_cluster(folder) as (address, started):
        options = "--lossless", f"--chunk={CHUNK}", f"--scheduler={address}"
        with subprocess.Popen(command(folder, "out", preset, *options)) as batch:
            victim = psutil.Process(started[1].pid)
            wait_for(lambda: any(f.position > 1e6 and f.mode == "w" for f in victim.open_files()))
            victim.kill()
    yield Figure("Dask worker killed: exit status", batch.returncode, 0, at_least=False)
    whole = fuse_whole(folder, name, preset)
    yield from compare("Dask worker killed", folder / "out" / f"{name}.mkv", whole)


def speed(folder: Path, preset: str, seconds: float | None) -> Iterator[Figure]:
    return scaling("two videos", folder, preset, clip_names()[:2], seconds or 60)


def split(folder: Path, preset: str, seconds: float | None) -> Iterator[Figure]:
    return scaling("one video", folder, preset, clip_names()[:1], seconds or 180)


def scaling(
    label: str, folder: Path, preset: str, names: list[str], seconds: float
) -> Iterator[Figure]:
    """Whole commands, with start-up, alignment, warm-up and joining, on one core for each worker.

    A lone worker would otherwise decode and encode on the core that is meant for the second.
    """
    write_pair(folder / "warm", names[0], 1)
    subprocess.run(command(folder / "warm", "out", preset), check=True)  # compiles the kernels
    for name in names:
        write_pair(folder, name, seconds)
    cores, spent = sorted(os.sched_getaffinity(0)), []
    for jobs in (1, 2):
        run = command(folder, f"out{jobs}", preset, f"--jobs={jobs}", "--threads=1", "--device=cpu")
        start = time.perf_counter()
        subprocess.run(run, check=True, preexec_fn=partial(os.sched_setaffinity, 0, cores[:jobs]))
        spent.append(time.perf_counter() - start)
    times = f"{spent[0]:.1f} s, {spent[1]:.1f} s"
    yield Figure(f"Two workers against one, {label} ({times})", spent[0] / spent[1], 1.8)


def main() -> None:
    checks = {check.__name__: check for check in (seams, kill, speed, split)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "rows", nargs="*", help="any of seams, kill, speed and split (default: all)"
    )
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--seconds", type=float, help="the length of each video")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(checks):
        parser.error(f"there is no row {unknown.pop()}")
    passed = True
    for name in arguments.rows or checks:
        with tempfile.TemporaryDirectory() as folder:
            passed &= report(checks[name](Path(folder), arguments.preset, arguments.seconds))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
