"""Known ways to put a registered pair out of line, and a `Follower`'s error on them."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.align.following import Follower
from streamfuse.align.geometry import Size, project, resizing, size_of, translation
from streamfuse.align.rig import Rig

_SHORTEST_WALKER = 50


class Shifted(NamedTuple):
    """A part of a thermal picture that was moved."""

    points: np.ndarray
    """N×2 pixels where it was."""
    shifts: np.ndarray
    """How far they went."""


def follower_of(ir: np.ndarray, vis: np.ndarray) -> Follower:
    """With the rig of a registered pair."""
    sizes = size_of(ir), size_of(vis)
    return Follower(Rig(*sizes, resizing(*sizes)))


def shown_from(follower: Follower, points: np.ndarray) -> np.ndarray:
    """The thermal pixels that are shown at N×2 visible pixels."""
    field = follower.displacement
    return follower.rig.to_infrared(points - (field.at(points[None])[0] if field else 0))


def error_of(part: Shifted, follower: Follower, unshifted: Follower) -> float:
    """Mean pixels by which the part is shown away from where the unshifted pair shows it."""
    missed = shown_from(follower, part.points) - part.shifts - shown_from(unshifted, part.points)
    return float(np.linalg.norm(missed, axis=1).mean())


def zoom(size: Size, factor: float) -> np.ndarray:
    centre = (np.array(size) - 1) / 2
    return translation(*centre) @ np.diag([factor, factor, 1]) @ translation(*-centre)


def warped(picture: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return cv2.warpPerspective(picture, homography, size_of(picture), borderMode=cv2.BORDER_REFLECT)


def moved_by(picture: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Each pixel shows what lay H×W×2 `shifts` before it."""
    y, x = np.indices(picture.shape, np.float32) - np.moveaxis(shifts, -1, 0)[::-1]
    return cv2.remap(
        picture,
        x.astype(np.float32),
        y.astype(np.float32),
        cv2.INTER_LINEAR,
        None,
        cv2.BORDER_REFLECT,
    )


def with_local_shift(
    ir: np.ndarray, centre: np.ndarray, shift: np.ndarray, sigma: float = 70
) -> tuple[np.ndarray, Shifted]:
    """Shifted under a Gaussian. The part is what moved by more than half of `shift`."""
    y, x = np.indices(ir.shape)
    share = np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / (2 * sigma**2))
    shifts, core = share[..., None] * shift, np.argwhere(share > 0.5)[::37]
    went = shifts[core[:, 0], core[:, 1]]
    return moved_by(ir, shifts), Shifted(core[:, ::-1] - went, went)


def with_walkers_shifted(
    ir: np.ndarray, empty: np.ndarray, direction: np.ndarray
) -> tuple[np.ndarray, list[Shifted]]:
    """Whatever is warmer than the `empty` scene is cut out, and moved by a tenth of its height."""
    bodies = list(_bodies(ir, empty))
    picture, parts = ir.copy(), []
    for body, _ in bodies:
        picture[body] = empty[body]
    for body, height in bodies:
        shift = direction * height / 10
        cover = warped(cv2.blur(body.astype(np.float32), (3, 3)), translation(*shift))
        picture = cv2.blendLinear(warped(ir, translation(*shift)), picture, cover, 1 - cover)
        parts.append(Shifted(np.argwhere(body)[::11, ::-1].astype(float), shift))
    return picture, parts


def _bodies(ir: np.ndarray, empty: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    is_warm = cv2.GaussianBlur(cv2.subtract(ir, empty), (0, 0), 1.5) > 18
    joined = cv2.morphologyEx(is_warm.view(np.uint8), cv2.MORPH_CLOSE, np.ones((15, 9)))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(joined, np.ones((5, 5))))
    for label, (*_, height, area) in enumerate(boxes[1:], 1):
        if height >= _SHORTEST_WALKER and area >= 8 * height:
            yield labels == label, height


def distance_from(truth: np.ndarray, rig: Rig, points: np.ndarray) -> float:
    """Mean visible pixels between N×2 `points` and where the thermal shown there belongs."""
    return float(np.linalg.norm(project(truth, rig.to_infrared(points)) - points, axis=1).mean())


def with_near_things(ir: np.ndarray, rng: np.random.Generator, pixels: float) -> np.ndarray:
    """As from a car: the road and three near things are displaced sideways, by up to `pixels`."""
    y, x = np.indices(ir.shape) / np.array(ir.shape)[:, None, None]
    nearness = np.clip((y - 0.55) / 0.45, 0, 1)
    for across, share in zip(rng.uniform(0, 1, 3), rng.uniform(0.7, 1, 3), strict=True):
        thing = np.exp(-(((x - across) / 0.13) ** 4) - ((y - 0.62) / 0.25) ** 4)
        nearness = np.maximum(nearness, share * thing)
    return moved_by(ir, nearness[..., None] * (pixels, 0))
