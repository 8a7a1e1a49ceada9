import json
import time

import pytest

from streamfuse.pipeline.live import Live
from streamfuse.watch.event import Event
from testbed.cameras import fetch, quick_config, wait_for
from tests.clips import textures, write_clip

DOOR = {"name": "<door>", "polygon": [[0, 0], [0.5, 0], [0.5, 1]]}
TREE = [[0.8, 0], [1, 0], [1, 0.2]]


@pytest.fixture
def start(tmp_path):
    clips = tmp_path / "ir.mkv", tmp_path / "vis.mkv"
    for seed, clip in enumerate(clips):
        write_clip(clip, textures(10, seed), fps=10)
    base = {"web": 0, "live": {"loop": True, "duration": 60}, "watch": True}
    return lambda **settings: Live(*clips, config=quick_config(**base | settings))


def read(live, path):
    return json.loads(fetch(live.web_url + path)[2])


def put_zones(live, **body):
    return fetch(live.web_url + "zones", body, method="PUT")


def zone_names(live):
    wait_for(lambda: live.report.frames, 60)
    return [zone["name"] for zone in read(live, "zones")["zones"]]


def test_an_event_is_announced_and_stands_on_the_timeline(start):
    now = time.time()
    event = Event(
        "e1", "camera", "warm", "all", 5, 8, (1, 2, 3, 4), 6, "update", now - 3, snapshot=b"J"
    )
    with start() as live:
        wait_for(lambda: live.report.frames, 60)
        before = read(live, "status")["events_changed"]
        live.lookout.store.save(event)
        assert read(live, "status")["events_changed"] != before
        (shown,) = read(live, "timeline")["events"]
        assert [shown[key] - now for key in ("start", "best", "end")] == pytest.approx([-3, -2, 0])
        assert shown["ongoing"]
        assert read(live, "events")["events"] == [shown]
        assert read(live, f"events?end={now - 10}")["events"] == []
        assert fetch(live.web_url + "events/e1.jpg")[2] == b"J"
        assert fetch(live.web_url + "events/e2.jpg")[0] == 404


def test_zones_are_kept_until_the_config_has_others(start):
    with start() as live:
        assert put_zones(live, zones=[], exclude=[TREE])[0] == 200
        assert put_zones(live, zones=[DOOR])[0] == 200
        assert (zone_names(live), read(live, "status")["zones_changed"]) == (["<door>"], 2)
    with start() as live:
        assert (zone_names(live), read(live, "zones")["exclude"]) == (["<door>"], [TREE])
    with start(watch={"zones": [{"name": "path"}]}) as live:
        assert zone_names(live) == ["path"]


def test_bad_zones_change_nothing(start):
    with start(watch={"zones": [DOOR]}) as live:
        for zones, cause in (
            ([DOOR, DOOR], b"two zones are named"),
            ([{"name": "a", "polygon": [[0, 0], [640, 0], [640, 512]]}], b"fractions"),
            (None, b"zones is empty"),
        ):
            code, _, text = put_zones(live, zones=zones)
            assert (code, cause in text) == (400, True)
        assert zone_names(live) == ["<door>"]


def test_a_camera_that_is_not_watched_says_so(start):
    with start(watch=None) as live:
        wait_for(lambda: live.report.frames, 60)
        assert not any(read(live, "status")["can"].values())
        assert read(live, "events") == {"events": []}
        code, _, text = put_zones(live, zones=[DOOR])
        assert (code, b"watch: true" in text) == (404, True)
