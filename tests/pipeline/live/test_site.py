import json
import logging

import pytest

from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline import fuse_streams, load_config
from streamfuse.pipeline.live import Live, Site, fuse_live, site
from streamfuse.pipeline.stages.compose import Compose
from testbed.cameras import fetch, quick_config, wait_for
from tests.clips import textures, write_clip
from tests.recordings import NOON, write_segment

TWO = """
web: 0
live: {loop: true}
record: kept
cameras:
  gate: {ir: ir.mkv, vis: vis.mkv}
  yard: {ir: ir.mkv, vis: vis.mkv, view: {colour: tint}}
"""


@pytest.fixture
def file(tmp_path):
    for seed, name in enumerate(("ir.mkv", "vis.mkv")):
        write_clip(tmp_path / name, textures(10, seed), fps=10)
    (tmp_path / "site.yaml").write_text(TWO)
    return tmp_path / "site.yaml"


def read(running, path):
    return json.loads(fetch(running.web_url + path)[2])


def wait_until_healthy(running, *names):
    wait_for(lambda: all(read(running, f"cameras/{n}/healthz")["healthy"] for n in names), 60)


def test_each_camera_has_its_own_name_paths_and_controls(file, caplog):
    caplog.set_level(logging.INFO)
    with Site(quick_config(file), report_file=file.with_name("report.json")) as running:
        url = running.web_url
        wait_until_healthy(running, "gate", "yard")
        assert read(running, "healthz")["cameras"] == {"gate": True, "yard": True}
        fetch(url + "cameras/yard/control", {"balance": 0.9, "nudge": {"x": 3}, "rig": "save"})
        listed = read(running, "cameras")["cameras"]
        assert [(each["path"], each["balance"], each["colour"]) for each in listed] == [
            ("cameras/gate/", 0.5, "natural"),
            ("cameras/yard/", 0.9, "tint"),
        ]
        assert b'camera_up{camera="yard",role="thermal"} 1\n' in fetch(url + "metrics")[2]
        codes = [
            fetch(f"{url}{path}snapshot.jpg")[0] for path in ("cameras/gate/", "cameras/x/", "")
        ]
        assert codes == [200, 404, 404]
    assert {path.name[:5] for path in file.parent.glob("kept/*.mp4")} == {"gate_", "yard_"}
    assert "yard: Saved the alignment" in caplog.text
    assert "gate: Fused " in caplog.text
    assert list(json.loads(file.with_name("report.json").read_text())["cameras"]) == [
        "gate",
        "yard",
    ]
    gate, yard = load_config(file).cameras.values()
    assert (gate.align.homography, yard.align.homography[0]) == (None, (1, 0, 3))


def test_a_camera_that_crashes_is_started_again_alone(file, monkeypatch):
    compose = Compose.__call__

    def crash_in_the_yard(self, sample):
        if site.CAMERA.get() == "yard":
            raise ZeroDivisionError
        return compose(self, sample)

    monkeypatch.setattr(site, "_RESTART_SECONDS", 1)
    with Site(quick_config(file)) as running:
        wait_until_healthy(running, "gate", "yard")
        gate = running.camera("gate")
        with monkeypatch.context() as patch:
            patch.setattr(Compose, "__call__", crash_in_the_yard)
            wait_for(lambda: read(running, "cameras/yard/status")["state"] == "stopped")
            code, _, text = fetch(running.web_url + "cameras/yard/snapshot.jpg")
            assert (code, b"ZeroDivisionError" in text) == (503, True)
            assert read(running, "cameras/yard/timeline")["spans"]
        wait_until_healthy(running, "gate", "yard")
        assert running.camera("gate") is gate


def test_a_wrong_password_stops_one_camera_and_is_not_shown(rtsp, caplog):
    good = {"ir": rtsp.url("ir"), "vis": rtsp.url("vis")}
    bad = {**good, "ir": rtsp.url("ir", "guard:n0tThisOne")}
    running = Site(quick_config(web=0, cameras={"gate": good, "yard": bad}))
    with pytest.raises(StreamfuseError, match=r"^yard: .*password") as failure, running:  # noqa: PT012
        wait_until_healthy(running, "gate")
        wait_for(lambda: "yard: " in caplog.text and running.camera("yard") is None)
        health = read(running, "healthz")
    assert not isinstance(failure.value, InputError)
    assert health["cameras"] == {"gate": True, "yard": False}
    assert "n0tThisOne" not in f"{health}{caplog.text}"


def test_earlier_recordings_of_a_pair_are_on_its_timeline(file):
    sources = file.with_name("ir.mkv"), file.with_name("vis.mkv")
    fuse_live(*sources, config=quick_config(record=file.with_name("kept")))
    (earlier,) = file.parent.glob("kept/*.mp4")
    earlier.rename(earlier.with_name(f"{earlier.name[:10]}_2026-03-01_12-00-00Z_fused.mp4"))
    with Site(quick_config(file)) as running:
        wait_until_healthy(running, "gate", "yard")
        assert read(running, "cameras/gate/timeline")["first"] == NOON


def test_the_run_ends_with_its_files_and_tells_of_a_camera_that_never_worked(file):
    config = quick_config(file, live={"loop": False}, cameras={"yard": {"ir": "missing.mkv"}})
    with pytest.raises(StreamfuseError, match=r"^yard: .*missing") as failure:
        fuse_live(config=config)
    assert not isinstance(failure.value, InputError)
    assert {path.name[:5] for path in file.parent.glob("kept/*.mp4")} == {"gate_"}


def test_a_camera_that_cannot_start_still_shows_its_recordings(file):
    file.with_name("kept").mkdir()
    write_segment(file.with_name("kept"), NOON, [100] * 10, name="yard")
    running = Site(quick_config(file, cameras={"yard": {"ir": "missing.mkv"}}))
    with pytest.raises(StreamfuseError, match="missing"), running:  # noqa: PT012
        wait_until_healthy(running, "gate")
        spans = read(running, f"cameras/yard/timeline?start={NOON}")["spans"]
    assert spans == [[NOON, NOON + 1]]


def test_with_no_usable_camera_the_run_is_refused(file):
    file.with_name("ir.mkv").unlink()
    with pytest.raises(InputError, match=r"gate: .* yard: "):
        fuse_live(config=file)


def test_what_takes_one_camera_asks_which(file):
    for call in (
        lambda: Live(config=file),
        lambda: fuse_streams(config=file),
        lambda: fuse_live("a.mp4", "b.mp4", config=file),
        lambda: fuse_live(config=load_config(file, window=True)),
        lambda: fuse_live(config=load_config(file, output="-")),
    ):
        with pytest.raises(InputError, match="--camera NAME"):
            call()
