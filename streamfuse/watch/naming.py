"""When and where the detector looks, and the tracks of what it names."""

import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from streamfuse.config.watch import Kind
from streamfuse.watch.boxes import NO_BOXES, overlap, share_inside
from streamfuse.watch.detector import detect
from streamfuse.watch.model import Yolox
from streamfuse.watch.scene import Scene
from streamfuse.watch.tracker import Track, Tracker

_KINDS: tuple[Kind, Kind] = "person", "vehicle"
_TURN_SECONDS = 0.195
_IDLE_TURN_SECONDS = 1.0
"""For people who have stood still for a while, when nothing else moves."""
_MOVING_SHARE = 0.35
"""Of a vehicle's box. With less, it is parked and something else has passed it."""


class Naming:
    """With `waits`, each turn is finished at once. Otherwise it is collected later."""

    def __init__(self, model: Yolox, confidence: float, ids: Iterator[int], *, waits: bool) -> None:
        self._model = model
        self._confidence = confidence
        self._waits = waits
        self._tracker = Tracker(ids)
        self._thread = ThreadPoolExecutor(1, "streamfuse-detector")
        self._turn: tuple[float, Future[np.ndarray]] | None = None
        self._warm: dict[Track, np.ndarray] = {}
        """The warm tracks, with their boxes at the start of the turn."""
        self._first_turn = math.inf
        self._last_turn = -math.inf

    def __call__(self, scene: Scene, moved: np.ndarray | None, warm: list[Track]) -> list[Track]:
        """The tracks that are sure. `moved` is where something did, or None if nobody can tell."""
        self._collect()
        if self._turn is None:
            self._warm = {track: track.box_at(scene.time) for track in warm}
            self._begin(scene, moved)
            self._collect()
        return [
            track
            for track in self._tracker.tracks
            if track.sightings > 1 or track.carrier or track.since == self._first_turn
        ]

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    def _begin(self, scene: Scene, moved: np.ndarray | None) -> None:
        time, tracks = scene.time, self._tracker.tracks
        is_idle = moved is not None and not len(moved)
        is_idle = is_idle and all(time - track.moved > 2 for track in tracks)
        if time - self._last_turn < (_IDLE_TURN_SECONDS if is_idle else _TURN_SECONDS):
            return
        if self._first_turn == math.inf:  # Somebody may be standing there already.
            self._first_turn, moved = time, None
        people = np.array([t.box_at(time) for t in tracks if t.kind == "person"] or NO_BOXES)
        if moved is not None and not len(moved) and not len(people):
            self._tracker.update(NO_BOXES, time, [], [])
        else:
            self._last_turn = time
            self._turn = time, self._thread.submit(self._look, scene, moved, people)

    def _look(self, scene: Scene, moved: np.ndarray | None, people: np.ndarray) -> np.ndarray:
        if moved is None:
            return detect(self._model, scene, self._confidence / 2)
        regions = np.vstack([moved, people])
        rows = detect(self._model, scene, self._confidence / 2, regions)
        boxes = rows[:, None, :4]
        is_stirring = share_inside(boxes, regions).any(1)
        is_driving = share_inside(boxes, moved).sum(1) > _MOVING_SHARE
        return rows[np.where(rows[:, 5] == 0, is_stirring, is_driving)]

    def _collect(self) -> None:
        if self._turn and (self._waits or self._turn[1].done()):
            (time, result), self._turn = self._turn, None
            rows = result.result()
            kinds = [_KINDS[int(number)] for number in rows[:, 5]]
            self._tracker.update(rows[:, :4], time, kinds, rows[:, 4].tolist(), self._confidence)
            for track in self._tracker.tracks:
                if track.misses == 0:
                    track.carrier = self._carrier_of(track.box)

    def _carrier_of(self, box: np.ndarray) -> tuple[Track, np.ndarray] | None:
        overlaps = overlap(box, np.array([*self._warm.values()] or NO_BOXES))
        is_found = overlaps.max(initial=0) > 0.2
        return [*self._warm.items()][overlaps.argmax()] if is_found else None
