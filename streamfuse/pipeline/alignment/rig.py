"""Making a rig file and its preview: all that `streamfuse align` does."""

import logging
import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from streamfuse.align.preview import draw_preview, preview_halvings
from streamfuse.align.results import SURE
from streamfuse.capture.opening import is_camera
from streamfuse.compute.device import Array
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.config.section import validate
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.fusion import arrays
from streamfuse.pipeline.alignment.measuring import CameraPair, Measurement
from streamfuse.pipeline.alignment.resolve import tell_of_timing
from streamfuse.pipeline.alignment.sampling import StillSource
from streamfuse.pipeline.inputs import Input, Settings, as_config, named_inputs, open_inputs
from streamfuse.prepare.warp import Warp
from streamfuse.sinks.destination import Destination

logger = logging.getLogger("streamfuse")

PathName = str | os.PathLike[str]

_PREVIEW_SUFFIXES = (".png", ".jpg", ".jpeg")


class UnsureError(StreamfuseError):
    """The scene gives no mapping that can be trusted."""


@dataclass(frozen=True)
class FoundRig:
    settings: AlignSettings
    """What a config takes as `align`."""
    confidence: float
    """Of the mapping, 0..1. It is 1 for one's own points."""
    offset_confidence: float
    """Below 0.5 the offset was not found, and is 0."""


def find_rig(
    ir: Array,
    vis: Array,
    output: PathName | None = None,
    *,
    channels: str = "rgb",
    ir_range: tuple[float, float] | None = None,
) -> FoundRig:
    """Find how a thermal array lies on a visible one, whatever their sizes.

    `output` names a rig file to write. Raises UnsureError if the scene gives no sure mapping.
    """
    ends = None if ir_range is None else arrays.as_range("ir_range", ir_range)
    thermal, visible = arrays.as_frames(ir, vis, channels, ir_range=ends)
    return align_streams(StillSource(thermal), StillSource(visible), output)


def align_streams(
    ir: Input | np.ndarray | None = None,
    vis: Input | np.ndarray | None = None,
    output: PathName | None = None,
    *,
    preview: PathName | None = None,
    offset: float | None = None,
    config: Settings = None,
) -> FoundRig:
    """Find the mapping and the time offset, and write them to the rig file `output` if given.

    The preview of rig.yaml is rig.preview.png unless named. `offset` spares the search in time, and
    `config.align.points` the search in space. If `config` holds an older rig, only its lenses are
    kept. Raises UnsureError, and writes nothing, if the scene gives no sure mapping.
    """
    return RigMaker(ir, vis, output, preview, offset, config).make()


class RigMaker:
    """Opens the two sources, and refuses a bad output before any work is done."""

    def __init__(
        self,
        ir: Input | np.ndarray | None,
        vis: Input | np.ndarray | None,
        output: PathName | None,
        preview: PathName | None,
        offset: float | None,
        settings: Settings,
    ) -> None:
        config = without_old_rig(as_config(settings), offset)
        if isinstance(ir, np.ndarray) or isinstance(vis, np.ndarray):
            ir, vis = map(StillSource, arrays.as_frames(ir, vis, "rgb"))
        ir, vis = named_inputs(ir, vis, config)
        self._own_reach = {"max_offset": config.align.max_offset}
        if is_camera(ir) or is_camera(vis):
            from streamfuse.pipeline.live.cameras import MAX_OFFSET, watch_cameras

            _destinations(output, preview, [*config.paths], config.output.overwrite)  # refuse first
            ir, vis = watch_cameras(ir, vis, config)
            config = with_align(config, max_offset=min(config.align.max_offset, MAX_OFFSET))
        self.config = config
        self.thermal, self.visible = open_inputs(ir, vis, config)
        inputs = [*self.thermal.paths, *self.visible.paths, *config.paths]
        self._files = _destinations(output, preview, inputs, config.output.overwrite)

    def make(self, chosen: AlignSettings | None = None) -> FoundRig:
        """Find what `chosen`, or else the config, leaves open, and write the files."""
        config = self.config.model_copy(update={"align": chosen or self.config.align})
        rig_to, preview_to = self._files
        pair = CameraPair(self.thermal, self.visible, config)
        measurement = pair.measure()
        if not measurement.mapping.sure:
            raise UnsureError(
                "No sure mapping was found: the confidence is "
                f"{measurement.mapping.confidence:.2f}, and {SURE} is needed. Use a scene with "
                "edges that both cameras see, such as buildings by day. Or click matching places "
                "with --web, or give them with --point."
            )
        settings = pair.settle(measurement).model_copy(update=self._own_reach)
        logger.info("Aligned in space %s.", _basis(config, measurement))
        tell_of_timing(pair, measurement)
        if preview_to:
            picture = cv2.imencode(preview_to.path.suffix, _preview(pair, settings))[1]
            preview_to.write_bytes(picture.tobytes())
            logger.info("Wrote %s. Check there that the two pictures line up.", preview_to.path)
        if rig_to:
            rig_to.write_bytes(_rig_text(settings, config, measurement, pair).encode())
            logger.info("Wrote %s. Pass it to other commands with --rig.", rig_to.path)
        return FoundRig(settings, measurement.mapping.confidence, measurement.timing.confidence)


