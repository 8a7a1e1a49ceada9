import numpy as np
import pytest

from streamfuse.pipeline import load_config
from testbed.browser import PHONE
from testbed.cameras import wait_for


@pytest.fixture(scope="module")
def settings():
    return "# The gate\nweb: 0\n"


@pytest.fixture(autouse=True)
def _even_balance(live):
    live.adjust(balance=0.5)


def test_a_finger_scrolls_past_the_slider_and_slides_along_it(page, live):
    page.resize(PHONE)
    page.click("#alignment-panel summary")
    page.evaluate("scrollTo(0, 0)")
    start = page.point("#balance", 0.85)
    page.drag(start, start + np.array([-6, -120]))
    page.wait_for("scrollY > 50")
    page.click("[value=tint]")
    wait_for(lambda: live.status()["colour"] == "tint")  # Commands arrive in order.
    assert (live.status()["balance"], page.read("#balance", "value")) == (0.5, "0.5")

    page.reveal("#balance")
    page.drag(page.point("#balance"), page.point("#balance", 0.99))
    wait_for(lambda: live.status()["balance"] == 1)
    page.click("#balance", 0.01)
    wait_for(lambda: live.status()["balance"] == 0)


def test_every_key_press_counts_on_a_slow_link(page, live):
    page.set_network(latency=0.15)
    page.read("#balance", "focus()")
    for presses in range(1, 9):
        page.press("ArrowRight")
        due = page.evaluate("performance.now()") + 110
        while page.evaluate("performance.now()") < due:
            assert page.read("#balance", "valueAsNumber") == pytest.approx(0.5 + 0.05 * presses)
    wait_for(lambda: live.status()["balance"] == 0.9)
    live.adjust(balance=0.2)  # another viewer
    page.wait_for_text("#balance-value", "0.20")


def test_without_a_connection_nothing_looks_well(page, live):
    page.set_network(offline=True)
    page.wait_for_text("#problems", "no connection")
    assert not page.shows(".lamp[data-tone=good]:not(#badge)")
    page.click("#balance", 0.9)
    page.wait_for_text("#note", "There is no connection to the server.")
    page.wait_for("balance.value == 0.5")
    page.set_network()
    wait_for(lambda: page.text("#note") == page.text("#problems") == "")
    assert live.status()["balance"] == 0.5


def test_undo_takes_back_one_nudge(page, folder):
    page.click("#alignment-panel summary")
    for _ in range(5):
        page.click("[data-x='1']")
    page.click("#undo")
    page.click("#save")
    page.wait_for_text("#note", "Saved to")
    assert load_config(folder / "gate.yaml").align.homography[0] == (1, 0, 4)
    assert (folder / "gate.yaml").read_text().startswith("# The gate\nweb: 0")
    page.wait_for_text("#alignment-meaning", "which is called a rig")
