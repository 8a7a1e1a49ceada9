import subprocess
import sys
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from streamfuse.align.geometry import project
from streamfuse.pipeline import load_config
from testbed.browser import DESKTOP, PHONE
from testbed.cameras import ROOT, FakeCamera, fetch, wait_for
from testbed.pictures import texture
from tests.clips import flat
from tests.recordings import segment_content

IR_SIZE, VIS_SIZE = (96, 72), (160, 90)
TRUTH = np.array([[1.1, 0, 30], [0, 1.1, 4], [0, 0, 1]])
PLACES = np.array([[10.0, 25], [85, 25], [80, 62], [12, 60]])


@pytest.fixture(scope="module")
def settings():
    return "# The gate\nweb: 0\n"


@pytest.fixture(scope="module")
def sources():
    return FakeCamera(10, flat(200, *IR_SIZE)), FakeCamera(10, texture(0, *VIS_SIZE))


@contextmanager
def aligning(*arguments):
    """Gives the command's process and its page's address."""
    command = [sys.executable, "-m", "streamfuse", "align", "--web", "0", *arguments]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line for line in process.stderr if " is at " in line).split()[-1]
        finally:
            process.kill()


def click_at(tab, side, place):
    size = IR_SIZE if side == "thermal" else VIS_SIZE
    tab.click(f"#{side} .frame", *((np.array(place) + 0.5) / size))


def match(tab, places):
    tab.wait_for("matching.checkVisibility() && !document.querySelector('[aria-busy]')")
    for ir, vis in zip(places, project(TRUTH, places), strict=True):
        click_at(tab, "thermal", ir)
        click_at(tab, "visible", vis)


def error_of(align):
    return np.abs(project(np.array(align.homography), PLACES) - project(TRUTH, PLACES)).max()


def test_clicks_and_an_offset_become_a_rig(tab, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMFUSE_TOKEN", "a+b")
    ir, vis, rig = (tmp_path / name for name in ("ir.mp4", "vis.mp4", "rig.yaml"))
    ir.write_bytes(segment_content([120] * 40, IR_SIZE))
    vis.write_bytes(segment_content(range(40, 200, 4), VIS_SIZE))
    with aligning(ir, vis, "-o", rig, "--set", "preset=fast") as (process, address):
        assert [fetch(f"{address}align/{path}", {})[0] for path in ("start", "save")] == [401, 401]
        tab.open(address, DESKTOP)
        tab.type("#token", "a+b")
        match(tab, PLACES[:3])
        click_at(tab, "visible", (40, 45))
        tab.wait_for_text("#advice", "in the thermal picture, to finish point 4")
        assert tab.read("#save", "disabled")
        click_at(tab, "thermal", PLACES[3])
        tab.wait_for_text("#no-preview", "The points")
        right = project(TRUTH, PLACES[3:])[0] + 0.5
        tab.drag(tab.point("#visible .selected"), tab.point("#visible .frame", *right / VIS_SIZE))
        wait_for(lambda: tab.shows("#preview .frame") and not tab.read("#save", "disabled"))

        tab.click("[value=fused]")
        wait_for(lambda: not tab.shows("[aria-busy]"), 90)
        assert tab.text("#no-preview") == ""
        tab.type("#offset", "-3.5")
        tab.wait_for_text("#thermal figcaption", "no thermal picture at this moment")
        tab.type("#offset", "-1.2")
        tab.click("#offset-down")
        tab.click("#save")
        tab.wait_for_text("#waiting", f"Saved to {rig}")
        assert process.wait(30) == 0
    align = load_config(rig).align
    assert (align.offset, align.ir_size, align.vis_size) == (-1.3, IR_SIZE, VIS_SIZE)
    assert error_of(align) < 0.5
    assert cv2.imread(tmp_path / "rig.preview.png") is not None


def test_a_phone_aligns_the_running_cameras(tab, live, folder):
    tab.open(live.web_url, PHONE)
    tab.click("#alignment-panel summary")
    tab.click("#match-points")
    match(tab, PLACES)
    tab.type("#offset", "0.3")
    assert tab.is_in_view("#thermal .frame")
    assert tab.is_in_view("#visible .frame")
    for body, cause in (
        ({"points": [[1, 2, 3, 4]]}, "at least 2"),
        ({"points": [[1, 2, 3, 4], [500, 2, 3, 4]]}, "outside"),
        ({"time": "soon"}, "time is 'soon'"),
        ({"points": np.hstack([PLACES, PLACES]).tolist(), "offset": 9}, "2 s apart at most"),
    ):
        code, _, text = fetch(f"{live.web_url}align/save", body)
        assert (code, cause in text.decode()) == (400, True), text
    tab.click("#save")
    tab.wait_for_text("#waiting", "The live picture uses it now")

    saved = load_config(folder / "gate.yaml").align
    assert error_of(saved) < 1.5
    assert saved.offset == live.cameras.offset == 0.3
    tab.click("#leave")
    tab.wait_for_text("#alignment", "Saved")
