"""Each sink behind a queue of its own, which drops the oldest frame rather than wait."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from streamfuse.capture import Source
from streamfuse.capture.address import Address
from streamfuse.capture.shortfall import Clock, RecentCount, shortfall
from streamfuse.compose.shot import Shot
from streamfuse.config.job import Config
from streamfuse.config.live import LIVE_CRF, RecordSettings
from streamfuse.config.streams import OutputSettings
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline.live.cameras import Cameras
from streamfuse.sinks import Sink
from streamfuse.sinks.footage import Footage
from streamfuse.sinks.publisher import PASSWORD_VARIABLE, Publisher
from streamfuse.sinks.recorder import Recorder
from streamfuse.sinks.recorder_name import recorder_name
from streamfuse.sinks.screen import Controls, Screen
from streamfuse.sinks.segments import Archive
from streamfuse.sinks.shared_encoder import QUEUE_LENGTH, SharedEncoders

if TYPE_CHECKING:
    from streamfuse.web import CameraView

_DEPTH = 4
_DRAIN_SECONDS = 0.6
_STUCK_SECONDS = 5.0
_TOLERATED_DROPS = 0.1


class Outlet:
    def __init__(
        self, sink: Sink, source: Source, depth: int = _DEPTH, clock: Clock = time.monotonic
    ) -> None:
        self.sink = sink
        self.dropped = 0
        self.is_screen = isinstance(sink, Screen)
        self.is_on_main_thread = isinstance(sink, Screen) and sink.needs_main_thread
        self.thread: threading.Thread | None = None
        self._source = source
        self._clock = clock
        self._written, self._lost = RecentCount(clock), RecentCount(clock)
        self._queue: deque[Shot] = deque(maxlen=1 if self.is_screen else depth)
        self._news = threading.Condition()
        self._deadline: float | None = None
        self._is_finished = False
        self._busy_since = math.inf

    @property
    def problem(self) -> str | None:
        """A sink that hangs, as on a dead network disk, cannot say so itself."""
        is_stuck = self._clock() - self._busy_since > _STUCK_SECONDS
        stuck = f"Writing to {self.sink.name} hangs, and its frames are lost."
        return self.sink.problem or (stuck if is_stuck else None)

    @property
    def shortfall(self) -> str | None:
        """It has not failed, but is not doing its job. A screen is meant to skip frames."""
        if self.is_screen:
            return None
        step = f"Writing to {self.sink.name} is too slow"
        lost, written = self._lost.total, self._written.total
        # One that writes nothing at all hangs, which is a `problem`.
        dropping = shortfall(step, lost, lost + written, _TOLERATED_DROPS) if written else None
        if isinstance(self.sink, Recorder) and not self.sink.is_recording:
            return dropping or f"Nothing is being recorded in {self.sink.name}."
        return dropping

    def offer(self, shot: Shot) -> None:
        with self._news:
            is_full = len(self._queue) == self._queue.maxlen
            self.dropped += is_full
            self._lost.add(is_full)
            self._queue.append(shot)
            self._news.notify()

    def start(self, fail: Callable[[BaseException], None]) -> None:
        """Returns once the sink is open, or has failed to."""
        opened = threading.Event()

        def run() -> None:
            try:
                self.open()
                opened.set()
                try:
                    self.serve()
                finally:
                    self.close()
            except BaseException as error:
                fail(error)
                opened.set()

        self.thread = threading.Thread(target=run, name="live-sink", daemon=True)
        self.thread.start()
        opened.wait()

    def open(self) -> None:
        self.sink.open(self._source)

    def serve(self) -> None:
        while shot := self._take():
            self._busy_since = self._clock()
            if isinstance(self.sink, Screen):
                self.sink.show(shot)
            else:
                self.sink.write(shot.output)
            self._busy_since = math.inf
            self._written.add()

    def close(self) -> None:
        self.sink.close(finished=self._is_finished)

    def finish(self, *, finished: bool) -> None:
        """Let `serve` write what it can in a moment, and return."""
        with self._news:
            if self._deadline is None:
                self._deadline, self._is_finished = self._clock() + _DRAIN_SECONDS, finished
            self._news.notify()

    def _take(self) -> Shot | None:
        with self._news:
            self._news.wait_for(lambda: self._queue or self._deadline)
            is_over = self._deadline and (not self._queue or self._clock() > self._deadline)
            return None if is_over else self._queue.popleft()


def make_outlets(
    config: Config,
    own: Sequence[Sink],
    cameras: Cameras,
    controls: Controls,
    view: "CameraView | None",
) -> dict[str, Outlet]:
    """By kind. `record_thermal` and `record_visible` take a camera's frames, not the output."""
    source, encoders = cameras.visible.source, SharedEncoders(config.threads)
    outlets = {f"own_{number}": Outlet(sink, source) for number, sink in enumerate(own, 1)}
    if config.window and config.window.show:
        from streamfuse.sinks.window import Window

        outlets["window"] = Outlet(Window(controls, fullscreen=config.window.fullscreen), source)
    if publish := config.publish:
        address = Address(publish.url, publish, PASSWORD_VARIABLE)
        publisher = Publisher(address, _encoding(config, publish.crf), config.threads, encoders)
        outlets["publish"] = Outlet(publisher, source, QUEUE_LENGTH)
    if config.record:
        outlets.update(_recorders(config, config.record, cameras, encoders, view))
    if view:
        shared = config.record or config.publish
        view.streams.share(encoders, _encoding(config, shared.crf if shared else LIVE_CRF))
        outlets["web"] = Outlet(view, source)
        outlets["stream"] = Outlet(view.streams, source, QUEUE_LENGTH)
    return outlets


def _encoding(config: Config, crf: float) -> OutputSettings:
    return config.output.model_copy(update={"crf": crf, "lossless": False})


def _archive(folder: Path, name: str, record: RecordSettings) -> Archive:
    max_age = record.max_age.total_seconds() if record.max_age else None
    try:
        return Archive(folder, name, record.max_size, max_age)
    except InputError as error:
        if any(map(os.path.isfile, (folder, *folder.parents))):
            raise
        raise StreamfuseError(str(error)) from None  # Its disk may not be mounted yet.


def _recorders(
    config: Config,
    record: RecordSettings,
    cameras: Cameras,
    encoders: SharedEncoders,
    view: "CameraView | None",
) -> Iterator[tuple[str, Outlet]]:
    if not record.folder:
        raise InputError("The folder to record into has no name. Give one, such as recordings.")
    folder, names = Path(record.folder).expanduser(), [feed.source.name for feed in cameras.feeds]
    crops = config.ir.crop, config.vis.crop
    name = record.name or recorder_name(folder, cameras.inputs, names, crops)
    archive = _archive(folder, name, record)
    if view:
        view.footage = Footage(folder, {name})
    encoding = _encoding(config, record.crf)
    streams = {"fused": cameras.visible}
    if record.raw:
        is_one = cameras.thermal is cameras.visible
        streams |= {"thermal": cameras.thermal} if is_one else cameras.roles
    for stream, feed in streams.items():
        shared = encoders if stream == "fused" else None
        recorder = Recorder(
            archive, stream, record.segment_seconds, encoding, config.threads, encoders=shared
        )
        kind = "record" if stream == "fused" else f"record_{stream}"
        yield kind, Outlet(recorder, feed.source, QUEUE_LENGTH)
