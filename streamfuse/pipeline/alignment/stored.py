"""The alignment that a camera stored in a file that holds both views."""

from collections.abc import Callable

import numpy as np

from streamfuse.align.geometry import distance, translation
from streamfuse.align.results import Mapping
from streamfuse.align.space import refine_mapping
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.pipeline.alignment.measuring import CameraPair, Measurement
from streamfuse.prepare.crop import crop_box


def stored_homography(pair: CameraPair, config: Config) -> np.ndarray | None:
    """Between the cropped pictures. None unless the visible one is the thermal file's own photo."""
    if not (pair.is_still or pair.ir.source.holds_both_views):
        return None
    thermal, visible = (next(each.source.frames()) for each in (pair.ir, pair.vis))
    ours, theirs = thermal.origin, visible.origin
    if thermal.stored_mapping is None or not (ours and theirs and theirs.is_inside):
        return None
    if not ours.path.samefile(theirs.path):
        return None
    into = translation(*crop_box(thermal, config.ir.crop)[:2])
    out = np.linalg.inv(translation(*crop_box(visible, config.vis.crop)[:2]))
    return out @ thermal.stored_mapping @ into


def from_stored(pair: CameraPair, stored: np.ndarray, say: Callable[[str], None]) -> AlignSettings:
    """It holds only at the distance that the camera was set to, so a sure scene overrules it."""
    mapping = Mapping(0.0, homography=stored)
    if not pair.is_tiny:
        near = refine_mapping([(pair.ir.view(), pair.vis.view())], stored)
        found = near if near.sure else pair.measure().mapping
        mapping = found if found.sure else mapping
    apart = distance(mapping.homography, stored, *pair.sizes)
    corrected = f", and corrected by {apart:.0f} px from the scene" if mapping.sure else ""
    say(f"Aligned as the camera stored it{corrected}.")
    return pair.settle(Measurement(mapping, pair.given.timing))
