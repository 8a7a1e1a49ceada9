"""Measures speed and memory on generated frames, with the peer timed in the same run.

python scripts/benchmark.py [TABLE ...]

The peer is OpenCV's Mertens fusion. Run this on a machine that is otherwise idle.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from streamfuse import Fuser
from streamfuse.config.presets import preset_names
from streamfuse.demo.scene import RoadScene

sys.path.append(str(Path(__file__).parents[1]))
from testbed.floor import peak_per_second, work_of_last_frame
from testbed.road_clips import write_clips
from testbed.timing import peak_megabytes, restart_with_steady_allocator

ROUNDS, FRAMES_PER_ROUND = 6, 10
SHORT_CLIP = 60

Pair = tuple[np.ndarray, np.ndarray]
Method = Callable[[np.ndarray, np.ndarray], object]


@cache
def drive() -> list[Pair]:
    """Thermal and RGB frames at 640×480, there and back so that they loop with no scene cut."""
    scene = RoadScene(640, 480)
    frames = [(scene.thermal(index), scene.visible(index)) for index in range(30)]
    return frames + frames[::-1]


def grey_drive() -> list[Pair]:
    return [(ir, cv2.cvtColor(vis, cv2.COLOR_RGB2GRAY)) for ir, vis in drive()]


def median_times(methods: Sequence[Method], frames: list[Pair]) -> list[float]:
    """Milliseconds per frame. The methods take turns, so that a busy spell hits them all."""
    times: list[list[float]] = [[] for _ in methods]
    streams = [cycle(frames) for _ in methods]
    for _ in range(ROUNDS):
        for method, stream, taken in zip(methods, streams, times, strict=True):
            for pair in islice(stream, 3):  # These make the plans and fill the processor's caches.
                method(*pair)
            for pair in islice(stream, FRAMES_PER_ROUND):
                start = time.perf_counter()
                method(*pair)
                taken.append(time.perf_counter() - start)
    return [1e3 * median(taken) for taken in times]


def speed() -> None:
    print("| Warm grey frame, 640×480 | 1 thread, ms | × Mertens | 2 threads, ms | Speed-up |")
    print("|---|---|---|---|---|")
    cv2.setNumThreads(1)
    frames = grey_drive()
    mertens = cv2.createMergeMertens(1, 1, 0)
    fusers = [Fuser(preset, "cpu", threads) for preset in preset_names() for threads in (1, 2)]
    peer, *times = median_times([lambda ir, vis: mertens.process([ir, vis]), *fusers], frames)
    assert all(fuser.cold_frames == 1 for fuser in fusers)
    print(f"| Mertens | {peer:.2f} | 1 | | |")
    for preset, one, two in zip(preset_names(), times[::2], times[1::2], strict=True):
        print(f"| `{preset}` | {one:.2f} | {one / peer:.2f} | {two:.2f} | {one / two:.2f} |")


def formats() -> None:
    print("| Warm frame, `standard`, 1 thread | ms | ns a pixel |\n|---|---|---|")

    def sized(width: int, height: int, *, colour: bool = False, raw: bool = False) -> list[Pair]:
        pairs = [[cv2.resize(each, (width, height)) for each in pair] for pair in drive()[:4]]
        return [
            (ir.astype(np.uint16) * 20 + 7000 if raw else ir, vis if colour else vis[..., 1].copy())
            for ir, vis in pairs
        ]

    cases = {
        "256×192": sized(256, 192),
        "640×480": sized(640, 480),
        "641×479, both prime": sized(641, 479),
        "640×480, RGB": sized(640, 480, colour=True),
        "640×480, 16-bit thermal": sized(640, 480, raw=True),
        "1920×1080": sized(1920, 1080),
    }
    for label, frames in cases.items():
        (taken,) = median_times([Fuser("standard", "cpu", 1)], frames)
        print(f"| {label} | {taken:.2f} | {1e6 * taken / frames[0][0].size:.0f} |", flush=True)


def floor() -> None:
    peak = peak_per_second()
    print(f"One core: {peak.operations / 1e9:.0f} G operations/s, {peak.bytes / 1e9:.0f} GB/s\n")
    print("| Warm grey frame, 640×480 | M operations | MB moved | Floor, ms | Taken, ms | Ratio |")
    print("|---" * 6 + "|")
    for preset in ("fast", "standard", "mchmm"):
        fuser = Fuser(preset, "cpu", 1)
        (taken,) = median_times([fuser], grey_drive())
        work = work_of_last_frame(fuser)
        least = 1e3 * max(np.divide(work, peak))
        counts = f"{work.operations / 1e6:.0f} | {work.bytes / 1e6:.0f}"
        print(f"| `{preset}` | {counts} | {least:.2f} | {taken:.2f} | {taken / least:.1f} |")


def memory() -> None:
    counts = (SHORT_CLIP, 10 * SHORT_CLIP)
    print("| `streamfuse fuse`, 640×480, peak MB |", *(f"{count} frames |" for count in counts))
    print("|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clips = [write_clips(folder, count) for count in (4, *counts)]
        options = ["-o", folder / "fused.mp4", "--overwrite", "--device", "cpu", "--preset"]
        for preset in ("standard", "mchmm"):
            # The first run is there to fill the kernel cache.
            _, *peaks = (peak_megabytes("fuse", *clip, *options, preset) for clip in clips)
            print(f"| `{preset}` |", *(f"{peak:.0f} |" for peak in peaks), flush=True)


TABLES = {table.__name__: table for table in (speed, formats, floor, memory)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}")
    names = parser.parse_args().tables or TABLES
    for name in set(names) - TABLES.keys():
        parser.error(f"There is no table {name!r}. Use any of {', '.join(TABLES)}.")
    restart_with_steady_allocator()
    for name in names:
        TABLES[name]()
        print(flush=True)


if __name__ == "__main__":
    main()
