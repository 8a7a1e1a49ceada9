"""What a batch has to do: each pair's output, and whether that is there already."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from streamfuse.batch.footage import FootageIndex
from streamfuse.batch.pairs import FilePair
from streamfuse.batch.records import Record, Records, RecordV1, State, digest, sha256
from streamfuse.batch.report import Outcome
from streamfuse.batch.settings import UsedSettings
from streamfuse.batch.version1 import Version1Recipes
from streamfuse.capture.clips import files_at
from streamfuse.capture.images import IMAGE_SUFFIXES, is_image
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
    footage: str = ""
    """A digest of the inputs' content."""
    recipe: str = ""
    """A digest of all that unfinished work must share with this run to be taken up."""


def name_outputs(
    pairs: list[FilePair], folder: Path, video_format: str, still_format: str
) -> list[PlannedOutput]:
    video = _suffix(video_format, sorted(VIDEO_FORMATS), "videos")
    still = _suffix(still_format, sorted(IMAGE_SUFFIXES), "stills")
    entries = []
    for pair in pairs:
        is_still = pair.vis.suffix.lower() == ".raw" or is_image(pair.vis)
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


class Survey:
    """Settles the outcome of each pair that needs no work, or that cannot be done."""

    def __init__(self, records: Records, config: Config, *, dry_run: bool) -> None:
        self._records, self._overwrite, self._dry_run = records, config.output.overwrite, dry_run
        self._footage = FootageIndex(records.input_cache, read_only=dry_run)
        settings, mask = UsedSettings.of(config), config.thermal.mask_picture
        self._version1 = Version1Recipes(settings)
        if mask and not Path(mask).is_file():
            raise InputError(f"The mask {mask} is not a file. Check thermal.mask_picture.")
        self.settings = settings.for_record(sha256(Path(mask)) if mask else None)

    def settle(self, entries: list[PlannedOutput], inputs: list[Path]) -> None:
        names = Counter(folded(entry.name) for entry in entries)
        protected = set(map(os.path.realpath, inputs))
        for entry in entries:
            outcome = entry.outcome
            self._records.read(entry.name)  # a newer release's record stops the whole batch
            try:
                if names[folded(entry.name)] > 1:
                    raise InputError(
                        f"Several pairs would be written to {outcome.output}. Rename them, or "
                        "name their outputs in a list."
                    )
                state = self._place(entry)
                if os.path.realpath(outcome.output) in protected:
                    raise InputError(f"{outcome.output} is an input, which is never overwritten.")
                self._judge(entry, state)
            except InputError as error:
                outcome.fail(str(error))
            except OSError as error:
                outcome.fail(f"Cannot read {error.filename}: {error.strerror}.")

    def _place(self, entry: PlannedOutput) -> State:
        """Give the output its usual name, or its footage's own if the usual one is taken."""
        records = self._records
        if self._dry_run and not records.folder.exists():  # so no input need be read
            for path in (entry.pair.ir, entry.pair.vis):
                for file in files_at(path):
                    file.stat()
            return "missing"
        entry.footage = self._footage.of_pair(entry.pair)
        entry.recipe = digest(entry.name, entry.footage, self.settings.values)
        if self._adopt(entry):
            return "current"
        usual = PurePosixPath(entry.name)
        own = str(usual.with_stem(f"{usual.stem}-{entry.footage[:8]}"))
        state = records.state(entry.name, entry.footage, self.settings)
        if state == "taken" or (state != "current" and records.read(own)):
            entry.outcome.beside = entry.outcome.output
            entry.name, entry.outcome.output = own, str(records.folder / own)
            return records.state(own, entry.footage, self.settings)
        return state

    def _adopt(self, entry: PlannedOutput) -> bool:
        """Bring a version 1 record up to date, if its output is."""
        old = self._records.read(entry.name)
        if not (isinstance(old, RecordV1) and self._version1.made(old, entry.pair)):
            return False
        if not old.stamp.fits(self._records.folder / entry.name):
            return False
        if not self._dry_run:
            known = {"footage": entry.footage, "settings": self.settings}
            self._records.write(
                Record.model_validate({**dict(old), **known, "is_footage_assumed": True})
            )
        return True

    def _judge(self, entry: PlannedOutput, state: State) -> None:
        outcome = entry.outcome
        if state == "current" and (record := self._records.read(entry.name)):
            outcome.status = "partial" if record.problems else "up to date"
            outcome.frames, outcome.problems = record.frames, record.problems
            outcome.warnings = record.warnings
        elif state == "taken":
            raise InputError(f"{outcome.output} is the result of other inputs. Move it away.")
        elif state == "foreign" and not self._overwrite:
            raise InputError(
                f"{outcome.output} is not as a batch left it, so it is kept. Move it away, or "
                "add --overwrite."
            )
        elif state != "missing":
            named = filter(Path.exists, (entry.pair.ir, entry.pair.vis))  # a pattern is no file
            Destination(Path(outcome.output), named, overwrite=True)
