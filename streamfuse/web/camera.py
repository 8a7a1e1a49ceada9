"""What the server knows of one camera. It outlasts the camera's pipeline, which may restart."""

import asyncio
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote

from aiohttp import web

from streamfuse.config.live import WebSettings
from streamfuse.sample import Sample
from streamfuse.sinks.footage import Footage
from streamfuse.sinks.screen import Controls, Screen
from streamfuse.web.aligning import Aligner
from streamfuse.web.pictures import Pictures
from streamfuse.web.streams import Streams

if TYPE_CHECKING:
    from streamfuse.watch.lookout import LiveLookout
    from streamfuse.watch.store import EventStore


class RunningPair(Controls, Protocol):
    """A running pair of cameras, as the server sees it."""

    @property
    def lookout(self) -> "LiveLookout | None": ...

    def set_zones(self, zones: Sequence[Any], exclude: Sequence[Any] = ()) -> None: ...


class CameraView(Screen):
    """A pipeline feeds both this and its `streams`, and fills in `footage` if it records."""

    name = "the web view"

    def __init__(self, camera: str, settings: WebSettings, unit: str = "C") -> None:
        self.camera = camera
        self.unit = unit
        """That in which the page shows temperatures. They are sent in °C."""
        self.pictures = Pictures(settings.quality)
        self.streams = Streams()
        self.footage: Footage | None = None
        self.events: EventStore | None = None
        self.zone_changes = 0
        self.aligner = Aligner(lambda: self.require_running().match_points())
        self.commanding = asyncio.Lock()
        """Commands are obeyed in the order of their arrival."""
        self._controls: RunningPair | None = None
        self._why_stopped = "Starting."
        self._has_degrees = False

    def attach(self, controls: RunningPair) -> None:
        self._controls = controls
        self.events = controls.lookout.store if controls.lookout else None

    def detach(self, why: str) -> None:
        self._why_stopped, self._controls = why, None
        self.aligner.forget()

    def require_running(self) -> RunningPair:
        """While the camera is stopped, it raises the answer that says why."""
        if (controls := self._controls) is None:
            raise web.HTTPServiceUnavailable(text=f"This camera is stopped. {self._why_stopped}")
        return controls

    def attachment(self, moment: float, suffix: str) -> dict[str, str]:
        """The header that names a download after the camera and a time."""
        stamp = time.strftime("%Y-%m-%d_%H-%M-%SZ", time.gmtime(moment))
        name = quote(f"{self.camera}_{stamp}{suffix}", safe="")
        plain = f"streamfuse_{stamp}{suffix}" if "%" in name else name
        return {"Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{name}"}

    @property
    def needs_picture(self) -> bool:
        return self.pictures.are_wanted

    def write_sample(self, sample: Sample) -> None:
        self.pictures.offer(sample)
        if sample.thermal:
            self._has_degrees = sample.thermal.calibration is not None

    def close(self, *, finished: bool) -> None:
        self.pictures.forget()

    def status(self) -> dict[str, Any]:
        controls = self._controls
        stopped = {"healthy": False, "problems": [self._why_stopped]}
        return {
            "name": self.camera,
            "now": time.time(),
            "state": "running" if controls else "stopped",
            **(controls.status() if controls else stopped),
            "jpegs": self.pictures.encoded,
            "can": {
                "playback": self.footage is not None,
                "events": self.events is not None,
                "zones": bool(controls and controls.lookout),
                "temperature": controls is not None and self._has_degrees,
            },
            "events_changed": self.events.changes if self.events else 0,
            "zones_changed": self.zone_changes,
        }
