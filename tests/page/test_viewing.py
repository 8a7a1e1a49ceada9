import cv2
import pytest

from streamfuse.sinks import recorder
from streamfuse.web.pictures import Pictures
from testbed.browser import DESKTOP, PHONE, PHONE_ON_ITS_SIDE, Screen
from testbed.cameras import wait_for

SCREENS = [DESKTOP, PHONE, PHONE_ON_ITS_SIDE, Screen(320, 568, True), Screen(820, 1100, True)]


@pytest.fixture(scope="module")
def settings():
    return "{web: 0, record: {folder: recordings, name: gate, segment_seconds: 1}}"


def test_the_whole_picture_stays_in_view_on_every_screen(page):
    page.click("#alignment-panel summary")
    for screen in SCREENS:
        page.resize(screen)
        for control in ("#save", "#balance", "#track"):
            page.read(control, "scrollIntoView({block: 'nearest'})")
            for part in (control, "#frame", "#fullscreen"):
                assert page.is_in_view(part), (screen, control, part)
        assert page.evaluate("document.documentElement.scrollWidth") <= screen.width
        assert page.read("#views", "scrollWidth") <= page.read("#views", "clientWidth")
        assert page.box("#frame")["width"] > min(screen[:2]) * 0.7


def test_the_wipe_is_labelled_and_outlasts_a_reload(page):
    page.resize(PHONE)
    page.click("[value=wipe]")
    page.wait_for_text("#wiping", "Thermal\nVisible")
    assert (page.level("#picture", 0.4), page.level("#picture", 0.6)) == (200, 60)
    page.drag(page.point("#wiping", 0.5), page.point("#wiping", 0.8))
    page.reload()
    wait_for(lambda: (page.level("#picture", 0.7), page.level("#picture", 0.9)) == (200, 60))
    assert page.text("#views [aria-pressed=true]") == "Wipe"


def test_full_screen_keeps_warnings_and_controls(page, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_RETRY_SECONDS", 0.2)
    lamp = "getComputedStyle(recording, '::before').backgroundColor"
    healthy = page.evaluate(lamp)
    page.click("#fullscreen")
    page.wait_for("document.fullscreenElement !== null")
    assert not page.shows("aside")
    page.click("[value=thermal]")
    wait_for(lambda: page.level("#picture") == 200)
    page.click("#snapshot")
    assert cv2.imread(wait_for(lambda: list(tmp_path.glob("gate_*Z.jpg")))[0]).shape == (72, 96, 3)

    recordings = folder / "recordings"
    recordings.rename(folder / "moved")
    recordings.touch()  # Root could still write to a folder that is only read-only.
    try:
        page.wait_for_text("#problems", "recordings")
        assert page.is_in_view("#problems")
        page.click("#fullscreen")
        page.wait_for_text("#recording", "fault")
        assert page.evaluate(lamp) != healthy
    finally:
        recordings.unlink()
    page.wait_for_text("#badge", "Live")


def test_a_lost_camera_is_named_as_text(page, sources):
    sources[0].is_plugged = False
    page.wait_for_text("#problems", "<b>thermal</b> is unplugged")
    wait_for(lambda: page.read("#thermal-lamp", "dataset.tone") == "bad")
    sources[0].is_plugged = True
    page.wait_for_text("#badge", "Live")


def test_a_picture_that_stands_still_is_not_called_live(page, monkeypatch):
    with monkeypatch.context() as patch:  # The server still answers, with no new picture.
        patch.setattr(Pictures, "offer", lambda *_: None)
        page.wait_for_text("#stalled", "NOT LIVE")
        page.click("#snapshot")
        page.wait_for_text("#note", "no current picture")
    page.wait_for_text("#badge", "Live")
    assert not page.shows("#stalled")
