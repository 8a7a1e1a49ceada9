"""What the operator chooses is there again at the next start."""

import json

import pytest

from streamfuse.errors import StreamfuseError
from streamfuse.pipeline.live import Live
from testbed.cameras import free_port, quick_config, wait_for
from tests.clips import ListSink, textures, write_clip

VERSION_1 = {
    "version": 1,
    "choices": {
        "balance": {"value": 0.25, "configured": None},
        "colour": {"value": "palette", "configured": None},
    },
}


@pytest.fixture(autouse=True)
def _clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ir.mkv", "vis.mkv", "other.mkv"):
        write_clip(name, textures(6))


def start(ir="ir.mkv", vis="vis.mkv", **settings):
    config = quick_config(**{"align": "auto", "live": {"loop": True}, **settings})
    return Live(ir, vis, ListSink(), config=config)


def look(live):
    return live.status()["balance"], live.status()["colour"]


def test_a_saved_alignment_holds_at_the_next_start_with_no_rig_or_config():
    with start() as live:
        wait_for(lambda: live.status()["healthy"], 120)
        live.nudge(x=5)
        assert live.save_rig().name == "rig.yaml"
    with start() as live:
        wait_for(lambda: live.status()["healthy"], 120)
        assert live.status()["alignment"]["state"] == "rig"
    assert live.report.alignment["homography"][0] == [1, 0, 5]
    assert start(vis="other.mkv").status()["alignment"]["state"] == "searching"
    assert start(align="off").status()["alignment"]["state"] == "off"


def test_balance_and_colour_hold_until_the_settings_change():
    start().adjust(balance=0.8, colour="tint")
    assert look(start()) == (0.8, "tint")
    assert look(start(vis="other.mkv")) == (0.5, "natural")
    assert look(start(fusion={"balance": 0.5})) == (0.5, "tint")
    start(view={"colour": "grey"}).adjust(colour="palette")
    assert look(start(view={"colour": "grey"})) == (0.8, "palette")


def test_a_password_is_in_no_name_or_content(state_folder):
    port = free_port()

    def cameras(password):
        return [f"rtsp://guard:{password}@127.0.0.1:{port}/{path}" for path in ("ir", "vis")]

    start(*cameras("first-secret")).adjust(balance=0.9)
    (file,) = state_folder.rglob("*.*")
    assert "secret" not in file.name + file.read_text()
    assert look(start(*cameras("second-secret")))[0] == 0.9


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (json.dumps(VERSION_1), (0.25, "palette")),
        (json.dumps(VERSION_1)[:40], (0.5, "natural")),
        (json.dumps(VERSION_1).replace("0.25", "7"), (0.5, "natural")),
        (json.dumps({**VERSION_1, "version": 2}), (0.5, "natural")),
    ],
)
def test_a_stored_file_is_read_or_named(state_folder, caplog, content, expected):
    start().adjust(balance=1)
    next(state_folder.rglob("*.json")).write_text(content)
    assert look(start()) == expected
    assert ("cannot be read" in caplog.text) == (expected == (0.5, "natural"))


def test_a_choice_that_cannot_be_kept_still_holds(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMFUSE_STATE", str(tmp_path / "ir.mkv"))
    live = start()
    with pytest.raises(StreamfuseError, match="STREAMFUSE_STATE"):
        live.adjust(balance=0.7, colour="grey")
    assert look(live) == (0.7, "grey")
