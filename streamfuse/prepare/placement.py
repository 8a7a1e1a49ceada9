"""Where thermal goes in the output: the working grid, the warp onto it, and the part shown."""

from collections.abc import Callable
from copy import copy

import numpy as np

from streamfuse.align.displacement import Displacement
from streamfuse.align.geometry import Size, overlap_points, same_shape
from streamfuse.align.rig import Rig
from streamfuse.compute.device import Array, Device
from streamfuse.config.align import AlignSettings
from streamfuse.errors import NotAlignedError
from streamfuse.limits import MAX_HALVINGS
from streamfuse.prepare.warp import Warp

Box = tuple[int, int, int, int]
"""x, y, width and height."""

_SHORTEST_LONG_SIDE = 480
"""Below this the fusion's levels have too few pixels, however small the thermal camera."""
_HARMLESS_STRIDE = 1.15
"""Thermal pixels to a working pixel up to which nothing is lost that a thermal lens resolves."""


class Placement:
    """One alignment at one pair of frame sizes. `halvings` is chosen unless given.

    It keeps the box of an `earlier` placement, so that the output's size holds through a zoom.
    """

    box: Box | None
    """The part of the visible frame that is shown, or None for all of it."""
    weight: np.ndarray | None
    """float32 on the working grid, or None where thermal covers all of it."""
    _positions: tuple[np.ndarray, np.ndarray] | None

    def __init__(
        self,
        settings: AlignSettings,
        ir_size: Size,
        vis_size: Size,
        device: Device,
        *,
        halvings: int | None = None,
        mask: np.ndarray | None = None,
        earlier: "Placement | None" = None,
    ) -> None:
        if not can_place(settings, ir_size, vis_size):
            raise not_aligned(ir_size, vis_size, "there is no mapping between them")
        if halvings is None:
            halvings = _most_halvings(Rig.from_settings(settings, ir_size, vis_size), settings.crop)
        self.halvings = halvings
        self._warp = warp = Warp(settings, ir_size, vis_size, halvings=halvings, mask=mask)
        if earlier:
            self.box = earlier.box
        else:
            self.box = _on_grid(warp.overlap, vis_size, halvings) if settings.crop else None
        x, y, width, height = (-(-side >> halvings) for side in self.box or (0, 0, *vis_size))
        self.shape, self._part = (height, width), np.s_[y : y + height, x : x + width]
        self._device, self._ir_size = device, ir_size
        weight = np.ascontiguousarray(warp.weight[self._part])
        self.weight = None if weight.min() > 0.999 else weight
        self._use(warp.map_x, warp.map_y, is_identity=warp.is_identity and not self.box)

    def __call__(self, plane: np.ndarray) -> Array:
        """A thermal plane on the working grid, on the device."""
        return self._move(self._warp.shrink(plane))

    def displaced(self, displacement: Displacement | None) -> "Placement":
        if displacement is None:
            return self
        other = copy(self)
        other._use(*self._warp.displaced_maps(displacement))
        return other

    @property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The x and y in the thermal frame that each pixel of the working grid shows."""
        if self._positions is None:
            sides = zip(self._maps, self._ir_size, self._warp.source_size, strict=True)
            x, y = ((plane + 0.5) * (side / shrunk) - 0.5 for plane, side, shrunk in sides)
            self._positions = x, y
        return self._positions

    def _use(self, *maps: np.ndarray, is_identity: bool = False) -> None:
        self._maps = [np.ascontiguousarray(plane[self._part]) for plane in maps]
        self._positions = None
        self._move: Callable[[Array], Array] = (
            self._device.to_device if is_identity else self._device.warp(*self._maps)
        )


def can_place(settings: AlignSettings, ir_size: Size, vis_size: Size) -> bool:
    """Pictures of one shape need no mapping: they are laid edge to edge."""
    return settings.mode == "off" or settings.has_mapping or same_shape(ir_size, vis_size)


def not_aligned(ir_size: Size, vis_size: Size, reason: str) -> NotAlignedError:
    return NotAlignedError(
        f"{name_sizes(ir_size, vis_size)} differ in shape, and {reason}. Make a rig by clicking "
        "matching points with `streamfuse align --web`, or with `streamfuse align` on a clearer "
        "scene, and pass it with --rig; or cut both to the same view with --ir-crop and "
        "--vis-crop; or stretch thermal over the visible picture with --align off."
    )


def name_sizes(ir_size: Size, vis_size: Size) -> str:
    return "The thermal ({}×{}) and visible ({}×{}) pictures".format(*ir_size, *vis_size)


def _most_halvings(rig: Rig, is_cropped: bool) -> int:
    """As many as leave thermal its resolution, and the picture enough pixels."""
    points = overlap_points(rig.homography, rig.ir_size, rig.vis_size)
    if not len(points):
        return 0
    steps = [rig.to_infrared(points + step) - rig.to_infrared(points) for step in np.eye(2)]
    stride = np.median(np.hypot(*steps), axis=0).max()
    long_side = np.ptp(points, axis=0).max() + 1 if is_cropped else max(rig.vis_size)
    room = min(_HARMLESS_STRIDE / stride, long_side / _SHORTEST_LONG_SIDE)
    return int(np.clip(np.log2(room), 0, MAX_HALVINGS))


def _on_grid(box: Box, size: Size, halvings: int) -> Box | None:
    """Move the corner inwards, onto a corner of a working pixel."""
    x, y, width, height = box
    across, down = -x % 2**halvings, -y % 2**halvings
    is_whole = (x, y) == (0, 0) and min(width - size[0], height - size[1]) >= -1
    return None if is_whole else (x + across, y + down, width - across, height - down)
