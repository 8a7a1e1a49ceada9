"""Moving a mapping by hand, and choosing the file that keeps it."""

import os
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from streamfuse.align.geometry import Size, overlap_points, resizing, translation
from streamfuse.align.rig import Rig
from streamfuse.config.align import AlignSettings
from streamfuse.config.files import read_settings
from streamfuse.config.job import Config
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.prepare.placement import can_place

MAPPING_KEYS = {"homography", "ir_size", "vis_size"}

_LEAST_OVERLAP = 16
"""Of the 576 points at which overlap is tested."""


def nudged(
    settings: AlignSettings,
    sizes: tuple[Size, Size],
    x: float,
    y: float,
    scale: float,
    degrees: float,
) -> np.ndarray:
    """The homography, moved by visible pixels, and scaled and turned about the centre."""
    if not (np.isfinite([x, y, degrees]).all() and 0.1 <= scale <= 10):
        raise InputError("A nudge takes finite numbers, and a scale from 0.1 to 10.")
    width, height = sizes[1]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -degrees, scale)
    homography = translation(x, y) @ np.vstack([turn, [0, 0, 1]]) @ _homography(settings, *sizes)
    if len(overlap_points(homography, *sizes)) < _LEAST_OVERLAP:
        raise InputError("That would move thermal out of the picture.")
    return homography


def _homography(settings: AlignSettings, ir_size: Size, vis_size: Size) -> np.ndarray:
    if can_place(settings, ir_size, vis_size):
        return Rig.from_settings(settings, ir_size, vis_size).homography
    zoom = min(np.divide(vis_size, ir_size))  # Start in the middle, and unstretched.
    margins = (np.array(vis_size) - 1 - zoom * (np.array(ir_size) - 1)) / 2
    return translation(*margins) @ np.diag([zoom, zoom, 1])


def with_homography(
    given: AlignSettings, homography: np.ndarray, sizes: tuple[Size, Size]
) -> AlignSettings:
    """The given settings with this mapping, at the sizes that their lenses refer to."""
    ir_size, vis_size = given.ir_size or sizes[0], given.vis_size or sizes[1]
    homography = resizing(sizes[1], vis_size) @ homography @ resizing(ir_size, sizes[0])
    rows = (homography / homography[2, 2]).round(12)
    mapping = [float(f"{number:.8g}") + 0.0 for number in rows.flat]
    found = {"homography": mapping, "ir_size": ir_size, "vis_size": vis_size}
    return AlignSettings.model_validate({**dict(given), **found, "mode": "auto", "points": ()})


def rig_file(config: Config) -> Path:
    """The file whose mapping counts at the next start, or else a new one."""
    own = read_settings(config.file, Config) if config.file else {}
    overrules_rig = "rig" in own and {"homography", "points"} & set(own.get("align", ()))
    if config.rig and not overrules_rig:
        return Path(config.rig)
    if config.file:
        return config.file
    names = (Path("rig.yaml" if number == 1 else f"rig-{number}.yaml") for number in count(1))
    path = next(name for name in names if not os.path.lexists(name)).absolute()
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write("# Saved from the live view. Use it with --rig.\nversion: 1\n")
    except OSError as error:
        raise StreamfuseError(f"Cannot save {path}: {error.strerror}.") from None
    return path
