"""Measures alignment on real pairs: the first search, following, parallax, and their cost.

    python scripts/check_alignment.py [--quick] [--seed N] [--only PART...] [--pictures DIR]

Errors are the mean distance from the truth over the overlap, in visible pixels. A case counts as
within a bound only if its answer was also accepted. Exits with 1 if a figure misses its target.
"""

import argparse
import json
import logging
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from streamfuse.align.geometry import distance, resize, resizing, size_of, translation
from streamfuse.capture import Source, open_source
from streamfuse.config.job import load_config
from streamfuse.frame import Frame
from streamfuse.pipeline import fuse_streams
from streamfuse.pipeline.alignment.measuring import CameraPair
from streamfuse.pipeline.alignment.resolve import resolve_alignment
from streamfuse.pipeline.alignment.rig import align_streams

sys.path.append(str(Path(__file__).parents[1]))
from testbed import following
from testbed.datasets import clip_names, shared_path, still_pairs
from testbed.following import load_clip

FPS = 30
CLIP_SIZE = (640, 480)
CONFIG = load_config(threads=1)


class Rendered(Source):
    """The frames with these numbers, at 30 numbers a second."""

    def __init__(self, render: Callable[[int], np.ndarray], numbers: Sequence[int] = (0,)) -> None:
        self._render, self._numbers = render, numbers
        self.is_still = len(numbers) == 1
        self.duration = (numbers[-1] - numbers[0] + 1) / FPS

    def frames(self) -> Iterator[Frame]:
        for number in self._numbers:
            yield Frame((number - self._numbers[0]) / FPS, self._render(number))


@dataclass
class Outcome:
    """Each error is None if the answer was refused, and infinite if no answer is right."""

    pixels: float | None
    seconds: float | None


