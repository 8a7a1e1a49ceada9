from shutil import which

import pytest

from streamfuse.pipeline.live import Live
from testbed.browser import Browser
from testbed.cameras import FakeCamera, quick_config, wait_for
from tests.clips import flat


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    if not which("chromium"):
        pytest.skip("needs Chromium")
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def tab(browser, tmp_path):
    """Its downloads go to `tmp_path`."""
    with browser.profile(tmp_path) as tab:
        yield tab


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("gate")


@pytest.fixture(scope="module")
def settings():
    """Of `live`, as YAML. A module overrides this with its own."""
    return "web: 0"


@pytest.fixture(scope="module")
def sources():
    return FakeCamera(9, flat(200, 96, 72), "<b>thermal</b>"), FakeCamera(10, flat(60, 96, 72))


@pytest.fixture(scope="module")
def live(browser, folder, settings, sources):
    (folder / "gate.yaml").write_text(settings)
    with Live(*sources, config=quick_config(folder / "gate.yaml")) as live:
        wait_for(lambda: live.status()["healthy"], 60, lambda: live.status()["problems"])
        yield live


@pytest.fixture
def page(tab, live):
    """The live page on a desktop, once it shows a picture."""
    tab.open(live.web_url)
    tab.wait_for_text("#badge", "Live")
    return tab
