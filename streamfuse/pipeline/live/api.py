"""A live run of one pair as its caller sees it: an object with controls."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from streamfuse.config.live import WebSettings
from streamfuse.config.streams import PIPE
from streamfuse.errors import InputError
from streamfuse.pipeline.inputs import Input, Settings, as_config, named_inputs
from streamfuse.pipeline.live.preferences import Preferences, zones_of
from streamfuse.pipeline.live.session import Session
from streamfuse.sinks import Sink
from streamfuse.watch.event import Event

if TYPE_CHECKING:
    from streamfuse.align.matching import Matching
    from streamfuse.watch.lookout import LiveLookout
    from streamfuse.web import CameraView


class Live:
    """`fuse_live` in the background, for the length of a `with` block, and its controls.

    A window is drawn only during `wait`. A failure in any thread is raised on leaving the block.
    Given the `view` of a server that has several cameras, it feeds that and serves nothing itself.
    """

    web_url: str | None = None
    """The page's address, with the token if there is one."""

    def __init__(
        self,
        ir: Input | None = None,
        vis: Input | None = None,
        sinks: Sink | Sequence[Sink] = (),
        *,
        config: Settings = None,
        report_file: str | os.PathLike[str] | None = None,
        view: "CameraView | None" = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> None:
        config = as_config(config).watching() if on_event else as_config(config)
        config.require_thermal()
        inputs = named_inputs(ir, vis, config)
        self._preferences = Preferences(*inputs, config)
        self._config = config = self._preferences.config
        own = [sinks] if isinstance(sinks, Sink) else sinks
        is_piped, has_window = config.output.path == PIPE, config.window and config.window.show
        has_sinks = own or on_event or is_piped or has_window or config.record or config.publish
        self._web = None if view else config.web or (None if has_sinks else WebSettings())
        if self._web:
            from streamfuse.web import CameraView

            view = CameraView(config.camera_name, self._web, config.temperature.unit)
        self._view = view
        self._session = Session(inputs, own, config, report_file, self, view, on_event=on_event)
        self.lookout = cast("LiveLookout | None", self._session.context.lookout)
        self._alignment = self._session.context.alignment
        self.cameras, self.report = self._session.cameras, self._session.report

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            address = None
            if self._view:
                self._view.attach(self)
            if self._view and self._web:
                from streamfuse.web import serve

                # A generated token is printed, and must not land in piped video.
                with redirect_stdout(
                    sys.stderr if self._config.output.path == PIPE else sys.stdout
                ):
                    server = stack.enter_context(serve(self._web, [self._view]))
                self.web_url, address = server.url, server.address
            stack.enter_context(self._session.running(address))
            self._running = stack.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._running.__exit__(*exception)

    def wait(self) -> None:
        """Until the duration is over, the files end, `stop` is called or something fails."""
        self._session.wait()

    def stop(self) -> None:
        self._session.stop()

    @property
    def started(self) -> float:
        """The `time.monotonic` at which the frames' time is 0."""
        return self._session.started

    def adjust(self, *, balance: float | None = None, colour: str | None = None) -> None:
        """Change the picture for all sinks."""
        controls = self._session.context.controls
        controls.adjust(balance=balance, colour=colour)
        if balance is not None:
            self._preferences.keep("balance", controls.balance)
        if colour is not None:
            self._preferences.keep("colour", controls.view.colour)

    def nudge(self, *, x: float = 0, y: float = 0, scale: float = 1, degrees: float = 0) -> None:
        """Move thermal by visible pixels, and scale and turn it (clockwise) about the centre."""
        self._alignment.nudge(x, y, scale, degrees)

    def undo_nudge(self) -> None:
        self._alignment.undo(everything=False)

    def undo_nudges(self) -> None:
        self._alignment.undo(everything=True)

    def save_rig(self) -> Path:
        """Write the mapping into the rig file, else the config file, else a new rig.yaml."""
        path, values = self._alignment.save()
        self.cameras.use_offset(self._alignment.settings)
        if not (self._config.rig or self._config.file):
            if "offset" in values:
                self._preferences.keep("offset", values.pop("offset"))
            self._preferences.keep("alignment", values)
        return path

    def match_points(self) -> "Matching":
        """The next few seconds of both cameras, on which the page lets points be matched."""
        from streamfuse.pipeline.live.by_hand import match_cameras

        return match_cameras(self.cameras, self._config, self._alignment, self.save_rig)

    def set_zones(self, zones: Sequence[Any], exclude: Sequence[Any] = ()) -> None:
        """Replace `watch.zones` and `watch.exclude`, which are spelt as in a config."""
        if self.lookout is None:
            raise InputError("Zones need watching. Add `watch: true` to the config.")
        self.lookout.set_zones(zones, exclude)
        self._preferences.keep("zones", zones_of(self.lookout.settings))

    def status(self) -> dict[str, Any]:
        """What the web view shows, as plain data. Times are in seconds."""
        return self._session.status()
