import time
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from streamfuse.watch.event import Event
from testbed.browser import DESKTOP, PHONE
from testbed.cameras import wait_for
from tests.clips import flat
from tests.recordings import write_segment

DOOR = "<img src=x> door"
RECORDED = int(time.time()) - 900
SNAPSHOT = cv2.imencode(".jpg", flat(90, 96, 72))[1].tobytes()


@pytest.fixture(scope="module")
def settings(folder):
    write_segment(folder, RECORDED, [60] * 100 + [200] * 100)
    zones = f"[{{name: '{DOOR}', polygon: [[0.1, 0.1], [0.4, 0.1], [0.4, 0.6]], kinds: [warm]}}]"
    # The time that the camera draws into its pictures would raise events of its own.
    watch = f"{{zones: {zones}, min_duration: 600}}"
    return f"{{web: 0, record: {{folder: ., name: gate}}, watch: {watch}}}"


def event(name, utc, phase="end"):
    return Event(name, "gate", "person", DOOR, 5, 8, (1, 2, 9, 9), 6, phase, utc, snapshot=SNAPSHOT)


def test_an_event_appears_as_it_happens_and_plays(page, live):
    page.wait_for_text("#zones", DOOR)
    going_on = event("recorded", RECORDED + 13, "start")
    live.lookout.store.save(going_on)
    for place in ("#happening", "#events"):
        page.wait_for_text(place, f"Person · {DOOR}")
    assert page.shows("#zones .active")
    assert not page.shows("main img")
    wait_for(lambda: page.level("#events canvas") == 90)
    page.set_network(offline=True)
    wait_for(lambda: page.text("#happening") == "" and "now" not in page.text("#events"))
    page.set_network()
    page.wait_for_text("#events", "now")
    live.lookout.store.save(replace(going_on, phase="end"))
    page.wait_for_text("#events", "3 s")
    assert page.text("#happening") == ""

    for chosen in ("#events button", "#marks div"):
        wait_for(partial(page.shows, chosen))
        page.stroke([page.point(chosen)])
        wait_for(lambda: page.level("#video") > 200)
        page.click("#go-live")

    # In a gap. One from before all footage would expire.
    live.lookout.store.save(event("missed", RECORDED + 300))
    wait_for(partial(page.shows, "#events li + li"))
    page.click("#events button")
    page.wait_for_text("#event-picture", "It was not recorded.")
    assert page.level("#event-picture canvas") == 90


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["mouse", "touch"])
def test_a_zone_is_drawn_reshaped_and_deleted(page, live, screen):
    def zones():
        return {zone.name: zone for zone in live.lookout.settings.zones}

    corners = np.array([[0.5, 0.3], [0.9, 0.3], [0.9, 0.9]])
    page.resize(screen)
    page.click("#zones-panel summary")
    page.click("#add-zone")
    page.click("#save-zones")
    page.wait_for_text("#note", "at least three corners")
    for corner in corners:
        page.click("#zones", *corner)
    page.type("#zone-list li + li input", DOOR)
    page.click("#save-zones")
    page.wait_for_text("#note", "two zones are named")
    page.type("#zone-list li + li input", "path")
    page.click("#save-zones")
    page.wait_for_text("#note", "saved")
    assert np.array(zones()["path"].polygon) == pytest.approx(corners, abs=0.01)

    page.click("#zone-list li + li .edit")
    page.drag(page.point("#zones", *corners[2]), page.point("#zones", 0.7, 0.6))
    page.click("#save-zones")
    wait_for(lambda: zones()["path"].polygon[2] == pytest.approx((0.7, 0.6), abs=0.01))
    page.wait_for_text("#zone-count", "2")
    page.click("#zone-list li + li [aria-label=Delete]")
    page.click("#save-zones")
    wait_for(lambda: list(zones()) == [DOOR])
    assert zones()[DOOR].kinds == ("warm",)
