"""The record of one moment, which passes through every stage and on to the sinks."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np

from streamfuse.align.displacement import Displacement
from streamfuse.canvas import letterbox
from streamfuse.capture.packets import Sent
from streamfuse.compose.heat import HeatPicture
from streamfuse.compose.layout import in_a_row
from streamfuse.compose.marks import marked, slate
from streamfuse.compute.device import Array, Device
from streamfuse.config.align import AlignSettings
from streamfuse.frame import Frame
from streamfuse.prepare.placement import Placement
from streamfuse.prepare.temperature_map import TemperatureMap
from streamfuse.prepare.thermal import Thermal
from streamfuse.watch.event import Event
from streamfuse.watch.target import Target

ViewName = Literal["fused", "thermal", "visible", "side-by-side", "wipe"]
VIEWS: tuple[ViewName, ...] = get_args(ViewName)


class WarpedThermal:
    """One thermal picture in the output's view, on the working grid."""

    def __init__(self, thermal: Thermal, placement: Placement, device: Device) -> None:
        self.decoded = thermal
        self.placement = placement
        self.plane: Array = placement(thermal.plane)
        """uint8 on the device, between the black and white of `decoded.luma_range`."""
        self._device = device

    @cached_property
    def heat(self) -> HeatPicture:
        """The picture on the host, for the views that show it."""
        frame = _as_frame(self._device.to_host(self.plane), self.decoded)
        return HeatPicture(frame.to_grey(), self.placement.weight)

    @property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The x and y in `decoded.plane` that each pixel shows, as float32 on the host."""
        return self.placement.positions


@dataclass(frozen=True, eq=False)
class Sample:
    """A stage returns a copy with its own fields filled in. Arrays are shared: never change one."""

    time: float = 0.0
    """Seconds in the output."""
    thermal_frame: Frame | None = None
    visible_frame: Frame | None = None
    """Both as they were read, or None where a camera has no frame for this moment."""
    utc: float | None = None
    """The Unix time at which it was taken, if that is known."""
    starts_afresh: bool = False
    """It has nothing to do with the sample before, as in a folder of unrelated stills."""
    is_warm_up: bool = False
    """It lets the stages settle, and reaches no sink."""
    needs_picture: bool = True
    """False while no sink needs a fused picture, which spares the fusion."""
    arrived: float = 0.0
    """When the later of two cameras' frames was decoded, by a live run's clock."""
    skew: float | None = None
    """The seconds between two cameras' frames."""
    sent: Sent | None = None
    """One camera's packets, which are all that its own recorder is given if it can copy them."""

    thermal: Thermal | None = None
    """Cropped and decoded, in the thermal camera's own view, with its raw counts and degrees."""
    visible: Frame | None = None
    """Cropped and in 8 bits. From the warp on, it has the fused picture's size."""
    mapping: AlignSettings | None = None
    """How thermal lies on the visible picture, or None if that is not known."""
    displacement: Displacement | None = None
    """What parallax adds to the mapping, place by place."""
    is_misaligned: bool = False
    """The pictures contradict the mapping, so thermal is not warped."""
    warped: WarpedThermal | None = None
    weight: np.ndarray | None = None
    """float32 on the working grid, from 0 (visible only) to 1 (fused). None is 1 everywhere."""
    fused: Frame | None = None
    """Before colour modes and layouts. None if fusion was skipped or took too long."""
    fused_on_gpu: bool = False
    targets: tuple[Target, ...] = ()
    events: tuple[Event, ...] = ()
    """Those that start, have news or end at this moment."""
    picture: Frame | None = None
    """What is shown: the composed picture, or whatever stands in for it."""
    notices: tuple[str, ...] = ()
    """What is wrong, in a few words each."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """Whatever else a stage has to tell later stages and the sinks."""

    @property
    def is_idle(self) -> bool:
        """The visible camera is not being decoded, so its picture is an old one."""
        return bool(self.visible_frame and self.visible_frame.is_held)

    def with_notice(self, notice: str) -> Self:
        return replace(self, notices=(*self.notices, notice))

    def without_sources(self) -> Self:
        """For a long queue, which should hold no more than one picture of each moment."""
        frames = ("thermal_frame", "visible_frame", "thermal", "visible", "fused")
        planes = ("displacement", "warped", "weight")
        return replace(self, **dict.fromkeys(frames + planes))  # type: ignore[arg-type]

    @property
    def thermal_picture(self) -> Frame | None:
        """In the output's view if it was warped, and otherwise in its own."""
        if self.warped:
            return self.warped.heat.picture
        return _as_frame(self.thermal.plane, self.thermal) if self.thermal else None

    @property
    def temperatures(self) -> TemperatureMap | None:
        """Degrees at places of the fused picture. None unless thermal is warped and radiometric."""
        warped, visible = self.warped, self.visible
        if not (warped and visible) or (celsius := warped.decoded.celsius) is None:
            return None
        size = visible.width, visible.height
        return TemperatureMap(celsius, warped.positions, warped.placement.weight, size)

    @cached_property
    def output(self) -> Frame:
        """The picture with its notices, as it is written, recorded and published."""
        assert self.picture is not None
        return marked(self.picture, self.notices)

    def view(self, name: ViewName) -> Frame:
        """`wipe` is thermal and visible next to each other, for the screen to lay over another."""
        if name == "fused":
            return self.output
        like = self.visible or self.output
        visible = self.visible or slate("No visible picture", like)
        if name == "visible":
            return marked(visible, self.notices)
        thermal = self.thermal_picture or slate("No thermal picture", like)
        thermal = letterbox(thermal, like.width, like.height)
        if name == "thermal":
            return marked(thermal, self.notices)
        if name == "wipe":
            return in_a_row([("", marked(each, self.notices)) for each in (thermal, visible)])
        return marked(in_a_row([("Thermal", thermal), ("Visible", visible)]), self.notices)


def _as_frame(plane: np.ndarray, thermal: Thermal) -> Frame:
    return Frame(0, plane, full_range=thermal.luma_range == (0, 255))
