"""`cameras:` in a config: each camera's own settings, laid over those that all share."""

import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamfuse.config.files import as_layer
from streamfuse.config.section import Section, checked_word, merge
from streamfuse.errors import InputError

if TYPE_CHECKING:
    from streamfuse.config.job import Config

MAX_CAMERAS = 64
_OF_ONE_CAMERA = (
    *("ir.source", "vis.source", "rig", "align.homography", "align.points"),
    *("watch.zones", "watch.exclude", "watch.camera", "record.name", "publish.url"),
)
_OF_THE_SITE = ("web", "cameras")
_EXAMPLE = "`gate: {ir: ADDRESS, vis: ADDRESS}`"

Layers = dict[str, dict[str, Any]]
"""Settings by where they came from. Later layers win."""


def split_cameras(
    layers: Layers, model: type[Section], file: Path | None, chosen: str | None
) -> tuple[Layers, dict[str, Layers]]:
    """The layers without `cameras`, and all the layers of each camera.

    Once a camera is `chosen`, the command line may hold what belongs to one camera.
    """
    file_origin = file and str(file)
    shared = {origin: _without(layer, "cameras") for origin, layer in layers.items()}
    owns = {
        origin: dict(_entries(layer, origin, model, file if origin == file_origin else None))
        for origin, layer in layers.items()
    }
    names = list(dict.fromkeys(name for own in owns.values() for name in own))
    if chosen is not None and chosen not in names:
        known = f"It has {', '.join(names)}" if names else "It has no `cameras`"
        raise InputError(f"The config has no camera named {chosen!r}. {known}.")
    if not names:
        return shared, {}
    if len(names) > MAX_CAMERAS:
        raise InputError(f"One process runs {MAX_CAMERAS} cameras at most. Split the config.")
    for origin, layer in shared.items():
        if chosen is None or origin == file_origin:
            _refuse_what_belongs_to_one(layer, origin, names[0])

    def layers_of(name: str) -> Layers:
        stacked: Layers = {}
        for origin, layer in shared.items():
            own = owns[origin].get(name, {})
            if origin == file_origin:  # Apart, so that a message can name the camera.
                stacked |= {origin: layer, f"{origin}, camera {name}": own}
            else:
                stacked[origin] = merge(layer, own)
        # A shared login or quality for publishing means nothing to a camera with no address.
        sections = (layer.get("publish") for layer in stacked.values())
        publishes = any(isinstance(section, Mapping) and "url" in section for section in sections)
        publishes |= any("publish" in own.get(name, {}) for own in owns.values())
        return stacked if publishes else _all_without(stacked, "publish")

    # These two may be incomplete until a camera's own keys are added.
    return _all_without(shared, "record", "publish"), {name: layers_of(name) for name in names}


def check_cameras(cameras: Mapping[str, "Config"]) -> None:
    """Refuse a camera with no sources, and two that would write to one place."""
    owners: dict[tuple[object, ...], str] = {}
    for name, config in cameras.items():
        if not (config.ir.source and config.vis.source):
            raise InputError(f"The camera {name} needs both `ir` and `vis`, as in {_EXAMPLE}.")
        places: list[tuple[object, ...]] = [("name", name.casefold())]
        if record := config.record:
            folder = os.path.realpath(os.path.expanduser(record.folder or ""))  # noqa: PTH111
            places.append(("record.name", folder, (record.name or name).casefold()))
        if config.publish:
            places.append(("publish.url", config.publish.url))
        for place in places:
            if (other := owners.setdefault(place, name)) != name:
                raise InputError(
                    f"The cameras {other} and {name} have the same {place[0]}. Give each its own."
                )


def _entries(
    layer: Mapping[str, Any], origin: str, model: type[Section], file: Path | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    for key in layer:
        if key != "cameras" and get_close_matches(str(key).casefold(), ["cameras"], cutoff=0.8):
            raise InputError(f"{origin}: unknown key {key!r}. Did you mean 'cameras'?")
    entries = {} if layer.get("cameras") is None else layer["cameras"]
    if not isinstance(entries, Mapping):
        raise InputError(f"{origin}: `cameras` should hold indented lines such as {_EXAMPLE}.")
    for key, settings in entries.items():
        try:
            name = checked_word(str(key))
        except ValueError as error:
            raise InputError(f"{origin}: a camera is named {key!r}, but {error}.") from None
        if not isinstance(settings, Mapping):
            raise InputError(
                f"{origin}: the camera {name} should hold its own settings, as in {_EXAMPLE}. "
                "Check the indents."
            )
        if misplaced := next((key for key in _OF_THE_SITE if key in settings), None):
            raise InputError(
                f"{origin}: `{misplaced}` is for all cameras, and is under {name}. Move it to the "
                "top level."
            )
        yield name, as_layer(settings, model, file)


def _refuse_what_belongs_to_one(layer: Mapping[str, Any], origin: str, example: str) -> None:
    for key in _OF_ONE_CAMERA:
        value: Any = layer
        for step in key.split("."):
            value = value.get(step) if isinstance(value, Mapping) else None
        if value is not None and value != []:
            raise InputError(
                f"{origin}: {key} belongs to one camera. Put it under that camera's name, as "
                f"cameras.{example}.{key}."
            )


def _without(layer: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in layer.items() if key not in keys}


def _all_without(layers: Layers, *keys: str) -> Layers:
    return {origin: _without(layer, *keys) for origin, layer in layers.items()}
