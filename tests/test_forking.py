"""A child that is forked while another thread is at work gives the right picture."""

import multiprocessing
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from streamfuse import forking, fuse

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


def test_while_another_thread_is_in_fuse():
    def job():
        return fuse(IR, VIS, "fast", device="cpu")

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
event.register("numba:compile", Watch())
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
