"""Batches hold only launches that may run together, and they save launches at a bounded cost."""

from operator import add, neg

import numpy as np
import pytest

from streamfuse import Fuser
from streamfuse.compute.cuda.batching import batches
from streamfuse.compute.plan import Plan, Plane
from tests.compute.kernels import Recorder


def batch_sizes(plan):
    return [len(batch) for batch in batches(plan.finish())]


@pytest.mark.parametrize(
    ("shape", "sizes"), [((8, 8), [6, 6]), ((1080, 1920), [4, 4, 2, 2]), ((8192, 8192), [1] * 12)]
)
def test_subbands_go_side_by_side_as_far_as_their_size_allows(shape, sizes):
    plan = Plan(1)
    for name in range(6):
        plan.run(add, plan.run(neg, Plane(shape, name=name)), 1.0)
    assert batch_sizes(plan) == sizes


def test_planes_of_another_pitch_stay_apart():
    plan = Plan(1)
    for plane in (Plane((8, 8), name="a"), Plane((9, 9), name="b").crop((8, 8))):
        plan.run(neg, plane)
    assert batch_sizes(plan) == [1, 1]


@pytest.mark.parametrize(
    ("read", "written", "sizes"),
    [("c", "d", [2]), ("b", "d", [1, 1]), ("c", "a", [1, 1]), ("c", "b", [1, 1])],
)
def test_planes_of_one_name_keep_their_reads_and_writes_in_order(read, written, sizes):
    plan = Plan(1)
    for source, target in ("ab", read + written):
        plan.run(neg, Plane((8, 8), name=source)).name = target
    assert batch_sizes(plan) == sizes


def test_a_warm_frame_of_the_published_method_takes_few_launches():
    device, frame = Recorder(), np.zeros((48, 64), np.uint8)
    fuser = Fuser("mchmm", device)
    for _ in ("cold", "warm"):
        fuser(frame, frame)
    assert len(batches(device.last_steps)) < len(device.last_steps) / 4
