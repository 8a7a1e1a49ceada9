"""The whole config of a run, and how its layers are gathered."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from streamfuse.config.align import AlignSettings
from streamfuse.config.cameras import check_cameras, split_cameras
from streamfuse.config.files import as_layer, parse_yaml, read_settings
from streamfuse.config.fusion import FusionSettings
from streamfuse.config.live import (
    LiveSettings,
    PublishSettings,
    RecordSettings,
    WebSettings,
    WindowSettings,
)
from streamfuse.config.presets import DEFAULT_PRESET, PUBLISHED, STACK_PRESET, read_preset
from streamfuse.config.section import Location, Section, merge, validate
from streamfuse.config.streams import (
    OutputSettings,
    Seconds,
    SourceSettings,
    ViewSettings,
    VisibleSettings,
)
from streamfuse.config.temperature import TemperatureSettings
from streamfuse.config.thermal import ThermalSettings
from streamfuse.config.watch import WatchSettings
from streamfuse.errors import InputError
from streamfuse.limits import MAX_HALVINGS


class Config(Section):
    version: int = Field(default=1, ge=1, le=1)
    """The format of the file."""
    preset: str = DEFAULT_PRESET
    """The settings that all others are laid over."""
    kind: Literal["thermal", "focus", "medical"] = "thermal"
    """What `fuse` is given: infrared and visible, a focus stack, or medical images."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where to fuse. `auto` takes an NVIDIA GPU if one works, and otherwise the CPU."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """CPU threads for each of decoding, fusion and encoding: every core unless given."""
    halvings: int | None = Field(default=None, ge=0, le=MAX_HALVINGS)
    """Fuse at the visible size halved this often: as far as thermal loses nothing unless given."""
    ir: SourceSettings = SourceSettings()
    vis: VisibleSettings = VisibleSettings()
    start: Seconds = 0
    """Where to begin, in seconds or H:M:S of the output that the whole would give."""
    end: Seconds | None = None
    """Where to stop, likewise."""
    warm_up: Seconds = 0
    """Seconds before `start` that are fused and not kept, so that the stretch begins settled."""
    thermal: ThermalSettings = ThermalSettings()
    temperature: TemperatureSettings = TemperatureSettings()
    rig: Location = None
    """A file made by `streamfuse align`. The config that names it wins over it."""
    align: AlignSettings = AlignSettings()
    fusion: FusionSettings
    view: ViewSettings = ViewSettings()
    output: OutputSettings = OutputSettings()
    watch: WatchSettings | None = None
    live: LiveSettings = LiveSettings()
    web: WebSettings | None = None
    window: WindowSettings | None = None
    record: RecordSettings | None = None
    publish: PublishSettings | None = None

    _paths: tuple[Path, ...] = PrivateAttr(())
    _cameras: dict[str, "Config"] = PrivateAttr({})
    _site_name: str | None = PrivateAttr(None)

    @property
    def follows_alignment(self) -> bool:
        wanted = self.preset not in PUBLISHED if self.align.follow is None else self.align.follow
        return wanted and self.align.mode == "auto"

    @model_validator(mode="after")
    def _ends_after_its_start(self) -> Self:
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"end ({self.end:g} s) should be later than start ({self.start:g} s)")
        return self

    def require_thermal(self) -> None:
        if self.kind != "thermal":
            raise InputError(
                f"The kind {self.kind} is for `streamfuse fuse` and `fuse_stacks`. Leave it out."
            )

    @property
    def cameras(self) -> Mapping[str, "Config"]:
        """The whole config of each entry under `cameras:`."""
        return self._cameras

    @property
    def site_name(self) -> str | None:
        """This pair's name under `cameras:`, if it is one of those."""
        return self._site_name

    @property
    def camera_name(self) -> str:
        """What the page and its paths call this pair."""
        watch, record = self.watch, self.record
        return self.site_name or (watch and watch.camera) or (record and record.name) or "camera"

    def key_in(self, file: Path, key: str) -> str:
        """Where one of this pair's keys stands in a file, which may be a whole site's."""
        return f"cameras.{self.site_name}.{key}" if self.site_name and file == self.file else key

    @property
    def file(self) -> Path | None:
        """The file that it was read from."""
        return next(iter(self._paths), None)

    @property
    def paths(self) -> tuple[Path, ...]:
        """Its own file and those that it names for reading, which no output may touch."""
        return *self._paths, *map(Path, filter(None, (self.rig, self.thermal.mask_picture)))

    def watching(self) -> Self:
        """With watching on, as a caller who asks for events means it to be."""
        watch = (self.watch or WatchSettings()).model_copy(update={"enabled": True})
        return self.model_copy(update={"watch": watch})

    def portable(self) -> Self:
        """A copy that means the same in any folder. The rig's settings are in it already."""
        mask = self.thermal.mask_picture
        absolute = {"mask_picture": mask and str(Path(mask).absolute())}
        copy = self.model_copy(
            update={"thermal": self.thermal.model_copy(update=absolute), "rig": None}
        )
        copy._paths = ()
        return copy


