"""Fusing many pairs into one folder."""

import json
import os
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import fields
from itertools import chain
from pathlib import Path

from streamfuse.batch.dispatch import Dispatcher
from streamfuse.batch.events import events_destination, events_file, for_workers, write_events
from streamfuse.batch.listing import read_list
from streamfuse.batch.media import is_footage, root_of
from streamfuse.batch.pairs import Pairing, find_pairs
from streamfuse.batch.pool_choice import choose_pool
from streamfuse.batch.records import Records
from streamfuse.batch.report import BatchReport, Outcome
from streamfuse.batch.survey import PlannedOutput, Survey, name_outputs
from streamfuse.capture.clips import files_at, is_pattern, is_video
from streamfuse.capture.images import is_image
from streamfuse.config.job import Config
from streamfuse.errors import InputError
from streamfuse.limits import MAX_JOBS
from streamfuse.pipeline.inputs import Settings, as_config
from streamfuse.sinks.destination import Destination

Name = str | os.PathLike[str]


def fuse_batch(
    ir_dir: Name | None = None,
    vis_dir: Name | None = None,
    output: Name | None = None,
    *,
    pairs: Name | Pairing | None = None,
    config: Settings = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    chunk: float | None = None,
    video_format: str | None = None,
    still_format: str = "png",
    dry_run: bool = False,
    report_file: Name | None = None,
    on_pair: Callable[[Outcome], None] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> BatchReport:
    """Fuse every pair of one or two folders or patterns, or of a list, as `streamfuse batch` does.

    `pairs` is a CSV file or one's own `Pairing`. `on_pair` gets each outcome once it is known, and
    `progress` the tasks done and the tasks known so far.

    Raises InputError before any work if the batch as a whole cannot run. A pair that fails raises
    nothing: see the report.
    """
    began = time.perf_counter()
    config = as_config(config)
    events, config = events_file(config), for_workers(config)
    config.require_thermal()
    _check_options(jobs, scheduler, chunk)
    ir_dir, vis_dir = ir_dir or config.ir.source, vis_dir or config.vis.source
    pairing = _pairing(ir_dir, vis_dir, pairs)
    inputs = _existing_inputs(pairing)
    records = Records(_output_folder(output or config.output.path, inputs, ir_dir, vis_dir))
    inputs += [*pairing.leftovers, *chain(*pairing.ambiguous), *config.paths]
    inputs += [Path(pairs)] if isinstance(pairs, str | os.PathLike) else []
    video_format = video_format or ("mkv" if config.output.lossless else "mp4")
    entries = name_outputs(pairing.pairs, records.folder, video_format, still_format)
    report = _report(pairing, entries)
    folders = [Path(file).parent.resolve() for file in (report_file, events) if file]
    if not dry_run and records.folder.resolve() in folders:
        records.folder.mkdir(exist_ok=True)
    report_to = _report_destination(report_file, entries, inputs, config) if report_file else None
    events_to = events_destination(events, inputs, config) if events and not dry_run else None
    tell = on_pair or (lambda outcome: None)
    with nullcontext() if dry_run else records.locked():
        survey = Survey(records, config, dry_run=dry_run)
        survey.settle(entries, inputs)
        pending = [] if dry_run else [e for e in entries if e.outcome.status == "to do"]
        for entry in entries:
            if dry_run or entry.outcome.status != "to do":
                tell(entry.outcome)
        if pending:
            records.clear_work(keep=(entry.recipe for entry in pending))
            opening, config = choose_pool(pending, config, jobs, scheduler)
            with opening as pool:
                dispatcher = Dispatcher(pending, records, config, survey.settings, pool, chunk)
                dispatcher.run(tell, progress)
            # A pair that failed keeps its finished chunks for the next run.
            records.clear_work(keep=(e.recipe for e in pending if e.outcome.status == "failed"))
        if events_to:
            write_events(events_to, entries, records)
    report.seconds = time.perf_counter() - began
    if report_to:
        report_to.write_bytes(report.to_json().encode())
    return report


def _check_options(jobs: int | None, scheduler: str | None, chunk: float | None) -> None:
    if jobs is not None and scheduler:
        raise InputError("Give --jobs for this machine or --scheduler for a cluster, not both.")
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs is {jobs}. Use 1 to {MAX_JOBS}.")
    if chunk is not None and not 0.1 <= chunk <= 1e9:
        raise InputError(f"--chunk is {chunk}. Use a number of seconds, 0.1 or more.")


def _pairing(ir_dir: Name | None, vis_dir: Name | None, pairs: Name | Pairing | None) -> Pairing:
    if pairs is None and ir_dir and not vis_dir and _is_list(Path(ir_dir)):
        ir_dir, pairs = None, ir_dir
    if pairs is not None:
        pairing = pairs if isinstance(pairs, Pairing) else read_list(pairs, ir_dir, vis_dir)
        if not pairing.pairs:
            raise InputError("The list names no pair. Add a line for each under its heading.")
        return pairing
    if not ir_dir:
        raise InputError(
            "Give two folders, infrared and then visible, or one that holds both, or a CSV file "
            "with --list."
        )
    pairing = find_pairs(ir_dir, vis_dir)
    if not (pairing.pairs or pairing.ambiguous):
        some = pairing.leftovers[:1] + pairing.leftovers[1:][-1:]
        among = f", among files such as {' and '.join(map(str, some))}" if some else ""
        where = f"{ir_dir} and {vis_dir}" if vis_dir else ir_dir
        raise InputError(
            f"There are no pairs in {where}{among}. Put the infrared folder first and the visible "
            "one second, and give partners one name or suffixes such as _ir and _vis, or use "
            "--list. If the folders hold the clips of one drive, use `streamfuse fuse`."
        )
    return pairing


def _is_list(path: Path) -> bool:
    return path.is_file() and not (is_footage(path) or is_image(path))


def _existing_inputs(pairing: Pairing) -> list[Path]:
    named = [path for pair in pairing.pairs for path in (pair.ir, pair.vis)]
    matched = chain.from_iterable(map(files_at, filter(is_pattern, named)))
    return [*filter(os.path.exists, named), *matched]


def _output_folder(name: Name | None, inputs: list[Path], *folders: Name | None) -> Path:
    if not name:
        raise InputError("An output folder is needed: add -o fused/.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)
    if (is_video(path) or is_image(path)) and not path.is_dir():
        raise InputError(f"{path} names a file, but a batch fills a folder. Use -o fused/.")
    if os.path.realpath(path) in (
        os.path.realpath(root_of(folder)) for folder in folders if folder
    ):
        raise InputError(f"{path} is an input folder. Name another for the outputs.")
    Destination(path, inputs, overwrite=True, is_folder=True)
    return path


def _report(pairing: Pairing, entries: list[PlannedOutput]) -> BatchReport:
    ambiguous = [list(map(str, group)) for group in pairing.ambiguous]
    return BatchReport([e.outcome for e in entries], list(map(str, pairing.leftovers)), ambiguous)


def _report_destination(
    file: Name, entries: list[PlannedOutput], inputs: list[Path], config: Config
) -> Destination:
    if os.path.realpath(file) in (os.path.realpath(entry.outcome.output) for entry in entries):
        raise InputError(f"{file} is both an output and the report. Name another for the report.")
    overwrite = config.output.overwrite or _is_report(Path(file))
    return Destination(Path(file), inputs, overwrite=overwrite)


def _is_report(path: Path) -> bool:
    """An earlier run's, which the same command must be able to replace."""
    with suppress(OSError, ValueError, TypeError):
        keys = [field.name for field in fields(BatchReport)]
        return path.is_file() and list(json.loads(path.read_bytes())) == keys
    return False
