"""A recorder on a simulated disk, in simulated time."""

import shutil
from types import SimpleNamespace

import pytest

from streamfuse.config.streams import OutputSettings
from streamfuse.frame import Frame
from streamfuse.sinks.recorder import Recorder
from streamfuse.sinks.segments import Archive
from tests.clips import ArraySource, read_frames, texture

GB = 10**9


class Rig:
    def __init__(self, folder, monkeypatch, total, free, cap=None):
        self.folder, self.total, self.room, self.now = folder, total, free, 0.0
        monkeypatch.setattr(shutil, "disk_usage", lambda _: self.disk())
        archive = Archive(folder, "gate", cap)
        self.sink = Recorder(archive, "fused", 86400, OutputSettings(), 1, lambda: self.now)
        self.sink.open(ArraySource([], fps=10))

    def disk(self):
        used = sum(path.stat().st_size for path in self.folder.iterdir())
        return SimpleNamespace(total=self.total, free=self.room - used)

    def run(self, seconds):
        for number in range(round(seconds * 10)):
            self.now += 0.1
            self.sink.write(Frame(self.now, texture(number % 7)))


@pytest.mark.parametrize(("total", "reserve"), [(500 * GB, GB), (2 * GB, GB // 10)])
def test_recording_stops_at_the_reserve_and_resumes(tmp_path, monkeypatch, total, reserve):
    rig = Rig(tmp_path, monkeypatch, total, reserve + 40_000)
    rig.run(40)
    assert ("disk is full" in rig.sink.problem, rig.sink.is_recording) == (True, False)
    assert rig.disk().free == pytest.approx(reserve, abs=30_000)
    (segment,) = tmp_path.iterdir()
    assert read_frames(segment)
    rig.room *= 2
    rig.run(11)
    assert (rig.sink.problem, rig.sink.is_recording) == (None, True)


@pytest.mark.parametrize("cap", [None, GB])
def test_a_full_disk_deletes_nothing(tmp_path, monkeypatch, cap):
    kept = {tmp_path / f"{name}_2020-01-01_00-00-00Z_fused.mp4" for name in ("gate", "yard")}
    for path in kept:
        path.write_bytes(bytes(1000))
    Rig(tmp_path, monkeypatch, 100 * GB, 2000, cap).run(25)
    assert set(tmp_path.iterdir()) == kept


def test_a_lower_cap_makes_room_on_a_full_disk(tmp_path, monkeypatch):
    (tmp_path / "gate_2020-01-01_00-00-00Z_fused.mp4").write_bytes(bytes(2_000_000))
    (rig := Rig(tmp_path, monkeypatch, 20_000_000, 2_000_000, 1_000_000)).run(2)
    assert rig.sink.is_recording


def test_it_is_recording_only_while_a_file_is_written(tmp_path, monkeypatch):
    rig, seen = Rig(tmp_path, monkeypatch, 100 * GB, 50 * GB), []
    for pause, seconds in [(0, 0.2), (0, 1), (4, 0), (0, 1)]:
        rig.now += pause
        rig.run(seconds)
        seen.append(rig.sink.is_recording)
    assert seen == [False, True, False, True]
