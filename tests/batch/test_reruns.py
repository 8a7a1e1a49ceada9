"""What a later run into the same folder redoes, keeps and puts beside."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from streamfuse.batch import footage, fuse_batch
from streamfuse.cli.main import app
from streamfuse.config import job
from streamfuse.config.section import merge
from tests.clips import texture, textures, write_clip, write_image

QUICK = {"preset": "fast", "align": "off", "threads": 1}
USUAL = "fused/DJI_0001.png"


@pytest.fixture(autouse=True)
def _cards(tmp_path, monkeypatch):
    """Their files have the same names, sizes and times."""
    monkeypatch.chdir(tmp_path)
    for seed, day in enumerate(("monday", "tuesday")):
        for camera in "TW":
            path = write_image(Path(day, f"DJI_0001_{camera}.bmp"), texture(seed))
            os.utime(path, (1e9, 1e9))


def run(card, dry_run=False, **settings):
    (pair,) = fuse_batch(
        card, card, "fused", config=QUICK | settings, jobs=1, dry_run=dry_run
    ).pairs
    return pair.status, pair.output


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_second_card_goes_beside_the_first(overwrite):
    run("monday")
    mondays = Path(USUAL).read_bytes()
    _, name = run("tuesday", dry_run=True)
    assert run("tuesday", output={"overwrite": overwrite}) == ("done", name)
    assert Path(USUAL).read_bytes() == mondays != Path(name).read_bytes()
    assert [run("monday"), run("tuesday")] == [("up to date", USUAL), ("up to date", name)]
    assert run("tuesday", view={"colour": "tint"}) == ("done", name)
    Path(USUAL).unlink()
    assert run("tuesday", view={"colour": "tint"}) == ("up to date", name)
    assert run("monday") == ("done", USUAL)


def test_the_run_reports_the_new_name(capsys):
    run("monday")
    command = ["batch", "tuesday", "tuesday", "-o", "fused", "--preset=fast", "--report=r.json"]
    assert not app(command, standalone_mode=False)
    (pair,) = json.loads(Path("r.json").read_text())["pairs"]
    messages = capsys.readouterr().err
    assert pair["beside"] == USUAL != pair["output"]
    assert pair["output"] in messages
    assert f"{USUAL} was taken" in messages


def test_a_copy_of_a_card_is_the_same_footage():
    run("monday")
    shutil.copytree("monday", "archive", copy_function=shutil.copy)
    assert run("archive") == ("up to date", USUAL)


def test_a_large_input_is_read_once_and_any_edit_is_noticed(monkeypatch):
    large = write_image(Path("monday/DJI_0001_T.bmp"), np.tile(texture(), (20, 20)))
    run("monday")
    read, sha256 = [], footage.sha256
    monkeypatch.setattr(footage, "sha256", lambda path: read.append(path) or sha256(path))
    assert run("monday") == ("up to date", USUAL)
    assert large not in read
    before, content = large.stat(), bytearray(large.read_bytes())
    content[100_000] ^= 1
    large.write_bytes(content)
    os.utime(large, ns=(before.st_atime_ns, before.st_mtime_ns))
    status, name = run("monday")
    assert (status, name != USUAL) == ("done", True)


@pytest.mark.parametrize("chosen", [{}, {"steadying": 0}, {"steadying": 5}, {"steadying": 7}])
def test_an_upgrade_that_changes_a_preset_redoes_nothing(monkeypatch, chosen):
    run("monday", fusion=chosen)
    read, later = job.read_preset, {"fusion": {"steadying": 5, "levels": [{"rule": "energy"}]}}
    monkeypatch.setattr(job, "read_preset", lambda name: merge(read(name), later))
    assert run("monday", fusion=chosen) == ("up to date", USUAL)
    assert run("monday", fusion={"steadying": 6}) == ("done", USUAL)
    assert run("monday") == ("done", USUAL)


def test_a_setting_that_the_record_does_not_know_counts_only_if_chosen():
    run("monday")
    (file,) = Path("fused/.streamfuse/done").iterdir()
    record = json.loads(file.read_text())
    del record["settings"]["values"]["view.colour"]
    file.write_text(json.dumps(record))
    assert run("monday") == ("up to date", USUAL)
    assert run("monday", view={"colour": "tint"}) == ("done", USUAL)


def test_another_preset_or_mask_redoes_the_pair():
    masked = {"thermal": {"mask_picture": "mask.png"}}
    for seed in (0, 1):
        write_image(Path("mask.png"), np.uint8(255) * (texture(seed) > 200))
        assert [run("monday", **masked)[0] for _ in range(2)] == ["done", "up to date"]
    assert run("monday", preset="standard", **masked) == ("done", USUAL)


def test_a_record_holds_no_password():
    run("monday", publish="rtsp://guard:hunter2@127.0.0.1/fused")
    (file,) = Path("fused/.streamfuse/done").iterdir()
    assert "hunter2" not in file.read_text()


def test_an_unconfirmed_alignment_is_told_on_every_run():
    write_image(Path("monday/DJI_0001_T.bmp"), texture(5))
    for status in ("done", "up to date"):
        (pair,) = fuse_batch("monday", "monday", "fused", config={"preset": "fast"}).pairs
        assert pair.status == status
        assert "does not confirm" in pair.warnings[0]


@pytest.mark.parametrize("chunk", [None, 0.5])
def test_subtitles_follow_their_video_and_no_others_are_touched(chunk):
    Path("flight").mkdir()
    for camera in "TW":
        write_clip(Path(f"flight/1_{camera}.mp4"), textures(10), fps=10)
    Path("flight/1_W.SRT").write_text("1\n00:00:00,000 --> 00:00:00,500\n[latitude: 10.2]\n\n")
    beside = Path("fused/1.SRT")

    def fuse(**output):
        config = QUICK | {"output": output}
        return fuse_batch("flight", output="fused", config=config, jobs=1, chunk=chunk).pairs[0]

    assert [fuse().status, fuse(crf=30).status] == ["done", "done"]
    assert "[latitude: 10.2]" in beside.read_text()
    assert (fuse(strip_metadata=True).status, beside.exists()) == ("done", False)
    beside.write_text("mine")
    assert "1.SRT is not as a batch left it" in fuse(overwrite=True).problems[0]
    assert beside.read_text() == "mine"


def test_alerts_are_left_out_with_a_word(caplog):
    assert run("monday", watch={"mqtt": "mqtt://127.0.0.1:1"}) == ("done", USUAL)
    assert "raises no alarm" in caplog.text
    assert run("monday") == ("up to date", USUAL)
