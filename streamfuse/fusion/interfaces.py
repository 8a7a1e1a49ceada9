"""What a fusion method is made of.

Nothing here touches pixels. Each part records its work on a `FramePlan`, once per frame size, and
a device replays that for every frame. Values are grey levels on a 0..255 scale.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from streamfuse.compute.device import Device
from streamfuse.compute.formula import Value
from streamfuse.compute.kernel import map_nested
from streamfuse.compute.plan import Plan, Plane, Shape
from streamfuse.fusion.resample import Ladder


class Pair[Item](NamedTuple):
    ir: Item
    vis: Item


@dataclass(frozen=True)
class Level:
    """One scale of both sources. The low band is a level with a single subband."""

    subbands: Sequence[Pair[Plane]]
    share: Plane
    """Each pixel's share of a whole-plane statistic: 0 where thermal is missing, and 1 in all."""
    stride: int = 1
    """Working pixels from one sample to the next."""
    trust: Ladder | None = None
    """A factor on thermal's coefficients, from a rule that has judged where they help."""
    darkness: Ladder | None = None
    """From 0 where the visible picture is lit to 1 where it is so dark that grain shows."""


class FramePlan(Plan):
    """The plan of one frame, which can carry planes and scalars over to the next."""

    def __init__(
        self, device: Device, previous: "FramePlan | None" = None, *, keep_maps: bool = False
    ) -> None:
        super().__init__(device.partials_per_row)
        self.device = device
        self.maps: dict[tuple[Hashable, ...], Plane] = {}
        self.pictures: dict[Shape, tuple[slice, ...]] = {}
        """Where the picture lies in subbands of each shape that has a margin."""
        self._keep_maps = keep_maps
        self._recalled: dict[Hashable, Any] = previous._remembered if previous else {}
        self._remembered: dict[Hashable, Any] = {}
        # Frames take turns at two sets of buffers, so carrying a plane over copies nothing.
        self.turn: int = 1 - previous.turn if previous else 0

    def recall(self, key: Hashable) -> Any:
        """What the previous frame remembered under `key`, or None on a cold frame."""
        return self._recalled.get(key)

    def remember(self, key: Hashable, planes: Any) -> None:
        """Keep planes and scalars that this frame computed, in any nesting, for the next."""
        flat: list[Plane] = []
        map_nested(flat.append, planes)
        for index, plane in enumerate(flat):
            plane.name = plane.name or (key, index, self.turn)
        self._remembered[key] = planes

    def expose(
        self, key: tuple[Any, ...], formula: Callable[..., Value], *planes: Any, **fixed: Any
    ) -> None:
        """Offer a formula's result for the picture of a frame's maps. It is seldom computed."""
        if self._keep_maps:
            self.maps[key] = self.run(formula, *planes, **fixed)
            self.maps[key].name = key


def unchanged(value: Value) -> Value:
    return value


class Transform(Protocol):
    def analyse(
        self, plan: FramePlan, sources: Pair[Plane], cover: Plane | None
    ) -> tuple[list[Level], Level]:
        """The detail levels, finest first, and the low band."""

    def synthesise(self, plan: FramePlan, details: Sequence[Sequence[Plane]], low: Plane) -> Plane:
        """The picture that has these subbands on each level, and this low band."""


class LowBandRule(Protocol):
    def fuse(self, plan: FramePlan, low: Level) -> Plane: ...


class HighBandRule(Protocol):
    def fuse(self, plan: FramePlan, level: Level, parent: Level | None) -> list[Plane]:
        """A fused plane for each subband. `parent` is the next coarser level, if there is one."""


# A rule that has `select` can also fuse a stack. Its planes come by channel and then by source, and
# it gives one for each channel, by the choices that it makes on the first.


@runtime_checkable
class LowBandSelector(Protocol):
    def select(
        self, plan: FramePlan, channels: Sequence[Sequence[Plane]], low: Level
    ) -> list[Plane]: ...


@runtime_checkable
class HighBandSelector(Protocol):
    def select(self, plan: FramePlan, channels: Sequence[Sequence[Plane]]) -> list[Plane]: ...
