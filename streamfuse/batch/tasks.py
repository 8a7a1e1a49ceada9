"""What a worker does. A task may run twice or die midway, so each run has files of its own."""

import json
import math
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any
from uuid import uuid4

from streamfuse.batch.records import Stamp, digest, write_json
from streamfuse.batch.worker import kept_fuser
from streamfuse.capture import DamagedSourceError, Source
from streamfuse.capture.images import ImageSource
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.config.thermal import ThermalSettings
from streamfuse.frame import Frame
from streamfuse.pipeline.files.playback import EmptyStretchError, Playback
from streamfuse.pipeline.files.recordings import Recordings
from streamfuse.pipeline.files.streams import Output, PartialRunError, fuse_streams
from streamfuse.pipeline.inputs import open_inputs
from streamfuse.pipeline.report import Report
from streamfuse.prepare.crop import cropped
from streamfuse.prepare.thermal import ThermalDecoder
from streamfuse.sinks import Sink
from streamfuse.sinks.destination import Destination
from streamfuse.sinks.opening import VIDEO_FORMATS

_LONGEST_CHUNK = 300.0
_TIME_CONSTANTS = 4
"""Of warm-up. They leave 2% of a slow state's first error."""
_LEAST_WARM_UP = 5.0
"""Seconds. The fading of a frozen thermal picture looks back four."""


@dataclass(frozen=True)
class Job:
    """One pair's work. Its paths are absolute, since workers have folders of their own."""

    ir: Path
    vis: Path
    suffix: str
    config: Config
    workplace: Path
    chunk: float | None = None
    """Seconds in a chunk, if the user chose."""
    shares: int = 1
    """The number of chunks that would keep all workers busy."""

    def new_file(self) -> Path:
        self.workplace.mkdir(parents=True, exist_ok=True)
        return self.workplace / f"{uuid4().hex}{self.suffix}"


@dataclass(frozen=True)
class Finished:
    path: Path
    stamp: Stamp
    frames: int
    problems: list[str]
    holds_position: bool = False
    chunks: int = 1
    events: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class ChunkedPair:
    """A long pair, opened and aligned once for all its chunks."""

    thermal: Source
    visible: Source
    alignment: AlignSettings
    stretches: list[tuple[float, float | None]]
    warm_up: float


@dataclass(frozen=True)
class Chunk:
    """A fused stretch, with no sound."""

    file: str = ""
    size: int = 0
    times: list[float] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def begin(job: Job) -> Finished | ChunkedPair:
    """Fuse a short pair, or prepare a long one."""
    thermal, visible = open_inputs(job.ir, job.vis, job.config)
    # Targets are followed from a pair's start to its end, so one that is watched is not split.
    if not (isinstance(visible, ImageSource) or job.config.watch):
        warm_up = _warm_up(job.config, thermal, visible)
        if len(stretches := _stretches(job, visible, warm_up)) > 1:
            alignment = Recordings(thermal, visible, job.config).alignment.settings
            return ChunkedPair(thermal, visible, alignment, stretches, warm_up)
    return _fuse_whole(job, thermal, visible)


def fuse_chunk(job: Job, split: ChunkedPair, number: int) -> Chunk:
    """Takes up the chunk of an earlier run, if that was finished."""
    start, end = split.stretches[number]
    receipt = job.workplace / f"{digest(start, end, split.alignment.model_dump(mode='json'))}.json"
    with suppress(OSError, ValueError, TypeError):
        chunk = Chunk(**json.loads(receipt.read_bytes()))
        if (job.workplace / chunk.file).stat().st_size == chunk.size:
            return chunk
    # It warms up from no earlier than one run straight through would begin.
    room = start - job.config.start + job.config.warm_up
    config = job.config.model_copy(
        update={
            "thermal": _thermal_settings(job.config, split.thermal),
            "start": start,
            "end": end,
            "warm_up": min(max(split.warm_up, job.config.warm_up), room),
            "output": job.config.output.model_copy(update={"audio": False, "strip_metadata": True}),
        }
    )
    path, clock = job.new_file(), _Times()
    try:
        report = _fuse(split.thermal, split.visible, [path, clock], config, split.alignment)
    except EmptyStretchError:  # a header may promise more than the file holds
        return Chunk()
    times = [report.start + time for time in clock.times]
    chunk = Chunk(path.name, path.stat().st_size, times, report.problems)
    write_json(receipt, asdict(chunk))
    return chunk


