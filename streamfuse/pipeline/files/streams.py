"""Fusing two recordings from start to end."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

from streamfuse.capture import DamagedSourceError, Source
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.pipeline.channel import Channel
from streamfuse.pipeline.ending import concluding, extra_destination
from streamfuse.pipeline.files.playback import Playback
from streamfuse.pipeline.files.recordings import Recordings
from streamfuse.pipeline.inputs import Input, Settings, as_config, open_inputs, same_place
from streamfuse.pipeline.radiometry import temperature_sink
from streamfuse.pipeline.report import Report
from streamfuse.pipeline.runtime import Pipeline
from streamfuse.pipeline.stages.fuse import inner_maps
from streamfuse.pipeline.stages.stage import Context
from streamfuse.pipeline.workers import QUEUE_LENGTH, SinkWorker
from streamfuse.sinks import Sink, open_sink
from streamfuse.sinks.destination import Destination
from streamfuse.sinks.images import encode_image
from streamfuse.watch.event import Event
from streamfuse.watch.event_file import as_lines

if TYPE_CHECKING:
    from streamfuse.fusion.fuser import RegisteredFuser

logger = logging.getLogger("streamfuse")

Output = str | os.PathLike[str] | Sink
Progress = Callable[[int, int | None], None]


class PartialRunError(DamagedSourceError):
    """The output is whole, but part of an input was unreadable."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return " ".join(self.report.problems)


def fuse_streams(
    ir: Input | None = None,
    vis: Input | None = None,
    output: Output | Sequence[Output] | None = None,
    *,
    config: Settings = None,
    alignment: AlignSettings | None = None,
    report_file: str | os.PathLike[str] | None = None,
    maps_file: str | os.PathLike[str] | None = None,
    temperatures_file: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    on_event: Callable[[Event], object] | None = None,
    fuser_for: "Callable[[Config], RegisteredFuser] | None" = None,
) -> Report:
    """Fuse two videos, image series or stills: all that `streamfuse fuse` does.

    `ir`, `vis` and `output` are names or one's own objects, and default to those in `config`.
    `config` may also be a file's name or a dict.
    There may be several outputs. `progress` gets the frames done and the frames expected.
    `on_event` turns watching on, and gets each event's start, progress and end. With it or an
    events file, no output is needed, and nothing is then fused.
    `alignment` is an earlier result of `resolve_alignment`, which is then not run again.
    `maps_file` gets a PNG of the inner maps of the first frame that has thermal.
    `temperatures_file` gets a TIFF of a still's degrees, aligned with the fused picture.
    `fuser_for` lends a fuser for the config that it is given, which spares short runs the set-up.

    Raises InputError before any work if something cannot be used, and DamagedSourceError after
    finishing the output if part of an input was unreadable. On any other exception, from whichever
    thread, what was fused stays playable under a name that holds "partial".
    """
    config = as_config(config).watching() if on_event else as_config(config)
    config.require_thermal()
    thermal, visible = open_inputs(ir, vis, config)
    inputs = [*thermal.paths, *visible.paths, *config.paths]
    events_file = config.watch.events if config.watch and config.watch.enabled else None
    is_only_watching = (on_event or events_file) and output is None and not config.output.path
    sinks = [] if is_only_watching else _open_sinks(output, config, inputs)
    outputs = [sink.name for sink in sinks]
    report_to = extra_destination("report", report_file, config, inputs, outputs)
    others = [*outputs, report_file or ""]
    maps_to = extra_destination("maps", maps_file, config, inputs, others)
    if maps_to and maps_to.path.suffix.lower() != ".png":
        raise InputError(f"The maps are a PNG picture. Give {maps_file} a name that ends in .png.")
    if degrees_to := extra_destination("temperatures", temperatures_file, config, inputs, others):
        sinks.append(temperature_sink(degrees_to, thermal, config))
        outputs.append(sinks[-1].name)
    events_to = extra_destination("events", events_file, config, inputs, others)
    report = Report(thermal.name, visible.name, outputs, config.preset)
    make_context = partial(Context, inputs=inputs, lend_fuser=fuser_for, on_event=on_event)
    with concluding(report, report_to), _listing_events(report, events_to):
        _run(thermal, visible, sinks, config, alignment, report, progress, maps_to, make_context)
        report.with_position = [sink.name for sink in sinks if sink.holds_position]
    _tell_of_leftovers(report)
    logger.info("%s", report.summary())
    if report.problems:
        raise PartialRunError(report)
    return report


@contextmanager
def _listing_events(report: Report, destination: Destination | None) -> Iterator[None]:
    """A run that is cut short lists the events so far."""
    try:
        yield
    finally:
        if destination and report.frames:
            destination.write_bytes(as_lines(report.events))
            logger.info("Events: %d, in %s", len(report.events), destination.path)


def _open_sinks(
    output: Output | Sequence[Output] | None, config: Config, inputs: list[Path]
) -> list[Sink]:
    output = config.output.path if output is None else output
    outputs = [output] if isinstance(output, str | os.PathLike | Sink) else output
    if not outputs:
        raise InputError("An output is needed: add -o fused.mp4, or `output` in a config.")
    if twice := [one for one, other in combinations(outputs, 2) if same_place(one, other)]:
        raise InputError(f"The output {twice[0]} is named twice. Name it once.")
    return [open_sink(one, config.output, inputs=inputs, threads=config.threads) for one in outputs]


def _run(
    thermal: Source,
    visible: Source,
    sinks: list[Sink],
    config: Config,
    alignment: AlignSettings | None,
    report: Report,
    progress: Progress | None,
    maps_to: Destination | None,
    make_context: Callable[..., Context],
) -> None:
    playback = Playback(visible, config)
    shown = playback if playback.is_retimed else visible
    expected = round(playback.duration * visible.fps) if playback.duration else None
    with ExitStack() as stack:
        workers = []
        for number, sink in enumerate(sinks, 1):
            timer = partial(report.timing, f"write_{number}" if number > 1 else "write")
            worker = SinkWorker(sink, shown, Channel(QUEUE_LENGTH), timer=timer)
            workers.append(stack.enter_context(worker))
        with report.timing("align"):
            recordings = Recordings(thermal, visible, config, alignment)
        samples = stack.enter_context(recordings.samples(playback, report))
        context = make_context(config, recordings.alignment, is_video=recordings.is_video)
        pipeline = stack.enter_context(closing(Pipeline(context, report)))
        for read in samples:
            sample = pipeline(replace(read, needs_picture=bool(sinks)))
            if sample.is_warm_up:
                continue
            if maps_to and sample.warped:
                maps = Frame(0, inner_maps(sample, context.fuser))
                maps_to.write_bytes(encode_image(maps, ".png"))
                maps_to = None
            for worker in workers:
                worker.offer(sample)
            report.count(sample, 1 / visible.fps)
            report.record(start=playback.origin or 0.0)
            if progress:
                progress(report.frames, expected and max(expected, report.frames))
        if not report.frames:
            raise playback.emptiness()
        if not (report.thermal_frames or playback.is_cut or report.problems):
            raise StreamfuseError(recordings.why_apart())


def _tell_of_leftovers(report: Report) -> None:
    if alone := report.frames_without_thermal:
        logger.warning(
            "%d of %d visible frames (%.2f s) had no thermal partner, and went on alone.",
            *(alone, report.frames, report.seconds_without_thermal),
        )
    if left_over := report.thermal_seconds_left_over:
        logger.warning(
            "The last %.2f s of %s had no visible partner, and were left out.", left_over, report.ir
        )
