"""A child that is forked while another thread is at work gives the right picture."""

import multiprocessing
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from streamfuse import Fuser, forking, fuse

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

IR, VIS = np.random.default_rng(0).integers(0, 256, (2, 48, 64), np.uint8)


def in_child(job):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(job()))
    child.start()
    sender.close()
    try:
        assert receiver.poll(120), "the child hung"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


@contextmanager
def meanwhile(job):
    """Runs `job(done)` on another thread. `done` is set at the end of the block."""
    done = threading.Event()
    thread = threading.Thread(target=job, args=[done])
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("entrance", ["fuse", "Fuser"])
def test_while_another_thread_fuses(entrance):
    fuser = Fuser("fast", "cpu", 2)

    def job():
        if entrance == "fuse":
            return fuse(IR, VIS, "fast", device="cpu")
        with fuser.lock:
            fuser.reset()
            return fuser(IR, VIS)

    def repeat(done):
        while not done.is_set():
            job()

    expected = job()
    with meanwhile(repeat):
        for _ in range(10):
            np.testing.assert_array_equal(in_child(job), expected)


def test_a_frame_that_never_ends_holds_up_neither_the_fork_nor_the_child(monkeypatch):
    lock, inside = forking.fork_safe_lock(), threading.Event()

    def stall(done):
        with lock, forking.fusing():
            inside.set()
            done.wait()

    def job():
        with lock, forking.fusing():
            return "done"

    monkeypatch.setattr(forking.fusing, "seconds", 0.01)
    with meanwhile(stall):
        inside.wait()
        assert in_child(job) == "done"


COMPILING = """
import operator, os, signal, threading
from numba.core import event
from streamfuse.compute.cpu.compiling import kernel_address
from streamfuse.compute.plan import Plan, constant

def job():
    plan = Plan(1)
    plan.run(operator.neg, constant(2.0, (4, 4))).name = "result"
    return kernel_address(plan.finish()[0].kernel)

class Watch(event.Listener):
    def on_start(self, event): compiling.set()
    def on_end(self, event): pass

compiling = threading.Event()
event.register("numba:compiler_lock", Watch())
threading.Thread(target=job).start()
assert compiling.wait(120)
if not (child := os.fork()):
    signal.alarm(120)
    os._exit(0 if job() else 1)
assert os.waitpid(child, 0)[1] == 0
"""


def test_while_another_thread_compiles(tmp_path):
    environment = os.environ | {"STREAMFUSE_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", COMPILING], env=environment, check=True)


IMPORTING = """
import os, signal, sys, threading
import streamfuse

def note_import(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        importing.set()

importing = threading.Event()
sys.addaudithook(note_import)
threading.Thread(target=lambda: streamfuse.fuse).start()
assert importing.wait(120)
if not (child := os.fork()):
    signal.alarm(120)
    os._exit(0 if streamfuse.fuse else 1)
assert os.waitpid(child, 0)[1] == 0
"""


def test_while_another_thread_makes_the_first_call():
    done = subprocess.run([sys.executable, "-c", IMPORTING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
