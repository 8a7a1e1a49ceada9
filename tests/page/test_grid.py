from contextlib import suppress

import pytest

from streamfuse.camera_log import CAMERA
from streamfuse.errors import StreamfuseError
from streamfuse.pipeline.live import Site
from streamfuse.pipeline.stages.compose import Compose
from testbed.browser import PHONE
from testbed.cameras import quick_config, wait_for
from tests.clips import flat, write_clip

SITE = """
web: 0
live: {loop: true}
cameras:
  gate: {ir: ir.mkv, vis: gate.mkv, record: kept}
  yard: {ir: ir.mkv, vis: yard.mkv}
"""
GATE, YARD = (f".tile[href$={name}]" for name in ("gate", "yard"))


@pytest.fixture(scope="module")
def site(browser, folder):
    for name, level in (("ir.mkv", 50), ("gate.mkv", 50), ("yard.mkv", 200)):
        write_clip(folder / name, [flat(level + step % 2, 96, 72) for step in range(10)], fps=10)
    (folder / "site.yaml").write_text(SITE)
    # The second test leaves a camera stopped, which the site reports when it ends.
    with suppress(StreamfuseError), Site(quick_config(folder / "site.yaml")) as site:
        yield site


def test_each_camera_has_a_tile_and_a_screen_of_its_own(tab, site):
    tab.open(site.web_url, PHONE)
    wait_for(lambda: tab.text("#badge") == "All 2 are live", 60)
    wait_for(lambda: tab.level(f"{YARD} canvas") > tab.level(f"{GATE} canvas") + 50 > 50)
    assert (tab.text(f"{GATE} .recording"), tab.text(f"{YARD} .recording")) == ("Recording", "")
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE.width

    tab.click(YARD)
    tab.click("[value=grey]")
    tab.reload()
    tab.wait_for_text("#colours [aria-pressed=true]", "Grey")
    assert (tab.text("#heading"), tab.shows("#timeline")) == ("yard", False)
    tab.click("#all")
    tab.click(GATE)
    tab.wait_for_text("#colours [aria-pressed=true]", "Natural")
    assert (tab.text("#heading"), tab.shows("#timeline")) == ("gate", True)


def test_a_cameras_own_address_opens_its_screen(tab, site):
    tab.open(f"{site.web_url}cameras/yard/")
    tab.wait_for_text("#heading", "yard")


def test_a_stopped_camera_shows_why_beside_the_others(tab, site, monkeypatch):
    tab.open(site.web_url)
    wait_for(lambda: tab.text("#badge") == "All 2 are live", 60)
    compose = Compose.__call__

    def crash_at_the_gate(self, sample):
        if CAMERA.get() == "gate":
            raise StreamfuseError("<i>Broken</i>.")
        return compose(self, sample)

    monkeypatch.setattr(Compose, "__call__", crash_at_the_gate)
    tab.wait_for_text(f"{GATE} .state", "Stopped")
    assert "<i>Broken</i>." in tab.text(f"{GATE} .problem")
    assert (tab.text(f"{YARD} .state"), tab.text("#badge")) == ("Live", "1 of 2 needs attention")
    tab.click(GATE)
    tab.click("[value=grey]")
    tab.wait_for_text("#note", "This camera is stopped.")
    assert tab.shows("#timeline")
    assert "Reconnecting" not in tab.text("#stalled")
    tab.click("#all")
    tab.click(YARD)
    assert tab.text("#note") == ""
