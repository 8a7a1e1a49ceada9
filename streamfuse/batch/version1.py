"""Recognising the inputs and options behind a version 1 record, which holds only their digest.

That digest covers the preset's contents, so version1.json keeps the defaults and presets that
such records were made with. It never changes.
"""

import json
from functools import cached_property
from importlib.resources import files
from itertools import combinations
from pathlib import Path
from typing import Any

from streamfuse.batch.pairs import FilePair
from streamfuse.batch.records import RecordV1, digest
from streamfuse.batch.settings import UsedSettings
from streamfuse.capture.clips import files_at
from streamfuse.config.section import merge


class Version1Recipes:
    def __init__(self, settings: UsedSettings) -> None:
        self._settings = settings

    def made(self, record: RecordV1, pair: FilePair) -> bool:
        inputs = _names_sizes_times(pair.ir), _names_sizes_times(pair.vis)
        return any(digest(record.output, *inputs, each) == record.recipe for each in self._digests)

    @cached_property
    def _digests(self) -> list[str]:
        """What the present options may have given then."""
        released = json.loads(files(__package__).joinpath("version1.json").read_bytes())
        defaults, inner = released["defaults"], released["inner_defaults"]
        values = self._settings.values.items()
        now = {key: _without(inner.get(key, {}), value) for key, value in values}
        if (preset := released["presets"].get(now["preset"])) is None:
            return []
        then = defaults | preset | {key: now[key] for key in self._settings.chosen}
        mask = then.pop("thermal.mask_picture")
        mask = mask and _names_sizes_times(Path(mask))
        # An option that has since become the preset's own value no longer shows as chosen.
        unsure = [key for key in then if now.get(key, then[key]) != then[key]]
        guesses = [keys for count in range(3) for keys in combinations(unsure, count)]
        return [
            digest(_nested(then | {key: now[key] for key in keys}, defaults), mask)
            for keys in guesses
        ]


def _without(defaults: dict[str, Any], value: Any) -> Any:
    if isinstance(value, list):
        return [_without(defaults, item) for item in value]
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item != defaults.get(key, ...)}
    return value


def _nested(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in values.items():
        if value not in (defaults.get(key, ...), {}):
            for part in reversed(key.split(".")):
                value = {part: value}
            settings = merge(settings, value)
    return settings


def _names_sizes_times(path: Path) -> list[tuple[str, int, int]]:
    states = ((file.name, file.stat()) for file in files_at(path))
    return [(name, status.st_size, status.st_mtime_ns) for name, status in states]
