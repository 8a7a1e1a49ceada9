import json

import pytest

from streamfuse.pipeline.live import Live
from testbed.cameras import FakeCamera, Radiometric, fetch, quick_config, wait_for


def read(live, path):
    return json.loads(fetch(live.web_url + path)[2])


def test_a_point_of_the_picture_has_its_degrees():
    config = quick_config(web=0, thermal={"kelvin_per_count": 0.01}, temperature={"unit": "F"})
    with Live(Radiometric(), FakeCamera(), config=config) as live:
        left = wait_for(lambda: read(live, "temperature?x=0.2&y=0.5")["celsius"], 60)
        assert left == pytest.approx(20)
        assert read(live, "temperature?x=1&y=1") == {"celsius": pytest.approx(40), "unit": "F"}
        assert read(live, "status")["can"]["temperature"]
        assert fetch(live.web_url + "temperature?x=48&y=32")[0] == 400


def test_a_plain_picture_has_none():
    with Live(FakeCamera(), FakeCamera(), config=quick_config(web=0)) as live:
        wait_for(lambda: live.status()["healthy"], 60)
        assert read(live, "temperature?x=0.5&y=0.5")["celsius"] is None
        assert not read(live, "status")["can"]["temperature"]
