"""Matching points while the cameras run, on a few seconds that are held for it."""

import threading
from collections.abc import Callable
from pathlib import Path

from streamfuse.align.rig import Rig
from streamfuse.config.align import AlignSettings
from streamfuse.config.job import Config
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline.alignment.alignment import Alignment
from streamfuse.pipeline.alignment.by_hand import PointMatching
from streamfuse.pipeline.alignment.rig import with_align, without_old_rig
from streamfuse.pipeline.live.cameras import Cameras
from streamfuse.pipeline.live.unused import MAX_OFFSET

_SECONDS = 5.0
"""Enough for both cameras to show one moment at any offset."""
_FPS = 25


def match_cameras(
    cameras: Cameras, config: Config, alignment: Alignment, save: Callable[[], Path]
) -> PointMatching:
    """Saving puts the mapping and the offset in force, and then calls `save`."""
    if not cameras.are_up:
        raise StreamfuseError("Both cameras must be sending pictures. Try again when they are.")
    thermal, visible = cameras.excerpts(_SECONDS, threading.Event(), _FPS)
    config = with_align(without_old_rig(config, cameras.offset), points=(), max_offset=MAX_OFFSET)

    def keep(chosen: AlignSettings) -> Path:
        offset = chosen.visible_time(0)
        if abs(offset) > MAX_OFFSET:
            raise InputError(f"Cameras may be {MAX_OFFSET:g} s apart at most. Choose less.")
        assert chosen.ir_size and chosen.vis_size  # noqa: PT018
        rig = Rig.from_settings(chosen, chosen.ir_size, chosen.vis_size)
        is_changed = abs(offset - cameras.offset) >= 0.001
        alignment.place(rig, cameras.replay_offset + offset if is_changed else None)
        return save()

    return PointMatching(thermal, visible, config, keep)
