"""Whose recordings a cap deletes. No address here is ever connected to."""

import pytest

from streamfuse.capture.camera import Camera
from streamfuse.capture.identity import pair_identity
from streamfuse.pipeline import Source
from streamfuse.pipeline.live import Live
from testbed.cameras import FakeCamera, quick_config, wait_for

HOST = "rtsp://127.0.0.1:9"
ONE_PATH = HOST + "/user=a_password={}_channel={}_stream=0.sdp"
OLD = "_2020-01-01_00-00-00Z_fused.mp4"
RELEASED_NAMES = {
    "cam-a56295": ("rtsp://guard:pw@127.0.0.1:9/201", "rtsp://guard:pw@127.0.0.1:9/101"),
    "cam-23a353": tuple(f"http://127.0.0.1:9/v?user=a&pwd=b&channel={n}" for n in (2, 1)),
    "cam-66b2b0": (f"{HOST}/both",) * 2,
}
RELEASED_AMBIGUOUS_NAME = "cam-de1c6e"


@pytest.fixture(autouse=True)
def _cameras_without_a_network(monkeypatch):
    monkeypatch.setattr(Camera, "frames", lambda _: FakeCamera().frames())


def record(folder, *inputs, **settings):
    """Record a moment under a small cap, and give the recorder's name."""
    before = set(folder.glob("cam*"))
    config = quick_config(record={"folder": folder, "max_size": "1MB"}, **settings)
    with Live(*inputs, config=config):
        new = wait_for(lambda: set(folder.glob("cam*")) - before, 60)
    return new.pop().name.partition("_")[0]


def old_recording(folder, name):
    (path := folder / (name + OLD)).write_bytes(bytes(1_100_000))
    return path


@pytest.mark.parametrize(("name", "inputs"), RELEASED_NAMES.items())
def test_a_released_name_still_owns_its_recordings(tmp_path, name, inputs):
    old = old_recording(tmp_path, name)
    halves = {"ir": {"crop": "left"}, "vis": {"crop": "right"}} if len(set(inputs)) == 1 else {}
    assert (record(tmp_path, *inputs, **halves), old.exists()) == (name, False)


def test_two_rigs_on_one_video_recorder_keep_to_their_own(tmp_path):
    def rig(password, *channels):
        return record(tmp_path, *(ONE_PATH.format(password, each) for each in channels))

    whose_ever = old_recording(tmp_path, RELEASED_AMBIGUOUS_NAME)
    gate = old_recording(tmp_path, name := rig("b", 1, 2))
    assert (rig("b", 3, 4) != name, gate.exists()) == (True, True)
    assert (rig("new_one", 1, 2), gate.exists(), whose_ever.exists()) == (name, False, True)


@pytest.mark.parametrize("path", ["/live?token={}", "/password=b/cam-{}"])
def test_rigs_that_differ_only_in_a_secret_keep_to_their_own(tmp_path, path):
    def rig(folder, secret):
        return record(folder, *(HOST + f"/{view}" + path.format(secret) for view in ("ir", "vis")))

    gate = old_recording(tmp_path, name := rig(tmp_path, "Xq1"))
    assert (rig(tmp_path, "Xq2") != name, gate.exists()) == (True, True)
    assert (rig(tmp_path, "Xq1"), gate.exists()) == (name, False)
    assert rig(tmp_path / "elsewhere", "Xq1") != name  # so the name is no hash of the secret


def test_rigs_cut_from_one_mosaic_have_a_name_each(tmp_path):
    def rig(top):
        crops = {"ir": {"crop": [0, top, 48, 32]}, "vis": {"crop": [48, top, 48, 32]}}
        return record(tmp_path, f"{HOST}/both", f"{HOST}/both", **crops)

    assert rig(0) != rig(32)


def test_sources_without_a_name_prove_nothing(tmp_path):
    names = {record(tmp_path, *(FakeCamera(name=Source.name) for _ in "iv")) for _ in range(2)}
    assert len(names) == 2


@pytest.mark.parametrize(
    "address",
    [
        ONE_PATH,
        "rtsp://admin:{}@127.0.0.1:9/{}",
        HOST + "/user=a&password={}&channel={}&stream=0.sdp?real_stream",
        HOST + "/live;pwd={};channel={}",
        HOST + "/live?token={}&channel={}",
    ],
)
def test_identity_follows_the_channel_and_not_the_password(address):
    def identity(password, channel):
        return pair_identity(address.format(password, channel), "/dev/video70")

    assert len({identity(password, 1) for password in ("b", "a_b", "x=1", "p#1!")}) == 1
    assert identity("b", 1) != identity("b", 2)
