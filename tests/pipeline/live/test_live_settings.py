"""A live run honours each setting or says that it does not, and holds no surprises once begun."""

from itertools import product

import numpy as np
import pytest

from streamfuse.compute.cpu import tables
from streamfuse.errors import InputError
from streamfuse.pipeline.live import Live, fuse_live
from streamfuse.pipeline.stages.fuse import warm_up
from streamfuse.pipeline.stages.stage import make_fuser
from streamfuse.sinks import nvenc
from streamfuse.sinks.publisher import Publisher
from testbed.cameras import FakeCamera, Watcher, free_port, quick_config, wait_for
from tests.align.world import IR_SIZE, VIS_SIZE, look
from tests.clips import ListSink, colour_texture, flat, texture


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"start": 5}, "start"),
        ({"end": 5}, "end"),
        ({"align": {"drift": 0.01}}, "align.drift"),
        ({"align": {"offset": 9}}, "align.offset"),
        ({"output": {"lossless": True}}, "output.lossless"),
        ({"output": "fused.mp4"}, "output.path"),
        ({"ir": {"size": "640x512"}}, "ir.size"),
        ({"live": {"loop": True}}, "live.loop"),
        ({"align": {"offset": 0.1}, "view": {"colour": "tint"}}, None),
    ],
)
def test_a_setting_that_does_not_apply_is_named(caplog, settings, key):
    Live(FakeCamera(), FakeCamera(), ListSink(), config=quick_config(**settings))
    assert [line.partition(" does not apply")[0] for line in caplog.messages] == [key] * bool(key)


def test_a_recording_uses_the_encoder_that_is_asked_for(tmp_path, monkeypatch):
    def opens(size, options):
        if size == (96, 64):
            raise ValueError

    monkeypatch.setattr(nvenc, "_open", opens)
    config = quick_config(record=tmp_path, output={"encoder": "nvenc"}, live={"duration": 30})
    with pytest.raises(InputError, match=r"NVENC does not open.*96×64"):
        fuse_live(FakeCamera(), FakeCamera(), config=config)


def test_a_fault_in_the_search_for_alignment_is_raised(monkeypatch):
    monkeypatch.setattr(
        "streamfuse.pipeline.alignment.resolve.looks_registered", lambda *_, **__: 1 / 0
    )
    config = quick_config(align="auto", live={"duration": 60})
    with pytest.raises(ZeroDivisionError):
        fuse_live(FakeCamera(), FakeCamera(), ListSink(), config=config)


@pytest.mark.parametrize(("layout", "panels"), [("fused", 1), ("side-by-side", 3)])
def test_a_published_stream_keeps_the_size_of_the_fused_picture(monkeypatch, layout, panels):
    sizes = []
    monkeypatch.setattr(
        Publisher, "write", lambda _, frame: sizes.append((frame.width, frame.height))
    )
    url = f"rtsp://127.0.0.1:{free_port()}/fused"
    config = quick_config(align="auto", publish=url, view={"layout": layout})
    visible, watcher = FakeCamera(25, look(1)), Watcher()
    with Live(FakeCamera(9, flat(90, *IR_SIZE)), visible, watcher, config=config) as live:
        watcher.wait_for_notices("Not aligned")
        live.nudge(x=1)
        wait_for(lambda: not watcher.sample.notices, 60)
        visible.picture, before = look(1)[::2, ::2], len(sizes)
        wait_for(lambda: len(sizes) > before + 5)
    assert set(sizes) == {(panels * VIS_SIZE[0], VIS_SIZE[1])}


@pytest.fixture
def kernels(monkeypatch):
    """The names of the compiled kernels that have been asked for, by their addresses."""
    asked, plain = {}, tables.kernel_address

    def address(kernel):
        asked[plain(kernel)] = kernel.name
        return plain(kernel)

    monkeypatch.setattr(tables, "kernel_address", address)
    return asked


@pytest.mark.parametrize("preset", ["fast", "standard", "fog"])
def test_warming_up_covers_every_kind_of_frame(kernels, preset):
    luma = texture(0, 90, 70)
    chromas = None, [luma] * 2, [luma[::2, ::2].copy()] * 2
    with make_fuser(quick_config(preset=preset, device="cpu")) as fuser:
        warm_up(fuser)
        warmed = dict(kernels)
        for chroma, step, is_weighted in product(chromas, (1, 2, 4, 8), (False, True)):
            thermal = luma[::step, ::step].copy()
            weight = np.ones(thermal.shape, np.float32) if is_weighted else None
            fuser.without_thermal(luma, chroma=chroma)
            for _ in range(2):
                fuser.fuse_planes(thermal, luma, weight, chroma=chroma)
    assert kernels == warmed


def test_nothing_is_compiled_once_fusion_has_begun(monkeypatch, kernels):
    monkeypatch.setattr("testbed.cameras.stamped", lambda picture, _: picture)
    thermal, visible = FakeCamera(25, texture(1, 240, 136)), FakeCamera(25, texture(0, 960, 544))
    with Live(thermal, visible, ListSink(), config=quick_config(device="cpu")) as live:

        def fuse_some():
            before = live.report.frames - live.report.frames_not_fused
            wait_for(lambda: live.report.frames - live.report.frames_not_fused > before + 3, 180)

        wait_for(lambda: live.report.frames > live.report.frames_not_fused, 180)
        at_the_start = dict(kernels)
        for step in range(3):  # Thermal stands still while the scene moves, as behind a shutter.
            visible.picture = np.roll(visible.picture, 9 * step, axis=1)
            fuse_some()
        for nudge in ({"x": 40}, {"scale": 0.3}):
            live.nudge(**nudge)
            fuse_some()
        live.adjust(colour="palette", balance=0.9)
        visible.picture = colour_texture(0, 960, 544)
        thermal.is_plugged = False
        wait_for(lambda: live.report.frames_without_thermal > 3)
        thermal.is_plugged = True
        fuse_some()
    assert at_the_start
    assert kernels == at_the_start
