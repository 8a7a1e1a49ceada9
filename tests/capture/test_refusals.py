"""A feed of a scripted camera, in simulated time."""

from itertools import chain, repeat

import pytest

from streamfuse.capture import CameraLostError, Source
from streamfuse.capture.feed import Feed, Playhead
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from tests.clips import flat

REFUSED, GONE = InputError("gate refused the login."), CameraLostError("gate does not answer.")
STEADY = [0.04] * 50


class Scripted(Source):
    """Each connection raises an error, or sends frames after the given waits and then ends."""

    is_live, fps, name = True, 25, "gate"

    def __init__(self, connections, seconds):
        self.now, self.refusals, self.failures, self.problems, self.shortfalls = 0.0, [], [], [], []
        self._connections, self._end = chain(connections, repeat(GONE)), seconds
        self.feed = Feed(
            self, Playhead(), self.failures.append, clock=lambda: self.now, wait=self._wait
        )
        self.feed.thread.start()
        self.feed.thread.join()

    def _wait(self, seconds):
        self.problems.append(self.feed.problem)
        self.now += seconds
        if self.now >= self._end:
            self.feed.stop()

    def frames(self):
        connection, start = next(self._connections), self.now
        if isinstance(connection, Exception):
            self.refusals += [self.now] * (connection is REFUSED)
            raise connection
        for wait in connection:
            self.now += wait
            yield Frame(self.now - start, flat(0))
            self.shortfalls.append(self.feed.shortfall)


def test_a_refusal_at_the_first_try_is_a_wrong_setting():
    camera = Scripted([REFUSED, STEADY], 100)
    assert (camera.failures, camera.feed.frames) == ([REFUSED], 0)


@pytest.mark.parametrize("before", [STEADY, GONE])
def test_a_later_refusal_is_shown_and_passes(before):
    camera = Scripted([before, REFUSED, STEADY, REFUSED, STEADY], 70)
    assert (camera.failures, camera.feed.frames) == ([], 150 if before is STEADY else 100)
    assert "refused the login" in camera.problems[1]


@pytest.mark.parametrize("cycle", [[REFUSED], [REFUSED, GONE], [REFUSED, [0.04]]])
def test_two_channels_never_make_five_wrong_logins_in_half_an_hour(cycle):
    times = Scripted([STEADY, *cycle * 100], 86400).refusals
    assert len(times) > 40
    assert all(third - first > 1800 for first, third in zip(times, times[2:], strict=False))


def test_a_camera_that_keeps_stalling_falls_short_until_it_is_steady():
    shortfalls = Scripted([STEADY + [0.04, 0.04, 0.04, 0.6] * 8 + STEADY * 3], 1).shortfalls
    assert "gate keeps stalling" in shortfalls[81]
    assert shortfalls[49] is shortfalls[-1] is None


@pytest.mark.parametrize("waits", [[3.0], [0.005, 0.005, 0.11] * 50, [0.16] * 50])
def test_a_shutter_jitter_or_a_slower_rate_at_night_is_no_shortfall(waits):
    assert not any(Scripted([STEADY * 3 + waits + STEADY], 1).shortfalls)
