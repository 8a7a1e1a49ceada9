from shutil import which
from urllib.parse import urlsplit

import pytest

from testbed.cameras import wait_for
from tests.page.proxy import tls_proxy
from tests.recordings import NOON, levels_in, write_segment

TOKEN = "s3cret+token/="


@pytest.fixture(scope="module")
def settings(folder):
    (folder / "token").write_text(TOKEN)
    write_segment(folder, NOON, [150] * 40)
    return "{web: {listen: 0, token_file: token}, record: {folder: ., name: gate}}"


@pytest.fixture
def address(live):
    return live.web_url.partition("?")[0]


def test_a_wrong_token_is_called_wrong_and_locks_nobody_out(tab, address):
    tab.open(address)
    tab.wait_for_text("#login", "needs its token")
    assert tab.text("#refusal") == ""
    tab.type("#token", "guess")
    tab.wait_for_text("#refusal", "wrong")
    assert tab.read("#token", "value") == "guess"
    assert "not live" not in tab.text("body").lower()

    tab.type("#token", "s3cret–token")
    tab.wait_for_text("#refusal", "long dash")
    tab.reload()
    tab.type("#token", f" {TOKEN} ")
    tab.wait_for_text("#badge", "Live")
    tab.reload()
    tab.wait_for_text("#badge", "Live")


def test_an_old_link_is_refused_in_its_own_tab_alone(tab, address):
    tab.open(f"{address}?token={TOKEN}")  # with a bare plus sign
    tab.wait_for_text("#badge", "Live")
    assert tab.evaluate("location.href") == address
    second = tab.another()
    second.open(f"{address}?token=old")
    second.wait_for_text("#refusal", "no longer valid")
    tab.reload()
    tab.wait_for_text("#badge", "Live")
    assert second.shows("#login")


def test_behind_a_tls_proxy_under_a_sub_path(tab, live, tmp_path):
    if not which("openssl"):
        pytest.skip("needs openssl")
    with tls_proxy(urlsplit(live.web_url).port, tmp_path) as (address, strays):
        tab.open(f"{address}?token={TOKEN}#at={NOON}")
        wait_for(lambda: tab.level("#video") == pytest.approx(156, abs=3))
        tab.click("#choose-clip")
        tab.click("#download")
        assert len(levels_in(wait_for(lambda: list(tmp_path.glob("*.mp4")))[0].read_bytes())) == 40
        tab.click("[value=grey]")
        tab.wait_for_text("#badge", "Live")
        wait_for(lambda: live.status()["colour"] == "grey")
        assert tab.evaluate("location.href").startswith(address)
    assert strays == []
