"""How well a `Follower` does on real pairs that were put out of line in known ways."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.align.following import Follower
from streamfuse.align.geometry import distance, grid_points, inside, project, size_of, translation
from streamfuse.pipeline import fuse_streams, load_config
from testbed.datasets import Pair, clip_frames, shared_path
from testbed.misalignment import (
    distance_from,
    error_of,
    follower_of,
    warped,
    with_local_shift,
    with_walkers_shifted,
    zoom,
)

FPS = 30
Pose = Callable[[float], np.ndarray]
"""A camera's homography at so many seconds after it begins to move."""


class Movement(NamedTuple):
    seconds: float
    ir: Pose = lambda _: np.eye(3)
    vis: Pose = lambda _: np.eye(3)


def _zooming(first: float, last: float) -> Pose:
    return lambda at: zoom((640, 480), np.interp(at, (0, 1.5), (first, last)))


def _bumped(at: float) -> np.ndarray:
    return translation(*np.multiply((16, -12), at >= 0))


def _turning(at: float) -> np.ndarray:
    return translation(*np.multiply((40, 15), np.clip(at, 0, 1.5)))


MOVEMENTS = {
    "visible zooms in 1.5×": Movement(1.5, vis=_zooming(1, 1.5)),
    "thermal zooms in 1.5×": Movement(1.5, ir=_zooming(1, 1.5)),
    "visible is bumped 20 px": Movement(0, vis=_bumped),
    "thermal is bumped 20 px": Movement(0, ir=_bumped),
    "both turn, visible zooms": Movement(
        1.5,
        ir=lambda at: _turning(at) @ zoom((640, 480), 1.25),
        vis=lambda at: _zooming(1, 1.5)(at) @ _turning(at) @ zoom((640, 480), 1.25),
    ),
}


@cache
def load_clip(name: str) -> np.ndarray:
    """Frame × (ir, vis) × H × W."""
    return np.array(list(clip_frames(name)))


def to_and_fro(clip: np.ndarray, count: int, first: int = 0) -> Iterator[np.ndarray]:
    last = len(clip) - 1
    return (clip[abs((at + last) % (2 * last) - last)] for at in range(first, first + count))


def follow(clip: np.ndarray, movement: Movement, first: int = 0) -> tuple[float, float]:
    """The worst error while the camera moves, and the error 2 s later. Hidden thermal is infinite.

    It is the rig's mean error over the visible picture, counted from the clip as it comes.
    """
    lead, follower, errors = FPS + 7, follower_of(*clip[0]), []
    points = grid_points(size_of(clip[0, 0]))
    count = lead + round((movement.seconds + 2) * FPS) + 1
    for at, (ir, vis) in enumerate(to_and_fro(clip, count, first)):
        poses = movement.ir((at - lead) / FPS), movement.vis((at - lead) / FPS)
        follower.update(warped(ir, poses[0]), warped(vis, poses[1]), at / FPS)
        truth = poses[1] @ np.linalg.inv(poses[0])
        shared = points[inside(project(np.linalg.inv(truth), points), size_of(ir))]
        error = distance_from(truth, follower.rig, shared)
        errors.append(np.inf if follower.is_contradicted else error)
    return max(errors[lead:][: round(movement.seconds * FPS) + 1]), errors[-1]


def through_a_night(clip: np.ndarray, seconds: float) -> tuple[float, int]:
    """The most that the homography moves, and the frames that are marked as contradicting.

    Each minute brings darkness, drifting smoke and a lorry that fills both views.
    """
    rng = np.random.default_rng(0)
    follower = follower_of(*clip[0])
    first, (height, width) = follower.rig, clip.shape[2:]
    grain = rng.normal(0, 3, (7, height, width)).astype(np.float32)
    cloud = cv2.resize(rng.random((12, 48), np.float32), (3 * width, height), None, 0, 0, 2)
    lorries = cv2.resize(rng.integers(40, 220, (4, 6, 2), np.uint8), (width, height), None, 0, 0, 0)
    moved, marked = 0.0, 0
    for at, (ir, vis) in enumerate(to_and_fro(clip, round(seconds * FPS))):
        second = at / FPS % 60
        if light := np.interp(second, (5, 8, 20, 21), (0, 0.98, 0.98, 0)):
            vis = cv2.addWeighted(vis, 1 - light, grain[at % 7], 1, 8 * light, dtype=cv2.CV_8U)
        if smoke := np.interp(second, (28, 33, 45, 50), (0, 1, 1, 0)):
            veil = cloud[:, 2 * round((second - 28) * FPS) % (2 * width) :][:, :width]
            thick = np.clip(float(smoke) * (0.7 + 0.4 * veil), 0, 1)
            vis = cv2.blendLinear(vis, cv2.convertScaleAbs(veil, None, 70, 140), 1 - thick, thick)
        if 54 < second < 56:
            left = round((55 - second) * width)
            ir, vis = ir.copy(), vis.copy()
            part = np.s_[max(left, 0) : max(left + width, 0)]
            for band, picture in enumerate((ir, vis)):
                picture[:, part] = np.roll(lorries[..., band], left + 60 * band, axis=1)[:, part]
        follower.update(ir, vis, at / FPS)
        marked += follower.is_contradicted
        if follower.rig is not first:
            sizes = first.ir_size, first.vis_size
            moved = max(moved, distance(first.homography, follower.rig.homography, *sizes))
    return moved, marked


def added_time(name: str, preset: str) -> tuple[float, float]:
    """The CPU seconds that following adds to fusing a clip from file to file, and those without."""
    files = [shared_path("data/m3svd", side, f"{name}.mp4") for side in ("ir", "vis")]

    def seconds(**settings: object) -> float:
        with tempfile.TemporaryDirectory() as folder:
            config = load_config(preset=preset, threads=1, **settings)
            start = time.process_time()
            fuse_streams(*files, Path(folder, "fused.mp4"), config=config)
            return time.process_time() - start

    seconds(end=0.5)  # loads the kernels
    plain = seconds(align={"follow": False})
    return seconds() - plain, plain


def after_a_still(ir: np.ndarray, vis: np.ndarray) -> Follower:
    follower = follower_of(ir, vis)
    follower.update(ir, vis, 0)
    return follower


def local_shift_errors(
    pair: Pair, rng: np.random.Generator, count: int
) -> list[tuple[float, float]]:
    """The error before and after correction, of 16 px shifts at random places and angles."""
    unshifted, errors = after_a_still(pair.ir, pair.vis), []
    for _ in range(count):
        centre, angle = rng.uniform(0.25, 0.75, 2) * size_of(pair.ir), rng.uniform(0, 2 * np.pi)
        ir, part = with_local_shift(pair.ir, centre, 16 * np.array([np.cos(angle), np.sin(angle)]))
        before = float(np.linalg.norm(part.shifts, axis=1).mean())
        errors.append((before, error_of(part, after_a_still(ir, pair.vis), unshifted)))
    return errors


def walker_errors(clip: np.ndarray, direction: tuple[float, float]) -> list[tuple[float, float]]:
    """The same for each walker in every fifth frame."""
    empty = np.median(clip[::6, 0], axis=0).astype(np.uint8)
    follower, unshifted, errors = follower_of(*clip[0]), follower_of(*clip[0]), []
    for at, (ir, vis) in enumerate(clip):
        shifted, parts = with_walkers_shifted(ir, empty, np.array(direction))
        follower.update(shifted, vis, at / FPS)
        unshifted.update(ir, vis, at / FPS)
        if at % 5 == 4:
            errors += [(np.hypot(*p.shifts), error_of(p, follower, unshifted)) for p in parts]
    return errors
