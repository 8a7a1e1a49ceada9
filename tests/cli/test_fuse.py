import json
import os
import signal
import subprocess
import sys
import time

import av
import numpy as np
import pytest

from tests.clips import beep_time, cut_off, read_frames, texture, textures, write_clip

COMMAND = [sys.executable, "-m", "streamfuse"]


def run(folder, *arguments, **options):
    command = [*COMMAND, *arguments]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=600, **options
    )


def playable_frames(path):
    count = 0
    with av.open(path) as container:
        for packet in container.demux(video=0):
            count += 0 if packet.is_corrupt else len(packet.decode())
    return count


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.mkv"
    images = [texture(seed, 128, 48) for seed in range(50)] * 40
    write_clip(path, images, options={"preset": "ultrafast"})
    return [str(path), str(path), "--ir-crop", "left", "--vis-crop", "right"]


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "streamfuse", "fuse", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "cv2", "av", "numba"}


def test_a_config_is_a_whole_job_and_flags_win(tmp_path):
    (tmp_path / "job").mkdir()
    write_clip(tmp_path / "job/ir.mkv", textures(9, seed=1), fps=9)
    write_clip(tmp_path / "job/vis.mp4", textures(30), audio="aac")
    job = "version: 1\nir: ir.mkv\nvis: vis.mp4\noutput: out.mp4\nview: {layout: fused}\n"
    (tmp_path / "job/job.yaml").write_text(job)
    result = run(
        tmp_path, "fuse", "-c", "job/job.yaml", "--layout", "side-by-side", "--report", "r.json"
    )
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.splitlines()[-1].startswith("Fused 30 frames in ")
    assert read_frames(tmp_path / "job/out.mp4")[29].width == 192
    assert beep_time(tmp_path / "job/out.mp4")[0] == pytest.approx(0.5, abs=0.005)
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["status"], report["frames"], report["thermal_frames"]) == ("done", 30, 9)
    stages = {"decode", "align", "read_ir", "read_vis", "prepare", "fuse", "compose", "write"}
    assert set(report["stage_seconds"]) == stages


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("[red]gone.mp4 a.mp4 -o out.mp4", "[red]gone.mp4"),
        ("a.mp4 junk.mp4 -o out.mp4", "junk.mp4 is not a video"),
        ("a.mp4 a.mp4 -o out.mp4 --colour pink", "'natural', 'grey', 'tint' or 'palette'"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(tmp_path, arguments, message):
    write_clip(tmp_path / "a.mp4", textures(2))
    (tmp_path / "junk.mp4").write_bytes(b"junk" * 100)
    result = run(tmp_path, "fuse", *arguments.split())
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
    assert not list(tmp_path.glob("out*"))


def test_a_cut_off_input_gives_status_1(tmp_path):
    write_clip(tmp_path / "ir.mkv", textures(30))
    cut_off(write_clip(tmp_path / "vis.ts", [texture(seed) for seed in range(30)]))
    result = run(tmp_path, "fuse", "ir.mkv", "vis.ts", "-o", "out.mp4")
    assert result.returncode == 1
    assert "vis.ts is cut off at" in result.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 1), ("SIGKILL", -9)])
def test_a_stopped_run_leaves_a_playable_partial_file(tmp_path, long_clip, name, status):
    partial = tmp_path / "out.partial.mp4"
    with subprocess.Popen(
        [*COMMAND, "fuse", *long_clip, "-o", "out.mp4"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        while process.poll() is None and not (partial.exists() and partial.stat().st_size > 5000):
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
        messages = process.communicate(timeout=30)[1]
    assert process.returncode == status
    assert "Traceback" not in messages
    assert name == "SIGKILL" or partial.name in messages
    assert list(tmp_path.iterdir()) == [partial]
    assert playable_frames(partial) >= (1 if name == "SIGKILL" else 30)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_full_disk_leaves_a_playable_partial_file(tmp_path, long_clip, suffix):
    resource = pytest.importorskip("resource")
    limit = 60_000

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    arguments = [*long_clip, "-o", f"out.{suffix}", "--set", "output.crf=1"]
    result = run(tmp_path, "fuse", *arguments, preexec_fn=limit_file_size)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"Error: Cannot write out.{suffix}: ")
    assert [path.name for path in tmp_path.iterdir()] == [f"out.partial.{suffix}"]
    assert playable_frames(tmp_path / f"out.partial.{suffix}") > 10


def test_the_demo_runs_again_without_replacing_a_file(tmp_path):
    (tmp_path / "demo.mp4").write_text("mine")
    assert run(tmp_path, "demo", "--seconds", "0.1").returncode == 0
    assert (tmp_path / "demo.mp4").read_text() == "mine"
    frames = read_frames(tmp_path / "demo-2.mp4")
    assert (len(frames), frames[0].luma.shape) == (3, (480, 1920))
    thermal, visible, fused = np.hsplit(frames[0].luma.astype(int), 3)
    assert min(np.abs(fused - thermal).mean(), np.abs(fused - visible).mean()) > 2
