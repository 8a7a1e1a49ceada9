"""The sinks of a live run, each behind a channel that drops its oldest sample rather than wait."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamfuse.align.geometry import Size, size_of
from streamfuse.canvas import letterbox
from streamfuse.capture import Source
from streamfuse.capture.address import Address
from streamfuse.capture.network_camera import NetworkCamera
from streamfuse.compose import arranged
from streamfuse.config.job import Config
from streamfuse.config.live import LIVE_CRF, RecordSettings
from streamfuse.config.streams import PIPE, OutputSettings
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.pipeline.channel import Channel
from streamfuse.pipeline.live.cameras import Cameras
from streamfuse.pipeline.workers import SinkWorker
from streamfuse.prepare.crop import cropped
from streamfuse.sample import Sample
from streamfuse.sinks import Sink
from streamfuse.sinks.footage import Footage
from streamfuse.sinks.nvenc import nvenc_options
from streamfuse.sinks.pipe import LivePipe
from streamfuse.sinks.publisher import PASSWORD_VARIABLE, Publisher
from streamfuse.sinks.recorder import Recorder
from streamfuse.sinks.recorder_name import plain_name, recorder_name
from streamfuse.sinks.screen import Controls, Screen
from streamfuse.sinks.segments import Archive
from streamfuse.sinks.shared_encoder import QUEUE_LENGTH, SharedEncoders

if TYPE_CHECKING:
    from streamfuse.web import CameraView

_OF_THE_SERVER = "web", "stream"
_OWN_QUEUE_LENGTH = 4
_PACKETS_QUEUED = 125
"""They are small, and losing one while the disk stalls loses all up to the next keyframe."""
_DRAIN_SECONDS = 0.6
_CLOSING_SECONDS = 1.3
_USUAL_SIZE = 1920, 1080
_GRACE_SECONDS = 5.0
"""How long recordings wait for the visible camera, whose size they take."""


class Outputs:
    """`workers` go by kind. `record_thermal` and `record_visible` take a camera's own frames."""

    def __init__(
        self,
        config: Config,
        cameras: Cameras,
        own: Sequence[Sink],
        controls: Controls,
        view: "CameraView | None",
    ) -> None:
        self.workers: dict[str, SinkWorker] = {}
        self._config, self._cameras = config, cameras
        self._encoders = SharedEncoders(config.threads)
        self.archive: Archive | None = None
        self._has_begun = self._was_fusing = False
        self._stream_size: Size | None = None
        for number, sink in enumerate(own, 1):
            self._add(f"own_{number}", sink, _OWN_QUEUE_LENGTH)
        if config.window and config.window.show:
            from streamfuse.sinks.window import Window

            self._add("window", Window(controls, fullscreen=config.window.fullscreen))
        if shared := config.record or config.publish:
            nvenc_options(self._encoding(shared.crf))  # It may refuse.
        if publish := config.publish:
            address = Address(publish.url, publish, PASSWORD_VARIABLE)
            encoding = self._encoding(publish.crf)
            self._add("publish", Publisher(address, encoding, config.threads, self._encoders))
        if config.record:
            self._add_recorders(config.record, view)
        streamed = self._encoding(shared.crf if shared else LIVE_CRF)
        if config.output.path == PIPE:
            self._add("pipe", LivePipe(self._encoders, streamed))
        if view:
            view.streams.share(self._encoders, streamed)
            self._add("web", view)
            self._add("stream", view.streams)

    @property
    def needs_picture(self) -> bool:
        fused = (each for kind, each in self.workers.items() if not kind.startswith("record_"))
        return any(worker.sink.needs_picture for worker in fused)

    def names(self) -> list[str]:
        return [each.sink.name for kind, each in self.workers.items() if kind not in _OF_THE_SERVER]

    def open(self, stack: ExitStack, fail: Callable[[BaseException], None]) -> None:
        """Leaving the stack closes them."""
        stack.callback(self._join)
        for worker in self.workers.values():
            if _is_on_main_thread(worker):
                worker.open()
                stack.callback(worker.close)
            else:
                worker.start(fail)
        for role, feed in self._cameras.roles.items():
            if raw := self.workers.get(f"record_{role}"):
                offer = partial(_offer_raw, raw, feed.source)
                stack.enter_context(feed.listening(offer, partial(_is_encoded, feed.source)))

    def serve_main_thread(self) -> None:
        for worker in filter(_is_on_main_thread, self.workers.values()):
            worker.serve()

    def offer(self, sample: Sample) -> None:
        cameras = self._cameras
        waited = cameras.clock() - cameras.playhead.origin
        is_overdue = cameras.thermal.frames and waited > _GRACE_SECONDS
        self._has_begun |= bool(sample.visible_frame or is_overdue)
        light, streamed = sample.without_sources(), None
        for kind, worker in self.workers.items():
            if not (sample.needs_picture or self._takes_unfused(kind, sample)):
                continue
            if isinstance(worker.sink, Screen) or (self._has_begun and kind.startswith("own_")):
                worker.offer(sample)
            # A reader of the stream keeps the size that it finds, which is then the recording's.
            elif self._has_begun and (kind == "record" or (kind == "stream" and sample.fused)):
                worker.offer(light)
            elif self._has_begun and kind in ("publish", "pipe", "stream"):
                worker.offer(streamed := streamed or self._at_stream_size(light, sample))
        self._was_fusing = sample.needs_picture

    def finish(self, *, finished: bool) -> None:
        for worker in self.workers.values():
            worker.finish(finished=finished, seconds=_DRAIN_SECONDS)

    def troubles(self) -> dict[str, str | None]:
        """Why each is not doing its job, if it is not. A screen is meant to skip frames."""
        troubles = {}
        for kind, worker in self.workers.items():
            sink = worker.sink
            is_idle = isinstance(sink, Recorder) and not sink.is_recording
            slowness = None if isinstance(sink, Screen) else worker.shortfall
            idleness = f"Nothing is being recorded in {sink.name}." if is_idle else None
            troubles[kind] = worker.problem or slowness or idleness
        return troubles

    def _takes_unfused(self, kind: str, sample: Sample) -> bool:
        """A sink that has only just asked for pictures waits for one that is fused."""
        if kind == "web":  # It must hear that its last picture is old, but not at each frame.
            return self._was_fusing or not sample.is_idle
        return kind.startswith("own_") and not self.workers[kind].sink.needs_picture

    def _join(self) -> None:
        self.finish(finished=False)  # unless the run has told them otherwise
        deadline = time.monotonic() + _CLOSING_SECONDS
        for worker in self.workers.values():
            worker.join(max(deadline - time.monotonic(), 0))

    def _add(
        self, kind: str, sink: Sink, length: int = QUEUE_LENGTH, source: Source | None = None
    ) -> None:
        channel = Channel[Sample](1 if isinstance(sink, Screen) else length, drops=True)
        source = source or self._cameras.visible.source
        self.workers[kind] = SinkWorker(sink, source, channel, clock=self._cameras.clock)

    def _encoding(self, crf: float) -> OutputSettings:
        return self._config.output.model_copy(update={"crf": crf, "lossless": False})

    def _add_recorders(self, record: RecordSettings, view: "CameraView | None") -> None:
        config, cameras = self._config, self._cameras
        if not record.folder:
            raise InputError("The folder to record into has no name. Give one, such as recordings.")
        folder, names = Path(record.folder).expanduser(), [f.source.name for f in cameras.feeds]
        crops = config.ir.crop, config.vis.crop
        name = (
            record.name or config.site_name or recorder_name(folder, cameras.inputs, names, crops)
        )
        archive = self.archive = _archive(folder, name, record)
        if view:
            # Before it was one of `cameras`, this pair recorded under its default name.
            former = None if record.name else plain_name(cameras.inputs, names, crops)
            view.footage = Footage(folder, {name, former or name})
        settings = record.segment_seconds, self._encoding(record.crf), config.threads
        if not record.raw_only:
            self._add("record", Recorder(archive, "fused", *settings, encoders=self._encoders))
        raw = cameras.feeds if record.raw or record.raw_only else ()
        # A camera that gives both views is recorded once, as the thermal one.
        for role, feed in zip(cameras.roles, raw, strict=False):
            length = _PACKETS_QUEUED if isinstance(feed.source, NetworkCamera) else QUEUE_LENGTH
            self._add(f"record_{role}", Recorder(archive, role, *settings), length, feed.source)

    def _at_stream_size(self, light: Sample, sample: Sample) -> Sample:
        """That of the fused picture, also before there is one. A new size would cut readers off."""
        if self._stream_size is None:
            config = self._config
            width, height = config.align.vis_size or config.vis.size or _USUAL_SIZE
            visible = Frame(0, np.zeros((height, width), np.uint8))
            if sample.visible_frame:
                with suppress(InputError):
                    visible = cropped(sample.visible_frame, config.vis.crop, "visible").to_8bit()
            self._stream_size = size_of(arranged(visible, None, visible, config.view.layout).luma)
        assert light.picture is not None
        picture = letterbox(light.picture.to_8bit(), *self._stream_size)
        return light if picture is light.picture else replace(light, picture=picture)


def _is_on_main_thread(worker: SinkWorker) -> bool:
    return isinstance(worker.sink, Screen) and worker.sink.needs_main_thread


def _offer_raw(worker: SinkWorker, source: Source, frame: Frame) -> None:
    sent = source.gave_packets
    worker.offer(Sample(frame.time, sent=sent, picture=None if sent else frame))


def _is_encoded(source: Source) -> bool:
    return source.gave_packets is None


def _archive(folder: Path, name: str, record: RecordSettings) -> Archive:
    max_age = record.max_age.total_seconds() if record.max_age else None
    try:
        return Archive(folder, name, record.max_size, max_age)
    except InputError as error:
        if any(map(os.path.isfile, (folder, *folder.parents))):
            raise
        raise StreamfuseError(str(error)) from None  # Its disk may not be mounted yet.
