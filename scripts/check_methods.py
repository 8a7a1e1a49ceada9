"""Checks the two published methods: `mchmm` against its reference results and its warm frames
against cold ones, and the transform, scores, time and steadiness of `nss`.

python scripts/check_methods.py [mchmm] [nss] [--every N]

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
from streamfuse.fusion.transforms.directional import Nsct, Nsst
from streamfuse.metrics import qabf, score

sys.path.append(str(Path(__file__).parents[1]))
from testbed.bounds import Figure, report
from testbed.datasets import clip_frames, clip_names, shared_path, still_pairs
from testbed.likelihood import mean_log_likelihood
from testbed.pictures import psnr
from testbed.round_trip import largest_error, round_trip
from testbed.timing import restart_with_steady_allocator

METRICS = ("Qabf", "MI", "Q_Y", "VIF")
PLAIN = {
    "medical": (0.591, 2.36, 0.778, 0.314),
    "multifocus": (0.756, 5.46, 0.940, 0.690),
    "ir_vis": (0.596, 2.16, 0.821, 0.377),
}
"""The means of a separate, plain float64 implementation on Liu's three sets."""
VIDEO_RULES = {"smooth (default)": {}, "sparse": {"low_band": {"rule": "sparse"}}}
TIMED_FRAMES = 8


def mchmm_reference() -> Iterator[Figure]:
    scores = []
    for name, ir, vis in still_pairs("tno21_256"):
        expected = cv2.imread(
            str(shared_path("reference", "mchmm", f"{name}.png")), cv2.IMREAD_GRAYSCALE
        )
        scores.append(psnr(fuse(ir, vis, "mchmm", device="cpu"), expected, most=96))
    yield Figure(f"Mean PSNR against the reference, {len(scores)} pairs, dB", np.mean(scores), 55)


def mchmm_transform() -> Iterator[Figure]:
    yield largest_error(choose_device("cpu"), lambda: Nsst(preset_settings("mchmm")))


def warm_start(clip: str, every: int) -> Iterator[Figure]:
    warm, cold, one_step = (
        Fuser("mchmm", "cpu", settings=changes)
        for changes in (
            {},
            {"warm_start": False},
            {"warm_start": False, "model": {"global_steps": 1, "local_steps": 1}},
        )
    )
    measured = []

    def compare(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> None:
        expected = cold(ir, vis)
        one_step(ir, vis)
        fits = [mean_log_likelihood(fuser, ir, vis) for fuser in (cold, warm, one_step)]
        lost = qabf(ir, vis, expected) - qabf(ir, vis, fused)
        measured.append((fits[0] - fits[1], fits[0] - fits[2], psnr(fused, expected), lost))

    for index, (ir, vis) in enumerate(clip_frames(clip)):
        fused = warm(ir, vis)
        if index and index % every == 0:
            compare(ir, vis, fused)
    if index % every:
        compare(ir, vis, fused)

    behind, scratch, psnrs, lost = np.transpose(measured)
    print(f"{clip}: {len(measured)} of {index + 1} frames compared, {warm.cold_frames} ran cold")
    yield Figure("  Log-likelihood under 20 cold steps: warm, mean", behind.mean(), 0.005, False)
    yield Figure("  Log-likelihood under 20 cold steps: warm, worst", behind.max(), 0.005, False)
    yield Figure("  The same for one step from scratch, which must be worse", scratch.mean(), 0.005)
    yield Figure("  Warm against cold picture, worst frame, dB", psnrs.min(), 44)
    yield Figure("  Qabf lost, worst frame", lost.max(), 0.005, False)


def nss_transform() -> Iterator[Figure]:
    device, nsct = choose_device("cpu", 1), Nsct(preset_settings("nss"))
    yield largest_error(device, lambda: Nsct(preset_settings("nss")))

    y, x = np.indices((128, 128))
    slopes = (np.arange(8) - 3.5) / 4
    phases = [a + slope * b for a, b in ((y, x), (x, y)) for slope in slopes]
    gratings = [128 + 100 * np.cos(2.2 * phase) for phase in phases]
    subbands = np.array([round_trip(device, nsct, grating)[0] for grating in gratings])
    energies = np.square(subbands[..., 48:80, 48:80]).sum(axis=(2, 3))
    winners, shares = set(energies.argmax(axis=1)), energies.max(axis=1) / energies.sum(axis=1)
    yield Figure("Different subbands that gratings at 16 slopes pick", len(winners), 16)
    yield Figure("  Least share of a grating's energy in its own subband", shares.min(), 0.5)


def nss_scores() -> Iterator[Figure]:
    for name, expected in PLAIN.items():
        pairs = still_pairs(f"mstsr/{name}")
        each = [score(a, b, fuse(a, b, "nss", device="cpu"), METRICS) for _, a, b in pairs]
        for metric, plain in zip(METRICS, expected, strict=True):
            mean = fmean(pair[metric] for pair in each)
            label = f"{name}, {metric}: {mean:.3f} against {plain:.3f}, % apart"
            yield Figure(label, 100 * abs(mean / plain - 1), 3, False)


def nss_speed() -> Iterator[Figure]:
    """CPU time, with the methods taking turns so that a busy spell hits them all."""
    mertens = cv2.createMergeMertens(1, 1, 0)
    methods = {
        "pair, dictionary included": lambda *pair: fuse(*pair, "nss", device="cpu", threads=1),
        **{f"warm frame, {n}": Fuser("nss", "cpu", 1, settings=s) for n, s in VIDEO_RULES.items()},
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


def nss_steadiness() -> Iterator[Figure]:
    pairs = still_pairs("mstsr/ir_vis")
    for name, settings in VIDEO_RULES.items():
        fuser = Fuser("nss", "cpu", settings=settings)
        worst = max(brightness_change(fuser, a, b) for _, a, b in pairs)
        yield Figure(f"Still scenes, σ = 2, {name}: worst brightness change", worst, 0.3, False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", choices=("mchmm", "nss"))
    parser.add_argument(
        "--every", type=int, default=50, help="compare every Nth warm frame and the last"
    )
    options = parser.parse_args()
    if options.every < 1:
        parser.error("--every must be 1 or more")
    restart_with_steady_allocator()
    cv2.setNumThreads(1)
    warm_starts = chain.from_iterable(warm_start(clip, options.every) for clip in clip_names())
    checks = {
        "mchmm": chain(mchmm_reference(), mchmm_transform(), warm_starts),
        "nss": chain(nss_transform(), nss_scores(), nss_speed(), nss_steadiness()),
    }
    return int(not report(chain(*(checks[name] for name in options.methods or checks))))


if __name__ == "__main__":
    sys.exit(main())
