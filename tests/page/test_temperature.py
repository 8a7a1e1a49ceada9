import pytest

from testbed.browser import PHONE
from testbed.cameras import FakeCamera, Radiometric, wait_for


@pytest.fixture(scope="module")
def settings():
    return "{web: 0, thermal: {kelvin_per_count: 0.01}, temperature: {unit: F}}"


@pytest.fixture(scope="module")
def sources():
    return Radiometric(10), FakeCamera(10)


def test_the_pointer_and_a_tap_read_the_temperature(page):
    page.hover(page.point("#frame", 0.25))
    page.wait_for_text("#temperature", "68.0 °F")
    page.hover(page.point("#heading"))
    wait_for(lambda: not page.shows("#temperature"))
    page.resize(PHONE)
    page.click("#frame", 0.97, 0.03)
    page.wait_for_text("#temperature", "104.0 °F")
    label, frame = page.box("#temperature"), page.box("#frame")
    assert (label["top"] >= frame["top"], label["right"] <= frame["right"]) == (True, True)
