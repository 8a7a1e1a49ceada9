"""One camera's targets, from warm movers, the detector and temperatures together."""

from itertools import compress, count

import numpy as np

from streamfuse.config.watch import WatchSettings
from streamfuse.watch.boxes import NO_BOXES, areas, clipped, in_pixels, overlap, share_inside, sizes
from streamfuse.watch.hot_spots import HotSpots
from streamfuse.watch.model import Yolox
from streamfuse.watch.movers import MoverFinder, View
from streamfuse.watch.naming import Naming
from streamfuse.watch.scene import Scene
from streamfuse.watch.target import Target
from streamfuse.watch.tracker import Track, Tracker
from streamfuse.watch.zones import Zones

_SURE_SECONDS = 0.2
"""How long a warm thing lasts before it is a target."""
_LOOK_SECONDS = 0.045
"""The least time between two looks. The tracker carries boxes through the frames between."""
_OUTAGE_SECONDS = 2.0
"""For so long, targets outlast a thermal picture that is missing."""


class Watcher:
    """Call it with each scene in order. Its boxes are in the fused picture's pixels.

    With `waits` false, the detector never holds a call up.
    """

    def __init__(
        self, settings: WatchSettings, model: Yolox | None = None, *, waits: bool = True
    ) -> None:
        self.zones = Zones(settings.zones, settings.exclude)
        self.view: View = "steady"
        self._settings = settings
        self._ids = ids = count(1)
        self._finder = MoverFinder(settings.forget_after, finds_cool=model is not None)
        self._warm = Tracker(ids)
        self._naming = model and Naming(model, settings.confidence, ids, waits=waits)
        self._hot_spots = HotSpots(settings.hot, ids)
        self._thermal: np.ndarray | None = None
        self._moved: np.ndarray | None = None
        self._hot: list[Target] = []
        self._listed: list[Target] = []
        self._looked = -np.inf
        self._distinct: set[Track] = set()
        self._named: set[Track] = set()

    @property
    def needs_degrees(self) -> bool:
        return bool(self._hot_spots.limits(self.zones))

    @property
    def deaf_zones(self) -> list[str]:
        """Those whose kinds of target are never found with these settings."""
        found = {"warm", "person", "vehicle"} if self._naming else {"warm"}
        limits, zones = self._hot_spots.limits(self.zones), self.zones.zones
        return [z.name for z in zones if found.isdisjoint(z.kinds) and z.name not in limits]

    @property
    def has_thermal(self) -> bool:
        return self._thermal is not None

    def __call__(self, scene: Scene) -> list[Target]:
        pause = _LOOK_SECONDS if scene.thermal is not None else _OUTAGE_SECONDS
        if scene.thermal is not self._thermal and scene.time - self._looked >= pause:
            self._thermal, self._looked = scene.thermal, scene.time
            self._follow_warm(scene)
            self._hot = self._hot_spots(scene, self.zones)
        elif scene.is_unseen and scene.thermal is not None:  # No box need glide between looks.
            return self._listed
        sure = min(_SURE_SECONDS, self._settings.min_duration) - 1e-3
        tracks = [track for track in self._warm.tracks if track.seen - track.since >= sure]
        tracks = [track for track in tracks if track.has_travelled or track in self._distinct]
        is_held = self.view == "blind"
        tracks = [track for track in tracks if is_held or track.is_in_sight(scene.time)]
        if self._naming:
            named = self._naming(scene, self._moved, self._warm.tracks)
            tracks = self._with_named(tracks, named, scene.time)
        self._listed = [*self._targets(tracks, scene), *self._hot]
        return self._listed

    def close(self) -> None:
        if self._naming:
            self._naming.close()

    def _follow_warm(self, scene: Scene) -> None:
        movers = None if scene.thermal is None else self._finder(scene.thermal, scene.time)
        self.view, self._moved = movers.view if movers else "blind", None
        if movers and movers.view == "steady":
            warm = self._worth_following(movers.warm, scene)
            self._moved = np.vstack([warm, self._worth_following(movers.cool, scene)])
            self._warm.update(warm, scene.time)
            distinct = scene.boxes_from_thermal(movers.distinct)
            tracks = self._warm.tracks
            boxes = np.array([track.box for track in tracks] or NO_BOXES)
            hold_one = (share_inside(boxes[:, None], distinct) > 0.9).any(1)
            self._distinct = self._distinct.intersection(tracks).union(compress(tracks, hold_one))
        else:
            # Only a shutter, or a moment of doubt, is waited out, and only by established targets.
            is_brief = movers is not None and movers.view == "blind"
            tracks = self._warm.tracks if is_brief else []
            self._warm.tracks = [track for track in tracks if track.seen - track.since > 0.5]

    def _worth_following(self, boxes: np.ndarray, scene: Scene) -> np.ndarray:
        boxes = clipped(scene.boxes_from_thermal(boxes), scene.size)
        return boxes[self._count(boxes, scene)]

    def _count(self, boxes: np.ndarray, scene: Scene) -> np.ndarray:
        sides = sizes(boxes)
        are_large = (sides.min(1) > 0) & (sides.max(1) >= self._settings.min_size)
        return are_large & ~self.zones.excludes(boxes, scene.size)

    def _with_named(self, warm: list[Track], named: list[Track], time: float) -> list[Track]:
        """A named track takes over the warm one at its place, so that the event goes on."""
        for track in named:
            if track not in self._named:
                taken = {each.id for each in named}
                free = [each for each in warm if each.id not in taken]
                overlaps = [overlap(each.box_at(time), track.box_at(time)) for each in free]
                if max(overlaps, default=0) > 0.1:
                    track.id = free[int(np.argmax(overlaps))].id
        self._named = set(named)
        named = [track for track in named if track.is_in_sight(time)]
        boxes = np.array([track.box_at(time) for track in named] or NO_BOXES)
        unnamed = []
        for track in warm:
            box = track.box_at(time)
            holds_one = (share_inside(boxes, box) > 0.7) & (areas(boxes) > 0.15 * areas(box))
            if share_inside(box, boxes).sum() < 0.3 and not holds_one.any():
                if any(track.id == each.id for each in named):  # The two have parted.
                    track.id, track.since = next(self._ids), track.seen
                unnamed.append(track)
        return named + unnamed

    def _targets(self, tracks: list[Track], scene: Scene) -> list[Target]:
        if not tracks:
            return []
        boxes = clipped(np.array([track.steady_box(scene.time) for track in tracks]), scene.size)
        zones = self.zones.holding(boxes, [track.kind for track in tracks], scene.size)
        each = zip(tracks, boxes, zones, self._count(boxes, scene), strict=True)
        return [
            Target(
                track.id,
                track.kind,
                in_pixels(box),
                names,
                track.since,
                track.seen,
                track.score and round(track.score, 3),
            )
            for track, box, names, counts in each
            if counts
        ]
