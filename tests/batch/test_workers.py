"""Real processes: spawned workers, a Dask cluster, and what kills them."""

import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from streamfuse.batch import FilePair, cluster, fuse_batch, pool_choice, worker, worker_pools
from streamfuse.batch.survey import name_outputs
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline import load_config
from testbed.cluster import dask_cluster, wait_for
from tests.clips import beep_time, read_frames, textures, write_clip, write_image

COMMAND = [sys.executable, "-m", "streamfuse", "batch", "ir", "vis", "-o", "out", "--lossless"]
COMMAND += ["--preset=fast", "--align=off", "--device=cpu", "--chunk=4"]
FRAMES = 200


@pytest.fixture(autouse=True)
def long_pair(tmp_path, monkeypatch):
    for name, seed in (("ir", 1), ("vis", 0)):
        (tmp_path / name).mkdir()
        write_clip(tmp_path / name / "a.mp4", textures(FRAMES, seed), fps=10, audio="aac")


def start(folder, *options):
    """Returns once a chunk is done and another is under way."""
    batch = subprocess.Popen(
        [*COMMAND, *options], cwd=folder, stderr=subprocess.PIPE, text=True, start_new_session=True
    )
    wait_for(lambda: batch.poll() is not None or any(folder.glob("out/.streamfuse/work/*/*.json")))
    return batch


def spawned(batch):
    children = psutil.Process(batch.pid).children()
    return [child for child in children if "popen_loky" in " ".join(child.cmdline())]


def kill_in_mid_task(processes):
    def busy():
        return [p for p in processes if any(".partial" in file.path for file in p.open_files())]

    wait_for(busy)[0].kill()


def assert_finishes(batch, folder):
    messages = batch.communicate(timeout=120)[1]
    assert batch.returncode == 0, messages
    times = [frame.time for frame in read_frames(folder / "out/a.mkv")]
    assert times == pytest.approx([n / 10 for n in range(FRAMES)])
    assert beep_time(folder / "out/a.mkv")[0] == pytest.approx(0.5, abs=0.003)


def test_a_killed_process_is_replaced(tmp_path):
    batch = start(tmp_path, "--jobs=2")
    kill_in_mid_task(spawned(batch))
    assert_finishes(batch, tmp_path)


@pytest.mark.parametrize(
    ("send", "status"),
    [(lambda pid: os.killpg(pid, signal.SIGINT), 130), (lambda pid: os.kill(pid, 9), -9)],
    ids=["ctrl-c", "killed"],
)
def test_a_stopped_batch_leaves_no_output_and_no_process(tmp_path, send, status):
    batch = start(tmp_path, "--jobs=2")
    assert len(spawned(batch)) == 2
    send(batch.pid)
    messages = batch.communicate(timeout=30)[1]  # ends when no process holds stderr
    assert (batch.returncode, "Traceback" in messages) == (status, False)
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".streamfuse"]


def test_a_task_that_kills_every_worker_fails_alone():
    with worker_pools.processes(2, 1) as pool:
        neighbour, killer = pool.submit(os.getpid), pool.submit(os._exit, 1)
        assert "died 3 times" in killer.result().failure
        assert neighbour.result().value != os.getpid()
        assert pool.submit(abs, -2).result().value == 2


@pytest.mark.parametrize(("side", "count", "workers"), [(256, 200, 1), (640, 200, 5), (2000, 8, 1)])
def test_stills_get_the_processes_that_repay_their_start(
    tmp_path, monkeypatch, side, count, workers
):
    monkeypatch.setattr(pool_choice, "usable_cores", lambda: 16)
    write_image(still := tmp_path / "a.png", np.zeros((side, side), np.uint8))
    pending = name_outputs([FilePair(still, still, "a")] * count, tmp_path, "mp4", "png")
    opening, _ = pool_choice.choose_pool(pending, load_config(device="cpu"), None, None)
    with opening as pool:
        assert pool.workers == workers


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "from streamfuse.batch.worker_pools import processes\n"
        "with processes(1, 1) as pool:\n"
        "    print(pool.submit(abs, -2).result().value)\n"
    )
    result = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True)
    assert (result.stdout.strip(), result.stderr) == (b"2", b"")


def test_a_cluster_outlives_a_worker(tmp_path):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    with dask_cluster(tmp_path) as (address, started):
        processes = [psutil.Process(process.pid) for process in started]
        sockets = [each for process in processes for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        batch = start(tmp_path, "--scheduler", address)
        kill_in_mid_task(processes[1:])
        assert_finishes(batch, tmp_path)


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\[cluster\]"):
        fuse_batch(tmp_path / "ir", tmp_path / "vis", tmp_path / "out", scheduler="127.0.0.1:1")


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(StreamfuseError, match=f"No Dask scheduler answers at {address}"):
            fuse_batch(tmp_path / "ir", tmp_path / "vis", tmp_path / "out", scheduler=address)


def test_workers_take_one_gpu_each(tmp_path, monkeypatch):
    used, all_seated = [], threading.Barrier(3)
    cuda = SimpleNamespace(
        runtime=SimpleNamespace(getDeviceCount=lambda: 3),
        Device=lambda number: SimpleNamespace(use=lambda: used.append(number)),
    )
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=cuda))
    monkeypatch.setattr("streamfuse.pipeline.stages.stage.make_fuser", lambda config: object())
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def work(config):
        assert worker.kept_fuser(config) is worker.kept_fuser(config)
        all_seated.wait(30)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, [load_config()] * 3))
    assert sorted(used) == [0, 1, 2]
