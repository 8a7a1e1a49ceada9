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
from testbed.targets import border_step, first_frame_contrast, grain_resisted, halo_depth

STILL_SETS = {"tno21_256": ["Qabf", "MS_SSIM"], "vifb": ["Qabf"], "roadscene": ["Qabf"]}
COLUMNS = [f"{name} {metric}" for name, metrics in STILL_SETS.items() for metric in metrics]
COLUMNS += ["clips Qabf", "clips flicker", "first-frame contrast", "halo"]
COLUMNS += ["border step", "grain, dB", "stripes, dB"]
NIGHTS = 12
SCORED = slice(40, 50)


class Mertens:
    def __call__(self, ir: np.ndarray, vis: np.ndarray, weight: Any = 1) -> np.ndarray:
        fused = 255 * cv2.createMergeMertens(1, 1, 0).process([ir, vis]).clip(0, 1)
        return np.rint(vis + weight * (fused - vis)).astype(np.uint8)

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
    cells += [f"{first_frame_contrast(fuser):.0%}", str(halo_depth(fuser, 128))]
    roads = [pair[1:] for pair in _stills("roadscene")]
    nights = [pair[1:] for pair in _stills("msrs") if pair.name.endswith("N")][:NIGHTS]
    scores = (
        [border_step(fuser, *pair) for pair in roads],
        [grain_resisted(fuser, *pair) for pair in nights],
        [grain_resisted(fuser, *pair, thermal=True) for pair in nights],
    )
    return cells + [f"{np.mean(each):.1f}" for each in scores]


def presets(make: Callable[..., Fuser]) -> Iterator[tuple[str, Any]]:
    for preset in ("standard", "fast", "edges", "mchmm"):
        yield f"`{preset}`", make(preset)
    yield "Mertens", Mertens()


def parts(make: Callable[..., Fuser]) -> Iterator[tuple[str, Any]]:
    *fine, coarse = (level.model_dump() for level in preset_settings("standard").levels)
    energy = {"rule": "energy", "window": 5}
    changes = {
        "The model takes out no noise": {"model": {"denoise": 0}},
        "5×5 energy for the model and its directions": {
            "levels": [*(level | energy | {"directions": 1} for level in fine), coarse]
        },
        "No directions": {"levels": [*(level | {"directions": 1} for level in fine), coarse]},
        "Two levels": {"levels": fine},
        "Four levels": {"levels": [*fine, coarse, coarse]},
        "No steadying": {"steadying": 0},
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
