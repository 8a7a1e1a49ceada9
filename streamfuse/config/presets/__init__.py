"""The presets: partial configs that ship with the package, one YAML file each.

One that says `extends: NAME` is laid over that preset.
"""

from importlib.resources import files
from typing import Any

import yaml

from streamfuse.config.section import merge
from streamfuse.errors import InputError

DEFAULT_PRESET = "standard"
STACK_PRESET = "nss"
"""The default for the kinds focus and medical."""
PUBLISHED = ("mchmm", "nss")
"""The methods as their papers give them, which take the pictures as they come."""


def preset_names() -> list[str]:
    names = (entry.name for entry in files(__name__).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def read_preset(name: str) -> dict[str, Any]:
    if name not in preset_names():
        raise InputError(f"There is no preset {name!r}. Use one of: {', '.join(preset_names())}.")
    preset = yaml.safe_load((files(__name__) / f"{name}.yaml").read_text(encoding="utf-8"))
    return merge(read_preset(preset.pop("extends")), preset) if "extends" in preset else preset
