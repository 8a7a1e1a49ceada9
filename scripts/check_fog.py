"""Measures the `fog` preset against `standard`: restoration, harm, flicker and time.

python scripts/check_fog.py [TABLE ...]
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median
from typing import Any

import cv2
import numpy as np

from streamfuse import Fuser, fuse
from streamfuse.frame import Frame

sys.path.append(str(Path(__file__).parents[1]))
from testbed.datasets import clip_frames, clip_names, still_pairs
from testbed.pictures import psnr

PRESETS = ("standard", "fog")
DEPTHS = {"light": 0.7, "medium": 1.4, "dense": 2.5}
"""The optical depth at the horizon."""
CLEAR_CLIP, SMOKE_CLIP = "0111_1716", "0117_1605"
FLICKER_FRAMES = range(40, 50)


def fogged(clear: np.ndarray, depth: float, rng: np.random.Generator) -> np.ndarray:
    """Koschmieder's law over a flat road, with patchy fog, a tinted airlight and sensor noise."""
    height, width = clear.shape[:2]
    below_horizon = np.linspace(0, 1, height)[:, None] - rng.uniform(0.35, 0.55)
    distance = 1 / (1 + 5 * below_horizon.clip(0))
    patches = cv2.resize(
        rng.uniform(0.8, 1.2, (3, 4)), (width, height), None, 0, 0, cv2.INTER_CUBIC
    )
    transmission = np.exp(-depth * distance * patches)[..., None]
    airlight = rng.uniform(170, 240) + rng.uniform(-8, 8, 3)
    foggy = clear * transmission + airlight * (1 - transmission)
    noise = rng.normal(0, rng.uniform(1, 3), clear.shape)
    return np.rint(foggy + noise).clip(0, 255).astype(np.uint8)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


def restoration() -> None:
    head("Synthetic fog: dB to `standard` on the clear pair", *PRESETS, "gain (roadscene ≥ 3)")
    for dataset in ("roadscene", "vifb"):
        _restoration(dataset)


def _restoration(dataset: str) -> None:
    rng = np.random.default_rng(0)
    pairs = still_pairs(dataset, colour=True)
    scores = np.empty((len(DEPTHS), len(pairs), len(PRESETS)))
    for index, (_, ir, vis) in enumerate(pairs):
        truth = fuse(ir, vis)
        frames = [fogged(vis, depth, rng) for depth in DEPTHS.values()]
        for column, preset in enumerate(PRESETS):
            scores[:, index, column] = [psnr(fuse(ir, f, preset), truth) for f in frames]
    means = scores.mean(axis=1)
    for name, (plain, fog) in [*zip(DEPTHS, means, strict=True), ("all", means.mean(axis=0))]:
        row(f"{dataset}, {name}", f"{plain:.1f}", f"{fog:.1f}", f"{fog - plain:+.1f}")


def harm() -> None:
    head("Clear footage: dB from `fog` to `standard`", "mean", "worst")
    fusers = [Fuser(preset) for preset in PRESETS]
    clip = clip_frames(CLEAR_CLIP, colour=True)
    scores = {f"M3SVD {CLEAR_CLIP} (≥ 28)": [psnr(*(f(*p) for f in fusers), most=60) for p in clip]}
    for name in ("roadscene", "vifb"):
        pairs = still_pairs(name, colour=True)
        scores[name] = [
            psnr(*(fuse(p.ir, p.vis, each) for each in PRESETS), most=60) for p in pairs
        ]
    for name, values in scores.items():
        row(name, f"{mean(values):.1f}", f"{min(values):.1f}")


def _flicker(preset: str, clip: str) -> float:
    """The mean change in the output that neither the thermal nor the restored frame explains."""
    fuser = Fuser(preset)
    frames = [
        (fuser(ir, vis), ir, fuser.restored() if preset == "fog" else vis)
        for ir, vis in clip_frames(clip, FLICKER_FRAMES.stop)
    ]
    changes = abs(np.diff(np.array(frames[FLICKER_FRAMES.start - 1 :], float), axis=0))
    return float((changes[:, 0] - changes[:, 1:].max(axis=1)).clip(0).mean())


def flicker() -> None:
    head("Flicker, grey levels", *PRESETS, "difference (≤ 0.05)")
    scores = np.array([[_flicker(preset, clip) for preset in PRESETS] for clip in clip_names()])
    for name, (plain, fog) in [*zip(clip_names(), scores, strict=True), ("all", scores.mean(0))]:
        row(name, f"{plain:.3f}", f"{fog:.3f}", f"{fog - plain:+.3f}")


def _cpu_times(call: Callable[..., object], frames: Sequence[tuple[Any, ...]]) -> list[float]:
    """Milliseconds per warm frame. The presets take turns, so that a busy spell hits both."""
    fusers = [Fuser(preset, "cpu", threads=1) for preset in PRESETS]
    streams = [cycle([*frames, *reversed(frames)]) for _ in fusers]
    times: list[list[float]] = [[] for _ in fusers]
    for _ in range(20):
        for fuser, stream, taken in zip(fusers, streams, times, strict=True):
            for index, frame in enumerate(islice(stream, 8)):
                start = time.process_time()
                call(fuser, *frame)
                if index >= 3:  # The first make the plans and fill the processor's caches.
                    taken.append(time.process_time() - start)
    return [1e3 * median(taken) for taken in times]


def _fuse_video_frame(fuser: Fuser, ir: np.ndarray, frame: Frame) -> None:
    fuser.fuse_planes(ir, frame.luma, chroma=frame.chroma)
    fuser.fused_chroma()


def _video_frames(
    pairs: list[tuple[np.ndarray, np.ndarray]], width: int, height: int, shrink: int
) -> list[tuple[np.ndarray, Frame]]:
    frames = []
    for ir, vis in pairs:
        full = Frame.from_array(cv2.resize(vis, (width, height)))
        frame = Frame(0, full.luma, full.chroma_at(width // 2, height // 2))
        frames.append((cv2.resize(ir, (width // shrink, height // shrink)), frame))
    return frames


def speed() -> None:
    head("CPU time per frame, one thread, ms", *PRESETS, "ratio (≤ 1.3)")
    colour = list(clip_frames(SMOKE_CLIP, 12, colour=True))
    cases: dict[str, tuple[Callable[..., object], Sequence[tuple[Any, ...]]]] = {
        "640×480 grey": (Fuser.__call__, list(clip_frames(SMOKE_CLIP, 12))),
        "640×480 RGB": (Fuser.__call__, colour),
        "640×480 YUV 4:2:0": (_fuse_video_frame, _video_frames(colour, 640, 480, 1)),
        "1920×1080 YUV 4:2:0, fused at half size": (
            _fuse_video_frame,
            _video_frames(colour, 1920, 1080, 2),
        ),
    }
    for name, case in cases.items():
        plain, fog = _cpu_times(*case)
        row(name, f"{plain:.2f}", f"{fog:.2f}", f"{fog / plain:.2f}")


TABLES = {table.__name__: table for table in (restoration, harm, flicker, speed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}")
    names = parser.parse_args().tables or TABLES
    for name in set(names) - TABLES.keys():
        parser.error(f"There is no table {name!r}. Use any of {', '.join(TABLES)}.")
    cv2.setNumThreads(1)
    for name in names:
        TABLES[name]()
        print()


if __name__ == "__main__":
    main()
