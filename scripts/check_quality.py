"""Scores the presets beside Mertens' fusion, and what each part of `standard` contributes.

python scripts/check_quality.py [presets] [parts] [--threads N]

Needs the outside data. Clip figures are means over frames 40–49, fused from frame 0.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamfuse import Fuser
from streamfuse.config.fusion import preset_settings
from streamfuse.metrics import flicker, score

sys.path.append(str(Path(__file__).parents[1]))
from testbed.datasets import clip_frames, clip_names, still_pairs
from testbed.targets import first_frame_contrast, halo_depth

STILL_SETS = {"tno21_256": ["Qabf", "MS_SSIM", "Qw", "Qe"], "vifb": ["Qabf"], "roadscene": ["Qabf"]}
COLUMNS = [f"{name} {metric}" for name, metrics in STILL_SETS.items() for metric in metrics]
COLUMNS += ["clips Qabf", "clips flicker", "first-frame contrast", "halo"]
SCORED = slice(40, 50)


class Mertens:
    def __call__(self, ir: np.ndarray, vis: np.ndarray) -> np.ndarray:
        fused = cv2.createMergeMertens(1, 1, 0).process([ir, vis])
        return np.rint(255 * fused.clip(0, 1)).astype(np.uint8)

    def reset(self) -> None:
        """It has no state."""


_stills = cache(still_pairs)


@cache
def _clip(name: str) -> list[tuple[np.ndarray, np.ndarray]]:
    return list(clip_frames(name, SCORED.stop))


def _score_still(fuser: Any, ir: np.ndarray, vis: np.ndarray, metrics: list[str]) -> list[float]:
    fuser.reset()
    return list(score(ir, vis, fuser(ir, vis), metrics).values())


def _score_clip(fuser: Any, name: str) -> tuple[float, float]:
    fuser.reset()
    triples = [(ir, vis, fuser(ir, vis)) for ir, vis in _clip(name)]
    qabf = np.mean([score(*triple, ["Qabf"])["Qabf"] for triple in triples[SCORED]])
    return qabf, flicker(*zip(*triples[SCORED.start - 1 :], strict=True))


def measure(fuser: Any) -> list[str]:
    means = []
    for name, metrics in STILL_SETS.items():
        means += list(
            np.mean([_score_still(fuser, *p[1:], metrics) for p in _stills(name)], axis=0)
        )
    means += list(np.mean([_score_clip(fuser, name) for name in clip_names()], axis=0))
    cells = [f"{mean:.3f}" for mean in means]
    return [*cells, f"{first_frame_contrast(fuser):.0%}", str(halo_depth(fuser, 128))]


def presets(make: Callable[..., Fuser]) -> Iterator[tuple[str, Any]]:
    for preset in ("standard", "fast", "mchmm"):
        yield f"`{preset}`", make(preset)
    yield "Mertens", Mertens()


def parts(make: Callable[..., Fuser]) -> Iterator[tuple[str, Any]]:
    *fine, coarse = (level.model_dump() for level in preset_settings("standard").levels)
    energy = {"rule": "energy", "window": 5}
    changes = {
        "Two levels": {"levels": fine},
        "Four levels": {"levels": [*fine, coarse, coarse]},
        "Five levels": {"levels": [*fine, coarse, coarse, coarse]},
        "No directions": {"levels": [*(level | {"directions": 1} for level in fine), coarse]},
        "Four directions": {"levels": [*(level | {"directions": 4} for level in fine), coarse]},
        "No agreement between directions": {"choice": {"agreement": 0}},
        "No directions, and 5×5 energy for the model": {
            "levels": [*(level | energy | {"directions": 1} for level in fine), coarse]
        },
        "The published saliency": {"model": {"activity": "saliency"}},
        "The published low band": {"low_band": {"rule": "regional_energy"}},
        "No steadying": {"steadying": 0},
        "No steadying, and choose-max": {"steadying": 0, "choice": {"softness": 0}},
    }
    for label, settings in changes.items():
        yield label, make("standard", settings=settings)


def main() -> None:
    tables = {"presets": presets, "parts": parts}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", choices=[*tables, []])
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()

    def make(preset: str, **more: Any) -> Fuser:
        return Fuser(preset, threads=options.threads, **more)

    for name in options.tables or tables:
        print("| |", " | ".join(COLUMNS), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
        for label, fuser in tables[name](make):
            print(f"| {label} |", " | ".join(measure(fuser)), "|", flush=True)
        print()


if __name__ == "__main__":
    main()
