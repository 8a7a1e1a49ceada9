"""Watching one camera: scenes go in, targets come out, and listeners are told of events."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from streamfuse.config.section import validate
from streamfuse.config.watch import WatchSettings
from streamfuse.errors import StreamfuseError
from streamfuse.watch.delivery import Delivery
from streamfuse.watch.event import Event, Listener
from streamfuse.watch.event_file import EventFile
from streamfuse.watch.event_log import EventLog
from streamfuse.watch.model import load_model
from streamfuse.watch.scene import Scene
from streamfuse.watch.store import EventStore
from streamfuse.watch.target import Target
from streamfuse.watch.watcher import Watcher
from streamfuse.watch.zones import Zones

logger = logging.getLogger("streamfuse")

_DISK_PATIENCE, _NETWORK_PATIENCE = 10.0, 1.0
"""Seconds for which the end of a run waits for its last events."""

_MOVING = (
    "The thermal camera is moving, so warm things cannot be told from the scenery. "
    "--detect finds people and vehicles from a moving camera."
)
_NO_DEGREES = "watch.hot needs temperatures, and the thermal source gives none."
_DEAF_ZONE = (
    "Nothing can raise an event in the zone {!r}. The kinds person and vehicle need --detect, and "
    "hot needs a limit."
)


class Lookout:
    """For files: each call waits for the detector and for `on_event`."""

    _waits = True

    def __init__(
        self,
        settings: WatchSettings,
        camera: str,
        *,
        on_event: Callable[[Event], object] | None = None,
        threads: int | None = None,
    ) -> None:
        self.settings = settings
        self.camera = settings.camera or camera
        self.targets: Sequence[Target] = ()
        self.events: Sequence[Event] = ()
        """What was reported for the last scene."""
        self._on_event = on_event
        self._model = load_model(settings.model, threads or 0) if settings.uses_detector else None
        self._watcher = Watcher(settings, self._model, waits=self._waits)
        self._log = EventLog(self.camera, settings.min_duration)
        self._listeners: list[Listener] = []
        self._hindrances: list[str] = []
        self._told: set[str] = set()

    @property
    def needs_degrees(self) -> bool:
        return self._watcher.needs_degrees

    @property
    def problems(self) -> list[str]:
        """Why something could pass unseen or untold at present."""
        return [*self._hindrances, *filter(None, (each.problem for each in self._listeners))]

    def __call__(self, scene: Scene) -> Sequence[Target]:
        targets = self._watcher(scene)
        self.targets = [scene.in_output(each) for each in targets]
        self._note_hindrances(scene)
        self._tell(self._log.update(scene, targets) if scene.time >= 0 else ())
        return self.targets

    def set_zones(self, zones: Sequence[Any], exclude: Sequence[Any] = ()) -> None:
        """Takes them as a config spells them. They hold from the next scene."""
        given = validate(WatchSettings, {"zones": {"zones": zones, "exclude": exclude}})
        self.settings = self.settings.model_copy(
            update={"zones": given.zones, "exclude": given.exclude}
        )
        self._watcher.zones = Zones(given.zones, given.exclude)

    def end_events(self) -> None:
        self.targets = ()
        self._tell(self._log.end_all())

    def start_afresh(self) -> None:
        """The next scene has nothing to do with the last."""
        self.end_events()
        self._watcher.close()
        self._watcher = Watcher(self.settings, self._model, waits=self._waits)

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._watcher.close)
            for each in self._listeners:
                stack.callback(each.close)
            self.end_events()

    def _tell(self, events: Sequence[Event]) -> None:
        self.events = events
        for event in events:
            for listener in self._listeners:
                listener.tell(event)
            if self._on_event:
                self._on_event(event)

    def _note_hindrances(self, scene: Scene) -> None:
        lacks_degrees = scene.thermal is not None and scene.celsius is None
        holds = {
            _MOVING: self._watcher.view == "moving" and not self.settings.uses_detector,
            _NO_DEGREES: lacks_degrees and self.needs_degrees,
        }
        self._hindrances = [text for text, is_so in holds.items() if is_so]
        self._hindrances += map(_DEAF_ZONE.format, self._watcher.deaf_zones)
        for text in set(self._hindrances) - self._told:
            self._told.add(text)
            logger.warning(text)


class LiveLookout(Lookout):
    """For cameras: no call waits for the detector, a disk, the network or `on_event`.

    `oldest_footage` gives the Unix time before which stored events are deleted, if there is one.
    """

    _waits = False

    def __init__(
        self,
        settings: WatchSettings,
        camera: str,
        *,
        on_event: Callable[[Event], object] | None = None,
        threads: int | None = None,
        store: Path | None = None,
        oldest_footage: Callable[[], float | None] = lambda: None,
    ) -> None:
        from streamfuse.watch.mqtt import Mqtt
        from streamfuse.watch.webhook import Webhook

        super().__init__(settings, camera, threads=threads)
        self.store = EventStore(store)
        local: list[Listener] = [_Keeper(self.store, oldest_footage)]
        local += [EventFile(Path(settings.events).expanduser())] if settings.events else []
        webhook = settings.webhook and Webhook(settings.webhook)
        self._mqtt = settings.mqtt and Mqtt(settings.mqtt, self.camera, self._watcher.zones.names)
        local += [_Callback(on_event)] if on_event else []
        self._listeners = [Delivery(each, _DISK_PATIENCE) for each in local]
        self._listeners += [Delivery(webhook, _NETWORK_PATIENCE)] if webhook else []
        self._listeners += [self._mqtt] if self._mqtt else []

    def __call__(self, scene: Scene) -> Sequence[Target]:
        targets = super().__call__(scene)
        if self._mqtt:
            self._mqtt.set_available(
                self._watcher.has_thermal or bool(self._model and scene.visible)
            )
        return targets

    def set_zones(self, zones: Sequence[Any], exclude: Sequence[Any] = ()) -> None:
        super().set_zones(zones, exclude)
        if self._mqtt:
            self._mqtt.set_zones(self._watcher.zones.names)


class _Keeper(Listener):
    gathers = 0.5  # In a crowd, a transaction for each event would cost more than finding them.

    def __init__(self, store: EventStore, oldest_footage: Callable[[], float | None]) -> None:
        self._store = store
        self._oldest_footage = oldest_footage

    def tell_all(self, events: Sequence[Event]) -> None:
        self._store.save(*events)

    def tidy(self) -> None:
        with suppress(StreamfuseError):  # Saving reports a store that fails.
            if oldest := self._oldest_footage():
                self._store.expire(oldest)

    def close(self) -> None:
        self._store.close()


class _Callback(Listener):
    def __init__(self, on_event: Callable[[Event], object]) -> None:
        self._on_event = on_event

    def tell(self, event: Event) -> None:
        try:
            self._on_event(event)
        except Exception:  # The caller's fault must not end the watch.
            logger.exception("on_event failed.")
