"""Naming people and vehicles in both cameras' pictures, and merging what each gives."""

import math

import cv2
import numpy as np

from streamfuse.watch.boxes import centres, clipped, overlap, share_inside, sizes
from streamfuse.watch.model import Yolox
from streamfuse.watch.scene import Scene

NO_DETECTIONS = np.zeros((0, 6))
_LEAST_SPAN = 40
"""Grey levels. A flatter thermal picture is mostly noise, and is not stretched further."""
_THERMAL_SHARE = 0.6
_TRUST_IN_VISIBLE_PEOPLE = 0.7
"""Posters, bollards and shadows pass for people there, and not in thermal."""
_SAME, _PART = 0.45, 0.9


def detect(
    model: Yolox, scene: Scene, least_score: float, regions: np.ndarray | None = None
) -> np.ndarray:
    """Rows as `Yolox` gives them, one for each thing, around `regions` or in the whole picture."""
    views = _views(scene)
    found = [np.zeros((0, 7))]
    for tile in tiles(scene.size, model.side, regions):
        left, top, right, bottom = tile
        for number, (name, view) in enumerate(views.items()):
            rows = model(view[top:bottom, left:right], least_score / len(views))
            rows[:, :4] += left, top, left, top
            # What a tile's inner edge cuts through, its neighbour shows whole.
            is_inner = tile != (0, 0, *scene.size)
            is_cut = (((rows[:, :4] - tile) * [1, 1, -1, -1] < 4) & is_inner).any(1)
            rows[is_cut, 4] *= 0.7
            if name == "visible" and "thermal" in views:
                rows[rows[:, 5] == 0, 4] *= _TRUST_IN_VISIBLE_PEOPLE
            found.append(np.column_stack([rows, np.full(len(rows), number)]))
    merged = _merged(np.vstack(found))
    merged[:, :4] = clipped(merged[:, :4], scene.size)
    return merged[merged[:, 4] >= least_score]


def tiles(size: tuple[int, int], side: int, regions: np.ndarray | None = None) -> np.ndarray:
    """Squares that cover the regions at full size, or the picture if that takes no more of them."""
    extent = np.array(size)
    length = max(side, min(size), math.ceil(max(size) / 4))
    count = 1 if max(size) <= 1.15 * length else math.ceil((max(size) / length - 0.1) / 0.9)
    length = max(size) if count == 1 else length
    corners = np.linspace(0, (extent - length).clip(0), count)
    whole = clipped(np.hstack([corners, corners + length]), size).round().astype(int)
    if regions is None:
        return whole
    chosen: list[np.ndarray] = []
    for region in sorted(clipped(regions, size), key=lambda box: -sizes(box).max()):
        if not any(share_inside(region, tile) > 0.99 for tile in chosen):
            length = max(side, 1.3 * sizes(region).max())
            corner = (centres(region) - length / 2).clip(0, (extent - length).clip(0))
            chosen.append(clipped(np.hstack([corner, corner + length]), size).round())
    return np.array(chosen, int).reshape(-1, 4) if len(chosen) <= count else whole


def _views(scene: Scene) -> dict[str, np.ndarray]:
    """A model that learnt from photographs knows people far better dark on light: black-hot."""
    views = {}
    if scene.visible:
        views["visible"] = scene.visible.to_rgb()
    if scene.thermal is not None:
        cold, hot = np.percentile(scene.thermal[::4, ::4], [0.5, 99.9])
        shares = (np.arange(256) - cold) / max(hot - cold, _LEAST_SPAN)
        black_hot = cv2.LUT(scene.thermal, (255 * (1 - shares.clip(0, 1))).astype(np.uint8))
        views["thermal"] = scene.laid_over(black_hot)
    if len(views) == 2:
        thermal = cv2.cvtColor(views["thermal"], cv2.COLOR_GRAY2RGB)
        views["blend"] = cv2.addWeighted(
            thermal, _THERMAL_SHARE, views["visible"], 1 - _THERMAL_SHARE, 0
        )
    return views


def _merged(rows: np.ndarray) -> np.ndarray:
    """Boxes of one thing are averaged, and each view that has it adds to its score."""
    rows, merged = rows[np.argsort(-rows[:, 4])], []
    while len(rows):
        best, boxes = rows[0], rows[:, :4]
        is_alike = rows[:, 5] == best[5]
        is_same = is_alike & (overlap(best[:4], boxes) > _SAME)
        is_same[0] = True
        scores, views = rows[is_same, 4], rows[is_same, 6]
        doubt = np.prod([1 - scores[views == view].max() for view in set(views)])
        merged.append([*np.average(boxes[is_same], 0, scores**2), 1 - doubt, best[5]])
        rows = rows[~(is_same | (is_alike & (share_inside(boxes, best[:4]) > _PART)))]
    return np.array(merged or NO_DETECTIONS)
