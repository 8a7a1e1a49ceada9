"""Leaning on thermal, where fog or glare hides the visible scene."""

from streamfuse.compute.formula import Value, where
from streamfuse.compute.plan import Plane
from streamfuse.fusion.grid import fitted
from streamfuse.fusion.interfaces import FramePlan
from streamfuse.fusion.resample import Ladder


def _lean(hidden: Value, most: Value) -> Value:
    return most * hidden * hidden.at(0, 0, 1)


def _leaned(fused: Value, visible: Value, lean: Value) -> Value:
    """More of what thermal has added, levelling off towards black and white."""
    more = lean * (fused - visible)
    return fused + fitted(more, 0.5 * where(more >= 0, 255 - fused, fused))


def lean_on_thermal(
    plan: FramePlan, fused: Plane, visible: Plane, hidden: Plane, most: float
) -> Plane:
    """`hidden` is the dehazer's, on a halving of the other planes' grid."""
    lean = Ladder(plan, plan.run(_lean, hidden, most), finest=fused.shape)[fused.shape]
    return plan.run(_leaned, fused, visible, lean)