def join(job: Job, split: ChunkedPair, chunks: list[Chunk]) -> Finished:
    from streamfuse.sinks.joined import JoinedVideo, UnlikePiecesError, VideoPiece

    playback = Playback(split.visible, job.config)
    if not (filled := [chunk for chunk in chunks if chunk.times]):
        raise playback.emptiness()
    origin = playback.begin_at(filled[0].times[0])
    pieces = [
        VideoPiece(job.workplace / c.file, [time - origin for time in c.times]) for c in filled
    ]
    path = job.new_file()
    destination = Destination(path, (), overwrite=False)
    video = JoinedVideo(destination, VIDEO_FORMATS[job.suffix.lower()], job.config.output)
    video.open(playback)
    try:
        video.copy(pieces)
    except BaseException as error:
        video.close(finished=False)
        if isinstance(error, UnlikePiecesError):
            return _fuse_whole(job, split.thermal, split.visible, split.alignment)
        raise
    video.close(finished=True)
    problems = list(dict.fromkeys(problem for chunk in chunks for problem in chunk.problems))
    frames = sum(len(piece.times) for piece in pieces)
    return replace(_finished(path, frames, problems, video.holds_position), chunks=len(pieces))


def _warm_up(config: Config, thermal: Source, visible: Source) -> float:
    """Seconds after which the slow states have forgotten where they began."""
    fusion = config.fusion
    slowest = max(fusion.low_band.settle_frames / visible.fps, fusion.fog.settle_seconds)
    first = next(iter(thermal.frames()))
    decoded = ThermalDecoder(config.thermal)(cropped(first, config.ir.crop, "thermal"))
    if decoded.sensed.itemsize > 1:  # raw counts are tone-mapped
        slowest = max(slowest, config.thermal.settle)
    return max(_TIME_CONSTANTS * slowest, _LEAST_WARM_UP)


def _thermal_settings(config: Config, thermal: Source) -> ThermalSettings:
    """Every chunk takes the polarity that the recording's start shows."""
    decoder = ThermalDecoder(config.thermal, quiet=True)
    with suppress(DamagedSourceError):  # it is for the run to report damage
        for frame in thermal.stretch(0, _LEAST_WARM_UP):
            decoder(cropped(frame, config.ir.crop, "thermal"))
            if decoder.is_black_hot is not None:
                break
    return decoder.decided_settings()


def _stretches(job: Job, visible: Source, warm_up: float) -> list[tuple[float, float | None]]:
    config = job.config
    length = Playback(visible, config).duration or 0
    if job.chunk:
        count = math.ceil(length / max(job.chunk, 1 / visible.fps) - 0.01)
    else:
        wanted = job.shares * math.ceil(length / _LONGEST_CHUNK / job.shares)
        count = min(wanted, int(length / (1.5 * warm_up)))
    starts = [config.start + length * number / count for number in range(count)]
    # The last chunk reads on to the true end, whatever the header says.
    return [*pairwise(starts), (starts[-1], config.end)] if starts else []


def _fuse_whole(
    job: Job, thermal: Source, visible: Source, alignment: AlignSettings | None = None
) -> Finished:
    path = job.new_file()
    report = _fuse(thermal, visible, [path], job.config, alignment)
    finished = _finished(path, report.frames, report.problems, bool(report.with_position))
    return replace(finished, events=report.events)


def _fuse(
    thermal: Source,
    visible: Source,
    outputs: list[Output],
    config: Config,
    alignment: AlignSettings | None,
) -> Report:
    try:
        return fuse_streams(
            thermal, visible, outputs, config=config, alignment=alignment, fuser_for=kept_fuser
        )
    except PartialRunError as error:
        return error.report


def _finished(path: Path, frames: int, problems: list[str], holds_position: bool) -> Finished:
    if frames > 1:  # after a power cut, the record must not vouch for a video that never got there
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    return Finished(path, Stamp.of(path), frames, problems, holds_position)


class _Times(Sink):
    def __init__(self) -> None:
        self.times: list[float] = []

    def write(self, frame: Frame) -> None:
        self.times.append(frame.time)
