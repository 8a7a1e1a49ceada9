"""Checks the `nss` preset: its transform, its scores, its time and its steadiness.

python scripts/check_nss.py

Needs the outside data. Exits with status 1 if a figure misses its bound.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from statistics import fmean, median

import cv2
import numpy as np

from streamfuse import Fuser, fuse
from streamfuse.compute.choose import choose_device
from streamfuse.config.fusion import preset_settings
from streamfuse.fusion.transforms.directional import Nsct
from streamfuse.metrics import score

sys.path.append(str(Path(__file__).parents[1]))
from testbed.bounds import Figure, report
from testbed.datasets import clip_frames, clip_names, still_pairs
from testbed.round_trip import largest_error, round_trip
from testbed.timing import restart_with_steady_allocator

PRESET = "nss"
METRICS = ("Qabf", "MI", "Q_Y", "VIF")
PLAIN = {
    "medical": (0.591, 2.36, 0.778, 0.314),
    "multifocus": (0.756, 5.46, 0.940, 0.690),
    "ir_vis": (0.596, 2.16, 0.821, 0.377),
}
"""The means of a separate, plain float64 implementation on Liu's three sets."""
VIDEO_RULES = {"smooth (default)": {}, "sparse": {"low_band": {"rule": "sparse"}}}
TIMED_FRAMES = 8


def transform() -> Iterator[Figure]:
    device, nsct = choose_device("cpu", 1), Nsct(preset_settings(PRESET))
    yield largest_error(device, lambda: Nsct(preset_settings(PRESET)))

    y, x = np.indices((128, 128))
    slopes = (np.arange(8) - 3.5) / 4
    phases = [a + slope * b for a, b in ((y, x), (x, y)) for slope in slopes]
    gratings = [128 + 100 * np.cos(2.2 * phase) for phase in phases]
    subbands = np.array([round_trip(device, nsct, grating)[0] for grating in gratings])
    energies = np.square(subbands[..., 48:80, 48:80]).sum(axis=(2, 3))
    winners, shares = set(energies.argmax(axis=1)), energies.max(axis=1) / energies.sum(axis=1)
    yield Figure("Different subbands that gratings at 16 slopes pick", len(winners), 16)
    yield Figure("  Least share of a grating's energy in its own subband", shares.min(), 0.5)


def scores() -> Iterator[Figure]:
    for name, expected in PLAIN.items():
        pairs = still_pairs(f"mstsr/{name}")
        each = [score(a, b, fuse(a, b, PRESET, device="cpu"), METRICS) for _, a, b in pairs]
        for metric, plain in zip(METRICS, expected, strict=True):
            mean = fmean(pair[metric] for pair in each)
            label = f"{name}, {metric}: {mean:.3f} against {plain:.3f}, % apart"
            yield Figure(label, 100 * abs(mean / plain - 1), 3, False)


def speed() -> Iterator[Figure]:
    """CPU time, with the methods taking turns so that a busy spell hits them all."""
    mertens = cv2.createMergeMertens(1, 1, 0)
    methods = {
        "pair, dictionary included": lambda *pair: fuse(*pair, PRESET, device="cpu", threads=1),
        **{f"warm frame, {n}": Fuser(PRESET, "cpu", 1, settings=s) for n, s in VIDEO_RULES.items()},
    }

    def seconds(method, *arguments) -> float:
        start = time.process_time()
        method(*arguments)
        return time.process_time() - start

    for clip in clip_names():
        ratios: dict[str, list[float]] = {label: [] for label in methods}
        for pair in clip_frames(clip, 3 + TIMED_FRAMES):
            for label, method in methods.items():
                peer = min(seconds(mertens.process, list(pair)) for _ in range(4))
                ratios[label].append(seconds(method, *pair) / peer)
        for label, measured in ratios.items():
            bound = 100 if label.startswith("warm") else 250
            # The first three frames make the plans.
            yield Figure(f"{clip}, 640×480 {label}, × Mertens", median(measured[3:]), bound, False)


def brightness_change(fuser: Fuser, a: np.ndarray, b: np.ndarray) -> float:
    rng, blurred = np.random.default_rng(0), []
    fuser.reset()
    for _ in range(10):
        noisy = (np.rint(rng.normal(each, 2)).clip(0, 255).astype(np.uint8) for each in (a, b))
        blurred.append(cv2.GaussianBlur(fuser(*noisy).astype(np.float32), (0, 0), 8))
    return float(abs(np.diff(blurred, axis=0)).mean())


def steadiness() -> Iterator[Figure]:
    pairs = still_pairs("mstsr/ir_vis")
    for name, settings in VIDEO_RULES.items():
        fuser = Fuser(PRESET, "cpu", settings=settings)
        worst = max(brightness_change(fuser, a, b) for _, a, b in pairs)
        yield Figure(f"Still scenes, σ = 2, {name}: worst brightness change", worst, 0.3, False)


def main() -> int:
    argparse.ArgumentParser(description=__doc__.splitlines()[0]).parse_args()
    restart_with_steady_allocator()
    cv2.setNumThreads(1)
    return int(not report(chain(transform(), scores(), speed(), steadiness())))


if __name__ == "__main__":
    sys.exit(main())
