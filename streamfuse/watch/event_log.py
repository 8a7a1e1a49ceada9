"""From targets to events: a target that stays in a zone for long enough raises one."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from streamfuse.config.watch import Kind
from streamfuse.watch.event import Event, Phase
from streamfuse.watch.marks import snapshot
from streamfuse.watch.scene import Scene
from streamfuse.watch.target import Target
from streamfuse.watch.tracker import MEMORY_SECONDS

_UPDATE_SECONDS = 3.0
_ROUNDING = 1e-3
_BETTER = 1.25
"""The factor by which a view must beat the one that was reported, to be worth a new snapshot."""


@dataclass
class _Stay:
    """A target in a zone."""

    start: float
    listed: float
    """When it was last among the targets, seen or not."""
    target: Target
    event: Event | None = None
    """As it was last reported. The next four are as they stand now."""
    kind: Kind = "warm"
    end: float = 0
    score: float | None = None
    celsius: float | None = None
    reported: float = 0
    merit: float = -1
    best: tuple[Scene, Target] | None = None
    """A better view than the one that was last reported."""


class EventLog:
    def __init__(self, camera: str, min_duration: float) -> None:
        self._camera = camera
        self._min_duration = min_duration
        self._stays: dict[tuple[int, str], _Stay] = {}
        self._known: set[int] = set()
        self._picture_of = lru_cache(1)(Scene.picture)

    def update(self, scene: Scene, targets: Sequence[Target]) -> list[Event]:
        """The events that start, have news or end at this moment."""
        reports = []
        for target in targets:
            for zone in target.zones:
                # A target is listed only once it is sure, and its stay began before that.
                start = target.seen if target.id in self._known else target.since
                stay = self._stays.setdefault((target.id, zone), _Stay(start, scene.time, target))
                is_new = target is not stay.target or stay.event is None
                stay.listed, stay.target = scene.time, target
                if stay.event or target.seen - stay.start >= self._min_duration - _ROUNDING:
                    reports += self._follow(stay, zone, scene, is_new)
        self._known = {target.id for target in targets} | {key[0] for key in self._stays}
        for key, stay in list(self._stays.items()):
            patience = (
                MEMORY_SECONDS if stay.event else min(MEMORY_SECONDS, stay.listed - stay.start)
            )
            if scene.time - stay.listed > max(patience, 0):
                reports += self._end(self._stays.pop(key))
        return reports

    def end_all(self) -> list[Event]:
        stays, self._stays = self._stays.values(), {}
        self._known = set()
        return [event for stay in stays for event in self._end(stay)]

    def _follow(self, stay: _Stay, zone: str, scene: Scene, is_new: bool) -> list[Event]:
        target, before = stay.target, stay.event
        if is_new and (merit := _merit(target, scene)) > stay.merit:
            stay.merit, stay.best = merit, (scene, target)
        stay.kind = stay.kind if target.kind == "warm" else target.kind
        stay.score = _higher(stay.score, target.score)
        stay.celsius = _higher(stay.celsius, target.celsius)
        stay.end = max(stay.end, target.seen)
        if before and stay.kind == before.kind and scene.time - stay.reported < _UPDATE_SECONDS:
            return []
        start = round(max(stay.start, 0), 3)
        event = before or Event(
            secrets.token_hex(8),
            self._camera,
            target.kind,
            zone,
            start,
            start,
            target.box,
            start,
            utc=None if scene.utc is None else scene.utc - scene.time + start,
        )
        stay.reported = scene.time
        return [self._report(stay, event, "update" if before else "start")]

    def _end(self, stay: _Stay) -> list[Event]:
        return [self._report(stay, stay.event, "end")] if stay.event else []

    def _report(self, stay: _Stay, event: Event, phase: Phase) -> Event:
        end = max(round(stay.end, 3), event.end)
        if stay.best:
            (scene, target), stay.best = stay.best, None
            stay.merit *= _BETTER if target.celsius is None else 1
            best = round(scene.time, 3)
            box, end = scene.in_output(target).box, max(end, best)
            picture = self._picture_of(scene)
            jpeg = snapshot(picture, target, scene.size[0]) if picture else event.snapshot
            event = replace(event, box=box, best=best, snapshot=jpeg)
        stay.event = replace(
            event, phase=phase, kind=stay.kind, end=end, score=stay.score, celsius=stay.celsius
        )
        return stay.event


def _merit(target: Target, scene: Scene) -> float:
    """A target shows best when it is hottest, or else large, whole, named and just seen."""
    if target.celsius is not None:
        return target.celsius + 273
    x, y, width, height = target.box
    is_cut = min(x, y, scene.size[0] - x - width, scene.size[1] - y - height) < 3
    is_stale = scene.time - target.seen > 0.15
    doubts = int(is_cut) + int(is_stale) + int(scene.fused is None)
    return height * (1 + 4 * (target.score or 0)) * 0.3**doubts


def _higher(one: float | None, other: float | None) -> float | None:
    return other if one is None or (other is not None and other > one) else one
