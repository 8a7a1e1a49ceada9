"""How far fusion changes what the visible camera already showed well, in CIELAB units."""

import cv2
import numpy as np

_VIVID_CHROMA, _VIVID_LIGHTNESS = 25, 25
_FEWEST_VIVID = 101
"""Fewer pixels than this are specks of colour noise, not a thing."""
_AREA_SIGMA = 4
"""Pixels. Smoothing leaves the change of whole areas, without that of their detail."""
_WORST_PERCENTILE = 90


class ColourTriple:
    """Thermal as H×W uint8, with the visible and fused pictures as H×W×3 uint8 RGB."""

    def __init__(self, ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> None:
        self.ir = ir
        self.seen = _to_lab(vis)
        self.change = _to_lab(fused) - self.seen


def colour(images: ColourTriple) -> float | None:
    """The mean ΔE*ab over the visible picture's vivid pixels, if it has enough of them."""
    lightness, a, b = cv2.split(images.seen)
    is_vivid = (cv2.magnitude(a, b) > _VIVID_CHROMA) & (lightness > _VIVID_LIGHTNESS)
    changes = images.change[is_vivid]
    if len(changes) < _FEWEST_VIVID:
        return None
    return float(np.sqrt(np.square(changes).sum(axis=1)).mean(dtype=np.float64))


def daylight(images: ColourTriple) -> float:
    """The |ΔL*| that a tenth of the colder half of the scene exceeds."""
    by_area = cv2.GaussianBlur(cv2.extractChannel(images.change, 0), (0, 0), _AREA_SIGMA)
    where_cold = by_area[images.ir <= np.median(images.ir)]
    return float(np.percentile(np.abs(where_cold), _WORST_PERCENTILE))


def _to_lab(rgb: np.ndarray) -> np.ndarray:
    """From floats, since OpenCV rescales and rounds the CIELAB of 8-bit pictures."""
    return cv2.cvtColor(np.divide(rgb, 255, dtype=np.float32), cv2.COLOR_RGB2Lab)
