"""Made-up scenes whose right answer is known: a warm figure on a plain or textured ground."""

import cv2
import numpy as np

from streamfuse import Fuser
from testbed.pictures import psnr

SHAPE = (120, 160)
AMBIENT, BODY = 50, 210


def texture(seed: int, mean: float, contrast: float, shape: tuple[int, int] = SHAPE) -> np.ndarray:
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), 1.5)
    return (mean + contrast * noise / noise.std()).clip(0, 255).astype(np.uint8)


def figure(left: int = 70) -> tuple[slice, slice]:
    return slice(40, 80), slice(left, left + 14)


def with_figure(ir: np.ndarray, left: int = 70, level: int = BODY) -> np.ndarray:
    ir = ir.copy()
    ir[figure(left)] = level
    return cv2.GaussianBlur(ir, (0, 0), 0.7)


def first_frame_contrast(fuser: Fuser, level: int = BODY) -> float:
    """An appearing figure's contrast in its first frame, as a share of that two seconds later."""
    ir, vis = texture(1, AMBIENT, 3), texture(2, 110, 20)
    fuser.reset()
    empty = [fuser(ir, vis) for _ in range(30)][-1]
    frames = [fuser(with_figure(ir, level=level), vis) for _ in range(60)]
    first, settled = (frames[i][figure()].mean() - empty[figure()].mean() for i in (0, -1))
    return first / settled


def halo_depth(fuser: Fuser, background: int) -> int:
    """How many grey levels a plain visible background dips beside a far or a near person."""
    depths = []
    for height, width in ((40, 14), (120, 36)):
        ir = np.full((240, 320), AMBIENT, np.uint8)
        ir[120 - height // 2 : 120 + height // 2, 150 : 150 + width] = BODY
        fuser.reset()
        row = fuser(cv2.GaussianBlur(ir, (0, 0), 0.7), np.full_like(ir, background))[120]
        depths.append(int(row[110]) - int(row[110:150].min()))
    return max(depths)


def lightness(picture: np.ndarray) -> np.ndarray:
    """CIELAB's L* of a grey or RGB picture."""
    rgb = picture if picture.ndim == 3 else np.dstack([picture] * 3)
    return cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[..., 0]


def border_step(fuser: Fuser, ir: np.ndarray, vis: np.ndarray) -> float:
    """How plainly a thermal view half as wide as the picture shows its sides, in L*.

    It is the median difference in what fusion changes, 10 pixels outside and 30 inside.
    """
    left, right = ir.shape[1] // 4, 3 * ir.shape[1] // 4
    weight = np.zeros(ir.shape, np.float32)
    weight[:, left:right] = 1
    fuser.reset()
    change = lightness(fuser(ir, vis, weight=weight)) - lightness(vis)
    return float(
        np.median(abs(change[:, [left + 30, right - 30]] - change[:, [left - 10, right + 10]]))
    )


def grain_resisted(
    fuser: Fuser, ir: np.ndarray, vis: np.ndarray, *, thermal: bool = False
) -> float:
    """The dB by which fusion lessens grain in the visible picture, or stripes in thermal."""
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 2, ir.shape[1]) if thermal else rng.normal(0, 8, ir.shape)
    clean = ir if thermal else vis
    noisy = np.rint(clean + noise).clip(0, 255).astype(np.uint8)
    fused = []
    for each in (clean, noisy):
        fuser.reset()
        fused.append(fuser(each, vis) if thermal else fuser(ir, each))
    return psnr(*fused) - psnr(clean, noisy)