def load_config(
    file: str | os.PathLike[str] | None = None,
    *,
    defaults: Mapping[str, Any] | None = None,
    assignments: Iterable[str] = (),
    flags: Mapping[str, Any] | None = None,
    camera: str | None = None,
    **settings: Any,
) -> Config:
    """Gather a config. Later wins: preset, `defaults`, `file`, `assignments`, `flags`, `settings`.

    `assignments` are KEY=VALUE texts and `flags` maps keys to values, None meaning "not given";
    both take dotted keys. `settings` are spelt as in a file. `camera` picks one of `cameras`.

    >>> load_config(preset="mchmm", view={"colour": "tint"}).view.colour
    'tint'
    """
    layers = {"defaults": as_layer(defaults or {}, Config)}
    if file:
        layers[str(Path(file))] = read_settings(Path(file), Config)
    layers["--set"] = _dotted_layer(map(_split_assignment, assignments))
    given = ((key, value) for key, value in (flags or {}).items() if value is not None)
    layers["options"] = merge(_dotted_layer(given), as_layer(settings, Config))
    shared, cameras = split_cameras(layers, Config, Path(file) if file else None, camera)
    if camera is not None:
        return _gathered(cameras[camera], file, camera)
    config = _gathered(shared, file)
    config._cameras = {name: _gathered(own, file, name) for name, own in cameras.items()}
    check_cameras(config.cameras)
    return config


def _gathered(
    layers: dict[str, dict[str, Any]], file: str | os.PathLike[str] | None, name: str | None = None
) -> Config:
    layers = _with_rig(layers)
    config = validate(Config, {**_preset_layer(layers), **layers})
    config._paths, config._site_name = (Path(file),) if file else (), name
    return config


def _with_rig(layers: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Lay the rig under the file that names it, and otherwise between the file and --set."""
    origin = _last_to_set("rig", layers)
    name = origin and layers[origin]["rig"]
    if not (name and isinstance(name, str)):
        return layers
    rig = read_settings(Path(name), Config)
    if "align" not in rig or "rig" in rig:
        raise InputError(f"{name} is not a rig. Give a file made by `streamfuse align`.")
    own = layers[str(origin)].get("align")
    is_file = origin not in ("--set", "options")
    if is_file and isinstance(own, Mapping) and (own.get("homography") or own.get("points")):
        raise InputError(
            f"{origin} names the rig {name}, but holds a mapping of its own under `align`. "
            "Delete one of the two."
        )
    entries = list(layers.items())
    entries.insert(min(list(layers).index(str(origin)), len(layers) - 2), (f"rig {name}", rig))
    return dict(entries)


def _last_to_set(key: str, layers: Mapping[str, Mapping[str, Any]]) -> str | None:
    return next((name for name in reversed(list(layers)) if key in layers[name]), None)


def _preset_layer(layers: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    origin = _last_to_set("preset", layers)
    kind = _last_to_set("kind", layers)
    default = STACK_PRESET if kind and layers[kind]["kind"] != "thermal" else DEFAULT_PRESET
    name = layers[origin]["preset"] if origin else default
    try:
        return {f"preset {name}": {"preset": name, **read_preset(name)}}
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _split_assignment(assignment: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals):
        raise InputError(f"--set takes KEY=VALUE, such as output.crf=18, not {assignment!r}.")
    return key, parse_yaml(text, f"--set {key}")


def _dotted_layer(entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    layer: dict[str, Any] = {}
    for key, value in entries:
        for part in reversed(key.split(".")):
            value = {part: value}
        layer = merge(layer, as_layer(value, Config))
    return layer
