"""The other commands and starting up, on generated inputs."""

import shutil
import sys
from pathlib import Path

import cv2

from streamfuse.demo.scene import RoadScene
from testbed.benchmarks.run import Rows, Run
from testbed.road_clips import write_clips
from testbed.timing import ALLOCATOR, STREAMFUSE, Cost, cost_of

MERTENS = """
import sys, cv2, pathlib
cv2.setNumThreads(1)
ir, vis, out = map(pathlib.Path, sys.argv[1:])
out.mkdir()
merge = cv2.createMergeMertens()
for path in sorted(vis.iterdir()):
    fused = merge.process([cv2.imread(str(ir / path.name)), cv2.imread(str(path))])
    cv2.imwrite(str(out / path.name), (fused * 255).clip(0, 255).astype("uint8"))
"""


def write_stills(folder: Path, count: int) -> list[Path]:
    """A thermal and a visible folder of 256×256 pictures."""
    scene, folders = RoadScene(256, 256, seconds=7), [folder / "ir", folder / "vis"]
    for side, draw in zip(folders, (scene.thermal, scene.visible), strict=True):
        side.mkdir()
        for number in range(count):
            picture = draw(number)
            stored = picture if picture.ndim == 2 else picture[..., ::-1]
            cv2.imwrite(str(side / f"{number}.png"), stored)
    return folders


def batch(run: Run) -> Rows:
    """200 small stills against a plain loop of reading, Mertens and writing."""
    yield "200 pairs of 256×256 stills", "CPU s", "× the loop", "Elapsed s"
    folders, output = write_stills(run.folder, 200), run.folder / "out"

    def least_cost(*command: object) -> Cost:
        costs = []
        for _ in range(3):
            shutil.rmtree(output, ignore_errors=True)
            costs.append(cost_of([*command, output]))
        return min(costs)

    at_its_best = (f"{name}={value}" for name, value in ALLOCATOR.items())
    loop = least_cost("env", *at_its_best, sys.executable, "-c", MERTENS, *folders)
    yield "A plain loop of reading, Mertens and writing", loop.cpu, 1, loop.elapsed
    for options in ((), ("--align", "off")):
        cost = least_cost(*STREAMFUSE, "batch", *folders, "--device=cpu", *options, "-o")
        yield f"`{' '.join(['batch', *options])}`", cost.cpu, cost.cpu / loop.cpu, cost.elapsed


def start(run: Run) -> Rows:
    """Short commands, with an empty kernel cache and with a full one."""
    yield "Command", "First run, s", "First run, CPU s", "Later, s", "Later, CPU s"
    stills = [folder / "0.png" for folder in write_stills(run.folder, 1)]
    options = "--overwrite", "--device=cpu", "-o"
    cases = {
        "`--help`": ["--help"],
        "`fuse`, two 256×256 stills": ["fuse", *stills, *options, run.folder / "fused.png"],
        "`demo`": ["demo", *options, run.folder / "demo.mp4"],
    }
    for label, arguments in cases.items():
        cache = f"STREAMFUSE_CACHE={run.folder / arguments[0]}"
        first, later = (cost_of(["env", cache, *STREAMFUSE, *arguments]) for _ in range(2))
        yield label, first.elapsed, first.cpu, later.elapsed, later.cpu


def features(run: Run) -> Rows:
    """Each command and feature on a short video and on a ten times longer one."""
    few, many = counts = 30, 300
    yield "640×480", *(f"{count} frames, CPU s" for count in counts), "Each further frame, ms"
    clips = {count: write_clips(run.folder, count, loop=75) for count in counts}
    fuse = "fuse", "--device=cpu", "--overwrite", "-o", "{count}.mp4"
    cases = {
        "`fuse`": fuse,
        "`fuse --align off`": (*fuse, "--align=off"),
        "`fuse --preset fog`": (*fuse, "--preset=fog"),
        "`fuse --preset mchmm`": (*fuse, "--preset=mchmm"),
        "`fuse --colour tint`": (*fuse, "--colour=tint"),
        "`fuse --timestamp`": (*fuse, "--timestamp"),
        "`fuse --events --mark`": (*fuse, "--events={count}.jsonl", "--mark"),
        "`score --metrics Qabf`": ("score", "{count}.mp4", "--metrics=Qabf"),
    }
    for label, (command, *options) in cases.items():
        used = {}
        for count in (few, *counts):  # The first run is there to fill the kernel cache.
            given = [option.format(count=count) for option in options]
            used[count] = cost_of([*STREAMFUSE, command, *clips[count], *given], run.folder).cpu
        yield label, used[few], used[many], 1e3 * (used[many] - used[few]) / (many - few)
