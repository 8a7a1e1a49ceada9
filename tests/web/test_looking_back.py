import json
import time

import pytest

from streamfuse.pipeline.live import Live
from streamfuse.web import access
from testbed.cameras import FakeCamera, fetch, quick_config, wait_for
from tests.recordings import NOON, levels_in, write_segment

TOKEN = "a+b"
LEVELS = list(range(40, 200, 2))


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for start, levels in ((0, LEVELS[:40]), (4, LEVELS[40:]), (60, [220] * 20)):
        write_segment(folder, NOON + start, levels)
    others = write_segment(folder, NOON + 30, [20] * 20, name="gate_2")
    (folder / "gate_2026-03-01_12-00-40Z_fused.mp4").symlink_to(others)
    (folder / "token").write_text(TOKEN)
    config = quick_config(
        web={"listen": 0, "token_file": folder / "token"},
        record={"folder": folder, "name": "gate"},
    )
    with Live(FakeCamera(), FakeCamera(), config=config) as live:
        wait_for(lambda: live.status()["healthy"], 60)
        yield live


def ask(live, path, body=None, token=TOKEN):
    url = f"{live.web_url.partition('?')[0]}cameras/gate/{path}"
    return fetch(url, body, Authorization=f"Bearer {token}")


def test_the_timeline_has_only_this_recorders_footage(live):
    timeline = json.loads(ask(live, f"timeline?start={NOON - 9}&end={NOON + 99}")[2])
    assert timeline["first"] == NOON
    assert timeline["spans"] == [[NOON, NOON + 8], [NOON + 60, NOON + 62]]


def test_pieces_follow_each_other_across_segments_and_gaps(live):
    levels, query = [], f"at={NOON + 1.5}"
    for _ in range(3):
        _, headers, content = ask(live, f"piece.mp4?{query}")
        levels += levels_in(content)
        query = f"after={headers['X-Bookmark']}"
    assert levels == pytest.approx(LEVELS[10:] + [220] * 20, abs=1)
    assert float(headers["X-Start"]) == NOON + 60


def test_the_open_segment_can_be_played(live):
    now = time.time()
    headers = wait_for(lambda: (answer := ask(live, f"piece.mp4?at={now}"))[0] == 200 and answer)[1]
    assert float(headers["X-Start"]) == pytest.approx(now, abs=3)
    assert ask(live, f"piece.mp4?at={now + 1000}")[0] == 204


def test_a_clips_link_opens_that_clip_alone_and_not_for_long(live, monkeypatch):
    span = {"start": NOON + 2, "end": NOON + 6}
    link = json.loads(ask(live, "clip", span)[2])["url"]
    assert TOKEN not in link
    code, headers, content = ask(live, link, token="")
    assert (code, levels_in(content)) == (200, pytest.approx(LEVELS[20:60], abs=1))
    assert "gate_2026-03-01_12-00-02Z.mp4" in headers["Content-Disposition"]
    for other in (link.replace("end=1", "end=2"), link.replace("clip.mp4", "piece.mp4")):
        assert ask(live, other, token="")[0] == 401
    monkeypatch.setattr(access, "_TICKET_SECONDS", -1)
    assert ask(live, json.loads(ask(live, "clip", span)[2])["url"], token="")[0] == 401


def test_a_clip_that_is_asked_for_from_a_gap_is_named_after_its_footage(live):
    headers = ask(live, f"clip.mp4?start={NOON + 20}&end={NOON + 62}")[1]
    assert "gate_2026-03-01_12-01-00Z.mp4" in headers["Content-Disposition"]


@pytest.mark.parametrize("path", ["timeline", "piece.mp4", "clip.mp4", "stream.ts"])
def test_the_token_is_needed(live, path):
    assert ask(live, path, token="wrong")[0] == 401


def test_a_plus_typed_into_a_link_is_a_plus(live):
    assert ask(live, f"timeline?token={TOKEN}", token="")[0] == 200


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("timeline?start=yesterday", "start is 'yesterday'"),
        ("piece.mp4?at=nan", "at is 'nan'"),
        ("piece.mp4?after=1", "bookmark"),
        ("clip.mp4?start=5", "end is missing"),
        ("clip.mp4?start=5&end=4", "end after its start"),
        ("clip.mp4?start=5&end=6", "Nothing was recorded"),
    ],
)
def test_a_bad_request_is_explained(live, path, cause):
    code, _, text = ask(live, path)
    assert (code, cause in text.decode()) == (400, True)