def with_align(config: Config, **changes: Any) -> Config:
    align = validate(AlignSettings, {"options": {**dict(config.align), **changes}})
    return config.model_copy(update={"align": align})


def without_old_rig(config: Config, offset: float | None) -> Config:
    """An old rig's numbers describe other sources. Its lenses need their sizes."""
    align = config.align
    changes: dict[str, Any] = {"mode": "auto", "homography": None}
    if align.homography:
        changes["ir_size"] = align.ir_size if align.ir_lens else None
        changes["vis_size"] = align.vis_size if align.vis_lens else None
        changes |= {"offset": None, "drift": 0.0}
    if offset is not None:
        changes["offset"] = offset
    return with_align(config, **changes)


def _destinations(
    output: PathName | None, preview: PathName | None, inputs: list[Path], overwrite: bool
) -> tuple[Destination | None, Destination | None]:
    rig_to = None if output is None else Destination(Path(output), inputs, overwrite=overwrite)
    if rig_to and rig_to.path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"A rig is a YAML file, and {output} is not. Name it like rig.yaml.")
    if rig_to and preview is None:
        preview = rig_to.path.with_suffix(".preview.png")
    if preview is None:
        return None, None
    if Path(preview).suffix.lower() not in _PREVIEW_SUFFIXES:
        raise InputError(f"The preview {preview} should be a .png or .jpg file.")
    return rig_to, Destination(Path(preview), inputs, overwrite=overwrite)


def _basis(config: Config, measurement: Measurement) -> str:
    if config.align.points:
        return f"from {len(config.align.points)} points"
    return f"from the scene (confidence {measurement.mapping.confidence:.2f})"


def preview_warp(pair: CameraPair, settings: AlignSettings) -> Warp:
    bare = settings.model_copy(update={"feather": 0.0, "crop": False})
    return Warp(bare, *pair.sizes, halvings=preview_halvings(pair.vis.size), mask=pair.ir.mask)


def _preview(pair: CameraPair, settings: AlignSettings) -> np.ndarray:
    """From the first moment that both sources show, or else from their first frames."""
    start = max(-settings.visible_time(0), 0)
    with closing(pair.ir.pictures(start)) as pictures:
        time, thermal = next(pictures, None) or next(pair.ir.pictures())
    start = settings.visible_time(time) - 0.5 / pair.vis.source.fps
    with closing(pair.vis.frames(start)) as frames:
        visible = next(frames, None) or next(pair.vis.frames())
    warp = preview_warp(pair, settings)
    return draw_preview(warp(thermal), visible.resize(*warp.size).to_rgb(), warp.weight > 0.5)


def _rig_text(
    settings: AlignSettings, config: Config, measurement: Measurement, pair: CameraPair
) -> str:
    if pair.given.timing.sure:
        timed = ""
    elif measurement.timing.sure:
        timed = f" Measured with confidence {measurement.timing.confidence:.2f}."
    else:
        timed = " NOT measured: the motion gave no sure answer."
    comments = {
        "homography": f"Infrared pixels to visible pixels, {_basis(config, measurement)}.",
        "ir_size": "Width and height. Other resolutions of the same shape work too.",
        "offset": f"Seconds added to infrared timestamps.{timed}\n"
        "  # For other recordings, `auto` measures it anew.",
        "drift": "Seconds that the offset gains for each second of infrared.",
        "ir_lens": "Lens distortion, in OpenCV's convention.",
    }
    lines = ["# Made by `streamfuse align`. Use it with: streamfuse fuse IR VIS --rig THIS_FILE"]
    lines += ["version: 1", "align:"]
    for key, value in settings.model_dump(mode="json", exclude_defaults=True).items():
        lines += [f"  # {comments[key]}"] if key in comments else []
        lines += [f"  {line}" for line in _yaml({key: _rounded(value)})]
    if reading := _reading_settings(config):
        lines += [
            "# How the sources were read, which the numbers above depend on.",
            *_yaml(reading),
        ]
    return "\n".join([*lines, ""])


def _reading_settings(config: Config) -> dict[str, Any]:
    wanted = {"ir": {"crop"}, "vis": {"crop"}, "thermal": True}
    sections = config.model_dump(mode="json", include=wanted, exclude_defaults=True)  # type: ignore[arg-type]
    if config.thermal.mask_picture:
        sections["thermal"]["mask_picture"] = str(Path(config.thermal.mask_picture).resolve())
    return {name: section for name, section in sections.items() if section}


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(part) for part in value]
    if isinstance(value, dict):
        return {key: _rounded(part) for key, part in value.items()}
    return float(f"{value:.7g}") if isinstance(value, float) else value


class _Dumper(yaml.SafeDumper):
    """One key to a line, and one row of numbers to a line."""

    def represent_dict(self, data: Any) -> yaml.MappingNode:
        return self.represent_mapping("tag:yaml.org,2002:map", data, flow_style=False)


_Dumper.add_representer(dict, _Dumper.represent_dict)


def _yaml(settings: dict[str, Any]) -> list[str]:
    text = yaml.dump(settings, Dumper=_Dumper, default_flow_style=None, sort_keys=False, width=200)
    return text.splitlines()
