import os
import signal
from shutil import which
from uuid import uuid4

import pytest
from hypothesis import settings

# On the tiny matrices of tests, BLAS's threads only wait for each other. NumPy is not loaded yet.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# A shell ignores Ctrl-C in background jobs, and the programs that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _no_real_state(tmp_path_factory):
    os.environ["STREAMFUSE_STATE"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """What one test's operator chooses is not restored in the next."""
    folder = tmp_path_factory.getbasetemp() / "state" / uuid4().hex
    monkeypatch.setenv("STREAMFUSE_STATE", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and reference results."""
    from testbed.datasets import SHARED

    if not (SHARED / "data").is_dir():
        pytest.skip("needs the test data in ../shared (or in $STREAMFUSE_SHARED)")
    return SHARED


@pytest.fixture(scope="module")
def rtsp(tmp_path_factory):
    """An RTSP server with the channels `vis`, at 25 frames a second, and `ir`, at 9."""
    from testbed.cameras import Server

    if not which("mediamtx"):
        pytest.skip("needs mediamtx on the PATH")
    with (
        Server(tmp_path_factory.mktemp("rtsp")) as server,
        server.channel("ir", 9) as server.thermal,
        server.channel("vis", 25) as server.visible,
    ):
        server.wait_for_channels("ir", "vis")
        yield server


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI everything is installed, so a skip there means that a check was lost."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr[-1]}"
    return report
