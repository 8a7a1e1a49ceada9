"""How well the mixtures that a `Fuser` carries fit a frame."""

import numpy as np

from streamfuse import Fuser
from streamfuse.compute.plan import Plane
from streamfuse.fusion.interfaces import FramePlan, Pair
from streamfuse.fusion.transforms.directional import Nsst


def mean_log_likelihood(fuser: Fuser, ir: np.ndarray, vis: np.ndarray) -> float:
    """Per coefficient, for the grey uint8 pair that `fuser` fused last, on the CPU.

    Every level of its preset must use the model.
    """
    subbands = _subbands(fuser, Pair(ir, vis))
    rules, means = [], []
    for key, remembered in fuser.engine.last_plan._remembered.items():
        if key[1] == "mixture":
            (rule, source), _, direction = key
            if rule not in rules:  # They run finest first.
                rules.append(rule)
            priors, variances = (
                np.array([fuser.engine.workspace.view(plane) for plane in planes], float)
                for planes in remembered[0]
            )
            energy = subbands[rules.index(rule)][direction][source].astype(float) ** 2
            logs = np.log(priors / np.sqrt(2 * np.pi * variances)) - energy / (2 * variances)
            largest = logs.max(axis=0)
            means.append(np.mean(largest + np.log(np.exp(logs - largest).sum(axis=0))))
    assert len(means) == 2 * sum(map(len, subbands))
    return float(np.mean(means))


def _subbands(fuser: Fuser, frames: Pair[np.ndarray]) -> list[list[list[np.ndarray]]]:
    """By level, direction and source."""
    plan, workspace = FramePlan(fuser.device), fuser.device.workspace()
    sources = Pair(*(Plane(frames.ir.shape, name=name) for name in Pair._fields))
    levels = [level.subbands for level in Nsst(fuser.settings).analyse(plan, sources, None)[0]]
    plan.remember("subbands", levels)
    run = workspace.load(plan.finish())
    for plane, frame in zip(sources, frames, strict=True):
        workspace.write(plane, frame)
    run()
    return [[list(map(workspace.view, pair)) for pair in level] for level in levels]
