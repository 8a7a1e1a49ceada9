"""Keeping a rig true while the cameras run: through zooms and bumps, and for near things."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from streamfuse.align.carrying import Carrier
from streamfuse.align.checking import Check, Glance, glance, scene_of
from streamfuse.align.displacement import Displacement
from streamfuse.align.overlay import Overlay
from streamfuse.align.parallax import Parallax
from streamfuse.align.results import Mapping
from streamfuse.align.rig import Rig
from streamfuse.align.schedule import Interval, Schedule
from streamfuse.align.space import find_mapping
from streamfuse.align.view import Scene

Search = Callable[[Scene], "Future[Mapping]"]

_TRACK, _DRIVING_TRACK, _GLANCE = Interval(0.06, 1), Interval(0.09, 1), Interval(0.5, 4)
_LOOK, _QUIET_LOOK = Interval(0.12, 2), Interval(0.36, 4)
_CLOSE_CHECK, _CURIOUS_CHECK, _ROUTINE_CHECK = Interval(0.3, 4), Interval(1, 8), Interval(5, 30)
_SETTLING = 0.4
"""Seconds without movement that end a zoom or a bump."""
_PATIENCE = 2.5
"""Seconds for which a rig in use outlasts contradiction, as by a passing lorry."""
_LASTING = 5.0
"""Seconds of misfit that move a rig whose cameras were not seen to move."""
_LAPSE = 10.0
"""Seconds without contradiction after which a rig is given the benefit of the doubt."""
_LONGEST_PAUSE, _LONGEST_FREEZE = 60.0, 4.0
_SAME, _MISFIT = 0.004, 0.018
"""Shares of the overlap's side: 2 and 10 px at 640×480."""
_LIKE, _LEAD = 9.0, 1.2
"""A `likeness` beyond chance, and the factor by which a new rig must beat the old."""


def search_at_once(scene: Scene) -> "Future[Mapping]":
    future: Future[Mapping] = Future()
    future.set_result(find_mapping(scene))
    return future


