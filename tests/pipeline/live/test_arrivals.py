"""Pairing, loss, freezes and overload of two cameras, in simulated time."""

import math

import numpy as np
import pytest

from streamfuse.frame import Frame
from streamfuse.pipeline.live.arrivals import Arrivals
from streamfuse.pipeline.live.cameras import Cameras
from testbed.cameras import FakeCamera, quick_config
from tests.clips import flat, textures

TICK = 0.002
PICTURES = textures(7)


def always(time):
    return True


class Simulation:
    """No thread runs: each tick hands the frames that are due to the feeds, and takes a sample."""

    def __init__(self, thermal_fps=9, visible_fps=25, offset=0.0):
        self.now = 0.0
        sources = FakeCamera(thermal_fps), FakeCamera(visible_fps)
        config = quick_config(align={"offset": offset})
        self.cameras = Cameras(*sources, config, pytest.fail, clock=lambda: self.now)
        self.arrivals = Arrivals(self.cameras, max_skew=0.25)
        self._rates = thermal_fps, visible_fps

    def run(self, seconds, sends=(always, always), moves=always, fusion_seconds=0.0):
        """The samples, each with the time at which it was taken."""
        feeds, sent = list(self.cameras.roles.values()), [0, 0]
        taken, busy_until = [], 0.0
        with (
            feeds[0].listening(self.arrivals.add_thermal),
            feeds[1].listening(self.arrivals.add_visible),
        ):
            for tick in range(round(seconds / TICK)):
                self.now = tick * TICK
                for side, (feed, rate) in enumerate(zip(feeds, self._rates, strict=True)):
                    if (number := math.floor(self.now * rate) + 1) > sent[side]:
                        sent[side] = number
                        picture = PICTURES[number % 7 if side or moves(self.now) else 0]
                        if sends[side](self.now):
                            feed._deliver(Frame(0, picture), self.now)
                if self.now >= busy_until and (sample := self.arrivals.take()):
                    taken.append((self.now, sample))
                    busy_until = self.now + fusion_seconds
        return taken


def notices_between(taken, start, end):
    return {sample.notices for time, sample in taken if start <= time < end}


@pytest.mark.parametrize(
    ("offset", "visible", "partner"),
    [(0, 0.14, 0.1), (0, 0.16, 0.2), (0.1, 0.16, 0.1), (-0.1, 0.16, 0.3), (0, 0.6, None)],
)
def test_the_nearest_thermal_frame_within_the_limit(offset, visible, partner):
    simulation = Simulation(10, offset=offset)
    for moment in (0.1, 0.2, 0.3):
        simulation.arrivals.add_thermal(Frame(moment, flat(0)))
    simulation.arrivals.add_visible(Frame(visible, flat(0)))
    simulation.now = 1
    thermal = simulation.arrivals.take().thermal_frame
    assert (thermal and thermal.time) == partner


@pytest.mark.parametrize("seed", range(6))
def test_at_any_rates_each_visible_frame_comes_once_soon_and_with_a_near_partner(seed):
    thermal_fps, visible_fps = np.random.default_rng(seed).uniform([5, 10], [60, 60])
    simulation = Simulation(thermal_fps, visible_fps)
    taken = simulation.run(3)
    assert simulation.arrivals.dropped == 0
    assert 0 <= simulation.cameras.visible.frames - len(taken) <= 0.2 * visible_fps
    assert np.diff([sample.time for _, sample in taken]).min() > 0
    assert max(sample.skew for _, sample in taken) <= 0.85 / thermal_fps + 2 * TICK
    assert max(time - sample.time for time, sample in taken) <= 0.2 + TICK
    assert notices_between(taken, 0, 3) == {()}


def test_a_camera_is_late_and_then_lost_and_comes_back():
    taken = Simulation().run(4, sends=(lambda time: not 1 < time < 3, always))
    assert notices_between(taken, 1.4, 1.6) == {("Thermal camera late",)}
    assert notices_between(taken, 1.8, 3) == {("Thermal camera lost",)}
    assert notices_between(taken, 3.2, 4) == {()}
    assert max(time - sample.time for time, sample in taken if 1.8 < time < 3) == 0


def test_thermal_goes_on_alone_at_its_own_rate():
    taken = Simulation(10).run(4, sends=(always, lambda time: time < 1))
    assert notices_between(taken, 2, 4) == {("Visible camera lost",)}
    assert sum(2.05 < time < 3.05 for time, _ in taken) == 10


def test_with_both_lost_samples_keep_coming():
    taken = Simulation().run(4, sends=[lambda time: time < 1] * 2)
    assert notices_between(taken, 2, 4) == {("Thermal camera lost", "Visible camera lost")}
    assert np.diff([time for time, _ in taken if time > 2]) == pytest.approx(0.25, abs=2 * TICK)


def test_a_frozen_camera_is_named_until_it_moves_but_a_shutters_pause_is_not():
    taken = Simulation().run(30, moves=lambda time: not (1 < time < 2 or 5 < time < 28))
    assert notices_between(taken, 0, 6) == notices_between(taken, 28.5, 30) == {()}
    assert notices_between(taken, 25, 28) == {("Thermal camera frozen",)}


def test_overload_drops_the_oldest_and_the_delay_stays_flat():
    simulation = Simulation(9, 50)
    taken = simulation.run(10, fusion_seconds=0.1)
    assert len(taken) == pytest.approx(100, abs=3)
    assert simulation.arrivals.dropped == pytest.approx(400, abs=8)
    assert max(time - sample.time for time, sample in taken) < 0.1
