"""An alignment that the scene does not confirm is never passed off as a checked one."""

import json
import logging

import pytest

from streamfuse.batch import fuse_batch
from streamfuse.pipeline import fuse_streams
from tests.clips import texture, textures, write_clip, write_image

CONFIG = {"preset": "fast", "threads": 1}
SIZE = 160, 120
DOUBT = "the scene does not confirm"


@pytest.fixture(autouse=True)
def stills(tmp_path, monkeypatch):
    """Only the two pictures named `odd` show different scenes."""
    monkeypatch.chdir(tmp_path)
    for name, ir, vis in (("even", 0, 0), ("odd", 1, 2), ("same", 3, 3)):
        write_image(tmp_path / f"ir/{name}.png", texture(ir, *SIZE))
        write_image(tmp_path / f"vis/{name}.png", texture(vis, *SIZE))


def warnings(caplog):
    return [each.getMessage() for each in caplog.records if each.levelno >= logging.WARNING]


@pytest.mark.parametrize(("name", "is_confirmed"), [("odd", False), ("same", True)])
def test_the_report_of_one_pair(tmp_path, caplog, name, is_confirmed):
    fuse_streams(f"ir/{name}.png", f"vis/{name}.png", "o.png", config=CONFIG, report_file="r.json")
    alignment = json.loads((tmp_path / "r.json").read_text())["alignment"]
    assert alignment.get("confirmed", True) is is_confirmed
    assert alignment.get("doubts", []) == warnings(caplog)
    assert (DOUBT in caplog.text) is not is_confirmed


def test_folders_of_stills_name_the_doubtful_pair(caplog):
    report = fuse_streams("ir", "vis", "out/", config=CONFIG)
    doubt, verdict = report.alignment["doubts"]
    assert verdict.startswith("odd: the two pictures do not fit")
    assert doubt.startswith("odd")
    assert DOUBT in doubt
    assert warnings(caplog) == [doubt, verdict]


def test_a_batch_warns_of_stills_and_of_videos_in_chunks(tmp_path):
    write_clip("ir/video.mp4", textures(10, 1, *SIZE), fps=10)
    write_clip("vis/video.mp4", textures(10, 2, *SIZE), fps=10)
    report = fuse_batch("ir", "vis", "out", config=CONFIG, jobs=1, chunk=0.5, report_file="r.json")
    pairs = json.loads((tmp_path / "r.json").read_text())["pairs"]
    assert [DOUBT in " ".join(pair["warnings"]) for pair in pairs] == [False, True, False, True]
    assert pairs[-1]["chunks"] == 2
    assert "warnings of 2 pair" in report.summary()
