"""Options that set config keys. Each is declared once, and commands take them in groups."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from streamfuse.config.presets import DEFAULT_PRESET, preset_names

if TYPE_CHECKING:
    from streamfuse.config.job import Config

Command = Callable[..., None]


@dataclass(frozen=True)
class Flag:
    names: str
    keys: str
    """The dotted config keys that it sets. Of two flags with one key, the later one wins."""
    metavar: str
    """Empty for a switch, which takes no value."""
    help: str
    kind: Any = str

    @property
    def name(self) -> str:
        return self.names.split()[0].removeprefix("--").replace("-", "_")

    def parameter(self, panel: str | None) -> inspect.Parameter:
        names, metavar = self.names.split(), self.metavar or None
        option = Option(*names, metavar=metavar, help=self.help, rich_help_panel=panel)
        kind, default = (self.kind | None, None) if metavar else (bool, False)
        annotation = Annotated[kind, option]  # type: ignore[valid-type]
        return inspect.Parameter(
            self.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
        )


class Group:
    """Flags under one heading of the help."""

    def __init__(self, panel: str | None, *flags: Flag) -> None:
        self.panel, self.flags = panel, flags

    def only(self, *names: str) -> "Group":
        return Group(self.panel, *(flag for flag in self.flags if flag.name in names))

    def without(self, *names: str) -> "Group":
        return Group(self.panel, *(flag for flag in self.flags if flag.name not in names))


@dataclass(frozen=True)
class Given:
    """The settings on a command line."""

    file: Path | None
    assignments: list[str]
    flags: dict[str, Any]
    camera: str | None = None

    def load(self, defaults: Mapping[str, Any] | None = None) -> "Config":
        from streamfuse.config.job import load_config

        return load_config(
            self.file,
            defaults=defaults,
            assignments=self.assignments,
            flags=self.flags,
            camera=self.camera,
        )


def takes(*groups: Group) -> Callable[[Command], Command]:
    """Add the groups' options to a command, which gets their values as its parameter `given`."""
    panels = {flag: group.panel for group in groups for flag in group.flags}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            flags: dict[str, Any] = {}
            file, assignments = values["config"], values["set"] or []
            camera = values.get("camera")
            for flag in panels:
                if (value := values.pop(flag.name)) is not None and value is not False:
                    flags |= dict.fromkeys(flag.keys.split(), value)
            command(**values, given=Given(file, assignments, flags, camera))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "given"]
        added = [flag.parameter(panel) for flag, panel in panels.items()]
        run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        return run

    return decorate


Report = Annotated[
    Path | None,
    Option("--report", metavar="FILE.json", help="Write counts and the time per stage."),
]

_CROP = "left, right, top, bottom or X,Y,WIDTH,HEIGHT."
_COLOURS = "natural (default), grey, tint (warm objects) or palette (thermal colours)."
_PALETTES = "auto (default), grey, black-hot, ironbow, jet and others."
_PROFILES = "auto (default), boson, infiray, lepton, p2pro, tc001, or none to use IR as it is."
_PRESETS = ", ".join(name + " (default)" * (name == DEFAULT_PRESET) for name in preset_names())

# fmt: off
OVERWRITE = Group(
    None, Flag("--overwrite", "output.overwrite", "", "Replace an output that exists.")
)
FILE_OUTPUT = Group(
    None,
    Flag("--lossless", "output.lossless", "", "Keep every value of a video (best as .mkv)."),
    Flag("--strip-metadata", "output.strip_metadata", "",
         "Leave out the visible file's time, position and subtitles."),
)
PICTURE = Group(
    "Picture",
    Flag("--balance", "fusion.balance", "0..1",
         "0 is visible only, 1 thermal only, 0.5 (default) the plain fusion.", float),
    Flag("--colour --color", "view.colour", "MODE", _COLOURS),
    Flag("--layout", "view.layout", "NAME",
         "fused, side-by-side (with the sources) or picture-in-picture."),
    Flag("--timestamp", "view.timestamp", "", "Write the time on the picture."),
)
TEMPERATURES = Group(
    "Temperatures (where IR gives degrees)",
    Flag("--hottest", "temperature.hottest", "", "Mark the hottest spot, with its value."),
    Flag("--isotherm", "temperature.isotherm", "DEGREES", "Paint what is hotter than this.", float),
    Flag("--scale-bar", "temperature.scale_bar", "", "Draw the scale of --colour palette."),
    Flag("--unit", "temperature.unit", "C|F", "Celsius (default) or Fahrenheit."),
)
SOURCES = Group(
    "Sources",
    Flag("--fps", "ir.fps vis.fps", "RATE",
         "The rate of images (default 30), a bare stream or a USB camera.", float),
    Flag("--ir-fps", "ir.fps", "RATE", "--fps for IR alone.", float),
    Flag("--vis-fps", "vis.fps", "RATE", "--fps for VIS alone.", float),
    Flag("--ir-crop", "ir.crop", "PART", f"The part of IR to use: {_CROP}"),
    Flag("--vis-crop", "vis.crop", "PART", f"The part of VIS to use: {_CROP}"),
    Flag("--palette", "thermal.palette", "NAME", f"The palette baked into IR: {_PALETTES}"),
    Flag("--profile", "thermal.profile", "CAMERA", _PROFILES),
)
STRETCH = Group(
    "Sources",
    Flag("--start", "start", "H:M:S", "Begin at this time, or after this many seconds."),
    Flag("--end", "end", "H:M:S", "Stop at this time, or after this many seconds."),
)
ALIGNMENT = Group(
    "Alignment",
    Flag("--rig", "rig", "FILE", "A rig made by `streamfuse align`.", Path),
    Flag("--align", "align.mode", "MODE",
         "auto (default) uses the rig or checks the scene. off lays IR over all of VIS."),
    Flag("--offset", "align.offset", "SECONDS",
         "What to add to IR timestamps, or auto to measure it even with a rig."),
    Flag("--crop-to-overlap", "align.crop", "",
         "Cut the picture to the part that both cameras see."),
)
WATCHING = Group(
    "Watching",
    Flag("--events", "watch.events", "FILE.jsonl",
         "Write a line for each warm thing that moves or appears.", Path),
    Flag("--mark", "watch.mark", "", "Outline the targets in the picture."),
    Flag("--detect", "watch.detect", "", "Name people and vehicles, also from a moving camera."),
    Flag("--model", "watch.model", "MODEL",
         "The detector: a YOLOX .onnx file, or its name on Hugging Face."),
)
SETTINGS = Group(
    "Settings (later wins: preset, file, --set, flags)",
    Flag("--preset", "preset", "NAME", f"The fusion preset: {_PRESETS}."),
    Flag("--config -c", "", "FILE", "A YAML config.", Path),
    Flag("--camera", "", "NAME", "Take this one of the config's `cameras`."),
    Flag("--set", "", "KEY=VALUE",
         "Any key of the config, such as output.crf=18. May be repeated.", list[str]),
    Flag("--device", "device", "NAME", "auto (default), cpu or cuda."),
    Flag("--threads", "threads", "N", "CPU threads (default: every core).", int),
)
# fmt: on

FUSION = PICTURE, TEMPERATURES, SOURCES, ALIGNMENT, WATCHING, SETTINGS
"""What `fuse`, `live` and `batch` all take."""
