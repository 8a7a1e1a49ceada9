"""Taking a picture apart with a directional transform, and putting it together again."""

from collections.abc import Callable

import numpy as np

from streamfuse.compute.device import Device
from streamfuse.compute.plan import Plane
from streamfuse.fusion.interfaces import FramePlan, Pair
from streamfuse.fusion.transforms.directional import Nsct, Nsst
from testbed.bounds import Figure

_SHAPES = (16, 16), (17, 19), (16, 301), (255, 257), (480, 640)


def round_trip(
    device: Device, transform: Nsct | Nsst, image: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """The finest level's subbands, and the picture put together again."""
    plan, workspace, source = FramePlan(device), device.workspace(), Plane(image.shape, name="in")
    levels, low = transform.analyse(plan, Pair(source, source), None)
    details = [[pair.ir for pair in level.subbands] for level in levels]
    result = transform.synthesise(plan, details, low.subbands[0].ir)
    plan.remember("kept", (details[0], result))
    run = workspace.load(plan.finish())
    workspace.write(source, image)
    run()
    subbands = [workspace.view(plane)[plan.pictures.get(plane.shape, ...)] for plane in details[0]]
    return subbands, workspace.view(result)


def largest_error(device: Device, transform: Callable[[], Nsct | Nsst]) -> Figure:
    """Each size gets a transform of its own, which keeps its spectra."""
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, shape) for shape in _SHAPES]
    error = max(abs(round_trip(device, transform(), image)[1] - image).max() for image in images)
    return Figure("Analysis then synthesis, largest error, grey levels", error, 0.01, False)
