"""Times `score`, `align`, `batch` and the web view's JPEG, on generated inputs.

python scripts/benchmark_commands.py [score] [align] [batch] [web]

"In all" includes starting the command. "Each" does not: a run on two frames or pairs is taken off.
The yardstick of `batch` is a plain loop of OpenCV's Mertens fusion, from PNG to PNG. Run this on a
machine that is otherwise idle.
"""

import argparse
import asyncio
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2

from streamfuse.compose.shot import Shot
from streamfuse.config.live import WebSettings
from streamfuse.demo.scene import RoadScene
from streamfuse.frame import Frame
from streamfuse.web.pictures import Pictures

sys.path.append(str(Path(__file__).parents[1]))
from testbed.road_clips import write_clips
from testbed.timing import STREAMFUSE, seconds_of

FEW = 2
FRAMES = 150
MERTENS = """
import sys, cv2, pathlib
ir, vis, out = map(pathlib.Path, sys.argv[1:])
out.mkdir()
merge = cv2.createMergeMertens()
for path in sorted(vis.iterdir()):
    fused = merge.process([cv2.imread(str(ir / path.name)), cv2.imread(str(path))])
    cv2.imwrite(str(out / path.name), (fused * 255).clip(0, 255).astype("uint8"))
"""


class Timing(NamedTuple):
    work: str
    count: str
    seconds: float
    each: float | None = None


def scaled_run(work: str, count: int, unit: str, run: Callable[[int], float]) -> Timing:
    """`run` takes a count. Its first run also fills the kernel cache."""
    start = min(run(FEW) for _ in range(2))
    seconds = run(count)
    return Timing(work, f"{count} {unit}", seconds, (seconds - start) / (count - FEW))


def score(folder: Path) -> Iterator[Timing]:
    clips = write_clips(folder, FRAMES, loop=FRAMES // 2)

    def run(frames: int, *options: str) -> float:
        fused = folder / f"{frames}.mp4"
        if not fused.exists():
            end = str((frames - 0.5) / 30)
            seconds_of([*STREAMFUSE, "fuse", *clips, "-o", fused, "--end", end, "--device", "cpu"])
        return seconds_of([*STREAMFUSE, "score", *clips, fused, *options])

    yield scaled_run("`score`, 640×480, all metrics", 16, "frames", run)
    yield scaled_run("`score`, 640×480, Qabf", FRAMES, "frames", lambda n: run(n, "-m", "Qabf"))


def align(folder: Path) -> Iterator[Timing]:
    clips = write_clips(folder, FRAMES, loop=FRAMES // 2, shift=24)
    command = ["align", *clips, "-o", folder / "rig.yaml", "--overwrite"]
    yield Timing("`align`, 640×480", f"{FRAMES} frames", seconds_of([*STREAMFUSE, *command]))


def batch(folder: Path) -> Iterator[Timing]:
    scene, pairs, output = RoadScene(256, 256, seconds=7), 200, folder / "out"
    inputs = {count: [folder / f"ir{count}", folder / f"vis{count}"] for count in (FEW, pairs)}
    for count, (ir, vis) in inputs.items():
        ir.mkdir()
        vis.mkdir()
        for n in range(count):
            cv2.imwrite(str(ir / f"{n}.png"), scene.thermal(n))
            cv2.imwrite(str(vis / f"{n}.png"), scene.visible(n)[..., ::-1])

    def timed(work: str, program: list, *options: object) -> Timing:
        def run(count: int) -> float:
            shutil.rmtree(output, ignore_errors=True)
            return seconds_of([*program, *inputs[count], *options, output])

        return scaled_run(work, pairs, "pairs", run)

    program, options = [*STREAMFUSE, "batch"], ["--jobs", "1", "--device", "cpu", "-o"]
    yield timed("`batch --jobs 1`, 256×256", program, *options)
    yield timed("The same with `--align off`", program, "--align", "off", *options)
    yield timed("A plain Mertens loop", [sys.executable, "-c", MERTENS])


def web(folder: Path) -> Iterator[Timing]:
    count = 50

    async def serve(frame: Frame) -> float:
        pictures, number = Pictures(WebSettings().quality), 0
        start = time.perf_counter()
        for _ in range(count):
            pictures.offer(Shot(frame))
            number, _ = await pictures.next("fused", number)
        pictures.close()
        return time.perf_counter() - start

    for width, height in ((640, 512), (1920, 1080)):
        frame = Frame.from_array(RoadScene(width, height).visible(0))
        # 4:2:0, as from a camera or a decoder.
        frame = replace(frame, chroma=frame.chroma_at(width // 2, height // 2))
        seconds = asyncio.run(serve(frame))
        yield Timing(f"Web view, {width}×{height}", f"{count} JPEGs", seconds, seconds / count)


def main() -> None:
    parts = {"score": score, "align": align, "batch": batch, "web": web}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=[*parts, []])
    names = parser.parse_args().parts or parts
    print("| Work | Of | In all, s | Each, ms |\n|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            for work, count, seconds, each in parts[name](Path(folder)):
                cell = "" if each is None else f"{1000 * each:.1f}"
                print(f"| {work} | {count} | {seconds:.2f} | {cell} |", flush=True)


if __name__ == "__main__":
    main()
