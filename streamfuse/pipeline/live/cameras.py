"""The two feeds of a live run."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from streamfuse.capture import Source, open_live_source
from streamfuse.capture.excerpt import Excerpt, take_excerpts
from streamfuse.capture.feed import Feed, Playhead
from streamfuse.capture.shortfall import Clock
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline.inputs import Input, named_inputs, same_place
from streamfuse.pipeline.live.unused import MAX_OFFSET

logger = logging.getLogger("streamfuse")

_ALIGNMENT_SECONDS = 10.0
_CONNECT_SECONDS = 15.0


class Cameras:
    """Where one source holds both views, `thermal` and `visible` are the same feed."""

    def __init__(
        self,
        ir: Input | None,
        vis: Input | None,
        config: Config,
        fail: Callable[[BaseException], None],
        clock: Clock = time.monotonic,
    ) -> None:
        self.clock = clock
        self.inputs = ir, vis = named_inputs(ir, vis, config)
        thermal = visible = open_live_source(ir, config.ir, timeout=config.live.timeout)
        if not same_place(ir, vis):
            visible = open_live_source(vis, config.vis, timeout=config.live.timeout)
        self.are_files = not (thermal.is_live or visible.is_live)
        self.playhead = Playhead(_period(thermal, visible) if config.live.loop else None)
        self.thermal = self.visible = Feed(visible, self.playhead, fail, clock=clock)
        self.offset = 0.0
        """Seconds to add to the thermal feed's times."""
        self.replay_offset = config.align.visible_time(0) if self.are_files else 0.0
        """Seconds that a replayed thermal file's times have been given already."""
        if thermal is not visible:
            retime = config.align.visible_time if self.are_files else float
            self.thermal = Feed(thermal, self.playhead, fail, retime, clock=clock)
        self.roles = {"thermal": self.thermal, "visible": self.visible}
        self.feeds = list(dict.fromkeys(self.roles.values()))
        self.use_offset(config.align)

    def use_offset(self, settings: AlignSettings) -> None:
        offset = settings.visible_time(0) - self.replay_offset
        is_usable = self.thermal is not self.visible and abs(offset) <= MAX_OFFSET
        self.offset = offset if is_usable else 0.0

    def start(self) -> None:
        for feed in self.feeds:
            feed.thread.start()

    def stop(self) -> None:
        for feed in self.feeds:
            feed.stop()

    @property
    def are_up(self) -> bool:
        return all(feed.state == "live" for feed in self.feeds)

    def excerpts(self, seconds: float, stopping: threading.Event, fps: float = 10) -> list[Excerpt]:
        """The next seconds of the thermal and the visible camera, to be read like files."""
        return take_excerpts([*self.roles.values()], self.clock(), seconds, fps, stopping)

    def status(self) -> dict[str, Any]:
        return {
            role: {
                "name": feed.source.name,
                "state": (condition := feed.condition),
                "up": condition == "live",
                "size": (latest := feed.latest) and [latest.width, latest.height],
                "fps": round(1 / feed.interval, 2),
                "frames": feed.frames,
                "reconnections": feed.reconnections,
            }
            for role, feed in self.roles.items()
        }


def watch_cameras(ir: Input, vis: Input, config: Config) -> tuple[Source, Source]:
    """Some seconds of both cameras on one clock, to align them by."""
    failures: list[BaseException] = []
    failed = threading.Event()

    def fail(error: BaseException) -> None:
        failures.append(error)
        failed.set()

    cameras = Cameras(ir, vis, config, fail)
    deadline = time.monotonic() + _CONNECT_SECONDS
    cameras.playhead.start(cameras.clock())
    cameras.start()
    try:
        while not (all(feed.frames for feed in cameras.feeds) or failed.wait(0.05)):
            silent = [feed for feed in cameras.feeds if not feed.frames]
            if silent and (silent[0].problem or time.monotonic() > deadline):
                raise StreamfuseError(silent[0].problem or f"{silent[0].source.name} is silent.")
        if not failures:
            logger.info("Watching for %g s. Movement in view helps.", _ALIGNMENT_SECONDS)
        thermal, visible = cameras.excerpts(_ALIGNMENT_SECONDS, failed, fps=30)
    finally:
        cameras.stop()
    if failures:
        raise failures[0]
    return thermal, visible


def _period(thermal: Source, visible: Source) -> float | None:
    files = [source for source in (visible, thermal) if not source.is_live]
    if files and not files[0].duration:
        raise InputError(f"{files[0].name} does not state its length, so it cannot be looped.")
    return files[0].duration if files else None
