"""Sets both papers' tables beside our scores.

For NSST-MCHMM, Table 4 on the paper's 21 TNO pairs at 256×256, and then other numbers of states,
each of which compiles its kernels once. For NSS, Tables 1 to 3 on the nearest sets to be had.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import NamedTuple

import numpy as np

import streamfuse
from streamfuse.metrics import score

sys.path.append(str(Path(__file__).parents[1]))
from testbed.datasets import Pair, still_pairs

METRICS = ("Qabf", "FMI_w", "SCD", "MS_SSIM", "AG", "EI", "Q", "Qw", "Qe", "SF")
PAPER_STATES = 4
RIVALS = {
    "DenseFuse": (0.4911, 0.4, 1.7138, 0.8327, 5.5773, 45.0983, 0.7387, 0.7213, 0.486, 11.9516),
    "FusionGAN": (0.2545, 0.3289, 1.4554, 0.6922, 4.0368, 31.5716, 0.6196, 0.5347, 0.1926, 8.1829),
    "GTF": (0.4337, 0.4411, 1.0388, 0.744, 5.2186, 40.8233, 0.7225, 0.5628, 0.2965, 11.1838),
    "VggML": (0.3896, 0.4146, 1.6404, 0.8429, 3.8165, 30.4426, 0.7909, 0.7, 0.3842, 7.9498),
    "ZCA": (0.3697, 0.4135, 1.6351, 0.8389, 3.7065, 29.6296, 0.7869, 0.6872, 0.3573, 7.5876),
}
PUBLISHED = (0.5028, 0.4282, 1.6766, 0.8414, 6.1363, 46.61, 0.794, 0.7589, 0.541, 12.914)

NSS_METRICS = ("Q_MI", "Q_IE", "Qabf", "Q_P", "MI", "Q_Y", "Q_CB", "VIF")
"""The paper heads its first column Q_TE, but the figures behave as normalised MI."""
NSS_TABLES = {
    "Table 1, medical": {
        "KIM": (0.5241, 0.8063, 0.3564, 0.271, 1.8923, 0.4701, 0.5078, 0.2584),
        "CT": (0.5544, 0.8069, 0.523, 0.4895, 2.0, 0.618, 0.5465, 0.2958),
        "MST-SR": (0.5125, 0.8067, 0.5812, 0.3975, 1.9624, 0.6574, 0.5324, 0.3174),
        "NSS": (0.5371, 0.807, 0.6148, 0.443, 2.0093, 0.6874, 0.5482, 0.3081),
    },
    "Table 2, multi-focus": {
        "KIM": (0.7486, 0.8208, 0.6521, 0.7572, 4.153, 0.8126, 0.6969, 0.7887),
        "CT": (0.7494, 0.8208, 0.6943, 0.7928, 3.9241, 0.8442, 0.6829, 0.7677),
        "MST-SR": (0.8912, 0.8276, 0.837, 0.838, 4.6436, 0.9561, 0.7718, 0.8204),
        "NSS": (0.9174, 0.8294, 0.826, 0.8441, 4.7723, 0.9596, 0.7767, 0.8151),
    },
    "Table 3, infrared": {
        "KIM": (0.5121, 0.8119, 0.6849, 0.6046, 2.6497, 0.8014, 0.5883, 0.4678),
        "CT": (0.5014, 0.8102, 0.7167, 0.7263, 2.5742, 0.8338, 0.5885, 0.4919),
        "MST-SR": (0.6215, 0.8175, 0.8164, 0.6966, 3.2251, 0.9189, 0.6842, 0.5267),
        "NSS": (0.6573, 0.8177, 0.8342, 0.7207, 3.3989, 0.9332, 0.6861, 0.5376),
    },
}
NSS_SETS = ("mstsr/medical", "mstsr/multifocus", "mstsr/ir_vis")


class Result(NamedTuple):
    means: list[float]
    milliseconds: float


def measure(pairs: list[Pair], states: int) -> Result:
    def fuse(pair: Pair) -> np.ndarray:
        settings = {"model": {"states": states}}
        return streamfuse.fuse(pair.ir, pair.vis, preset="mchmm", settings=settings)

    fuse(pairs[0])  # compiles, so that the time below is the method's own
    start = perf_counter()
    fused = [fuse(pair) for pair in pairs]
    milliseconds = 1000 * (perf_counter() - start) / len(pairs)
    scores = [score(p.ir, p.vis, image, METRICS) for p, image in zip(pairs, fused, strict=True)]
    return Result([fmean(each[name] for each in scores) for name in METRICS], milliseconds)


def print_row(label: str, cells: Sequence[float | str]) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.4f}" for cell in cells)
    print(f"{label:<20}" + "".join(f"{text:>9}" for text in texts), flush=True)


def print_table_4(ours: Result) -> None:
    print_row("Table 4", METRICS)
    for method, figures in RIVALS.items():
        print_row(f"{method}, paper", figures)
    print_row("NSST-MCHMM, paper", PUBLISHED)
    print_row("NSST-MCHMM, ours", ours.means)
    print_gaps(ours.means, PUBLISHED)


def print_gaps(means: Sequence[float], published: Sequence[float]) -> None:
    gaps = (mean / figure - 1 for mean, figure in zip(means, published, strict=True))
    print_row("ours against paper", [f"{gap:+.1%}" for gap in gaps])


def print_mchmm(wanted_states: Sequence[int]) -> None:
    pairs = still_pairs("tno21_256")
    as_published = measure(pairs, PAPER_STATES)
    print_table_4(as_published)
    print()
    print_row("States", [*METRICS, "ms/pair"])
    for states in wanted_states:
        result = as_published if states == PAPER_STATES else measure(pairs, states)
        print_row(str(states), [*result.means, f"{result.milliseconds:.0f}"])
    print()


def print_nss() -> None:
    for (title, rows), dataset in zip(NSS_TABLES.items(), NSS_SETS, strict=True):
        pairs = still_pairs(dataset)
        scores = [score(a, b, streamfuse.fuse(a, b, "nss"), NSS_METRICS) for _, a, b in pairs]
        means = [fmean(each[name] for each in scores) for name in NSS_METRICS]
        print_row(title, NSS_METRICS)
        for method, figures in rows.items():
            print_row(f"{method}, paper", figures)
        print_row(f"NSS, ours, {len(pairs)} pairs", means)
        print_gaps(means, rows["NSS"])
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--states",
        type=int,
        nargs="+",
        choices=range(2, 9),
        default=range(2, 7),
        help="the numbers of states to compare (default: 2 to 6)",
    )
    parser.add_argument("--paper", choices=("mchmm", "nss"), help="only this one's tables")
    options = parser.parse_args()
    if options.paper != "nss":
        print_mchmm(options.states)
    if options.paper != "mchmm":
        print_nss()


if __name__ == "__main__":
    main()
