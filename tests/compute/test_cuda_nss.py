"""The whole-array parts of NSS, on the stand-in for CuPy."""

import numpy as np

from streamfuse import Fuser, fuse_stack
from streamfuse.compute.choose import choose_device
from streamfuse.compute.plan import Plane, constant
from streamfuse.fusion.interfaces import FramePlan, Level, Pair
from streamfuse.fusion.rules.nss.sparse import SparseRule
from testbed.pictures import psnr
from tests.compute import stand_in
from tests.fusion.scenes import focus_stack, video

SHAPE = (21, 27)


def sparse_band(device, lows):
    """Both devices get the very same low bands, because rounding is enough to flip Max-L1."""
    with device.working():
        plan, workspace = FramePlan(device), device.workspace()
        planes = Pair(*(Plane(SHAPE, name=name) for name in Pair._fields))
        fused = SparseRule().fuse(plan, Level([planes], constant(1.0, SHAPE)))
        fused.name = "fused"
        run = workspace.load(plan.finish())
        for plane, low in zip(planes, lows, strict=True):
            workspace.write(plane, low)
        run()
        return device.to_host(workspace.view(fused))


def test_the_sparse_rule_matches_the_cpu(cupy):
    gpu, cpu = (sparse_band(choose_device(name), video(1, SHAPE)[0]) for name in ("cuda", "cpu"))
    np.testing.assert_allclose(gpu, cpu, atol=0.01)


def test_only_a_cold_frame_reads_more_than_its_result(cupy):
    fuser = Fuser("nss", "cuda", settings={"low_band": {"rule": "sparse"}})
    for frames in video(2, SHAPE):
        stand_in.reads.clear()
        fuser(*frames)
    assert stand_in.reads == {SHAPE: 1}


def test_a_colour_stack_of_cupy_arrays_gives_one(cupy):
    _, images = focus_stack(3, colour=True)
    fused = fuse_stack(list(map(cupy.asarray, images)), device="cuda")
    assert psnr(fused.get(), fuse_stack(images, device="cpu")) > 45


def test_a_function_of_numpy_arrays_is_a_rule_on_the_gpu_too(cupy):
    rules = {"low_rule": np.maximum, "high_rule": np.add}
    gpu, cpu = (Fuser("fast", name, **rules)(*video(1, SHAPE)[0]) for name in ("cuda", "cpu"))
    assert psnr(gpu, cpu) > 60
