import subprocess
import sys

import pytest

from tests.clips import HEIGHT, WIDTH, beep_time, read_frames, textures, write_clip

COMMAND = [sys.executable, "-m", "streamfuse"]
OPTIONS = ["-o", "-", "--preset", "fast", "--align", "off", "--threads", "1"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_clip(folder / "ir.mkv", textures(25, seed=1), fps=25)
    write_clip(folder / "vis.mp4", textures(25), fps=25, audio="aac", beep_at=0.5)
    return [folder / "ir.mkv", folder / "vis.mp4"]


def test_fuse_writes_every_frame_and_the_sound(clips, tmp_path):
    done = subprocess.run([*COMMAND, "fuse", *clips, *OPTIONS], capture_output=True, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, []), done.stderr
    (tmp_path / "piped.ts").write_bytes(done.stdout)
    assert len(read_frames(tmp_path / "piped.ts")) == 25
    assert beep_time(tmp_path / "piped.ts")[0] == pytest.approx(0.5, abs=0.03)


def test_live_writes_a_stream(clips, tmp_path):
    done = subprocess.run([*COMMAND, "live", *clips, *OPTIONS], capture_output=True)
    assert (done.returncode, b"Warning" in done.stderr) == (0, False), done.stderr
    (tmp_path / "piped.ts").write_bytes(done.stdout)
    assert {frame.luma.shape for frame in read_frames(tmp_path / "piped.ts")} == {(HEIGHT, WIDTH)}


@pytest.mark.parametrize("command", [["fuse"], ["live", "--loop"]])
def test_a_reader_that_leaves_ends_the_run_with_a_message(clips, command):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *command, *clips, *OPTIONS], **pipes) as process:
        process.stdout.close()
        message = process.stderr.read().decode()
    assert (process.returncode, "Traceback" in message) == (1, False)
    assert "has closed it" in message
