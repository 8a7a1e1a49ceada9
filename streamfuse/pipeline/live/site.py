"""Several cameras in one process. Each has a pipeline of its own, and they share one server."""

import json
import logging
import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from streamfuse.camera_log import CAMERA
from streamfuse.capture.retry import Retries
from streamfuse.compute.cpu.workers import usable_cores
from streamfuse.config.job import Config
from streamfuse.config.live import WebSettings
from streamfuse.config.streams import PIPE
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline.ending import extra_destination
from streamfuse.pipeline.inputs import Settings, as_site_config
from streamfuse.pipeline.live.api import Live
from streamfuse.pipeline.live.figures import LiveReport
from streamfuse.pipeline.workers import start_thread
from streamfuse.sinks.footage import Footage
from streamfuse.watch.event import Event
from streamfuse.web import CameraView, serve

logger = logging.getLogger("streamfuse")

_RESTART_SECONDS = 5.0
_CLOSING_SECONDS = 1.8


@dataclass
class SiteReport:
    cameras: dict[str, LiveReport] = field(default_factory=dict)
    """The report of each camera's latest run."""
    problems: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        cameras = {name: json.loads(report.to_json()) for name, report in self.cameras.items()}
        return json.dumps({"version": 1, "problems": self.problems, "cameras": cameras}, indent=2)


class Site:
    """A config with `cameras`, running in the background for the length of a `with` block.

    A camera that fails is started again while the others go on. Leaving the block raises
    StreamfuseError if one is failing then, and InputError if none could ever be used.
    """

    web_url: str | None = None
    """The page's address, with the token if there is one."""

    def __init__(
        self,
        config: Settings,
        *,
        report_file: str | os.PathLike[str] | None = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> None:
        config = as_site_config(config)
        if not config.cameras:
            raise InputError("The config has no `cameras`. For one pair, use Live.")
        pairs = config.cameras.values()
        if any((pair.window and pair.window.show) or pair.output.path == PIPE for pair in pairs):
            raise InputError("A window or a pipe takes one camera. Choose it with --camera NAME.")
        inputs = [path for pair in pairs for path in pair.paths]
        self._report_to = extra_destination("report", report_file, config, inputs, [])
        has_sinks = on_event or all(pair.record or pair.publish for pair in pairs)
        self._web = config.web or (None if has_sinks else WebSettings())
        self._stopping = threading.Event()
        # With a fair share each, a camera that is overloaded cannot crowd out the others.
        threads = max(usable_cores() // len(pairs), 1)
        self._cameras = {
            name: _Supervisor(pair, threads, self._web, self._stopping, on_event)
            for name, pair in config.cameras.items()
        }
        self.report = SiteReport()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._web:
                views = [camera.view for camera in self._cameras.values() if camera.view]
                self.web_url = stack.enter_context(serve(self._web, views, is_site=True)).url
            threads: list[threading.Thread] = []
            stack.callback(self._finish, threads)
            threads.extend(start_thread("live-camera", c.run) for c in self._cameras.values())
            self._running = stack.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> None:
        self._running.close()
        if kind is None and self.report.problems:
            error = InputError if self._is_hopeless() else StreamfuseError
            raise error(" ".join(self.report.problems))

    def wait(self) -> None:
        """Until every camera's duration or files have ended, or `stop` is called."""
        cameras = self._cameras.values()
        while not (self._stopping.wait(0.2) or self._is_hopeless()):
            has_ended = [camera.has_ended for camera in cameras if not camera.is_refused]
            if all(has_ended) and any(camera.has_ended for camera in cameras):
                return

    def stop(self) -> None:
        self._stopping.set()
        for camera in self._cameras.values():
            if live := camera.live:
                live.stop()

    def camera(self, name: str) -> Live | None:
        """A camera's controls, or None while it is stopped."""
        return self._cameras[name].live

    def _is_hopeless(self) -> bool:
        return all(camera.is_refused and not camera.has_run for camera in self._cameras.values())

    def _finish(self, threads: list[threading.Thread]) -> None:
        self.stop()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        for name, camera in self._cameras.items():
            if camera.report:
                self.report.cameras[name] = camera.report
            if camera.failure:
                self.report.problems.append(f"{name}: {camera.failure}")
        if self._report_to and any(report.frames for report in self.report.cameras.values()):
            self._report_to.write_bytes(f"{self.report.to_json()}\n".encode())


class _Supervisor:
    """Runs one camera, and runs it anew after a failure."""

    def __init__(
        self,
        config: Config,
        threads: int,
        web: WebSettings | None,
        stopping: threading.Event,
        on_event: Callable[[Event], object] | None,
    ) -> None:
        self.view = CameraView(config.camera_name, web, config.temperature.unit) if web else None
        self._on_event = on_event
        if self.view and (record := config.record) and record.folder:  # also if it never starts
            names = {record.name or config.camera_name}
            self.view.footage = Footage(Path(record.folder).expanduser(), names)
        self.live: Live | None = None
        self.report: LiveReport | None = None
        self.failure: StreamfuseError | None = None
        self.has_run = self.has_ended = False
        self._config = config.model_copy(update={"threads": config.threads or threads})
        self._stopping = stopping

    @property
    def is_refused(self) -> bool:
        return isinstance(self.failure, InputError)

    def run(self) -> None:
        CAMERA.set(self._config.camera_name)
        retries, config = Retries(), self._config
        end = time.monotonic() + (config.live.duration or math.inf)
        while self._fails(config):
            # A wrong password is among the refusals, and frequent tries would lock the account.
            pause = retries.after_refusal() if self.is_refused else _RESTART_SECONDS
            when = f"{pause:.0f} s" if pause < 120 else f"{pause / 60:.0f} minutes"
            logger.error("%s This camera is tried again in %s.", self.failure, when)
            left = end - time.monotonic() - pause
            if self._stopping.wait(pause + min(left, 0)) or left <= 0:
                break
            if config.live.duration:
                live = config.live.model_copy(update={"duration": left})
                config = config.model_copy(update={"live": live})
        self.has_ended = True

    def _fails(self, config: Config) -> bool:
        """False if it came to its end, even with problems."""
        report = None
        try:
            self.live = live = Live(config=config, view=self.view, on_event=self._on_event)
            self.report = report = live.report
            with live:
                self.failure = None
                if not self._stopping.is_set():
                    live.wait()
        except StreamfuseError as error:
            self.failure = error.with_traceback(None)  # which would keep the whole pipeline
        except Exception as error:
            logger.debug("The camera failed.", exc_info=True)
            self.failure = StreamfuseError(f"It failed with {type(error).__name__}: {error}.")
        self.live = None
        self.has_run |= bool(report and report.frames > report.frames_not_fused)
        if self.view:
            self.view.detach(str(self.failure or "It has ended."))
        return self.failure is not None and not (report and report.status == "partial")
