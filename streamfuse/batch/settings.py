"""Whether two runs were asked for the same result, even by releases with different defaults.

Settings are compared only where the user chose them, in either run. A preset or a default that
an upgrade changes, and a key that it adds, therefore redo nothing.
"""

from collections.abc import Iterator
from typing import Any, Self

from pydantic import BaseModel

from streamfuse.config.job import Config, load_config
from streamfuse.config.presets import DEFAULT_PRESET
from streamfuse.config.section import Section

_NO_EFFECT = {"version", "device", "threads", "output.path", "output.overwrite"}
_NO_EFFECT |= {"ir.source", "vis.source", "rig"}  # these count by what they hold
_LIVE_ONLY = ("live", "web", "window", "record", "publish")


class UsedSettings(BaseModel):
    values: dict[str, Any]
    """Every setting, by its dotted key."""
    chosen: list[str]
    """The keys whose values are not those of the preset and the defaults."""

    @classmethod
    def of(cls, config: Config) -> Self:
        unasked = load_config(preset=config.preset).model_copy(update={"preset": DEFAULT_PRESET})
        defaults = dict(_flat(unasked, unasked))
        values = {key: value for key, value in _flat(config, unasked) if key not in _NO_EFFECT}
        return cls(values=values, chosen=[k for k in values if values[k] != defaults.get(k, ...)])

    def for_record(self, mask_digest: str | None) -> Self:
        """Without any address, which changes no picture and may hold a password."""
        values = {
            key: value
            for key, value in (self.values | {"thermal.mask_picture": mask_digest}).items()
            if key.partition(".")[0] not in _LIVE_ONLY and "://" not in str(value)
        }
        return type(self)(values=values, chosen=[key for key in self.chosen if key in values])

    def agree_with(self, other: Self) -> bool:
        keys = self.chosen + other.chosen
        return all(self.values.get(key, ...) == other.values.get(key, ...) for key in keys)


def _flat(section: Section, shape: Section, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A list, or a section that `shape` lacks, is one value, which holds only what was given."""
    brief = section.model_dump(mode="json", exclude_unset=True)
    for key, value in section.model_dump(mode="json").items():
        if isinstance(inner := getattr(section, key), Section) and getattr(shape, key):
            yield from _flat(inner, getattr(shape, key), f"{prefix}{key}.")
        else:
            yield prefix + key, brief.get(key, value)
