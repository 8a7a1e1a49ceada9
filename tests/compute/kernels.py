"""Finding the kernels that fusion asks for, without compiling or running them."""

from functools import cache
from itertools import product

import numpy as np

from streamfuse import Fuser
from streamfuse.compute.float64 import Float64Device
from streamfuse.compute.plan import Launch, halved

SHAPE = (131, 133)


class Recorder(Float64Device):
    def __init__(self):
        super().__init__()
        self.kernels = {}
        self.last_steps = []

    def workspace(self):
        workspace = super().workspace()
        workspace.load = self._load
        return workspace

    def _load(self, steps):
        self.last_steps = steps
        self.kernels |= {step.kernel: None for step in steps if isinstance(step, Launch)}
        return lambda: None


@cache
def preset_kernels(preset):
    """Cold and warm, for grey and colour, with and without a weight, and at a halved size."""
    device, grey = Recorder(), np.zeros(SHAPE, np.uint8)
    fuser = Fuser(preset, device)
    for weight in (None, None, np.ones(SHAPE), np.ones(SHAPE)):
        fuser(grey, grey, weight=weight)
    fuser(grey, np.dstack([grey] * 3))
    for times in (1, 2):
        fuser.fuse_planes(np.zeros(halved(SHAPE, times), np.uint8), grey)
        fuser.fuse_planes(grey, grey, chroma=[np.zeros(halved(SHAPE, times - 1), np.uint8)] * 2)
    return list(device.kernels)


def format_kernels():
    """For every combination of types and channels."""
    device = Recorder()
    settings = {"levels": [{}], "model": {"global_steps": 1, "local_steps": 1}}
    dtypes = ("uint8", "uint16", "float32")
    frames = [np.zeros(shape, dtype) for shape in (SHAPE, (*SHAPE, 3)) for dtype in dtypes]
    for channels in ("rgb", "bgr"):
        fuser = Fuser("mchmm", device, channels=channels, ir_range=(0, 1), settings=settings)
        for ir, vis, weight in product(frames, frames, (None, np.ones(SHAPE))):
            fuser(ir, vis, weight=weight)
    for dtype, times in product(dtypes, (1, 2)):
        fuser.fuse_planes(np.zeros(halved(SHAPE, times), np.uint8), np.zeros(SHAPE, dtype))
    return list(device.kernels)
