"""What the operator chose for a pair of cameras, kept from one run to the next."""

import logging
import os
import threading
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import BaseModel, JsonValue

from streamfuse.capture import Source
from streamfuse.capture.identity import pair_identity
from streamfuse.config.job import Config
from streamfuse.config.section import validate
from streamfuse.config.watch import WatchSettings
from streamfuse.errors import StreamfuseError
from streamfuse.pipeline.alignment.nudging import MAPPING_KEYS
from streamfuse.pipeline.inputs import Input
from streamfuse.sinks.destination import Destination

logger = logging.getLogger("streamfuse")

Name = Literal["balance", "colour", "alignment", "offset", "zones"]


class _Choice(BaseModel):
    value: JsonValue
    configured: JsonValue
    """What the settings said about it when it was chosen."""


class _StoredChoices(BaseModel):
    version: Literal[1] = 1
    choices: dict[Name, _Choice] = {}


class Preferences:
    """A choice holds until the settings say something else about it than they did when it was made.

    One's own `Source` objects have nothing to know them again by, so nothing is kept for them.
    """

    def __init__(self, ir: Input, vis: Input, config: Config) -> None:
        folder = os.environ.get("STREAMFUSE_STATE") or platformdirs.user_state_path("streamfuse")
        is_known = not (isinstance(ir, Source) or isinstance(vis, Source))
        # Two cameras of a site may be cut from the same sources.
        name = "-".join(filter(None, (pair_identity(ir, vis), config.site_name)))
        self._path = Path(folder, "cameras", f"{name}.json") if is_known else None
        self._configured = _configured(config)
        self._choices: dict[Name, _Choice] = {}
        self._lock = threading.Lock()
        self.config = config
        """The given one, with the choices that still hold."""
        try:
            self._restore()
        except FileNotFoundError:
            pass
        except (OSError, ValueError, TypeError):
            logger.warning("%s cannot be read, so earlier choices are not restored.", self._path)

    def keep(self, name: Name, value: JsonValue) -> None:
        if self._path is None:
            return
        with self._lock:
            self._choices[name] = _Choice(value=value, configured=self._configured[name])
            content = _StoredChoices(choices=self._choices).model_dump_json(indent=2).encode()
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                Destination(self._path, (), overwrite=True).write_bytes(content)
            except (OSError, StreamfuseError):
                raise StreamfuseError(
                    f"The change holds now, but cannot be kept in {self._path.parent} for the next "
                    "start. Free some space, or set STREAMFUSE_STATE to a writable folder."
                ) from None

    def _restore(self) -> None:
        if self._path is None:
            return
        choices = _StoredChoices.model_validate_json(self._path.read_bytes()).choices
        held: dict[Name, Any] = {
            name: choice.value
            for name, choice in choices.items()
            if choice.configured == self._configured[name]
        }
        config = self.config
        for name, value in held.items():
            section = {"balance": "fusion", "colour": "view", "zones": "watch"}.get(name, "align")
            given = getattr(config, section)
            changes = value if name in ("alignment", "zones") else {name: value}
            changes = {**changes, "mode": "auto"} if name == "alignment" else changes
            checked = validate(type(given), {str(self._path): {**dict(given), **changes}})
            restored = given.model_copy(update={key: getattr(checked, key) for key in changes})
            config = config.model_copy(update={section: restored})
        self.config, self._choices = config, choices
        if held:
            logger.info("Restored from %s: %s.", self._path, ", ".join(held))


def zones_of(watch: WatchSettings) -> JsonValue:
    return watch.model_dump(mode="json", include={"zones", "exclude"})


def _configured(config: Config) -> dict[Name, JsonValue]:
    """None stands for a default that nobody asked for."""
    geometry = MAPPING_KEYS | {"mode", "points", "ir_lens", "vis_lens"}
    view = {"align": geometry, "ir": {"crop"}, "vis": {"crop"}}
    return {
        "balance": config.fusion.model_dump(exclude_unset=True).get("balance"),
        "colour": config.view.model_dump(exclude_unset=True).get("colour"),
        "alignment": config.model_dump(mode="json", include=view, exclude_defaults=True),
        "offset": config.align.offset,
        "zones": zones_of(config.watch) if config.watch else None,
    }
