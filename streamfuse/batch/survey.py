"""What a batch has to do: each pair's output, and whether that is there already."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from streamfuse.batch.pairs import FilePair
from streamfuse.batch.records import Records, digest, input_state, settings_digest
from streamfuse.batch.report import Outcome
from streamfuse.capture.images import IMAGE_SUFFIXES
from streamfuse.capture.names import folded
from streamfuse.config.job import Config
from streamfuse.errors import InputError
from streamfuse.sinks.destination import Destination
from streamfuse.sinks.opening import VIDEO_FORMATS


@dataclass
class PlannedOutput:
    pair: FilePair
    name: str
    """The output's path within its folder."""
    outcome: Outcome
    recipe: str = ""


def name_outputs(
    pairs: list[FilePair], folder: Path, video_format: str, still_format: str
) -> list[PlannedOutput]:
    video = _suffix(video_format, sorted(VIDEO_FORMATS), "videos")
    still = _suffix(still_format, sorted(IMAGE_SUFFIXES), "stills")
    entries = []
    for pair in pairs:
        is_still = pair.vis.suffix.lower() in (*IMAGE_SUFFIXES, ".raw")
        fitting = IMAGE_SUFFIXES if is_still else VIDEO_FORMATS
        is_named = PurePosixPath(pair.name).suffix.lower() in fitting
        name = pair.name if is_named else pair.name + (still if is_still else video)
        entries.append(
            PlannedOutput(pair, name, Outcome(str(pair.ir), str(pair.vis), str(folder / name)))
        )
    return entries


def _suffix(name: str, known: list[str], kind: str) -> str:
    if (suffix := "." + name.lower().lstrip(".")) not in known:
        choices = ", ".join(each[1:] for each in known)
        raise InputError(f"Cannot write {kind} as {name}. Use one of {choices}.")
    return suffix


def survey(
    entries: list[PlannedOutput], records: Records, config: Config, inputs: list[Path]
) -> None:
    """Settle the outcome of each pair that needs no work, or that cannot be done."""
    settings = settings_digest(config)
    names = Counter(folded(entry.name) for entry in entries)
    protected = set(map(os.path.realpath, inputs))
    for entry in entries:
        pair, outcome = entry.pair, entry.outcome
        record = records.read(entry.name)
        try:
            if names[folded(entry.name)] > 1:
                raise InputError(
                    f"Several pairs would be written to {outcome.output}. Rename them, or name "
                    "their outputs in a list."
                )
            if os.path.realpath(outcome.output) in protected:
                raise InputError(f"{outcome.output} is an input, which is never overwritten.")
            entry.recipe = digest(entry.name, input_state(pair.ir), input_state(pair.vis), settings)
            state = records.state(entry.name, entry.recipe)
            if state == "current" and record:
                outcome.status = "partial" if record.problems else "up to date"
                outcome.frames, outcome.problems = record.frames, record.problems
            elif state == "foreign" and not config.output.overwrite:
                raise InputError(
                    f"{outcome.output} is not as a batch left it, so it is kept. Move it away, or "
                    "add --overwrite."
                )
            elif state != "missing":
                named = filter(Path.exists, (pair.ir, pair.vis))  # a pattern is no file
                Destination(Path(outcome.output), named, overwrite=True)
        except InputError as error:
            outcome.fail(str(error))
        except OSError as error:
            outcome.fail(f"Cannot read {error.filename}: {error.strerror}.")
