"""Checks the CUDA back end on a real GPU: agreement with the CPU, and time per frame.

python scripts/check_gpu.py [--sizes WxH ...] [--presets NAME ...] [--profile]

Needs no data. Exits with status 1 if there is no working GPU, or if a result differs. A time
over its aim is marked, and does not change the status.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from streamfuse import Frame, Fuser, InputError, Sample, Sink, fuse_streams, load_config
from streamfuse.capture import open_source
from streamfuse.compute.choose import choose_device
from streamfuse.config.presets import preset_names
from streamfuse.config.streams import OutputSettings
from streamfuse.demo.scene import RoadScene
from streamfuse.sinks.nvenc import nvenc_options

sys.path.append(str(Path(__file__).parents[1]))
from testbed.pictures import psnr
from testbed.road_clips import write_video

LEAST_PSNR = 50
"""Rounding flips a few near-ties between the sources, so the pictures need not be equal."""
LEAST_ENCODED_PSNR = 30
WARM_UP = 5
"""A cold frame, then two that make the warm plans and two that capture their graphs."""
COMPARED_FRAMES = WARM_UP + 2
AIMS = {(640, 512): 1.0, (1920, 1080): 3.0}
"""Milliseconds on an H100, from grey host frames to a host frame."""
AIMED_PRESETS = ("mchmm", "standard")
DEVICES = ("cuda", "cpu")
HALF_SIZE_RIG = {"homography": [[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]], "offset": 0, "follow": True}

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


def agreement(frames: Frames, presets: list[str]) -> Iterator[tuple[str, float, float]]:
    """Each case, with the PSNR against the CPU of its cold frame and of its worst warm one."""
    for preset in presets:
        for case in (colour, raw_cupy_arrays, weighted_half_size):
            with Fuser(preset, "cuda") as gpu, Fuser(preset, "cpu") as cpu:
                cold, *warm = (psnr(case(gpu, *pair), case(cpu, *pair)) for pair in frames)
            yield f"{preset}, {case.__name__.replace('_', ' ')}", cold, min(warm)


def warp_agreement(image: np.ndarray) -> float:
    y, x = np.indices(image.shape, np.float32)
    maps = (0.875 * x + y / 8 - 2, y - x / 16 - 1)
    gpu, cpu = (choose_device(name).warp(*maps) for name in DEVICES)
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


def print_times(frames: Frames, presets: list[str], count: int) -> None:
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
    for preset in presets:
        times = [
            milliseconds(Fuser(preset, on), given, count, wait) for on, given in cases.values()
        ]
        line = f"{preset:36}" + "".join(f"{each:12.2f}" for each in times)
        if aim and preset in AIMED_PRESETS:
            line += f"  {'within' if times[0] <= aim else 'OVER'} the aim of {aim:g} ms"
        print(line, flush=True)


def print_profiles(frames: Frames, presets: list[str]) -> None:
    from testbed.gpu_profile import print_profile

    for preset in presets:
        print(f"\n{preset} on the GPU alone")
        with Fuser(preset, "cuda") as fuser:
            for ir, vis in frames:
                fuser(ir, grey(vis))
            print_profile(fuser)


def print_scores(label: str, *scores: float, least: float = LEAST_PSNR) -> bool:
    agrees = min(scores) >= least
    print(f"{label:36}" + "".join(f"{s:12.1f}" for s in scores) + "  DIFFERS" * (not agrees))
    return agrees


def print_agreement(frames: Frames, presets: list[str]) -> bool:
    print(f"{'dB against the CPU':36}{'cold':>12}{'warm':>12}")
    rows = [*agreement(frames, presets), ("warp", warp_agreement(frames[0][0]))]
    results = [print_scores(*row) for row in rows]
    return all(results)


def write_offset_clips(folder: Path, size: tuple[int, int], count: int) -> list[Path]:
    """Thermal has half the size, and is shifted as by parallax: most where the road is nearest."""
    width, height = size
    scene, clips = RoadScene(width, height), [folder / "ir.mp4", folder / "vis.mp4"]
    y, x = np.indices((height // 2, width // 2), np.float32) * 2 + 0.5
    x += np.interp(y, (0.6 * height, height), (0, width / 60)).astype(np.float32)
    write_video(
        clips[0], [cv2.remap(scene.thermal(n), x, y, cv2.INTER_LINEAR) for n in range(count)]
    )
    write_video(clips[1], [scene.visible(n) for n in range(count)])
    return clips


class DisplacementCounter(Sink):
    count = 0

    def write(self, frame: Frame) -> None:
        """The picture is read back from the file."""

    def write_sample(self, sample: Sample) -> None:
        self.count += sample.displacement is not None


def print_whole_runs(clips: list[Path], size: tuple[int, int], presets: list[str]) -> bool:
    """Every stage from decoding to encoding, with the rig followed and its parallax corrected."""
    print(f"\n{'dB against the CPU, a whole video':36}{'worst':>12}")
    displaced = DisplacementCounter()

    def fused(name: str, **settings: object) -> list[np.ndarray]:
        path, config = clips[0].with_name(name), load_config(align=HALF_SIZE_RIG, **settings)
        fuse_streams(*clips, [path, displaced], config=config)
        return [frame.to_rgb() for frame in open_source(path).frames()]

    def compare(label: str, on_gpu: list, on_cpu: list, least: float) -> bool:
        worst = min(psnr(*pair) for pair in zip(on_gpu, on_cpu, strict=True))
        return print_scores(label, worst, least=least)

    results = []
    for preset in presets:
        settings = {"preset": preset, "view": {"colour": "tint"}, "output": {"lossless": True}}
        on_gpu, on_cpu = (fused(f"{preset}-{on}.mkv", device=on, **settings) for on in DEVICES)
        results.append(compare(f"{preset}, lossless", on_gpu, on_cpu, LEAST_PSNR))
    encoder = "nvenc" if nvenc_options(OutputSettings(), size, on_gpu=True) else "x264"
    encoded = fused("encoded.mp4", device="cuda", **settings | {"output": {"encoder": encoder}})
    results.append(compare(f"{preset}, encoded by {encoder}", encoded, on_cpu, LEAST_ENCODED_PSNR))
    print(f"{displaced.count} frames of these went through the dense warp.")
    return all(results)


def print_stage_times(clips: list[Path], preset: str) -> None:
    print(f"\nms per frame of that video with {preset} on the GPU, making its plans included")
    for follow in (True, False):
        config = load_config(preset=preset, device="cuda", align=HALF_SIZE_RIG | {"follow": follow})
        report = fuse_streams(*clips, DisplacementCounter(), config=config)
        stages = report.stage_seconds.items()
        spent = ", ".join(f"{name} {1e3 * each / report.frames:.2f}" for name, each in stages)
        print(f"follow: {follow!s:6}{spent}")


def size(text: str) -> tuple[int, int]:
    width, height = map(int, text.split("x"))
    return width, height


def main() -> int | str:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=size, nargs="+", default=list(AIMS))
    parser.add_argument("--frames", type=int, default=30, help="how many to time, and of a video")
    parser.add_argument("--presets", nargs="+", choices=preset_names(), default=preset_names())
    parser.add_argument("--profile", action="store_true", help="also time each kernel")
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
        passed &= print_agreement(frames, options.presets)
        print_times(frames, options.presets, options.frames)
        if options.profile:
            print_profiles(frames, options.presets)
    with tempfile.TemporaryDirectory() as folder:
        even = tuple(-(-side // 4) * 4 for side in options.sizes[0])
        clips = write_offset_clips(Path(folder), even, options.frames)
        passed &= print_whole_runs(clips, even, options.presets)
        print_stage_times(clips, options.presets[-1])
    print("\nThe GPU agrees with the CPU." if passed else "\nFAILED: see DIFFERS above.")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
