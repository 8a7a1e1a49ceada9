"""One warm frame through `Fuser`, on generated pictures."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle, islice
from statistics import median

import cv2
import numpy as np

from streamfuse import Fuser
from streamfuse.config.presets import preset_names
from streamfuse.demo.scene import RoadScene
from testbed.benchmarks.run import Rows, Run
from testbed.floor import peak_per_second, work_of_last_frame

ROUNDS, FRAMES_PER_ROUND = 6, 8

type Pair = tuple[np.ndarray, np.ndarray]
type Method = Callable[[np.ndarray, np.ndarray], object]


@cache
def drive() -> list[Pair]:
    """Thermal and RGB frames at 640×480, there and back so that they loop with no scene cut."""
    scene = RoadScene(640, 480)
    frames = [(scene.thermal(index), scene.visible(index)) for index in range(30)]
    return frames + frames[::-1]


def grey_drive() -> list[Pair]:
    return [(ir, cv2.cvtColor(vis, cv2.COLOR_RGB2GRAY)) for ir, vis in drive()]


def median_times(methods: Sequence[Method], frames: list[Pair]) -> list[tuple[float, float]]:
    """CPU and elapsed milliseconds a frame. The methods take turns, so a busy spell hits all."""
    cv2.setNumThreads(1)
    times: list[list[tuple[float, float]]] = [[] for _ in methods]
    streams = [cycle(frames) for _ in methods]
    for _ in range(ROUNDS):
        for method, stream, taken in zip(methods, streams, times, strict=True):
            for pair in islice(stream, 3):  # These make the plans and fill the processor's caches.
                method(*pair)
            for pair in islice(stream, FRAMES_PER_ROUND):
                used, start = time.thread_time(), time.perf_counter()
                method(*pair)
                taken.append((time.thread_time() - used, time.perf_counter() - start))
    return [tuple(1e3 * median(each) for each in zip(*taken, strict=True)) for taken in times]


def frame(run: Run) -> Rows:
    """Every preset against OpenCV's Mertens fusion."""
    yield "Warm grey frame, 640×480", "1 thread, CPU ms", "× Mertens", "2 threads, ms", "Speed-up"
    mertens = cv2.createMergeMertens(1, 1, 0)
    fusers = [Fuser(preset, "cpu", threads) for preset in preset_names() for threads in (1, 2)]
    methods = [lambda ir, vis: mertens.process([ir, vis]), *fusers]
    (peer, _), *times = median_times(methods, grey_drive())
    assert all(fuser.cold_frames == 1 for fuser in fusers)
    yield "Mertens", peer, 1, "", ""
    for preset, (used, one), (_, two) in zip(preset_names(), times[::2], times[1::2], strict=True):
        yield f"`{preset}`", used, used / peer, two, one / two


def colour(run: Run) -> Rows:
    """What an RGB frame costs beside a grey one."""
    yield "Warm frame, 640×480, 1 thread", "Grey, CPU ms", "RGB, CPU ms", "Ratio"
    greys = {id(rgb): grey for (_, rgb), (_, grey) in zip(drive(), grey_drive(), strict=True)}
    for preset in ("fast", "standard", "fog"):
        in_grey, in_colour = (Fuser(preset, "cpu", 1) for _ in range(2))
        methods = [lambda ir, vis, fuser=in_grey: fuser(ir, greys[id(vis)]), in_colour]
        (grey, _), (rgb, _) = median_times(methods, drive())
        yield f"`{preset}`", grey, rgb, rgb / grey


def sizes(run: Run) -> Rows:
    """`standard` at other sizes and in other formats."""
    yield "Warm frame, `standard`, 1 thread", "CPU ms", "ns a pixel"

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
        ((used, _),) = median_times([Fuser("standard", "cpu", 1)], frames)
        yield label, used, round(1e6 * used / frames[0][0].size)


def floor(run: Run) -> Rows:
    """A frame's operations and bytes, against the most that one core can do."""
    peak = peak_per_second()
    core = f"At {peak.operations / 1e9:.0f} G operations/s and {peak.bytes / 1e9:.0f} GB/s"
    yield core, "M operations", "MB moved", "Floor, ms", "CPU ms", "Ratio"
    for preset in ("fast", "standard", "mchmm"):
        fuser = Fuser(preset, "cpu", 1)
        ((used, _),) = median_times([fuser], grey_drive())
        work = work_of_last_frame(fuser)
        least = 1e3 * max(np.divide(work, peak))
        yield f"`{preset}`", *(round(each / 1e6) for each in work), least, used, used / least