class Follower:
    """Call `update` with each pair of one video, or once if it `is_still`.

    `mask` is thermal-sized, and 0 where the picture is hidden. With further `guesses`, the
    rig is a guess too, and counts as contradicted until the pictures bear one of them out.
    The result depends on the pairs alone, unless `search` answers from another thread.
    """

    def __init__(
        self,
        rig: Rig,
        *,
        mask: np.ndarray | None = None,
        guesses: Sequence[Rig] = (),
        search: Search = search_at_once,
        is_still: bool = False,
    ) -> None:
        self.is_contradicted = self.is_guessed = bool(guesses)
        """Whether thermal must not be shown, as the rig is wrong and no better one is known."""
        self.moves = 0
        """How many zooms, bumps and new mappings there have been."""
        self._mask, self._search, self._is_still = mask, search, is_still
        self._overlay = self._settled = self._first = Overlay(rig, mask)
        self._others = [self._overlay.of(other) for other in guesses]
        self._parallax = Parallax()
        self._carrier: Carrier | None = None
        self._finding: Future[Mapping] | None = None
        self._fitted: tuple[Check, float] | None = None
        self._is_questioned = self._is_confirmed = False
        self._last_ir = b""
        self._schedule = Schedule()
        self._moved_at = self._followed_at = self._lost_at = self._contradicted_at = -math.inf
        self._doubt_since = self._misfit_since = math.inf
        self._next_search, self._pause = -math.inf, 1.0
        self._glance = Glance()
        self._own_error, self._fresh_at = np.eye(3), 0.0

    @property
    def rig(self) -> Rig:
        """The same object for as long as the cameras stay as they are."""
        return self._overlay.rig

    @property
    def displacement(self) -> Displacement | None:
        return self._parallax.displacement

    def update(self, ir: np.ndarray, vis: np.ndarray, time: float) -> None:
        """Take grey uint8 pictures of the rig's sizes."""
        self._schedule.advance(time)
        # An overlay knows a pair by identity, and a caller may use its buffers again.
        ir, vis = ir.view(), vis.view()
        if not (self._first.is_usable or self.is_guessed) or self._is_stale(ir):
            return
        if self._is_still:  # No later pair needs corners to track, or a glance to compare with.
            self._check(ir, vis)
            return
        # A passing lorry has a mapping of its own, so a search waits until it would be gone.
        if self._is_questioned and not (self._fitted and self._since(self._fitted[1]) < _PATIENCE):
            self._start_search(ir, vis)
        self._take_finding()
        interval = _DRIVING_TRACK if self._is_moving else _TRACK
        if self._since(self._moved_at) < _SETTLING or self._schedule.takes_turn("track", interval):
            self._carry(ir, vis)
        if self._needs_check(ir, vis):
            self._check(ir, vis)
        elif self._needs_look():
            pictures = self._overlay.pictures(ir, vis)
            self._parallax.look_along(self._overlay, *pictures, is_fixed=not self._is_moving)

    def _needs_look(self) -> bool:
        if self.is_contradicted or not self._overlay.is_usable:
            return False
        return self._schedule.takes_turn("look", _QUIET_LOOK if self._parallax.is_quiet else _LOOK)

    def _needs_check(self, ir: np.ndarray, vis: np.ndarray) -> bool:
        """A check is dear, so it is rare for as long as a glance shows no change."""
        if self._schedule.takes_turn("glance", _GLANCE):
            if glance(self._overlay, ir, vis).differs_from(self._glance):
                self._schedule.make_due("check")
            elif self._fitted and self._is_confirmed:
                self._fitted = self._fitted[0], self._time
        is_unsettled = min(self._doubt_since, self._misfit_since) < math.inf
        is_unsettled &= not self.is_contradicted
        is_unsettled |= self._since(self._followed_at) < 1.5
        is_curious = self._parallax.baseline.wants_wide_look or self.is_contradicted
        routine = _CURIOUS_CHECK if is_curious else _ROUTINE_CHECK
        return self._schedule.takes_turn("check", _CLOSE_CHECK if is_unsettled else routine)

    @property
    def _is_moving(self) -> bool:
        return self._carrier is not None and self._carrier.thermal_moves

    def _is_stale(self, ir: np.ndarray) -> bool:
        """A slow or frozen thermal camera says nothing of where a moving one points now."""
        last, self._last_ir = self._last_ir, ir[::8, ::8].tobytes()
        if self._is_moving and last == self._last_ir:
            return self._since(self._fresh_at) < _LONGEST_FREEZE
        self._fresh_at = self._time
        return False

    def _carry(self, ir: np.ndarray, vis: np.ndarray) -> None:
        carrier = self._carrier
        if carrier is None:
            self._carrier = Carrier(self._overlay, ir, vis, self._time)
            return
        is_following, was_lost = self._since(self._followed_at) < _SETTLING, carrier.has_lost_track
        has_moved = carrier.step(ir, vis, self._time)
        is_skew = self._is_within_slack(carrier)
        if has_moved and not is_skew:
            self._moved_at = self._time
        if carrier.has_lost_track:
            if not was_lost and self._since(self._lost_at) > 1:
                self._schedule.make_due("check")
            self._lost_at = self._time
        if carrier.overlay is self._overlay:
            if not is_following and self._overlay is not self._settled:
                self._settle()
            return
        if is_skew:
            self._overlay, self._followed_at = self._settled, -math.inf
            return
        if not is_following:
            # Smoke and lorries move one picture too. Only the other picture can tell.
            held, carried = (
                glance(each, ir, vis).likeness for each in (self._overlay, carrier.overlay)
            )
            if carried < max(_LIKE, _LEAD * held):
                is_over = self._since(self._moved_at) > _SETTLING
                if held > _LIKE and (is_over or held > 2 * carried):
                    self._carrier = None
                return
        self._overlay, self._followed_at = carrier.overlay, self._time

    def _is_within_slack(self, carrier: Carrier) -> bool:
        is_apart = carrier.overlay is not self._overlay
        return is_apart and self._settled.rig.distance_to(carrier.overlay.rig) < carrier.slack

    def _settle(self) -> None:
        """End a movement. Cameras that are back where they were get that very rig again."""
        before = self._settled
        for known in (self._first, before):
            if known.rig.distance_to(self.rig) < _SAME:
                self._overlay, self._carrier = known, None
                break
        self._settled = self._overlay
        self.moves += self._settled is not before

    def _check(self, ir: np.ndarray, vis: np.ndarray) -> None:
        if self.is_guessed:  # Wrong guesses fit in the middle, so the best of them all is checked.
            every = (self._first, *self._others)
            self._overlay = self._settled = max(
                every, key=lambda each: glance(each, ir, vis).likeness
            )
            self._carrier = None
        check = Check(self._overlay, ir, vis) if self._overlay.is_usable else None
        if check and self._remove_misfit(check, ir, vis):
            check = Check(self._overlay, ir, vis)
        self._is_questioned = bool(
            check and check.questions and self._since(self._next_search) > _LAPSE
        )
        self._is_confirmed = bool(check and check.confirms)
        if check and check.confirms:
            self._fitted = check, self._time
            self.is_contradicted = self.is_guessed = False
            self._doubt_since, self._pause = math.inf, 1.0
        elif check is None or self.is_guessed or self._is_against(check):
            if self._doubt(ir, vis):
                check = Check(self._overlay, ir, vis)
        else:
            self._doubt_since = math.inf
            self.is_contradicted &= self._since(self._contradicted_at) < _LAPSE
        if not self._is_still:
            self._glance = glance(self._overlay, ir, vis)
        if check and check.is_telling and not self.is_contradicted:
            self._parallax.look_wide(self._overlay, check.ir, check.votes)

    def _is_against(self, check: Check) -> bool:
        before, time = self._fitted or (None, 0)
        is_sudden = min(self._doubt_since, self._time) - time < 2
        if before and is_sudden and check.has_lost_the_match_of(before):
            return True
        if self.is_contradicted:
            return check.questions
        is_in_doubt = self._doubt_since < math.inf
        return (check.questions and not check.is_telling) if is_in_doubt else check.contradicts

    def _remove_misfit(self, check: Check, ir: np.ndarray, vis: np.ndarray) -> bool:
        """Take out the drift of carrying, or a movement that went unseen. True if the rig moved."""
        better = check.better_rig()
        has_moved = self._since(self._followed_at) < 1.5
        if better and has_moved:  # What the rig was always out by is no drift.
            better = replace(better, homography=better.homography @ self._own_error)
        elif better and self._since(self._moved_at) > _SETTLING and not self._is_moving:
            is_small = self.rig.distance_to(better) < _MISFIT
            own_error = np.linalg.solve(better.homography, self.rig.homography)
            self._own_error = own_error if is_small else self._own_error
        if better is None or self.rig.distance_to(better) < (_SAME if has_moved else _MISFIT):
            self._misfit_since = math.inf
            return False
        self._misfit_since = min(self._misfit_since, self._time)
        is_unseen = self._since(self._lost_at) < 1 or not self._fitted
        if not (has_moved or is_unseen or self._since(self._misfit_since) > _LASTING):
            return False
        overlay = self._overlay.of(better)
        # A few dozen cells can agree by chance, but not the picture as a whole.
        fits = glance(overlay, ir, vis).likeness > (_LIKE if has_moved else 2 * _LIKE)
        if fits:
            self._jump_to(overlay, is_new=not has_moved)
        return fits

    def _doubt(self, ir: np.ndarray, vis: np.ndarray) -> bool:
        """Look for a better rig, and give up on this one in time. True if there is a new one."""
        self._doubt_since, self._contradicted_at = min(self._doubt_since, self._time), self._time
        before = self._overlay
        known = [each for each in (self._settled, self._first) if each is not before]
        scores = [glance(each, ir, vis).likeness for each in known]
        if known and max(scores) > max(2 * _LIKE, 2 * glance(before, ir, vis).likeness):
            self._jump_to(known[int(np.argmax(scores))])
            return True
        is_overdue = self._time < _SETTLING or self._since(self._doubt_since) > _PATIENCE
        has_jumped = self._doubt_since - 1 < self._lost_at
        self._is_questioned = False
        if is_overdue or has_jumped or not self._fitted:
            self._start_search(ir, vis)
            self._take_finding()
        if self._overlay is before and is_overdue:
            self.is_contradicted = True
            self._parallax = Parallax(self._parallax.baseline)
        return self._overlay is not before

    def _start_search(self, ir: np.ndarray, vis: np.ndarray) -> None:
        self._is_questioned = False
        if not self._finding and self._time >= self._next_search:
            self._finding = self._search(scene_of(self.rig, ir, vis, self._mask))
            self._next_search = self._time + self._pause
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _take_finding(self) -> None:
        if self._finding and self._finding.done():
            mapping, self._finding = self._finding.result(), None
            overlay = self._overlay.of(replace(self.rig, homography=mapping.homography))
            is_needed = self.is_guessed or self.rig.distance_to(overlay.rig) > _MISFIT
            if mapping.sure and overlay.is_usable and is_needed and not self._is_confirmed:
                self._jump_to(overlay)

    def _jump_to(self, overlay: Overlay, *, is_new: bool = True) -> None:
        if is_new:
            self._settled = overlay
            self.moves += 1
        self._overlay, self._carrier = overlay, None
        self.is_contradicted = self.is_guessed = False
        self._doubt_since = self._misfit_since = math.inf
        self._parallax = Parallax(self._parallax.baseline)

    @property
    def _time(self) -> float:
        return self._schedule.time

    def _since(self, time: float) -> float:
        return self._schedule.since(time)
