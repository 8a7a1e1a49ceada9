from datetime import UTC, datetime

import pytest

from testbed.browser import DESKTOP, PHONE
from testbed.cameras import wait_for
from tests.recordings import NOON, levels_in, write_segment

FIRST, SECOND, AFTER_THE_GAP = 60, 120, 200


@pytest.fixture(scope="module")
def settings(folder):
    write_segment(folder, NOON, [FIRST] * 100)
    write_segment(folder, NOON + 10, [SECOND] * 10)
    write_segment(folder, NOON + 50, [AFTER_THE_GAP] * 100, size=(160, 90))
    write_segment(folder, NOON + 3600, [FIRST] * 380 + [SECOND] * 100)
    return "{web: 0, record: {folder: ., name: gate}}"


def shown(luma):
    return pytest.approx((luma - 16) * 255 / 219, abs=4)


def wait_until_it_plays(page, luma):
    wait_for(lambda: page.level("#video") == shown(luma))


def typed(moment):
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S")


@pytest.fixture
def noon(page):
    """The timeline shows two minutes about noon, as a viewer two hours east of UTC asks for."""
    page.call("Emulation.setTimezoneOverride", timezoneId="Europe/Athens")
    page.choose("#length", "120")
    page.choose("#go-to", typed(NOON + 2 * 3600 + 5))
    wait_until_it_plays(page, FIRST)
    page.wait_for("spans.querySelectorAll(':not(.future)').length == 2")
    return page


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_click_plays_across_segments_gaps_and_sizes(noon, screen):
    noon.resize(screen)
    noon.reveal("#track")
    noon.stroke([noon.point("#spans div", 0.85)])
    wait_until_it_plays(noon, SECOND)
    assert noon.text("#badge") == "Playback"
    wait_until_it_plays(noon, AFTER_THE_GAP)
    noon.wait_for_text("#playing-time", ":00:5")
    noon.click("#go-live")
    noon.wait_for_text("#badge", "Live")


def test_a_gap_is_explained_and_a_reload_keeps_the_time(noon):
    noon.click("#track", 0.7)
    noon.wait_for_text("#note", "Nothing was recorded at that time")
    noon.reload()
    wait_until_it_plays(noon, AFTER_THE_GAP)


def test_a_dragged_stretch_is_downloaded(noon, tmp_path):
    noon.click("#choose-clip")
    noon.drag(noon.point("#spans div + div", 0.45), noon.point("#spans div", 0.5))
    noon.click("#download")
    levels = levels_in(wait_for(lambda: list(tmp_path.glob("gate_*.mp4")))[0].read_bytes())
    expected = [FIRST] * 50 + [SECOND] * 10 + [AFTER_THE_GAP] * 50
    assert levels == pytest.approx(expected, abs=1)
    noon.drag(noon.point("#track", 0.1), noon.point("#track", 0.2))
    noon.click("#download")
    noon.wait_for_text("#note", "Nothing was recorded")


def test_playback_follows_the_open_segment(page, live):
    wait_for(lambda: live.status()["uptime"] > 6)
    page.choose("#length", "120")
    page.click("#track", 0.998)
    page.wait_for("video.currentTime > 0 && !video.paused")
    page.wait_for(f"video.currentTime > {page.evaluate('video.buffered.end(0)')}")
    assert page.text("#badge") == "Playback"


def test_fast_playback_lets_go_of_what_it_has_shown(page):
    page.call("Emulation.setTimezoneOverride", timezoneId="UTC")
    page.choose("#go-to", typed(NOON + 3600))
    wait_until_it_plays(page, FIRST)
    page.click("#pause")
    page.wait_for_text("#pause", "Play")
    for speed in ("2×", "4×", "8×"):
        page.click("#speed")
        page.wait_for_text("#speed", speed)
    # The page notes the picture itself, as it may be over between two looks from here.
    page.evaluate("""window.levels = [];
        video.addEventListener("timeupdate", () => {
            const context = new OffscreenCanvas(1, 1).getContext("2d");
            context.drawImage(video, 0, 0, 1, 1);
            levels.push(context.getImageData(0, 0, 1, 1).data[1]);
        })""")
    page.click("#pause")
    wait_for(lambda: shown(SECOND) in page.evaluate("levels"), 60)
    page.wait_for("video.buffered.start(0) > 0")
