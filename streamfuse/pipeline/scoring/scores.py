"""Scoring fused stills, folders and videos against their sources."""

import json
import logging
import os
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from streamfuse.capture import DamagedSourceError, open_source
from streamfuse.capture.images import ImageSource
from streamfuse.compute.cpu.workers import usable_cores
from streamfuse.errors import InputError
from streamfuse.frame import NEUTRAL, Frame
from streamfuse.metrics import COLOUR_NAMES, FLICKER, NAMES, flicker, resolve_names, score
from streamfuse.pipeline.ending import extra_destination
from streamfuse.pipeline.files.recordings import Recordings
from streamfuse.pipeline.files.streams import Progress
from streamfuse.pipeline.inputs import Input, Settings, as_config, open_inputs, require_alike
from streamfuse.pipeline.scoring.triples import ScoredPlanes, by_name, by_time, named_triples

logger = logging.getLogger("streamfuse")

_ALL_NAMES = [*NAMES, FLICKER, *COLOUR_NAMES]
_PIXELS_IN_FLIGHT = 24_000_000
"""Bounds memory on large frames, whatever the number of cores."""


class Row(NamedTuple):
    label: str | float
    """The fused file's name, or the frame's time in seconds."""
    scores: dict[str, float | None]
    """None where a metric does not apply, such as flicker in the first row."""


class PartlyScoredError(DamagedSourceError):
    """Part of an input could not be scored. `means` are over the rest."""

    def __init__(self, message: str, means: dict[str, float]) -> None:
        super().__init__(message)
        self.means = means


def score_streams(
    ir: Input,
    vis: Input,
    fused: Input,
    metrics: Iterable[str] | str | None = None,
    *,
    config: Settings = None,
    report_file: str | os.PathLike[str] | None = None,
    on_row: Callable[[Row], None] | None = None,
    progress: Progress | None = None,
) -> dict[str, float]:
    """The mean of each metric over stills, folders or videos: all that `streamfuse score` does.

    Images are paired by name and videos by time; images are frames too if `config` gives their
    rate. The default metrics are all 20, with flicker for frames, and colour and daylight where
    the visible picture is in colour. A mean is over the pictures that have a value, and is left out
    if none has. The sources are prepared as `config` says, just as for fusion. `on_row` gets each
    picture's scores, in order, and `report_file` the means as JSON.

    Raises InputError if nothing can be scored, and PartlyScoredError if only some of it can.
    """
    asked = [] if metrics is None else resolve_names(metrics, _ALL_NAMES)
    config = as_config(config)
    thermal, visible = open_inputs(ir, vis, config)
    result = open_source(fused, fps=visible.fps, threads=config.threads)
    require_alike(visible, result)
    sources = thermal, visible, result
    inputs = [*config.paths, *(path for source in sources for path in source.paths)]
    report_to = extra_destination("report", report_file, config, inputs, [])
    began = time.perf_counter()
    problems: list[str] = []
    images = [source for source in sources if isinstance(source, ImageSource)]
    has_rate = config.ir.fps or config.vis.fps
    are_named = len(images) == len(sources) and (images[0].is_still or not has_rate)
    matches = named_triples(*images) if are_named else []
    # Scores are of the sources as they come, whatever made the fused picture.
    align = config.align.model_copy(update={"follow": bool(config.align.follow)})
    recordings = Recordings(
        thermal, visible, config.model_copy(update={"align": align}), quiet=True
    )
    if matches and not recordings.is_shifted:
        names = asked or [*NAMES, *COLOUR_NAMES]
        triples = by_name(recordings, matches, config, problems)
        expected = len(matches)
    else:
        names = asked or _ALL_NAMES
        triples = by_time(recordings, result, config, problems)
        expected = round((result.duration or 0) * result.fps)
    means = _Means()
    score_row = partial(_row, names=names, asked=asked)
    for row in _rows(triples, score_row, config.threads or usable_cores()):
        means.add(row)
        if on_row:
            on_row(row)
        if progress:
            progress(means.rows, max(expected, means.rows) if expected else None)
    scores = means.conclude(problems, asked)
    if report_to:
        report = {
            "ir": thermal.name,
            "vis": visible.name,
            "fused": result.name,
            "status": "partial" if problems else "done",
            "problems": problems,
            "frames": means.rows,
            "alignment": recordings.alignment.describe(),
            "scores": scores,
            "seconds": time.perf_counter() - began,
        }
        report_to.write_bytes(f"{json.dumps(report, indent=2)}\n".encode())
    if problems:
        more = f" {len(problems) - 1} more could not be scored." if problems[1:] else ""
        raise PartlyScoredError(problems[0] + more, scores)
    return scores


def _rows(
    triples: Iterator[ScoredPlanes], score_row: Callable[..., Row], threads: int
) -> Iterator[Row]:
    """Score several pictures at once, and give them in order."""
    pending: deque[Future[Row]] = deque()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="score")
    previous = None
    try:
        for triple in triples:
            pending.append(pool.submit(score_row, triple, previous))
            previous = triple
            room = min(2 * threads, max(_PIXELS_IN_FLIGHT // triple.planes[0].size, 1))
            while pending and (len(pending) >= room or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _row(
    triple: ScoredPlanes, previous: ScoredPlanes | None, names: Sequence[str], asked: Sequence[str]
) -> Row:
    scores: dict[str, float | None] = dict.fromkeys(names)
    ir, vis, fused = triple.planes
    try:
        if in_grey := [name for name in names if name in NAMES]:
            scores.update(score(ir, vis, fused, in_grey))
        in_colour = [name for name in names if name in COLOUR_NAMES]
        if in_colour and (asked or _has_colour(triple.pictures[0])):
            vis_rgb, fused_rgb = (picture.to_rgb() for picture in triple.pictures)
            scores.update(score(ir, vis_rgb, fused_rgb, in_colour))
        if FLICKER in names and previous:
            scores[FLICKER] = flicker(*zip(previous.planes, triple.planes, strict=True))
    except InputError as error:
        where = triple.label if isinstance(triple.label, str) else f"At {triple.label:.2f} s"
        raise InputError(f"{where}: {error}") from None
    return Row(triple.label, scores)


def _has_colour(picture: Frame) -> bool:
    return any((plane != NEUTRAL).any() for plane in picture.chroma or ())


class _Means:
    def __init__(self) -> None:
        self.rows = 0
        self._totals: dict[str, float] = {}
        self._counts: Counter[str] = Counter()

    def add(self, row: Row) -> None:
        self.rows += 1
        for name, value in row.scores.items():
            self._totals[name] = self._totals.get(name, 0.0) + (value or 0.0)
            self._counts[name] += value is not None

    def conclude(self, problems: list[str], asked: Sequence[str]) -> dict[str, float]:
        if not self.rows:
            raise InputError(problems[0] if problems else "The inputs have no frames in common.")
        if FLICKER in asked and self.rows == 1:
            raise InputError(
                "Flicker compares consecutive frames. Give videos or folders of frames."
            )
        means = {name: self._totals[name] / count for name, count in self._counts.items() if count}
        if "colour" in asked and "colour" not in means:
            logger.warning("There is no colour score, as no visible picture has vivid colours.")
        if self.rows > 1:
            logger.info("Scored %d pictures.", self.rows)
        return means
