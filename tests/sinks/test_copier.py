"""Recording cameras' own packets and fusing them later, in simulated time."""

import errno
from types import SimpleNamespace

import numpy as np
import pytest

from streamfuse import fuse_streams
from streamfuse.capture import open_source
from streamfuse.config.streams import OutputSettings
from streamfuse.errors import InputError
from streamfuse.sample import Sample
from streamfuse.sinks import recorder, segments
from streamfuse.sinks.recorder import Recorder
from streamfuse.sinks.segments import Archive
from testbed.cameras import quick_config
from tests.clips import ListSink, flat, read_frames, texture
from tests.coded_camera import CODINGS, FPS, CodedCamera, write_stream

EPOCH = 1_800_000_000
MOVING = [np.roll(texture(), number) for number in range(200)]


@pytest.fixture
def record(tmp_path, monkeypatch):
    def record(camera, stream="visible", seconds=3, cap=None, reaches=lambda: True):
        clock = SimpleNamespace(time=lambda: EPOCH + camera.now, monotonic=lambda: camera.now)
        for module in (recorder, segments):
            monkeypatch.setattr(module, "time", clock)
        archive = Archive(tmp_path / "kept", "gate", cap)
        sink = Recorder(archive, stream, seconds, OutputSettings(), 1, clock.monotonic)
        sink.open(camera)

        def offer(frame):
            if reaches():
                sent = camera.gave_packets
                sink.write_sample(Sample(frame.time, sent=sent, picture=None if sent else frame))

        camera.play(offer, lambda: camera.gave_packets is None)
        sink.close(finished=True)
        assert sink.problem is None
        return sorted(archive.folder.glob(f"*_{stream}.*"))

    return record


def numbers_in(paths, source):
    """Of the source's frames. Each must be there exactly."""
    known = {frame.luma.tobytes(): number for number, frame in enumerate(read_frames(source))}
    return [known[frame.luma.tobytes()] for path in paths for frame in read_frames(path)]


@pytest.mark.parametrize("coding", CODINGS)
def test_every_frame_is_kept_exactly_in_segments_that_each_play(tmp_path, record, coding):
    paths = record(CodedCamera(source := write_stream(tmp_path, MOVING, coding)))
    assert len(paths) >= 3
    assert numbers_in(paths, source) == list(range(200))
    times = [frame.time for frame in open_source(tmp_path / "kept").frames()]
    assert times == pytest.approx(np.arange(200) / FPS, abs=2e-3)


def test_after_lost_packets_it_goes_on_with_a_keyframe(tmp_path, record):
    camera = CodedCamera(source := write_stream(tmp_path, MOVING))
    paths = record(camera, seconds=300, reaches=lambda: camera.feed.frames != 71)
    assert numbers_in(paths, source) == [*range(70), *range(100, 200)]


def test_a_full_disk_stops_it_and_it_resumes_with_a_keyframe(tmp_path, record, monkeypatch):
    def check_reserve(*_):
        if 1.5 < camera.now < 3:
            raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(Archive, "check_reserve", check_reserve)
    monkeypatch.setattr(recorder, "_RETRY_SECONDS", 1)
    camera = CodedCamera(source := write_stream(tmp_path, MOVING))
    assert numbers_in(record(camera, seconds=300), source) == [*range(51), *range(100, 200)]


def test_the_cap_counts_encoded_recordings_too_and_spares_strangers(tmp_path, record):
    (folder := tmp_path / "kept").mkdir()
    for name in ("gate", "yard"):
        (folder / f"{name}_2026-01-01_00-00-00Z_thermal.mkv").write_bytes(bytes(9000))
    source = write_stream(tmp_path, MOVING, "mjpeg")
    paths = record(CodedCamera(source), cap=(cap := source.stat().st_size // 3))
    assert 0.7 * cap < sum(path.stat().st_size for path in paths) <= cap
    assert [path.name[:4] for path in folder.glob("*_thermal.mkv")] == ["yard"]
    assert max(numbers_in(paths, source)) == 199


@pytest.mark.parametrize("seed", range(4))
def test_times_follow_the_host_through_a_late_start_jitter_and_drift(tmp_path, record, seed):
    random = np.random.default_rng(seed)
    taken = np.arange(200) / FPS * random.uniform(0.99, 1.01)
    arrivals = np.maximum(taken + random.exponential(0.01, 200), random.uniform(0, 0.4))
    record(CodedCamera(write_stream(tmp_path, MOVING), arrivals.__getitem__))
    drive = open_source(tmp_path / "kept")
    times = np.array([drive.began["tag"] - EPOCH + frame.time for frame in drive.frames()])
    assert times == pytest.approx(taken, abs=0.03)


class Levels(ListSink):
    def write_sample(self, sample):
        if sample.thermal_frame:
            pair = sample.thermal_frame, sample.visible_frame
            self.frames.append([round((frame.to_grey().mean() - 20) / 4) for frame in pair])


@pytest.mark.parametrize("seconds", [3, 300], ids=["segments", "one file"])
@pytest.mark.parametrize(("late", "offset"), [(17, None), (17, 0.0), (-31, 0.0), (-31, 0.08)])
def test_fusing_them_later_pairs_the_frames_of_one_moment(tmp_path, record, seconds, late, offset):
    """Each picture's level tells its moment, and thermal connects `late` frames later."""
    inputs = []
    for stream, first in (("thermal", 40 + late), ("visible", 40)):
        pictures = [flat(20 + 4 * (number % 55)) for number in range(first, 200)]
        path = write_stream(tmp_path, pictures, name=stream)
        paths = record(CodedCamera(path, lambda n, at=first: (at + n) / FPS), stream, seconds)
        inputs.append(paths[0] if len(paths) == 1 else tmp_path / "kept" / f"*_{stream}.*")
    config = quick_config(align={"mode": "off", "offset": offset})
    fuse_streams(*inputs, sink := Levels(), config=config)
    behind = [(visible - thermal) % 55 for thermal, visible in sink.frames[-140:]]
    assert behind == [round((offset or 0) * FPS)] * 140


def test_a_folder_with_both_streams_is_not_taken_for_one_camera(tmp_path, record):
    for stream, start in (("thermal", 0), ("visible", 1.5)):
        path = write_stream(tmp_path, MOVING)
        record(CodedCamera(path, lambda number, start=start: start + number / FPS), stream)
    with pytest.raises(InputError, match=r"thermal and visible recordings.*\*_visible\.\*"):
        open_source(tmp_path / "kept")