class Check:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.quick, self.pictures, self.verbose = arguments.quick, arguments.pictures, arguments.v
        self.rng = np.random.default_rng(arguments.seed)
        self.outcomes: list[Outcome] = []
        self.passed = True
        self.clip_names = clip_names()[:: 3 if self.quick else 1]

    def row(self, label: str, figure: str, passed: bool = True) -> None:
        print(f"{label:<58}{figure}{'' if passed else '   MISSED'}", flush=True)
        self.passed &= passed

    def measure(
        self, ir: Source, vis: Source, truth: np.ndarray | None, offset: float | None = None
    ) -> Outcome:
        pair = CameraPair(ir, vis, CONFIG)
        found = pair.measure()
        mapping, timing = found.mapping, found.timing
        pixels = np.inf if truth is None else distance(truth, mapping.homography, *pair.sizes)
        seconds = np.inf if offset is None else abs(timing.offset - offset)
        if self.verbose:
            print(
                f"  {pixels:7.1f} px ({mapping.confidence:.2f})"
                f"{seconds * 1000:8.0f} ms ({timing.confidence:.2f})"
            )
        timed = timing.sure and not ir.is_still
        self.outcomes.append(Outcome(pixels if mapping.sure else None, seconds if timed else None))
        return self.outcomes[-1]

    def share_within_5_px(self, label: str, outcomes: list[Outcome], target: float) -> None:
        accepted = [each.pixels for each in outcomes if each.pixels is not None]
        good = sum(error <= 5 for error in accepted)
        figure = f"{good} of {len(outcomes)} ({good / len(outcomes):.0%}) within 5 px"
        median = np.median(accepted) if accepted else np.nan
        refused = len(outcomes) - len(accepted)
        self.row(
            label,
            f"{figure}; median {median:.1f}; {refused} refused",
            good >= target * len(outcomes),
        )

    def all_within_40_ms(self, label: str, outcomes: list[Outcome]) -> None:
        errors = [each.seconds * 1000 for each in outcomes if each.seconds is not None]
        good = sum(error <= 40 for error in errors)
        figure = f"{good} of {len(outcomes)} within 40 ms; worst {max(errors, default=np.nan):.0f}"
        self.row(label, figure, good == len(outcomes))

    def random_warp(self, size: tuple[int, int]) -> np.ndarray:
        """Thermal covers 0.55 to 1.4 of the visible width, tilted, off centre and keystoned."""
        zoom = np.exp(self.rng.uniform(np.log(0.55), np.log(1.4)))
        warp = np.eye(3)
        warp[:2] = cv2.getRotationMatrix2D((0, 0), self.rng.uniform(-4, 4), zoom)
        warp[2, :2] = self.rng.uniform(-0.02, 0.02, 2) / size
        centre = np.divide(size, 2)
        shift = self.rng.uniform(-1, 1, 2) * max(0.35 * abs(1 - zoom), 0.06) * size
        return translation(*centre + shift) @ warp @ translation(*-centre)

    def unregistered(self) -> None:
        outcomes = []
        for name, ir, vis in still_pairs("unregistered"):
            truth = json.loads(shared_path("data/unregistered/truth", f"{name}.json").read_text())
            outcomes.append(self.measure(still(ir), still(vis), np.array(truth["H_ir_to_vis"])))
        self.share_within_5_px("Unregistered pairs, against their truth", outcomes, 1)

    def stills(self) -> None:
        pairs = still_pairs("roadscene") + still_pairs("vifb")
        outcomes = []
        for _, ir, vis in pairs[::3] if self.quick else pairs * 3:
            warp = self.random_warp(size_of(ir))
            outcomes.append(self.measure(still(seen_through(warp, ir)), still(vis), warp))
        self.share_within_5_px("Known warps of RoadScene and VIFB stills", outcomes, 0.82)

    def clips(self, *, moving: bool = False) -> None:
        outcomes: dict[int, list[Outcome]] = {1: [], 3: []}
        for name in clip_names():
            for step in [1, 3] * (1 if self.quick else 2 if moving else 5):
                outcomes[step].append(self.warped_clip(load_clip(name), step, moving))
        kind = "M3SVD clips, camera shaken" if moving else "M3SVD clips"
        self.share_within_5_px(f"Known warps of {kind}", outcomes[1] + outcomes[3], 0.93)
        for step, some in outcomes.items():
            self.all_within_40_ms(f"Known offsets of {kind}, {FPS // step} Hz", some)

    def moving(self) -> None:
        self.clips(moving=True)

    def warped_clip(self, clip: np.ndarray, step: int, moving: bool) -> Outcome:
        count = len(clip)
        warp, lag = self.random_warp(CLIP_SIZE), int(self.rng.integers(-count // 3, count // 3))
        poses = self.shaken_poses(count) if moving else [np.eye(3)] * count
        ir_numbers, vis_numbers = range(max(lag, 0), count, step), range(max(-lag, 0), count)
        ir = Rendered(lambda n: seen_through(poses[n] @ warp, clip[n, 0]), ir_numbers)
        vis = Rendered(lambda n: seen_through(poses[n], clip[n, 1]), vis_numbers)
        return self.measure(ir, vis, warp, lag / FPS)

    def shaken_poses(self, count: int) -> list[np.ndarray]:
        """A hand-held view of the middle of the frame."""
        sway = cv2.GaussianBlur(self.rng.normal(size=(count, 2)), (1, 0), sigmaX=1, sigmaY=12)
        shake = cv2.GaussianBlur(self.rng.normal(size=(count, 2)), (1, 0), sigmaX=1, sigmaY=3)
        zoom = translation(64, 48) @ resizing(CLIP_SIZE, (512, 384))
        return [translation(*step) @ zoom for step in 150 * sway + 8 * shake]

    def unrelated(self) -> None:
        pairs = still_pairs("roadscene") + still_pairs("vifb")[:6] + still_pairs("unregistered")
        for at in range(0, len(pairs), 4 if self.quick else 1):
            other = pairs[(at + self.rng.integers(1, len(pairs))) % len(pairs)]
            self.measure(still(pairs[at].ir), still(other.vis), None)
        clips = [load_clip(name) for name in clip_names()]
        for at, clip in enumerate(clips):
            self.measure(track(clip[:, 0]), track(clips[at - 1][:, 1]), None)
            self.measure(self.motionless(clip[0, 0]), self.motionless(clip[0, 1]), np.eye(3))
            # The same scene at other times is the hardest case: people retrace each other's paths.
            for cut in self.rng.integers(
                len(clip) // 4, 3 * len(clip) // 4, 1 if self.quick else 3
            ):
                self.measure(track(clip[:cut, 0]), track(clip[cut:, 1]), np.eye(3))
                self.measure(track(clip[cut:, 0]), track(clip[:cut, 1]), np.eye(3))

    def motionless(self, picture: np.ndarray) -> Source:
        noisy = picture + self.rng.normal(0, 3, (20, *picture.shape)).astype(np.float32)
        return track(noisy.clip(0, 255).astype(np.uint8)[self.rng.integers(0, 20, 5 * FPS)])

    def wrong_answers(self) -> None:
        wrong = [o for o in self.outcomes if (o.pixels or 0) > 10 or (o.seconds or 0) > 0.1]
        figure = f"{len(wrong)} in {len(self.outcomes)} cases"
        self.row("Accepted: over 10 px or 100 ms, unrelated or motionless", figure, not wrong)

    def registered(self) -> None:
        moved, costs = [], []
        for dataset in ("tno21", "vifb", "roadscene"):
            for name, ir, vis in still_pairs(dataset)[:: 4 if self.quick else 1]:
                start = time.process_time()
                settings = resolve_alignment(still(ir), still(vis), CONFIG)
                costs.append(time.process_time() - start)
                moved += [name] if settings.homography else []
        figure = f"{len(moved)} of {len(costs)} moved; median {np.median(costs) * 1000:.0f} ms"
        figure += f"; {sum(cost > 0.2 for cost in costs)} searched {' '.join(moved)}"
        self.row("TNO, VIFB and RoadScene as they come, in `fuse`", figure, not moved)

    def metu(self) -> None:
        for ir in sorted(shared_path("data/metu_vistir/ir").iterdir()):
            preview = self.pictures and self.pictures / f"{ir.stem}.png"
            vis = shared_path("data/metu_vistir/vis", ir.name)
            config = load_config(output={"overwrite": True})
            found = align_streams(ir, vis, preview=preview, config=config)
            self.row(f"METU-VisTIR {ir.stem}", f"confidence {found.confidence:.2f}")

    def movements(self) -> None:
        for label, movement in following.MOVEMENTS.items():
            errors = [following.follow(load_clip(name), movement) for name in self.clip_names]
            during, after = np.max(errors, axis=0)
            figure = f"{during:.1f} px while it lasts; " if movement.seconds else ""
            passed = after <= 3 and (during <= 8 or not movement.seconds)
            self.row(f"Following: {label}", f"{figure}{after:.1f} px 2 s later", passed)

    def night(self) -> None:
        minutes = 1 if self.quick else 10
        moved, marked = following.through_a_night(load_clip(clip_names()[-1]), 60 * minutes)
        figure = f"moved {moved:.1f} px; {marked} frames marked"
        self.row(
            f"{minutes} min with darkness, smoke and lorries", figure, moved < 1 and not marked
        )

    def parallax(self) -> None:
        pairs, count = still_pairs("roadscene"), 1 if self.quick else 5
        errors = [e for pair in pairs for e in following.local_shift_errors(pair, self.rng, count)]
        self.corrected("A local shift of 16 px in RoadScene", errors)
        for label, direction in (("sideways", (1, 0)), ("downwards", (0, 1))):
            clips = map(load_clip, self.clip_names)
            errors = [each for clip in clips for each in following.walker_errors(clip, direction)]
            self.corrected(f"Walkers shifted {label} by a tenth of their height", errors)

    def corrected(self, label: str, errors: list[tuple[float, float]]) -> None:
        before, after = np.transpose(errors)
        median, worse = np.median(after), int((after > before).sum())
        figure = f"median {np.median(before):.1f} to {median:.1f} px; {worse} of {len(after)} worse"
        self.row(label, figure, median <= 3 and 15 * worse <= len(after))

    def verdicts(self) -> None:
        sets = ("tno21", "vifb", "roadscene", "fog", "m3fd", "msrs")
        pairs = [pair for each in sets for pair in still_pairs(each)][:: 6 if self.quick else 1]
        followers = (following.after_a_still(pair.ir, pair.vis) for pair in pairs)
        wrong = sum(each.is_contradicted or each.moves > 0 for each in followers)
        self.row("Registered stills marked or remapped", f"{wrong} of {len(pairs)}", not wrong)
        mixed = [
            following.after_a_still(
                pair.ir, resize(pairs[at - len(pairs) // 2].vis, size_of(pair.ir))
            )
            for at, pair in list(enumerate(pairs))[::5]
        ]
        marked = sum(each.is_contradicted for each in mixed)
        self.row("Stills of two places marked", f"{marked} of {len(mixed)}")

    def overhead(self) -> None:
        for preset in ("standard", "fast"):
            added, plain = np.sum(
                [following.added_time(name, preset) for name in self.clip_names], 0
            )
            figure = f"{added / plain:.0%} more CPU time"
            passed = added <= 0.25 * plain or preset == "fast"
            self.row(f"Following and parallax in `fuse`, {preset}", figure, passed)

    def cost(self) -> None:
        """CPU time from file to answer, against file to file for the same pair."""
        config = load_config(threads=1, align="off", output={"overwrite": True})
        for name in self.clip_names:
            files = [shared_path("data/m3svd", side, f"{name}.mp4") for side in ("ir", "vis")]
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder, "fused.mp4")
                fuse_streams(*[track(load_clip(name)[:3, 0])] * 2, output, config=config)  # warm-up
                start = time.process_time()
                frames = fuse_streams(*files, output, config=config).frames
                fusing = (time.process_time() - start) / frames
            start = time.process_time()
            align_streams(*(open_source(file, threads=1) for file in files), config=CONFIG)
            aligning = time.process_time() - start
            figure = f"{aligning:.1f} s, or {aligning / fusing:.0f} fused frames"
            self.row(f"Aligning clip {name}", figure, aligning <= 300 * fusing)


def still(picture: np.ndarray) -> Source:
    return Rendered(lambda _: picture)


def track(pictures: np.ndarray) -> Source:
    return Rendered(pictures.__getitem__, range(len(pictures)))


def seen_through(warp: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """What a camera sees whose pixels `warp` maps onto `picture`. Beyond it is black."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, warp, size_of(picture), flags=flags)


def main() -> None:
    parts = ["unregistered", "stills", "clips", "moving", "unrelated", "registered", "metu", "cost"]
    parts += ["movements", "night", "parallax", "verdicts", "overhead"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a few cases of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--pictures", type=Path, help="a folder for the METU-VisTIR previews")
    parser.add_argument("-v", action="store_true", help="print each case's errors and confidences")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    logging.getLogger("streamfuse").setLevel(logging.ERROR)
    check = Check(arguments)
    for part in arguments.only:
        check.rng = np.random.default_rng([arguments.seed, parts.index(part)])
        getattr(check, part)()
    check.wrong_answers()
    sys.exit(not check.passed)


if __name__ == "__main__":
    main()
