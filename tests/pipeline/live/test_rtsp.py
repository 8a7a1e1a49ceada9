import psutil
import pytest

from streamfuse.errors import InputError
from streamfuse.pipeline.live import Live, fuse_live
from testbed.cameras import PASSWORD, FakeCamera, Watcher, quick_config, taken_at, wait_for


def test_cameras_and_publishing_come_back_after_a_restart(rtsp):
    watcher, me = Watcher(), psutil.Process()
    config = quick_config(publish=rtsp.url("fused", f"poster:{PASSWORD}"))
    children = me.children()
    with Live(rtsp.url("ir"), rtsp.url("vis"), watcher, config=config) as live:
        watcher.wait_for_fusion()
        rtsp.wait_for_channels("fused")
        descriptors = me.num_fds()
        rtsp.kill()
        watcher.wait_for_notices("Thermal camera lost", "Visible camera lost")
        assert not live.status()["sinks"]["publish"]["up"]
        rtsp.start()
        watcher.wait_for_fusion(15)
        rtsp.wait_for_channels("fused")
        wait_for(lambda: live.status()["healthy"] and me.num_fds() <= descriptors)
        wait_for(
            lambda: (
                (s := watcher.sample).thermal
                and abs(taken_at(s.thermal_picture) - taken_at(s.visible)) < 1 / 9
            )
        )
    assert len(me.children()) == len(children)


def test_each_channel_gets_the_time_at_which_it_was_taken(rtsp):
    """FFmpeg holds each frame for an interval: 111 ms at one rate, and 40 ms at the other."""
    errors = {}
    with Live(rtsp.url("ir"), rtsp.url("vis"), Watcher(), config=quick_config()) as live:
        wait_for(lambda: live.cameras.thermal.frames > 20)
        for role, feed in live.cameras.roles.items():
            errors[role] = (frame := feed.latest).time - taken_at(frame)
    assert errors["thermal"] == pytest.approx(errors["visible"], abs=0.035)


def test_a_frozen_server_to_publish_to_stalls_nothing(rtsp):
    watcher, config = Watcher(), quick_config(publish=rtsp.url("other", f"poster:{PASSWORD}"))
    rtsp.stall()
    try:
        with Live(FakeCamera(), FakeCamera(), watcher, config=config) as live:
            watcher.wait_for_fusion()
            wait_for(lambda: not live.status()["sinks"]["publish"]["up"], 60)
            watcher.wait_for_fusion()  # with the server still stalled
            rtsp.resume()
            wait_for(lambda: live.status()["healthy"])
    finally:
        rtsp.resume()


def test_a_wrong_password_to_publish_with_stops_the_run(rtsp, monkeypatch):
    monkeypatch.setenv("STREAMFUSE_PUBLISH_PASSWORD", "wrong")
    config = quick_config(publish=rtsp.url("other", "poster"), live={"duration": 30})
    with pytest.raises(InputError, match=r"refused.*STREAMFUSE_PUBLISH_PASSWORD"):
        fuse_live(FakeCamera(), FakeCamera(), config=config)
