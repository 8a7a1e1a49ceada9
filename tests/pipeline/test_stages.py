"""One list of stages serves files, cameras and arrays."""

import threading
from dataclasses import replace

import numpy as np
import pytest

import streamfuse
from streamfuse.pipeline.channel import Channel
from streamfuse.pipeline.stages import STAGES
from streamfuse.pipeline.stages.stage import Stage
from testbed.cameras import FakeCamera, Watcher, quick_config, wait_for
from tests.clips import ArraySource, ListSink, flat, textures


@pytest.fixture
def counter():
    class Counter(Stage):
        closed = 0

        def __call__(self, sample):
            white = replace(sample.picture, luma=np.full_like(sample.picture.luma, 255))
            return replace(sample, picture=white, metadata={"time": sample.time})

        def status(self):
            return {"counter": True}

        def problems(self):
            return ["The counter is full."]

        def close(self):
            Counter.closed += 1

    STAGES.append(Counter)
    yield Counter
    STAGES.remove(Counter)


def test_a_stage_added_to_the_list_reaches_files_cameras_and_arrays(counter):
    class Samples(ListSink):
        def write_sample(self, sample):
            self.frames.append(sample)

    plain, samples, watcher = ListSink(), Samples(), Watcher()
    sources = ArraySource(textures(2)), ArraySource(textures(2, 5))
    streamfuse.fuse_streams(*sources, [plain, samples], config=quick_config())
    assert [frame.luma.min() for frame in plain.frames] == [255, 255]
    assert [each.metadata["time"] for each in samples.frames] == [f.time for f in plain.frames]
    with streamfuse.Live(FakeCamera(), FakeCamera(), watcher, config=quick_config()) as live:
        assert wait_for(lambda: watcher.sample).picture.luma.min() == 255
        status = live.status()
    assert (status["counter"], "The counter is full." in status["problems"]) == (True, True)
    assert counter.closed == 2
    assert streamfuse.fuse(flat(9), flat(9), "fast", colour="grey").min() == 255


def test_fusion_rests_while_no_sink_needs_a_picture():
    class Idle(Watcher):
        needs_picture = True

    with streamfuse.Live(FakeCamera(), FakeCamera(), sink := Idle(), config=quick_config()):
        sink.wait_for_fusion()
        sink.needs_picture = False
        wait_for(lambda: (last := sink.sample).warped and not (last.fused or last.notices))
        sink.needs_picture = True
        wait_for(lambda: sink.sample.fused)


def test_the_timestamp_changes_one_corner_of_files_and_cameras():
    def fused(**view):
        sources = (ArraySource([flat(120, 320, 240)] * 2) for _ in range(2))
        streamfuse.fuse_streams(*sources, sink := ListSink(), config=quick_config(view=view))
        return np.array([frame.luma for frame in sink.frames])

    plain, stamped = fused(), fused(timestamp=True)
    assert np.argwhere(plain != stamped)[:, 1:].min() > 200
    assert (stamped[0] != stamped[1]).any()
    cameras = (FakeCamera(picture=flat(120, 320, 240)) for _ in range(2))
    config = quick_config(view={"timestamp": True})
    with streamfuse.Live(*cameras, watcher := Watcher(), config=config):
        plate = wait_for(lambda: watcher.sample).picture.luma[212:226, 200:]
    assert (np.median(plate) < 40, plate.max() > 180) == (True, True)


@pytest.mark.parametrize(("drops", "taken"), [(True, [7, 8, 9]), (False, list(range(10)))])
def test_a_full_channel_drops_its_oldest_or_waits(drops, taken):
    channel = Channel(3, drops=drops)
    thread = threading.Thread(target=lambda: [*map(channel.put, range(10)), channel.close()])
    thread.start()
    thread.join(None if drops else 0.05)
    assert (list(channel), channel.dropped, channel.put(10)) == (taken, 10 - len(taken), False)
