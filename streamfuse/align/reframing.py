"""What may have become of a rig when a camera comes back with frames of another size."""

from dataclasses import replace
from itertools import product

import numpy as np

from streamfuse.align.geometry import Size, resizing, same_shape, translation
from streamfuse.align.rig import Rig


def reframed(rig: Rig, ir_size: Size, vis_size: Size) -> list[Rig]:
    """One rig if only the resolution is new, and otherwise several guesses."""
    return [
        replace(
            rig,
            ir_size=ir_size,
            vis_size=vis_size,
            homography=to_vis @ rig.homography @ np.linalg.inv(to_ir),
            ir_lens=rig.ir_lens and rig.ir_lens.reframed(to_ir, ir_size),
            vis_lens=rig.vis_lens and rig.vis_lens.reframed(to_vis, vis_size),
        )
        for to_ir, to_vis in product(_modes(rig.ir_size, ir_size), _modes(rig.vis_size, vis_size))
    ]


def _modes(old: Size, new: Size) -> list[np.ndarray]:
    """A camera stretches its view, or keeps its width, its height or its pixels and cuts it."""
    if same_shape(old, new):
        return [resizing(old, new)]
    before, after = (np.subtract(size, 1) / 2 for size in (old, new))
    zooms = dict.fromkeys([*np.divide(new, old), 1.0])
    cuts = [translation(*after) @ np.diag([z, z, 1]) @ translation(*-before) for z in zooms]
    return [resizing(old, new), *cuts]
