"""Telling that a camera goes on sending, but only a scene that it has sent before.

A live sensor's noise makes each keyframe a new one, however still the scene. A frozen picture has
none, so its keyframes repeat: wholly, or but for a clock that the camera draws over them.
"""

import math
import zlib
from collections import deque

import cv2
import numpy as np

from streamfuse.frame import Frame

FROZEN_SECONDS = 5.0
"""Longer than a thermal shutter, which takes up to 3 s."""
_KEYFRAMES = 2
"""A still scene through H.264 repeats exactly, but each keyframe brings the sensor's new noise."""
_SECONDS_WITHOUT_KEYFRAMES = 60.0
_MOST_REMEMBERED = 2000
_BLANK_RANGE = 8

_SECONDS_BETWEEN_LOOKS = 0.5
_KEYFRAMES_REMEMBERED = 30
_KEYFRAMES_TO_THAW = 8
"""Rate control codes some keyframes of a frozen picture in a new way."""
_TILE = 16
_TEXTURED_SHARE = 0.1
_REPEATED_SHARE = 0.3
"""Of the textured tiles. A clock disturbs how H.264 codes the rest; noise leaves almost none."""
_CELL = 4
_VISIBLE_CHANGE = 12
"""Levels by which a cell's mean changes through something in view, and not through coding."""
_CLOCK_SHARE = 0.05
"""Of the picture: the most that a clock's running digits cover."""


class FreezeWatch:
    is_frozen = False

    def __init__(self) -> None:
        self._whole, self._behind_clock = _RepeatedPictures(), _RepeatsBehindClock()

    def see(self, frame: Frame, *, is_keyframe: bool) -> None:
        if frame.is_held:
            self._whole.skip()
            self._behind_clock.skip(is_keyframe=is_keyframe)
            return
        self._whole.see(frame, is_keyframe=is_keyframe)
        self._behind_clock.see(frame, is_keyframe=is_keyframe)
        if self._whole.is_frozen:  # There is no clock, so the first new picture ends the freeze.
            self._behind_clock.forget()
        self.is_frozen = self._whole.is_frozen or self._behind_clock.is_frozen


class _RepeatedPictures:
    """An encoder takes a frozen picture through the same steps after each keyframe.

    So a picture is new only if it is none of those since the keyframe before the last.
    """

    is_frozen = False

    def __init__(self) -> None:
        self._earlier: set[int] = set()
        self._recent: set[int] = set()
        self._new_at = math.inf
        self._stale_keyframes = 0

    def skip(self) -> None:
        """What was not decoded may have been new, so only the pictures just before still count."""
        self._earlier = set()

    def see(self, frame: Frame, *, is_keyframe: bool) -> None:
        rows = np.ascontiguousarray(frame.luma[::4])  # No block of a codec lies between these.
        mark = zlib.crc32(rows.data)
        is_new = mark not in self._recent and mark not in self._earlier
        if is_keyframe or len(self._recent) >= _MOST_REMEMBERED:
            self._earlier, self._recent = self._recent, set()
        self._recent.add(mark)
        # A working camera in the dark sends one flat picture, which holds no old scene.
        if is_new or np.ptp(rows) < _BLANK_RANGE:
            self._new_at, self._stale_keyframes = frame.time, 0
        else:
            self._stale_keyframes += is_keyframe
        is_proven = self._stale_keyframes >= _KEYFRAMES
        patience = FROZEN_SECONDS if is_proven else _SECONDS_WITHOUT_KEYFRAMES
        self.is_frozen = frame.time - self._new_at > patience


class _RepeatsBehindClock:
    """Nothing moves but a clock, and a keyframe has the very tiles of one seconds before it."""

    def __init__(self) -> None:
        self._cells = np.empty((0, 0), np.float32)
        self._keyframes: deque[tuple[float, np.ndarray]] = deque(maxlen=_KEYFRAMES_REMEMBERED)
        self._verdicts: deque[bool] = deque(maxlen=_KEYFRAMES_TO_THAW)
        self._looked_at = -math.inf
        self._was_keyframe = True

    @property
    def is_frozen(self) -> bool:
        return any(self._verdicts)

    def see(self, frame: Frame, *, is_keyframe: bool) -> None:
        begins_group, self._was_keyframe = is_keyframe and not self._was_keyframe, is_keyframe
        if not begins_group and frame.time - self._looked_at < _SECONDS_BETWEEN_LOOKS:
            return
        self._looked_at = frame.time
        if self._has_moved(frame):
            self.forget()
        elif is_keyframe:
            # Where each frame is coded alone, as in MJPEG, faint noise spares many tiles.
            self._verdicts.append(self._repeats(frame, _REPEATED_SHARE if begins_group else 1))

    def skip(self, *, is_keyframe: bool) -> None:
        self._was_keyframe = is_keyframe

    def forget(self) -> None:
        self._keyframes.clear()
        self._verdicts.clear()

    def _has_moved(self, frame: Frame) -> bool:
        """Since it last did, so that slow movement adds up."""
        size = max(frame.width // _CELL, 1), max(frame.height // _CELL, 1)
        cells = cv2.resize(frame.luma, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        if cells.shape == self._cells.shape:
            changed = np.abs(cells - self._cells) > _VISIBLE_CHANGE
            if not _middle(changed).any() and changed.mean() <= _CLOCK_SHARE:
                return False
        self._cells = cells
        return True

    def _repeats(self, frame: Frame, share: float) -> bool:
        down, across = (side // _TILE for side in frame.luma.shape)
        grid = frame.luma[: down * _TILE, : across * _TILE].reshape(down, _TILE, across, _TILE)
        tiles = _middle(grid).swapaxes(1, 2).reshape(-1, _TILE**2)
        checksums = np.array([zlib.crc32(tile.tobytes()) for tile in tiles])
        repeated = [
            earlier == checksums
            for time, earlier in self._keyframes
            if frame.time - time > FROZEN_SECONDS and earlier.shape == checksums.shape
        ]
        if not self._keyframes or frame.time - self._keyframes[-1][0] >= _SECONDS_BETWEEN_LOOKS:
            self._keyframes.append((frame.time, checksums))
        is_textured = np.ptp(tiles, axis=1) >= _BLANK_RANGE
        if is_textured.sum() <= _TEXTURED_SHARE * len(tiles):
            return False
        return any(is_same[is_textured].mean() >= share for is_same in repeated)


def _middle(rows: np.ndarray) -> np.ndarray:
    """Without the top and bottom quarters, where cameras draw their clocks."""
    margin = math.ceil(len(rows) / 4)
    return rows[margin : len(rows) - margin]
