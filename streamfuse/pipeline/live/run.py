"""A live run as its caller sees it: one call, or an object with controls."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from streamfuse.config.fusion import checked_balance
from streamfuse.config.section import validate
from streamfuse.config.streams import ViewSettings
from streamfuse.pipeline.inputs import Input, Settings, as_config
from streamfuse.pipeline.live.session import Session
from streamfuse.pipeline.live.status import status_of
from streamfuse.pipeline.live.tally import LiveReport
from streamfuse.sinks import Sink


def fuse_live(
    ir: Input | None = None,
    vis: Input | None = None,
    sinks: Sink | Sequence[Sink] = (),
    *,
    config: Settings = None,
    report_file: str | os.PathLike[str] | None = None,
) -> LiveReport:
    """Fuse two cameras until something ends the run: all that `streamfuse live` does.

    `ir` and `vis` are addresses, cameras, files or one's own sources, and default to those in
    `config`. `sinks` join those that `config` names; with none at all, the web view is served.
    Raises InputError for a wrong password or settings that cannot be used.
    """
    with Live(ir, vis, sinks, config=config, report_file=report_file) as live:
        live.wait()
    return live.report


class Live:
    """`fuse_live` in the background, for the length of a `with` block, and its controls.

    A window is drawn only during `wait`. A failure in any thread is raised on leaving the block.
    """

    def __init__(
        self,
        ir: Input | None = None,
        vis: Input | None = None,
        sinks: Sink | Sequence[Sink] = (),
        *,
        config: Settings = None,
        report_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self._session = Session(ir, vis, sinks, as_config(config), report_file, self)
        self.cameras = self._session.cameras
        self.report = self._session.report

    def __enter__(self) -> Self:
        self._running = self._session.running()
        self._running.__enter__()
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

    @property
    def web_url(self) -> str | None:
        """The page's address, with the token if there is one."""
        return self._session.web_url

    def adjust(self, *, balance: float | None = None, colour: str | None = None) -> None:
        """Change the picture for all sinks."""
        balance = None if balance is None else checked_balance(balance)
        if colour is not None:
            view = {**dict(self._session.fusing.view), "colour": colour}
            self._session.fusing.view = validate(ViewSettings, {"view": view})
        if balance is not None:
            self._session.fusing.balance = balance
            self._session.preferences.keep("balance", balance)
        if colour is not None:
            self._session.preferences.keep("colour", self._session.fusing.view.colour)

    def nudge(self, *, x: float = 0, y: float = 0, scale: float = 1, degrees: float = 0) -> None:
        """Move thermal by visible pixels, and scale and turn it (clockwise) about the centre."""
        self._session.aligning.nudge(x, y, scale, degrees)

    def undo_nudges(self) -> None:
        self._session.aligning.undo_nudges()

    def save_rig(self) -> Path:
        """Write the mapping into the rig file, else the config file, else a new rig.yaml."""
        return self._session.aligning.save()

    def status(self) -> dict[str, Any]:
        """What the web view shows, as plain data. Times are in seconds."""
        return status_of(self._session)
