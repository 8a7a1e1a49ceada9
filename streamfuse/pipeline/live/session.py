"""The parts and threads of a live run, from start to end."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from streamfuse.align.geometry import size_of
from streamfuse.canvas import letterbox
from streamfuse.compose import compose
from streamfuse.compose.shot import Shot
from streamfuse.config.job import Config
from streamfuse.config.live import WebSettings
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.pipeline.ending import concluding, extra_destination
from streamfuse.pipeline.inputs import Input, named_inputs
from streamfuse.pipeline.live.aligning import Aligning
from streamfuse.pipeline.live.cameras import Cameras
from streamfuse.pipeline.live.director import Director
from streamfuse.pipeline.live.fusing import Fusing
from streamfuse.pipeline.live.outlets import Outlet, make_outlets
from streamfuse.pipeline.live.pairing import Moment, Pairer
from streamfuse.pipeline.live.preferences import Preferences
from streamfuse.pipeline.live.tally import LiveReport, Tally
from streamfuse.pipeline.live.unused import tell_of_unused
from streamfuse.pipeline.pairing import FramePair
from streamfuse.prepare.crop import cropped
from streamfuse.sinks import Sink
from streamfuse.sinks.nvenc import nvenc_options
from streamfuse.sinks.screen import Controls

logger = logging.getLogger("streamfuse")

_CLOSING_SECONDS = 1.3
_PARTING_SECONDS = 0.2
_USUAL_SIZE = 1920, 1080
_GRACE_SECONDS = 5.0
"""How long recordings wait for the visible camera, whose size they take."""


class Session:
    """`controls` are what the screens among the sinks are given."""

    def __init__(
        self,
        ir: Input | None,
        vis: Input | None,
        sinks: Sink | Sequence[Sink],
        config: Config,
        report_file: str | os.PathLike[str] | None,
        controls: Controls,
    ) -> None:
        config.require_thermal()
        self.preferences = Preferences(*named_inputs(ir, vis, config), config)
        self._config = config = self.preferences.config
        self._controls = controls
        self._stopping = threading.Event()
        self._failure: BaseException | None = None
        self.cameras = cameras = Cameras(ir, vis, config, self._fail)
        tell_of_unused(config, cameras.thermal.source, cameras.visible.source)
        if config.record or config.publish:
            nvenc_options(config.output.model_copy(update={"lossless": False}))  # It may refuse.
        names = cameras.thermal.source.name, cameras.visible.source.name
        self.report = LiveReport(*names, [], config.preset)
        inputs = [*config.paths, *(path for feed in cameras.feeds for path in feed.source.paths)]
        self._report_to = extra_destination("report", report_file, config, inputs, [])
        self.aligning = Aligning(config, self.preferences)
        self.fusing = Fusing(config, self.report, self.aligning, self._fail)
        self.pairer = Pairer(cameras, config.live.max_skew)
        self.director = Director(config, cameras, self.fusing, self.aligning)
        self.tally = Tally(self.report)
        own = [sinks] if isinstance(sinks, Sink) else sinks
        self.web_url: str | None = None
        self._web, self._view = config.web or WebSettings(), None
        has_window = config.window and config.window.show
        if config.web or not (own or has_window or config.record or config.publish):
            from streamfuse.web import CameraView

            self._view = CameraView(config.camera_name, self._web)
        self.outlets = make_outlets(config, own, cameras, controls, self._view)
        self.notices: tuple[str, ...] = ("Starting",)
        self.shown_at = self.started = time.monotonic()
        """The `time.monotonic` at which the frames' time is 0."""
        self._last_time = -1.0
        self._published_size: tuple[int, int] | None = None

    def wait(self) -> None:
        for outlet in self.outlets.values():
            if outlet.is_on_main_thread:
                outlet.serve()
        while not self._stopping.wait(0.5):  # Windows delivers Ctrl-C only between waits.
            pass

    def stop(self) -> None:
        self._stopping.set()

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self.stop()

    @contextmanager
    def running(self) -> Iterator[None]:
        """A failure in any thread is raised on leaving the block."""
        with (
            self._summed_up(),
            concluding(self.report, self._report_to, is_live=True),
            ExitStack() as stack,
        ):
            stack.callback(self._conclude)
            self._open_sinks(stack)
            self._start(stack)
            yield
            stack.close()
            if self._failure:
                raise self._failure
        if self.report.problems:
            raise StreamfuseError(" ".join(self.report.problems))

    @contextmanager
    def _summed_up(self) -> Iterator[None]:
        """Also after a signal, which is how most runs end."""
        try:
            yield
        finally:
            if self.report.status != "failed":
                logger.info("%s", self.report.summary())

    def _open_sinks(self, stack: ExitStack) -> None:
        if self._view:
            from streamfuse.web import serve

            self._view.attach(self._controls)
            self.web_url = stack.enter_context(serve(self._web, [self._view])).url
        stack.callback(self._close_sinks)
        for outlet in self.outlets.values():
            if outlet.is_on_main_thread:
                outlet.open()
                stack.callback(outlet.close)
            else:
                outlet.start(self._fail)
            self.report.outputs.append(outlet.sink.name)
            if self._failure:
                raise self._failure

    def _start(self, stack: ExitStack) -> None:
        cameras = self.cameras
        stack.enter_context(cameras.thermal.listening(self.pairer.add_thermal))
        stack.enter_context(cameras.visible.listening(self.pairer.add_visible))
        for role, feed in cameras.roles.items():
            if outlet := self.outlets.get(f"record_{role}"):
                stack.enter_context(feed.listening(partial(_offer_raw, outlet)))
        self.shown_at = self.started = time.monotonic()
        self._threads = [self.fusing.thread, *(feed.thread for feed in cameras.feeds)]
        stack.callback(self._stop_threads)
        cameras.start()
        self.fusing.start(self._first_pair if cameras.are_files else None)
        self._spawn("live-director", self._direct)
        self._spawn("live-align", partial(self.aligning.search, cameras, self._stopping))

    def _spawn(self, name: str, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except BaseException as error:
                self._fail(error)

        self._threads.append(threading.Thread(target=run, name=name, daemon=True))
        self._threads[-1].start()

    def _first_pair(self) -> FramePair | None:
        thermal, visible = (
            next(iter(f.source.frames()), None) for f in self.cameras.roles.values()
        )
        return FramePair(thermal, visible) if thermal and visible else None

    def _direct(self) -> None:
        playhead, duration = self.cameras.playhead, self._config.live.duration or float("inf")
        try:
            while not (self._stopping.is_set() or self.pairer.is_exhausted):
                if self.fusing.is_ready or not self.cameras.are_files:  # Files can wait for it.
                    playhead.start()
                if time.monotonic() - playhead.origin >= duration:
                    break
                if moment := self.pairer.next():
                    taken = time.monotonic()
                    shot = self.director(moment)
                    self._deliver(moment, shot)
                    self.tally.count(moment, shot, taken)
        except BaseException as error:
            self._fail(error)
        finally:
            self.stop()
            for outlet in self.outlets.values():
                outlet.finish(finished=self._failure is None)

    def _deliver(self, moment: Moment, shot: Shot) -> None:
        now, cameras = time.monotonic(), self.cameras
        leading = moment.visible or moment.thermal
        self._last_time = max(
            (leading.time if leading else now) - self.started, self._last_time + 1e-3, 0
        )
        shot = replace(shot, picture=replace(shot.picture, time=self._last_time))
        self.notices, self.shown_at = shot.notices, now
        is_overdue = cameras.thermal.frames and now - cameras.playhead.origin > _GRACE_SECONDS
        has_begun = moment.visible or self.director.has_shown_visible or is_overdue
        bare = Shot(shot.picture, notices=shot.notices)  # A long queue need not hold the sources.
        for kind, outlet in self.outlets.items():
            if outlet.is_screen:
                outlet.offer(shot)
            elif has_begun and kind in ("publish", "stream"):
                size = self._published_size = self._published_size or self._output_size(moment)
                outlet.offer(replace(bare, picture=letterbox(shot.picture.to_8bit(), *size)))
            elif has_begun and not kind.startswith("record_"):
                outlet.offer(bare)

    def _output_size(self, moment: Moment) -> tuple[int, int]:
        """That of the fused picture, also before there is one. A new size would cut readers off."""
        config = self._config
        width, height = config.align.vis_size or config.vis.size or _USUAL_SIZE
        visible = Frame(0, np.zeros((height, width), np.uint8))
        if moment.visible:
            with suppress(InputError):
                visible = cropped(moment.visible, config.vis.crop, "visible").to_8bit()
        return size_of(compose(visible.luma, None, visible, config.view).luma)

    def _stop_threads(self) -> None:
        """One that is stuck in a camera or the compiler is left to end by itself."""
        self.report.live = self._controls.status()
        self.stop()
        self.cameras.stop()
        self.fusing.stop()
        _join(self._threads, _PARTING_SECONDS)

    def _close_sinks(self) -> None:
        for outlet in self.outlets.values():
            outlet.finish(finished=self._failure is None)
        _join([each.thread for each in self.outlets.values() if each.thread], _CLOSING_SECONDS)

    def _conclude(self) -> None:
        report, aligning = self.report, self.aligning
        keys = aligning.settings.model_dump(mode="json", exclude_defaults=True)
        report.alignment = {"mapping": aligning.describe()["state"], **keys}
        silent = [feed for feed in self.cameras.feeds if not feed.frames and not self._failure]
        report.problems += [f.problem or f"{f.source.name} sent no picture." for f in silent]
        report.problems += filter(None, (each.problem for each in self.outlets.values()))


def _offer_raw(outlet: Outlet, frame: Frame) -> None:
    outlet.offer(Shot(frame))


def _join(threads: Sequence[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        if thread.is_alive():
            thread.join(max(deadline - time.monotonic(), 0))
