"""Checks the CUDA back end on a real GPU: agreement with the CPU, and time per frame.

python scripts/check_gpu.py

Needs no data. Exits with status 1 if there is no working GPU, or if a result differs. A time
over its aim is marked, and does not change the status.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from streamfuse import Fuser, InputError
from streamfuse.compute.choose import choose_device
from streamfuse.config.presets import preset_names
from streamfuse.config.streams import OutputSettings
from streamfuse.demo.scene import RoadScene
from streamfuse.sinks.nvenc import nvenc_options

sys.path.append(str(Path(__file__).parents[1]))
from testbed.pictures import psnr

LEAST_PSNR = 50
"""Rounding flips a few near-ties between the sources, so the pictures need not be equal."""
WARM_UP = 5
"""A cold frame, then two that make the warm plans and two that capture their graphs."""
COMPARED_FRAMES = WARM_UP + 2
AIMS = {(640, 512): 1.0, (1920, 1080): 3.0}
"""Milliseconds on an H100, from grey host frames to a host frame."""
AIMED_PRESETS = ("mchmm", "standard")

Frames = list[tuple[np.ndarray, np.ndarray]]


def scene_frames(width: int, height: int, count: int) -> Frames:
    scene = RoadScene()
    return [
        tuple(cv2.resize(draw(index), (width, height)) for draw in (scene.thermal, scene.visible))
        for index in range(count)
    ]


def grey(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)


def colour(fuser: Fuser, ir: np.ndarray, vis: np.ndarray) -> np.ndarray:
    return fuser(ir, vis)


def raw_cupy_arrays(fuser: Fuser, ir: np.ndarray, vis: np.ndarray) -> np.ndarray:
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        return fuser(cupy.asarray(ir * np.uint16(9) + 7000), cupy.asarray(grey(vis))).get()


def weighted_half_size(fuser: Fuser, ir: np.ndarray, vis: np.ndarray) -> np.ndarray:
    ir = ir[::2, ::2]
    weight = np.broadcast_to(np.linspace(-1, 2, ir.shape[1]).clip(0), ir.shape)
    return fuser.fuse_planes(ir, grey(vis), weight)


def agreement(frames: Frames) -> Iterator[tuple[str, float, float]]:
    """Each case, with the PSNR against the CPU of its cold frame and of its worst warm one."""
    for preset in preset_names():
        for case in (colour, raw_cupy_arrays, weighted_half_size):
            with Fuser(preset, "cuda") as gpu, Fuser(preset, "cpu") as cpu:
                cold, *warm = (psnr(case(gpu, *pair), case(cpu, *pair)) for pair in frames)
            yield f"{preset}, {case.__name__.replace('_', ' ')}", cold, min(warm)


def warp_agreement(image: np.ndarray) -> float:
    y, x = np.indices(image.shape, np.float32)
    maps = (0.875 * x + y / 8 - 2, y - x / 16 - 1)
    gpu, cpu = (choose_device(name).warp(*maps) for name in ("cuda", "cpu"))
    return psnr(gpu(image).get(), cpu(image))


def milliseconds(fuser: Fuser, frames: list, count: int, wait: Callable[[], None]) -> float:
    """The median for a warm frame. Going back and forth through `frames` avoids a scene cut."""
    times = []
    with fuser:
        for pair in islice(cycle(frames + frames[::-1]), count + WARM_UP):
            start = time.perf_counter()
            fuser(*pair)
            wait()
            times.append(time.perf_counter() - start)
    return 1e3 * median(times[WARM_UP:])


def print_times(frames: Frames, count: int) -> None:
    import cupy

    wait = cupy.cuda.get_current_stream().synchronize
    greys = [(ir, grey(vis)) for ir, vis in frames]
    cases = {
        "GPU, grey": ("cuda", greys),
        "GPU, colour": ("cuda", frames),
        "GPU, CuPy": ("cuda", [tuple(map(cupy.asarray, pair)) for pair in greys]),
        "CPU, grey": ("cpu", greys),
    }
    aim = AIMS.get(frames[0][0].shape[::-1])
    print(f"{'ms per warm frame':36}" + "".join(f"{label:>12}" for label in cases))
    for preset in preset_names():
        times = [
            milliseconds(Fuser(preset, on), given, count, wait) for on, given in cases.values()
        ]
        line = f"{preset:36}" + "".join(f"{each:12.2f}" for each in times)
        if aim and preset in AIMED_PRESETS:
            line += f"  {'within' if times[0] <= aim else 'OVER'} the aim of {aim:g} ms"
        print(line, flush=True)


def print_agreement(frames: Frames) -> bool:
    print(f"{'dB against the CPU':36}{'cold':>12}{'warm':>12}")
    passed = True
    for label, *scores in [*agreement(frames), ("warp", warp_agreement(frames[0][0]))]:
        agrees = min(scores) >= LEAST_PSNR
        print(f"{label:36}" + "".join(f"{s:12.1f}" for s in scores) + "  DIFFERS" * (not agrees))
        passed &= agrees
    return passed


def size(text: str) -> tuple[int, int]:
    width, height = map(int, text.split("x"))
    return width, height


def main() -> int | str:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=size, nargs="+", default=list(AIMS))
    parser.add_argument("--frames", type=int, default=30, help="how many frames to time")
    options = parser.parse_args()
    if options.frames < 2:
        parser.error("--frames must be 2 or more")
    try:
        print(f"{choose_device('cuda').description}, against {choose_device('cpu').description}")
    except InputError as error:
        return f"Nothing was checked. {error}"
    opens = nvenc_options(OutputSettings(), on_gpu=True)
    print("NVENC opens." if opens else "NVENC does not open, so videos go to x264.")
    passed = True
    for width, height in options.sizes:
        print(f"\n{width}×{height}", flush=True)
        frames = scene_frames(width, height, min(options.frames, COMPARED_FRAMES))
        passed &= print_agreement(frames)
        print_times(frames, options.frames)
    print("\nThe GPU agrees with the CPU." if passed else f"\nFAILED: under {LEAST_PSNR} dB.")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
