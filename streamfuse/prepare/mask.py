"""Hiding burned-in text and scale bars: a weight plane, and a fill that leaves no edge."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from streamfuse.capture.formats import read_picture
from streamfuse.errors import InputError

_RINGING = 2
"""Pixels round an overlay that compression smears it into."""
_CONTEXT = 8
"""Pixels round a hole that its fill is drawn from."""
_MAX_HOLES = 8


def read_mask_picture(path: Path) -> np.ndarray:
    """The picture as uint8, 255 where it is white and opaque."""
    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(
            f"thermal.mask_picture: cannot read {path}: {error.strerror}. Check the path."
        ) from None
    if data[:2].tobytes() == b"\xff\xd8":
        read_picture(path)  # OpenCV would paint over a JPEG's damage.
    picture = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if data.size else None
    if picture is None:
        raise InputError(f"thermal.mask_picture: {path} is not a picture. Save it as PNG.")
    # Paint programs leave any colour under transparent pixels, and scripts save masks as 0 and 1.
    channels = np.atleast_3d(picture)
    white = (channels > picture.max() / 2).all(axis=2)
    if not white.any():
        raise InputError(
            f"thermal.mask_picture: {path} has no white in it. Paint the parts to hide white."
        )
    return white.astype(np.uint8) * 255


def draw_mask(
    shape: tuple[int, ...], rectangles: Sequence[Sequence[int]], picture: np.ndarray | None
) -> np.ndarray:
    """Nonzero where a frame of `shape` is hidden. Rectangles are (x, y, width, height)."""
    height, width = shape
    hidden: np.ndarray = np.zeros(shape, np.uint8)
    if picture is not None:
        if abs(picture.shape[1] * height / (picture.shape[0] * width) - 1) > 0.02:
            raise InputError(
                f"thermal.mask_picture is {picture.shape[1]}×{picture.shape[0]}, but the thermal "
                f"picture is {width}×{height}. Draw the mask at that size."
            )
        hidden = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    for x, y, across, down in rectangles:
        if x >= width or y >= height:
            raise InputError(
                f"thermal.masks: [{x}, {y}, {across}, {down}] lies outside the {width}×{height} "
                "thermal picture. Give x, y, width and height in its pixels."
            )
        hidden[y : y + down, x : x + across] = 255
    return hidden


class Mask:
    """The hidden parts of frames of one size.

    `known` is True where a pixel shows the scene. `weight` is float32: 0 where hidden, rising to 1
    a few pixels away.
    """

    def __init__(self, hidden: np.ndarray) -> None:
        distance = cv2.distanceTransform((hidden == 0).astype(np.uint8), cv2.DIST_C, 3)
        self.known = distance > _RINGING
        if self.known.mean() < 0.05:
            raise InputError(
                "Masks or gaps hide nearly all of the thermal picture. thermal.masks and the white "
                "of thermal.mask_picture mark the parts to hide, not the parts to keep."
            )
        feather = max(2.0, min(hidden.shape) / 100)
        self.weight = ((distance - _RINGING) / feather).clip(0, 1).astype(np.float32)
        self.weight.flags.writeable = False

        near = (distance <= _RINGING + _CONTEXT).astype(np.uint8)
        outlines, _ = cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        few = len(outlines) <= _MAX_HOLES
        boxes = [cv2.boundingRect(part) for part in (outlines if few else [near])]
        self._holes = [_Hole(self.known, np.s_[y : y + h, x : x + w]) for x, y, w, h in boxes]

    def fill(self, plane: np.ndarray) -> np.ndarray:
        """A copy of `plane` whose hidden pixels continue their surroundings smoothly."""
        filled = plane.copy()
        for hole in self._holes:
            hole.fill(filled)
        return filled


class _Hole:
    """Fills one box by pull and push: each scale patches what the finer one does not know."""

    def __init__(self, known: np.ndarray, box: tuple[slice, slice]) -> None:
        self._box = box
        self._hidden = ~known[box]
        self._known = known[box].astype(np.float32)
        cover: np.ndarray = self._known
        self._levels: list[tuple[np.ndarray, np.ndarray]] = []
        trust = np.zeros(1)
        while trust.min() < 1:
            cover = cv2.pyrDown(cover)
            trust = np.ones_like(cover) if cover.size == 1 else np.minimum(4 * cover, 1)
            self._levels.append((trust / np.maximum(cover, 1e-12), 1 - trust))

    def fill(self, plane: np.ndarray) -> None:
        part = plane[self._box]
        sums = [part * self._known]
        for _ in self._levels:
            sums.append(cv2.pyrDown(sums[-1]))
        guess: np.ndarray = np.zeros_like(sums[-1])
        for scale, doubt in reversed(self._levels):
            guess = sums.pop() * scale + guess * doubt
            guess = cv2.pyrUp(guess, dstsize=sums[-1].shape[::-1])
        np.copyto(part, guess + 0.5, casting="unsafe", where=self._hidden)
