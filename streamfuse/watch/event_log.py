"""From targets to events: a target that stays in a zone for long enough raises one."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from streamfuse.watch.event import Event, Phase
from streamfuse.watch.marks import snapshot
from streamfuse.watch.scene import Scene
from streamfuse.watch.target import Target
from streamfuse.watch.tracker import MEMORY_SECONDS

_UPDATE_SECONDS = 3.0
_ROUNDING = 1e-3


@dataclass
class _Stay:
    """A target in a zone."""

    start: float
    listed: float
    """When it was last among the targets, seen or not."""
    target: Target
    event: Event | None = None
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

    def update(self, scene: Scene, targets: Sequence[Target]) -> list[Event]:
        """The events that start, have news or end at this moment."""
        reports = []
        for target in targets:
            for zone in target.zones:
                # A target is listed only once it is sure, and its stay began before that.
                start = target.seen if target.id in self._known else target.since
                stay = self._stays.setdefault((target.id, zone), _Stay(start, scene.time, target))
                stay.listed, stay.target = scene.time, target
                if stay.event or target.seen - stay.start >= self._min_duration - _ROUNDING:
                    reports += self._follow(stay, zone, scene)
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

    def _follow(self, stay: _Stay, zone: str, scene: Scene) -> list[Event]:
        target, before = stay.target, stay.event
        if (merit := _merit(target, scene)) > stay.merit:
            stay.merit, stay.best = merit, (scene, target)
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
        stay.event = replace(
            event,
            kind=event.kind if target.kind == "warm" else target.kind,
            end=max(round(target.seen, 3), event.end),
            score=_higher(event.score, target.score),
            celsius=_higher(event.celsius, target.celsius),
        )
        if (
            before
            and stay.event.kind == before.kind
            and scene.time - stay.reported < _UPDATE_SECONDS
        ):
            return []
        stay.reported = scene.time
        return [self._report(stay, stay.event, "update" if before else "start")]

    def _end(self, stay: _Stay) -> list[Event]:
        return [self._report(stay, stay.event, "end")] if stay.event else []

    def _report(self, stay: _Stay, event: Event, phase: Phase) -> Event:
        if stay.best:
            (scene, target), stay.best = stay.best, None
            best = round(scene.time, 3)
            box, end = scene.in_output(target.box), max(event.end, best)
            picture = scene.picture()
            jpeg = snapshot(picture, target) if picture else event.snapshot
            event = replace(event, box=box, best=best, end=end, snapshot=jpeg)
        stay.event = replace(event, phase=phase)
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
    return max((each for each in (one, other) if each is not None), default=None)
