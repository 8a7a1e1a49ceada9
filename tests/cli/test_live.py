import json
import os
import re
import signal
import subprocess
import sys

import pytest

from streamfuse.cli.arguments import _filled
from testbed.cameras import PASSWORD, ROOT, fetch, taken_at, wait_for
from tests.clips import read_frames, textures, write_clip

COMMAND = [sys.executable, "-m", "streamfuse"]
QUICK = ["--preset=fast", "--threads=1"]


def run(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )


def newest_recorded(folder):
    """When the last frame in each camera's own recording was taken, or 0."""
    return [
        max(
            (taken_at(f) for path in folder.glob(f"cam*{role}.mp4") for f in read_frames(path)),
            default=0,
        )
        for role in ("thermal", "visible")
    ]


@pytest.mark.parametrize(("sign", "status"), [("SIGTERM", 0), ("SIGINT", 130), ("SIGKILL", -9)])
def test_a_signal_leaves_whole_files_and_no_password(rtsp, tmp_path, sign, status):
    sinks = ["--web", "0", "--record", tmp_path, "--record-raw", "--report", tmp_path / "run.json"]
    with subprocess.Popen(
        [*COMMAND, "live", rtsp.url("ir"), rtsp.url("vis"), *sinks, *QUICK],
        stderr=subprocess.PIPE,
    ) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline().decode())[0]
            wait_for(lambda: len(list(tmp_path.glob("cam*"))) >= 3, 60)
            shown = [fetch(url + page)[2] for page in ("status", "metrics", "healthz")]
            wait_for(lambda: all(newest_recorded(tmp_path)), 60)
            before = newest_recorded(tmp_path)
            rtsp.stall()  # Cameras that hang must not hold the end up.
            process.send_signal(getattr(signal, sign))
            assert process.wait() == status
        finally:
            rtsp.resume()
            process.kill()
        shown += [process.stderr.read(), *(path.read_bytes() for path in tmp_path.iterdir())]
    assert not any(PASSWORD[-5:].encode() in each or b"w0rd@" in each for each in shown)
    assert sign == "SIGKILL" or re.search(rb"\nFused \d+ of \d+ frames", b"\n" + shown[3])
    assert all(now >= then for now, then in zip(newest_recorded(tmp_path), before, strict=True))
    assert all(map(read_frames, tmp_path.glob("cam*fused.mp4")))
    assert sign == "SIGKILL" or json.loads((tmp_path / "run.json").read_text())["frames"]


def test_a_wrong_password_exits_with_2(rtsp):
    done = run("live", rtsp.url("ir", "guard:b@d#1"), rtsp.url("vis"), "--web", "0", *QUICK)
    assert done.returncode == 2
    assert "refused the user name or password" in done.stderr
    assert "d#1" not in done.stderr + done.stdout


def test_a_usage_error_hides_the_password():
    done = run("live", "a", "b", "rtsp://guard:SECRET@127.0.0.1/extra")
    assert (done.returncode, "extra" in done.stderr, "SECRET" in done.stderr) == (2, True, False)


def test_a_window_without_a_display_is_refused(tmp_path):
    clip = write_clip(tmp_path / "clip.mkv", textures(3))
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER")
    environment = {key: value for key, value in os.environ.items() if key not in unset}
    done = run("live", clip, clip, "--window", env=environment)
    assert (done.returncode, done.stdout) == (1, "")
    assert "no display" in done.stderr


def test_with_no_sink_the_view_is_served(monkeypatch):
    from streamfuse.pipeline.live import Live
    from streamfuse.web import server
    from testbed.cameras import FakeCamera, quick_config

    monkeypatch.setattr(server, "_USUAL_PORT", 0)
    with Live(FakeCamera(), FakeCamera(), config=quick_config()) as live:
        assert live.web_url.startswith("http://127.0.0.1:")
        assert fetch(live.web_url + "frame.jpg")[0] == 200


def test_the_demo_runs_live():
    done = run("demo", "--web", "0", "--seconds", "1", *QUICK)
    assert done.returncode == 0, done.stderr
    assert re.search(r"view is at http://127\.0\.0\.1:\d+/\n(.*\n)*Fused \d+ of [1-9]", done.stderr)


@pytest.mark.parametrize("following", [None, "--window", "rtsp://127.0.0.1/ir"])
def test_web_may_stand_alone(following):
    assert (_filled("--web", following), _filled("--web", "80")) == ("--web=auto", "--web")


def test_probe_describes_a_file(tmp_path):
    done = run("probe", write_clip(tmp_path / "clip.mkv", textures(9), fps=9))
    assert re.search(r"width +64\nheight +48\n(.*\n)*fps +9.0\nseconds +1.0\n", done.stdout)


def test_the_guard_post_example_runs(rtsp, tmp_path):
    from streamfuse.pipeline import load_config
    from streamfuse.pipeline.live import Live

    text = (ROOT / "configs/guard-post.yaml").read_text(encoding="utf-8")
    for channel, path in (("201", "ir"), ("101", "vis")):
        text = re.sub(rf"rtsp://\S+/{channel}\b", rtsp.url(path, "guard"), text)
    (tmp_path / "gate.yaml").write_text(text, encoding="utf-8")
    (tmp_path / "camera.password").write_text(f"{PASSWORD}\n")
    with Live(config=load_config(tmp_path / "gate.yaml", web=0, preset="fast")) as live:
        wait_for(lambda: live.status()["healthy"], 60)
    assert all(map(read_frames, found := list((tmp_path / "recordings").iterdir())))
    assert found
