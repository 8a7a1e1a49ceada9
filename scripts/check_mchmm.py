"""Checks the `mchmm` preset against its reference results, and warm frames against cold ones.

python scripts/check_mchmm.py [--every N] [--threads N]

Needs the outside data. Exits with status 1 if a figure misses its bound.
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from streamfuse import Fuser, fuse
from streamfuse.compute.choose import choose_device
from streamfuse.config.fusion import preset_settings
from streamfuse.fusion.transforms.directional import Nsst
from streamfuse.metrics import qabf

sys.path.append(str(Path(__file__).parents[1]))
from testbed.bounds import Figure, report
from testbed.datasets import clip_frames, clip_names, shared_path, still_pairs
from testbed.likelihood import mean_log_likelihood
from testbed.pictures import psnr
from testbed.round_trip import largest_error

PRESET = "mchmm"


def faithful(threads: int | None) -> Iterator[Figure]:
    scores = []
    for name, ir, vis in still_pairs("tno21_256"):
        expected = cv2.imread(
            str(shared_path("reference", "mchmm", f"{name}.png")), cv2.IMREAD_GRAYSCALE
        )
        scores.append(psnr(fuse(ir, vis, PRESET, device="cpu", threads=threads), expected, most=96))
    yield Figure(f"Mean PSNR against the reference, {len(scores)} pairs, dB", np.mean(scores), 55)


def transform(threads: int | None) -> Iterator[Figure]:
    yield largest_error(choose_device("cpu", threads), lambda: Nsst(preset_settings(PRESET)))


def warm_start(clip: str, every: int, threads: int | None) -> Iterator[Figure]:
    warm, cold, one_step = (
        Fuser(PRESET, "cpu", threads, settings=changes)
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--every", type=int, default=1, help="compare every Nth frame and the last")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    if options.every < 1:
        parser.error("--every must be 1 or more")
    checks = [faithful(options.threads), transform(options.threads)]
    checks += [warm_start(clip, options.every, options.threads) for clip in clip_names()]
    return int(not report(chain(*checks)))


if __name__ == "__main__":
    sys.exit(main())
