"""Small generated pairs, quick ways to fuse them, and how alike two results are."""

import cv2
import numpy as np

from streamfuse import Fuser, fuse
from streamfuse.config.fusion import preset_settings
from tests.clips import texture

SHAPE = (48, 64)


def pair(seed=0, shape=SHAPE):
    return texture(2 * seed, *shape[::-1]), texture(2 * seed + 1, *shape[::-1])


def video(count, shape=SHAPE, seed=0):
    """A still scene with sensor noise."""
    rng, scene = np.random.default_rng(seed), pair(seed, shape)
    return [
        tuple((frame + rng.normal(0, 2, shape)).clip(0, 255).astype(np.uint8) for frame in scene)
        for _ in range(count)
    ]


def focus_stack(count, *, colour=False):
    """A sharp picture, and copies of it that are each in focus on one upright band."""
    rng = np.random.default_rng(0)
    sharp = rng.integers(40, 200, (24, 96, 1)) + rng.integers(0, 30, (24, 96, 3 if colour else 1))
    sharp = sharp.astype(np.uint8).squeeze()
    images = [cv2.GaussianBlur(sharp, (0, 0), 2) for _ in range(count)]
    for image, band in zip(images, np.array_split(np.arange(96), count), strict=True):
        image[:, band] = sharp[:, band]
    return sharp, images


def _fewer_steps(preset, settings):
    """The same kernels in a shorter plan. On small frames, planning is most of the time."""
    model = preset_settings(preset).model
    steps = {name: min(getattr(model, name), 2) for name in ("global_steps", "local_steps")}
    return {"model": steps} | (settings or {})


def quick_fuser(preset, device="cpu", threads=None, *, settings=None):
    return Fuser(preset, device, threads, settings=_fewer_steps(preset, settings))


def still(ir, vis, preset="mchmm", *, settings=None, **options):
    return fuse(ir, vis, preset, device="cpu", settings=_fewer_steps(preset, settings), **options)


def as_fused(fuser, vis):
    """The last visible frame as the fusion saw it, which is restored if fog is on."""
    return fuser.restored() if fuser.settings.fog.is_on else vis
