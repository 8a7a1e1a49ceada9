"""One list of events for a whole batch, gathered from its records so that a rerun has all."""

import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from streamfuse.batch.records import Record, Records
from streamfuse.batch.survey import PlannedOutput
from streamfuse.config.job import Config
from streamfuse.sinks.destination import Destination
from streamfuse.watch.event_file import as_lines

logger = logging.getLogger("streamfuse")


def events_file(config: Config) -> Path | None:
    watch = config.watch
    return Path(watch.events) if watch and watch.enabled and watch.events else None


def for_workers(config: Config) -> Config:
    """They tell nobody, and watch only if that changes an output or fills the list."""
    if not (watch := config.watch):
        return config
    if watch.mqtt or watch.webhook:
        logger.warning("Recorded footage raises no alarm: MQTT and webhooks are for `live`.")
    if not (watch.enabled and (watch.events or watch.mark)):
        return config.model_copy(update={"watch": None})
    given = watch.model_dump(exclude_unset=True, exclude={"events", "mqtt", "webhook"})
    if watch.uses_detector:
        from streamfuse.watch.model import load_model

        load_model(watch.model, 1)  # It is fetched once, and a bad one is refused before any work.
        if watch.model and Path(watch.model).is_file():
            given["model"] = str(Path(watch.model).absolute())
    return config.model_copy(update={"watch": watch.model_validate(given)})


def events_destination(file: Path, inputs: list[Path], config: Config) -> Destination:
    return Destination(file, inputs, overwrite=config.output.overwrite or _is_a_batch_s(file))


def write_events(destination: Destination, entries: list[PlannedOutput], records: Records) -> None:
    events = [event for entry in entries for event in _events_of(entry, records)]
    destination.write_bytes(as_lines(events))
    logger.info("Events: %d, in %s", len(events), destination.path)


def _events_of(entry: PlannedOutput, records: Records) -> Iterator[dict[str, Any]]:
    record = records.read(entry.name)
    if entry.outcome.status != "failed" and isinstance(record, Record):
        is_named = "camera" in (record.settings.values.get("watch") or {})
        camera = {} if is_named else {"camera": str(PurePosixPath(entry.name).with_suffix(""))}
        yield from (event | camera | {"file": entry.name} for event in record.events)


def _is_a_batch_s(file: Path) -> bool:
    """An earlier run's list, which the same command must be able to replace."""
    with suppress(OSError, ValueError, AttributeError):
        lines = file.read_bytes().splitlines() if file.is_file() else [b""]
        return all(json.loads(line).keys() >= {"file", "kind", "zone", "box"} for line in lines)
    return False
