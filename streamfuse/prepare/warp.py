"""The one precomputed warp that brings thermal pictures into the visible camera's view."""

from functools import cached_property

import cv2
import numpy as np

from streamfuse.align.displacement import Displacement
from streamfuse.align.geometry import (
    NODE_STEP,
    Size,
    between_nodes,
    grid_points,
    inside,
    nodes_of,
    size_of,
)
from streamfuse.align.rig import Rig
from streamfuse.config.align import AlignSettings
from streamfuse.errors import InputError
from streamfuse.limits import MIN_SIDE

_SLACK = 1.0
"""Thermal pixels past its border that still count as covered, so that a sliver gets no fade."""


class Warp:
    """From thermal frames of `ir_size` to visible frames of `vis_size`, halved `halvings` times.

    `mask` is a thermal-sized float32 weight, 0 where the picture is hidden.
    """

    size: Size
    """The output grid."""
    source_size: Size
    """What the maps index: the thermal frame, first shrunk if sampling it would alias."""
    map_x: np.ndarray
    map_y: np.ndarray
    """float32, for bilinear sampling. They stay within the source, whose border is extended."""
    weight: np.ndarray
    """float32 on the grid, from 0 (no thermal) to 1."""
    is_identity: bool

    def __init__(
        self,
        settings: AlignSettings,
        ir_size: Size,
        vis_size: Size,
        *,
        halvings: int = 0,
        mask: np.ndarray | None = None,
    ) -> None:
        self._rig = Rig.from_settings(settings, ir_size, vis_size)
        self.size = -(-vis_size[0] >> halvings), -(-vis_size[1] >> halvings)
        self._scale = 2**halvings  # exactly, so an odd side's last working pixel overhangs
        self._nodes = (nodes_of(self.size) + 0.5) * self._scale - 0.5
        self._places = self._rig.to_infrared(self._nodes.reshape(-1, 2)).T.reshape(
            2, *self._nodes.shape[:2]
        )
        x, y = (between_nodes(plane, self.size) for plane in self._places)
        covered = self._covers(x, y)
        # What overhangs the frame is not a gap in the coverage.
        if vis_size[0] % self._scale:
            covered[:, -1] = covered[:, -2]
        if vis_size[1] % self._scale:
            covered[-1] = covered[-2]
        if not covered.any():
            raise _no_overlap()
        self.source_size = self._size_without_aliasing()
        self.map_x, self.map_y = self._maps_through(self._places)
        self.is_identity = self.source_size == self.size and self._stays_in_place()
        self.weight = _feathered(covered, settings.feather, outwards=settings.crop)
        if mask is not None:
            self.weight *= self(mask.astype(np.float32))

    def __call__(self, plane: np.ndarray) -> np.ndarray:
        """A thermal plane on the output grid. It is `plane` itself if nothing has to move."""
        source = self.shrink(plane)
        if self.is_identity:
            return source
        return cv2.remap(
            source, self.map_x, self.map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )

    def displaced_maps(self, displacement: Displacement) -> tuple[np.ndarray, np.ndarray]:
        """`map_x` and `map_y`, with thermal moved on by this."""
        shifts, (down, across), places = displacement.at(self._nodes), self._slopes, self._places
        moved = places - across * shifts[..., 0] - down * shifts[..., 1]
        # The shift dies away at thermal's border, whose last pixels would be drawn out to a band.
        last = np.subtract(self._rig.ir_size, 1)[:, None, None]
        low, high = np.minimum(places, places / 2), np.maximum(places, (places + last) / 2)
        return self._maps_through(moved.clip(low, high))

    def shrink(self, plane: np.ndarray) -> np.ndarray:
        """The plane that the maps index."""
        if size_of(plane) == self.source_size:
            return plane
        return cv2.resize(plane, self.source_size, interpolation=cv2.INTER_AREA)

    @cached_property
    def overlap(self) -> tuple[int, int, int, int]:
        """x, y, width and height of a rectangle that thermal covers, in even visible pixels."""
        size = self._rig.vis_size
        nodes = grid_points(size, 96)
        seen = nodes[self._covers(*self._rig.to_infrared(nodes).T)]
        if not len(seen):
            raise _no_overlap()
        margin = np.divide(size, 95) + 2
        low, high = (seen.min(axis=0) - margin).clip(0), np.minimum(seen.max(axis=0) + margin, size)
        box = np.concatenate([low, high]).astype(int) // 2 * 2
        while (box[2:] - box[:2]).min() >= MIN_SIDE:
            bare = self._bare_sides(*box)
            if not bare.any():
                return int(box[0]), int(box[1]), int(box[2] - box[0]), int(box[3] - box[1])
            box += (bare == bare.max()) * np.array([2, 2, -2, -2])
        raise _no_overlap()

    def _bare_sides(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """How much of the left, top, right and bottom side thermal does not cover."""
        right, bottom = right - 1, bottom - 1
        starts = [(left, top), (left, top), (right, top), (left, bottom)]
        ends = [(left, bottom), (right, top), (right, bottom), (right, bottom)]
        points = np.linspace(starts, ends, 64).reshape(-1, 2)
        return (~self._covers(*self._rig.to_infrared(points).T)).reshape(-1, 4).sum(axis=0)

    def _covers(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        width, height = self._rig.ir_size
        across = np.abs(x - (width - 1) / 2) <= (width - 1) / 2 + _SLACK
        return across & (np.abs(y - (height - 1) / 2) <= (height - 1) / 2 + _SLACK)

    def _from_grid(self, points: np.ndarray) -> np.ndarray:
        return self._rig.to_infrared((points + 0.5) * self._scale - 0.5)

    def _maps_through(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the thermal x and y at each node."""
        x, y = (
            between_nodes((plane + 0.5) * (shrunk / side) - 0.5, self.size).clip(0, shrunk - 1)
            for plane, side, shrunk in zip(places, self._rig.ir_size, self.source_size, strict=True)
        )
        return x, y

    @cached_property
    def _slopes(self) -> list[np.ndarray]:
        """Thermal pixels for each visible one, down and across."""
        return np.gradient(self._places, NODE_STEP * self._scale, axis=(1, 2))

    def _size_without_aliasing(self) -> Size:
        ir_size = self._rig.ir_size
        points = grid_points(self.size)
        here = self._from_grid(points)
        seen = inside(here, ir_size)
        if not seen.any():
            seen[:] = True
        steps = [self._from_grid(points + step)[seen] - here[seen] for step in np.eye(2)]
        strides = np.median(np.hypot(*steps), axis=0)
        width, height = (
            max(round(side / stride), 2) if stride > 1.15 else side
            for side, stride in zip(ir_size, strides, strict=True)
        )
        return width, height

    def _stays_in_place(self) -> bool:
        columns, rows = (np.arange(side, dtype=np.float32) for side in self.size)
        strays = np.abs(self.map_x - columns).max(), np.abs(self.map_y - rows[:, None]).max()
        return bool(max(strays) < 0.01)


def _feathered(covered: np.ndarray, feather: float, *, outwards: bool) -> np.ndarray:
    """A smooth step at the edge of the coverage. The frame's own edge is no such edge."""
    if covered.all():
        return np.ones(covered.shape, np.float32)
    width = max(feather * min(cv2.boundingRect(covered.view(np.uint8))[2:]), 1)
    ramp = (covered != outwards).view(np.uint8)
    share = np.minimum(cv2.distanceTransform(ramp, cv2.DIST_L2, 5) / width, 1)
    step = share * share * (3 - 2 * share)
    return (1 - step if outwards else step).clip(0, 1)


def _no_overlap() -> InputError:
    return InputError(
        "With this rig the infrared picture lies outside the visible one. align.homography should "
        "map infrared pixels to visible pixels; `streamfuse align` makes one."
    )
