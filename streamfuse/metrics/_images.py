"""Turns what the caller passes into the 8-bit pictures that the metrics read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Literal

import cv2
import numpy as np

from streamfuse.errors import InputError
from streamfuse.fusion import arrays
from streamfuse.prepare.tone import ToneMapper

Channels = Literal["rgb", "bgr"]
Ends = tuple[float, float]

_TO_GREY = {"rgb": cv2.COLOR_RGB2GRAY, "bgr": cv2.COLOR_BGR2GRAY}


@dataclass(frozen=True)
class Triple:
    """Two sources and their fusion, each H×W uint8, with the work that metrics share."""

    ir: np.ndarray
    vis: np.ndarray
    fused: np.ndarray
    memo: dict[Callable, Any] = field(default_factory=dict)

    @property
    def planes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.ir, self.vis, self.fused


def once_per_triple[Result](compute: Callable[[Triple], Result]) -> Callable[[Triple], Result]:
    @wraps(compute)
    def remembered(images: Triple) -> Result:
        if compute not in images.memo:
            images.memo[compute] = compute(images)
        return images.memo[compute]

    return remembered


class Intake:
    """Reads images as `Fuser` does, so raw thermal counts get the same tone curve, in order."""

    def __init__(self, channels: Channels = "rgb", ir_range: Ends | None = None) -> None:
        if channels not in _TO_GREY:
            raise InputError(f'channels is {channels!r}, but it must be "rgb" or "bgr".')
        self._channels = channels
        self._ir_range = None if ir_range is None else arrays.as_range("ir_range", ir_range)
        self._tone = ToneMapper()

    def triple(self, ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> Triple:
        images = Triple(self._thermal(ir), self.grey("vis", vis), self.grey("fused", fused))
        if len({plane.shape for plane in images.planes}) > 1:
            sizes = (f"{plane.shape[1]}×{plane.shape[0]}" for plane in images.planes)
            raise InputError(
                "ir is {}, vis is {} and fused is {}. Scores compare them pixel by pixel, so pass "
                "registered images of one size.".format(*sizes)
            )
        return images

    def grey(self, name: str, image: np.ndarray, ends: Ends | None = None) -> np.ndarray:
        """A new H×W uint8 plane: BT.601 luma, rounded to whole grey levels."""
        image = self._levels(name, image, ends)
        return cv2.cvtColor(image, _TO_GREY[self._channels]) if image.ndim == 3 else image

    def rgb(self, name: str, image: np.ndarray) -> np.ndarray:
        """A new H×W×3 uint8 picture."""
        image = self._levels(name, image)
        if image.ndim == 2:
            return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        return image if self._channels == "rgb" else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)

    def _levels(self, name: str, image: np.ndarray, ends: Ends | None = None) -> np.ndarray:
        image = _on_host(name, image)
        if image.dtype != np.uint8 or ends:
            (glance,) = arrays.glance([image])
            glance.check_finite(name)
            if not ends:
                glance.check_scale(name, "Divide it by its full scale, such as 255.")
            black, white = ends or arrays.full_range(image)
            levels = (image.astype(np.float32) - black) * (255 / (white - black))
            image = np.rint(levels.clip(0, 255)).astype(np.uint8)
        return np.array(image, order="C")

    def _thermal(self, image: np.ndarray) -> np.ndarray:
        image = _on_host("ir", image)
        if image.dtype.name == "uint16" and self._ir_range is None:
            image = self._tone.curve(arrays.glance([image])[0].samples).take(image)
        return self.grey("ir", image, self._ir_range)


def _on_host(name: str, image: np.ndarray) -> np.ndarray:
    array = arrays.as_image(name, image)
    return array if isinstance(array, np.ndarray) else array.get()


def stretch(plane: np.ndarray) -> np.ndarray:
    """Spreads a plane over 0..255, rounding halves up. A flat plane becomes black."""
    low, high = int(plane.min()), int(plane.max())
    table = np.floor((np.arange(256) - low) / max(high - low, 1) * 255 + 0.5)
    return cv2.LUT(plane, table.clip(0, 255).astype(np.uint8))
