"""Times whole commands on generated clips, each beside its yardstick in the same run.

python scripts/benchmark_runs.py [clips] [start] [--seconds S]

A clip's yardstick is a plain PyAV transcode: decode both files, and encode the visible one as
streamfuse does. Run this on a machine that is otherwise idle.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import cv2
import yaml

from streamfuse.demo.scene import RoadScene

sys.path.append(str(Path(__file__).parents[1]))
from testbed.road_clips import LOOP, write_loop
from testbed.timing import STREAMFUSE, peak_megabytes, seconds_of

TRANSCODE = """
import sys, av
ir, vis = (av.open(name) for name in sys.argv[1:3])
for container in (ir, vis):
    container.streams.video[0].codec_context.thread_type = "AUTO"
with av.open(sys.argv[3], "w") as out:
    stream = out.add_stream("libx264", 30, {"preset": "veryfast", "crf": "20"})
    encoder, decoder = stream.codec_context, vis.streams.video[0].codec_context
    encoder.width, encoder.height, encoder.thread_type = decoder.width, decoder.height, "AUTO"
    for _, frame in zip(ir.decode(video=0), vis.decode(video=0)):
        frame.pict_type = 0
        out.mux(stream.encode(frame))
    out.mux(stream.encode(None))
"""


def write_rig(folder: Path, size: tuple[int, int], seconds: int) -> list:
    """Two clips, and the options that go with them. Large frames get a 640×512 thermal camera."""
    width, height = size
    scene = RoadScene(*min(size, (1920, 1080)))
    thermal = [scene.thermal(index) for index in range(LOOP)]
    options: list = []
    if size != (640, 480):
        thermal = [
            cv2.resize(t[:, 285:1635], (640, 512), interpolation=cv2.INTER_AREA) for t in thermal
        ]
        scale = height / 512
        homography = [[scale, 0, (width - 640 * scale) / 2], [0, scale, 0], [0, 0, 1]]
        (folder / "rig.yaml").write_text(yaml.safe_dump({"align": {"homography": homography}}))
        options = ["--rig", folder / "rig.yaml"]
    write_loop(folder / "ir.mp4", thermal, seconds)
    write_loop(
        folder / "vis.mp4", [cv2.resize(scene.visible(i), size) for i in range(LOOP)], seconds
    )
    return options


def clips(folder: Path, seconds: int) -> None:
    print("| Visible | Preset | Clip, s | Transcode, s | Fuse, s | Ratio | ns a pixel | Peak MB |")
    print("|---" * 8 + "|")
    cases: Iterable[tuple[tuple[int, int], int, list[str]]] = [
        ((640, 480), seconds, ["standard", "fast"]),
        ((1920, 1080), seconds, ["standard"]),
        ((3840, 2160), max(seconds // 8 * 2, 2), ["standard"]),
    ]
    inputs, output = [folder / "ir.mp4", folder / "vis.mp4"], folder / "out.mp4"
    for size, length, presets in cases:
        options = ["-o", output, "--overwrite", "--device", "cpu", *write_rig(folder, size, length)]
        plain = seconds_of([sys.executable, "-c", TRANSCODE, *inputs, output])
        for preset in presets:
            command = ["fuse", *inputs, *options, "--preset", preset]
            peak_megabytes(*command, "--end", "0.2")  # This fills the kernel cache.
            start = time.perf_counter()
            peak = peak_megabytes(*command)
            taken = time.perf_counter() - start
            each = 1e9 * taken / (30 * length * size[0] * size[1])
            cells = f"{plain:.1f} | {taken:.1f} | {taken / plain:.2f} | {each:.1f} | {peak:.0f}"
            print(f"| {size[0]}×{size[1]} | `{preset}` | {length} | {cells} |", flush=True)


def start(folder: Path, seconds: int) -> None:
    print("| Command | Imports, s | Command, s | Ratio |\n|---|---|---|---|")
    scene, stills = RoadScene(256, 256), [folder / "ir.png", folder / "vis.png"]
    cv2.imwrite(str(stills[0]), scene.thermal(0))
    cv2.imwrite(str(stills[1]), scene.visible(0)[..., ::-1])
    cases = {
        "`--help`": (["--help"], "typer, typer.rich_utils"),
        "`fuse`, two 256×256 stills": (
            ["fuse", *stills, "-o", folder / "out.png", "--overwrite", "--device", "cpu"],
            "typer, rich.progress, pydantic.main, yaml, numpy, cv2, av, numba",
        ),
    }
    for label, (arguments, libraries) in cases.items():
        imports = seconds_of([sys.executable, "-c", f"import {libraries}"], 5)
        taken = seconds_of([*STREAMFUSE, *arguments], 5)
        print(f"| {label} | {imports:.2f} | {taken:.2f} | {taken / imports:.2f} |", flush=True)


def main() -> None:
    tables = {"clips": clips, "start": start}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", choices=[*tables, []])
    parser.add_argument("--seconds", type=int, default=60, help="4K gets a quarter of this")
    options = parser.parse_args()
    for name in options.tables or tables:
        with tempfile.TemporaryDirectory() as folder:
            tables[name](Path(folder), options.seconds)
        print()


if __name__ == "__main__":
    main()
