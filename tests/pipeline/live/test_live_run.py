import re
import threading
import time
from itertools import islice

import numpy as np
import pytest

from streamfuse.capture import freeze
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.pipeline import Source, workers
from streamfuse.pipeline.live import Live, fuse_live
from streamfuse.pipeline.stages.fuse import Fuse
from streamfuse.sinks import Sink
from testbed.cameras import ROOT, FakeCamera, Watcher, quick_config, taken_at, wait_for
from tests.clips import ListSink, colour_texture, flat, read_frames, texture, textures, write_clip


@pytest.fixture
def before_fusion(monkeypatch):
    """A list of functions to call before each frame is fused."""
    hooks, plain = [], Fuse.__call__
    monkeypatch.setattr(Fuse, "__call__", lambda *given: [[h() for h in hooks], plain(*given)][1])
    return hooks


def is_marked(frame):
    red, green, _ = frame.to_rgb()[-1, 0].astype(int)
    return red > green + 100


def test_a_lost_camera_leaves_the_other_marked():
    thermal, visible, watcher = FakeCamera(9, flat(200, 48, 32)), FakeCamera(), Watcher()
    with Live(thermal, visible, watcher, config=quick_config()) as live:
        watcher.wait_for_fusion()
        assert not is_marked(watcher.sample.output)
        visible.is_plugged = False
        alone = watcher.wait_for_notices("Visible camera lost")
        assert (alone.output.luma[30, 48], is_marked(alone.output)) == (200, True)
        thermal.is_plugged = False
        dark = watcher.wait_for_notices("Thermal camera lost", "Visible camera lost")
        wait_for(lambda: watcher.sample.picture.time > dark.picture.time)
        assert np.median(dark.output.luma) < 30
        assert alone.output.luma.shape == dark.output.luma.shape == (64, 96)
        visible.is_plugged = True
        alone = watcher.wait_for_notices("Thermal camera lost")
        assert np.array_equal(alone.output.luma[8:40], visible.picture[8:40])
        assert all(is_marked(alone.view(name)) for name in ("fused", "thermal", "visible", "wipe"))
        thermal.is_plugged = True
        watcher.wait_for_fusion()
        assert live.status()["cameras"]["thermal"]["reconnections"] == 1


def test_a_frozen_camera_is_marked_and_unhealthy_until_it_moves(monkeypatch, caplog):
    monkeypatch.setattr(freeze, "FROZEN_SECONDS", 0.2)
    watcher = Watcher()
    with Live(FakeCamera(), FakeCamera(), watcher, config=quick_config()) as live:
        watcher.wait_for_fusion()
        with monkeypatch.context() as frozen:
            frozen.setattr("testbed.cameras.stamped", lambda picture, _: picture)
            sample = watcher.wait_for_notices("Thermal camera frozen", "Visible camera frozen")
            status = live.status()
        wait_for(lambda: live.status()["healthy"])
    thermal = status["cameras"]["thermal"]
    assert is_marked(sample.output)
    assert (status["healthy"], thermal["up"], thermal["state"]) == (False, False, "frozen")
    assert caplog.text.count("keeps sending one picture") == 2


def test_an_outage_too_short_for_a_new_connection_is_logged(monkeypatch, caplog):
    monkeypatch.setattr("streamfuse.capture.feed._SILENCE", 0.1)

    class Stalling(FakeCamera):
        def frames(self):
            yield from islice(super().frames(), 1)
            time.sleep(0.2)
            yield from islice(super().frames(), 1, None)

    with Live(Stalling(50, name="gate"), FakeCamera(), ListSink(), config=quick_config()) as live:
        wait_for(lambda: live.cameras.thermal.frames > 1)
    assert re.search(r"gate sent nothing for \d\.\d s", caplog.text)


def test_swapped_cameras_are_refused_unless_a_palette_is_named(monkeypatch):
    monkeypatch.setattr("testbed.cameras.stamped", lambda picture, _: picture)
    cameras = FakeCamera(picture=colour_texture() // 8 + 100), FakeCamera(picture=texture())
    with pytest.raises(InputError, match=r"swapped.*--palette grey"):
        fuse_live(*cameras, ListSink(), config=quick_config(live={"duration": 5}))
    with Live(*cameras, ListSink(), config=quick_config(thermal={"palette": "grey"})) as live:
        wait_for(lambda: live.status()["healthy"], 60)


def test_stuck_fusion_freezes_neither_the_picture_nor_the_end(before_fusion):
    watcher, released = Watcher(), threading.Event()
    with Live(FakeCamera(9), FakeCamera(), watcher, config=quick_config()):
        watcher.wait_for_fusion()
        before_fusion.append(released.wait)
        first = watcher.wait_for_notices("Fusion is busy")
        wait_for(lambda: taken_at(watcher.sample.picture) > taken_at(first.picture) + 0.2)
    assert not released.is_set()  # The run has ended without it.
    released.set()


def test_a_stuck_sink_stalls_no_other_and_is_unhealthy(monkeypatch):
    monkeypatch.setattr(workers, "_STUCK_SECONDS", 0.5)
    released, watcher = threading.Event(), Watcher()

    class Stuck(Sink):
        def write(self, frame):
            released.wait()

    with Live(FakeCamera(), FakeCamera(), [Stuck(), watcher], config=quick_config()) as live:
        wait_for(lambda: live.status()["sinks"]["own_1"]["dropped"] > 5)
        watcher.wait_for_fusion()
        wait_for(lambda: not live.status()["sinks"]["own_1"]["up"])
        assert "Writing to the sink hangs" in live.status()["problems"][-1]
        released.set()
        wait_for(lambda: live.status()["healthy"])


def test_a_failure_in_any_thread_finishes_the_recording_and_is_raised(tmp_path, before_fusion):
    watcher, config = Watcher(), quick_config(record=tmp_path)
    before_fusion.append(lambda: watcher.fused_at and 1 / 0)
    live = Live(FakeCamera(), FakeCamera(), watcher, config=config)
    with pytest.raises(ZeroDivisionError), live:
        live.wait()
    assert all(map(read_frames, tmp_path.iterdir()))
    assert live.report.status == "failed"


def test_a_camera_that_never_comes_is_a_failure():
    thermal, sink = FakeCamera(), ListSink()
    thermal.is_plugged = False
    with pytest.raises(StreamfuseError, match="unplugged"):
        fuse_live(thermal, FakeCamera(), sink, config=quick_config(live={"duration": 0.4}))
    assert is_marked(sink.frames[-1])


def test_a_disk_or_gpu_that_is_not_there_yet_is_no_bad_setting(tmp_path, monkeypatch):
    def no_gpu(*_):
        raise InputError("This GPU has no driver yet.")

    monkeypatch.setattr("streamfuse.fusion.fuser.choose_device", no_gpu)
    (tmp_path / "disk").symlink_to(tmp_path / "unmounted")
    (tmp_path / "file").touch()
    for settings, cause, kind in [
        ({"device": "cuda"}, "no driver yet", StreamfuseError),
        ({"record": tmp_path / "disk/gate"}, "disk", StreamfuseError),
        ({"record": tmp_path / "file"}, "not a folder", InputError),
    ]:
        config = quick_config(**settings, live={"duration": 30})
        with pytest.raises(StreamfuseError, match=cause) as failure:
            fuse_live(FakeCamera(), FakeCamera(), ListSink(), config=config)
        assert failure.type is kind


def test_a_file_that_is_slow_to_close_ends_on_its_last_picture():
    class SlowToClose(Source):
        fps = 10

        def frames(self):
            yield from (Frame.from_array(each, n / 10) for n, each in enumerate(textures(3)))
            time.sleep(0.1)

    fuse_live(SlowToClose(), SlowToClose(), sink := ListSink(), config=quick_config())
    assert sink.frames[-1].time - sink.frames[0].time < 0.21


def test_files_play_at_their_own_pace_and_leave_no_thread(tmp_path):
    ir = write_clip(tmp_path / "ir.mkv", textures(5, 1), fps=5)
    vis = write_clip(tmp_path / "vis.mkv", textures(10), fps=10)
    threads = set(threading.enumerate())
    report = fuse_live(ir, vis, sink := ListSink(), config=quick_config())
    assert (report.status, sink.finished, report.frames + report.live["dropped"]) == (
        "done",
        True,
        10,
    )
    tenths = np.diff([frame.time for frame in sink.frames]) * 10
    assert tenths[-1] == pytest.approx(max(round(tenths[-1]), 1))
    assert report.seconds > 0.9  # No load on the machine makes it sooner.
    wait_for(lambda: set(threading.enumerate()) <= threads)

    config = quick_config(live={"loop": True, "duration": 1.5})
    assert fuse_live(ir, vis, ListSink(), config=config).live["cameras"]["visible"]["frames"] > 12


def test_one_camera_with_both_views_is_opened_once():
    both, watcher = FakeCamera(picture=np.hstack([flat(200), flat(60)])), Watcher()
    config = quick_config(ir={"crop": "left"}, vis={"crop": "right"})
    with Live(both, both, watcher, config=config) as live:
        wait_for(lambda: live.status()["healthy"], 60)
        sample = watcher.wait_for_notices()
    assert (
        len(live.cameras.feeds),
        sample.thermal_picture.luma[30, 9],
        sample.visible.luma[30, 9],
    ) == (
        1,
        200,
        60,
    )


@pytest.mark.parametrize("follow", [True, False])
def test_a_camera_that_changes_shape_later_does_not_end_the_run(follow):
    rig = {"mode": "auto", "homography": np.eye(3), "ir_size": [96, 64], "vis_size": [96, 64]}
    rig["follow"] = follow
    thermal, watcher = FakeCamera(), Watcher()
    with Live(thermal, FakeCamera(), watcher, config=quick_config(align=rig)) as live:
        watcher.wait_for_fusion()
        thermal.picture = texture(0, 96, 96)
        if follow:
            wait_for(lambda: (now := watcher.sample).warped and now.mapping.ir_size == (96, 96))
        else:
            watcher.wait_for_notices("Not fused: check the settings")
            assert "different shape" in live.status()["problems"][-1]
        thermal.picture = texture(0, 96, 64)
        watcher.wait_for_fusion()


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("thermal.mkv", "camera.mp4"):
        write_clip(name, textures(6))
    manual = (ROOT / "docs/live.md").read_text(encoding="utf-8")
    exec(manual.partition("```python")[2].partition("```")[0], {})
    assert [bool(read_frames(path)) for path in (tmp_path / "recordings").iterdir()] == [True] * 2


def test_the_summary_counts_only_fused_frames_as_fused(caplog):
    config = quick_config(align="auto", live={"duration": 0.5})
    report = fuse_live(FakeCamera(9, flat(90, 64, 64)), FakeCamera(), ListSink(), config=config)
    report.live["dropped"] = 3
    assert report.summary().startswith(f"Fused 0 of {report.frames + 3} frames in ")
    assert f"(3 dropped, {report.frames} shown unfused)" in report.summary()
    assert "ended before the cameras were aligned" in caplog.text
