import json
import threading
import time
import weakref
from itertools import repeat

import numpy as np
import pytest

import streamfuse
from streamfuse.capture import DamagedSourceError
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline import Sink, fuse_streams, load_config
from tests.clips import (
    ArraySource,
    ListSink,
    colour_texture,
    cut_off,
    flat,
    read_frames,
    texture,
    textures,
    write_clip,
    write_folder,
    write_image,
)


def fused(ir, vis, /, **settings):
    sink = ListSink()
    report = fuse_streams(ir, vis, sink, config=load_config(**settings))
    assert sink.finished
    return sink.frames, report


def test_grey_stills_equal_the_array_call(tmp_path):
    ir, vis = texture(1, 61, 45), texture(2, 61, 45)
    paths = write_image(tmp_path / "ir.png", ir), write_image(tmp_path / "vis.bmp", vis)
    fuse_streams(*paths, tmp_path / "out.png")
    assert np.array_equal(read_frames(tmp_path / "out.png")[0].luma, streamfuse.fuse(ir, vis))
    assert (tmp_path / "out.png").read_bytes()[25] == 0  # PNG's colour type for grey


def test_colour_stills_keep_their_finest_colour(tmp_path):
    stripes = flat((160, 110, 110))
    stripes[:, ::2] = (100, 135, 138)
    paths = write_image(tmp_path / "ir.png", flat(125)), write_image(tmp_path / "vis.png", stripes)
    fuse_streams(*paths, tmp_path / "out.png")
    assert np.abs(read_frames(tmp_path / "out.png")[0].to_rgb().astype(int) - stripes).max() <= 4


@pytest.mark.parametrize(("ir_fps", "vis_fps"), [(9, 30), (30, 9)])
def test_each_visible_frame_meets_the_thermal_frame_of_its_time(tmp_path, ir_fps, vis_fps):
    clock = [flat(round(240 * index / ir_fps)) for index in range(ir_fps)]
    ir = write_clip(
        tmp_path / "ir.mkv", clock, times=[3 + n / ir_fps for n in range(ir_fps)], fps=ir_fps
    )
    vis = write_clip(tmp_path / "vis.mp4", textures(vis_fps), fps=vis_fps)
    frames, report = fused(ir, vis, view={"layout": "side-by-side"})
    assert [frame.time for frame in frames] == pytest.approx(np.arange(vis_fps) / vis_fps)
    for frame in frames:
        nearest = min(round(frame.time * ir_fps + 1e-6), ir_fps - 1) / ir_fps
        tie = abs(frame.time * ir_fps % 1 - 0.5) < 0.02
        assert tie or frame.to_grey()[24, 32] == pytest.approx(240 * nearest, abs=3)
    assert (report.frames_without_thermal, report.thermal_seconds_left_over) == (0, 0)


def test_visible_goes_on_alone_when_thermal_ends(caplog):
    visible = textures(10)
    frames, _ = fused(ArraySource(textures(4, seed=1)), ArraySource(visible))
    alone = [
        np.array_equal(frame.luma, image) for frame, image in zip(frames, visible, strict=True)
    ]
    assert alone == [False] * 4 + [True] * 6
    assert "6 of 10 visible frames (0.20 s) had no thermal partner" in caplog.text


def test_a_missing_image_does_not_shift_the_later_pairs(tmp_path):
    ir = write_folder(tmp_path / "ir", [flat(10 + 10 * number) for number in range(12)])
    vis = write_folder(tmp_path / "vis", textures(12))
    for path in (ir / "2.png", vis / "0.png", vis / "5.png"):
        path.unlink()
    frames, report = fused(ir, vis, view={"layout": "side-by-side"})
    expected = {str(n): 0 if n == 2 else 10 + 10 * n for n in range(1, 12) if n != 5}
    assert {frame.name: frame.luma[24, 32] for frame in frames} == expected
    assert (frames[0].time, report.frames_without_thermal) == (0, 1)


def test_thermal_that_is_left_over_is_told_of(tmp_path, caplog):
    frames, _ = fused(write_clip(tmp_path / "ir.mkv", textures(33)), ArraySource(textures(3)))
    assert len(frames) == 3
    assert "last 1.00 s of" in caplog.text


@pytest.mark.parametrize("broken", ["ir", "vis"])
def test_a_cut_off_input_gives_a_finished_output_and_an_error(tmp_path, broken):
    images = [texture(seed) for seed in range(30)]
    paths = {name: write_clip(tmp_path / f"{name}.mkv", images) for name in ("ir", "vis")}
    cut_off(paths[broken])
    with pytest.raises(DamagedSourceError, match=rf"{broken}\.mkv is cut off at 0\.[4-6]"):
        fuse_streams(*paths.values(), tmp_path / "out.mp4", report_file=tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["status"], report["frames"]) == (
        "partial",
        len(read_frames(tmp_path / "out.mp4")),
    )
    assert (report["frames"] == 30) == (broken == "ir")


@pytest.mark.parametrize(
    ("join", "crops"),
    [
        (np.hstack, ("left", "right")),
        (np.vstack, ("top", "bottom")),
        (np.vstack, ("0,0,64,48", [0, 48, 64, 48])),
    ],
)
def test_both_views_in_one_frame_are_read_once(tmp_path, join, crops):
    ir, vis = textures(3, seed=1), textures(3)
    both = write_folder(tmp_path / "both", map(join, zip(ir, vis, strict=True)))
    frames, report = fused(both, f"{both}/.", ir={"crop": crops[0]}, vis={"crop": crops[1]})
    apart, _ = fused(ArraySource(ir), ArraySource(vis))
    assert np.array_equal([frame.luma for frame in frames], [frame.luma for frame in apart])
    assert "read_ir" not in report.stage_seconds


def test_smaller_thermal_is_resized_with_one_notice(caplog):
    caplog.set_level("INFO", "streamfuse")
    frames, _ = fused(ArraySource(textures(3, 1, 32, 24)), ArraySource([colour_texture()] * 3))
    assert frames[0].luma.shape == (48, 64)
    assert caplog.text.count("taken as registered") == 1


def test_raw_counts_are_tone_mapped():
    counts = 8000 + texture().astype(np.uint16)
    frames, _ = fused(ArraySource([counts]), ArraySource([flat(100)]))
    assert np.corrcoef(frames[0].luma.ravel(), counts.ravel())[0, 1] > 0.8
    assert np.ptp(frames[0].luma) > 60


@pytest.mark.parametrize(
    ("size", "output", "settings", "message"),
    [
        ((48, 48), "out.mp4", {}, "differ in shape"),
        ((48, 48), "out", {}, "differ in shape"),
        ((64, 48), "out.mp4", {"vis": {"crop": "40,0,32,32"}}, "reaches outside"),
        ((64, 48), "out.png", {}, "can hold one picture"),
        ((64, 48), "report.mp4", {}, "both the output and the report"),
    ],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, size, output, settings, message):
    sources = ArraySource(textures(2, 0, *size)), ArraySource(textures(2))
    config, report = load_config(**settings), tmp_path / "report.mp4"
    with pytest.raises(InputError, match=message):
        fuse_streams(*sources, tmp_path / output, config=config, report_file=report)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("victim", ["a.mp4", "job.yaml"])
def test_the_report_never_replaces_an_input(tmp_path, victim):
    write_clip(tmp_path / "a.mp4", textures(2))
    (tmp_path / "job.yaml").write_text(
        "ir: a.mp4\nvis: a.mp4\noutput: {path: b.mp4, overwrite: on}"
    )
    with pytest.raises(InputError, match="is an input"):
        fuse_streams(config=load_config(tmp_path / "job.yaml"), report_file=tmp_path / victim)


def failing_after(count):
    yield from textures(count)
    raise ZeroDivisionError


@pytest.mark.parametrize("order", [1, -1])
def test_a_sources_error_reaches_the_caller_and_the_recording_plays(tmp_path, order):
    threads = set(threading.enumerate())
    sources = [ArraySource(failing_after(8)), ArraySource(repeat(texture()))][::order]
    with pytest.raises(ZeroDivisionError):
        fuse_streams(*sources, tmp_path / "out.mp4")
    assert [path.name for path in tmp_path.iterdir()] == ["out.partial.mp4"]
    assert len(read_frames(tmp_path / "out.partial.mp4")) in (7, 8)  # pairing looks one ahead
    assert not [thread for thread in set(threading.enumerate()) - threads if thread.is_alive()]


@pytest.mark.parametrize("count", [1, 10**9])
def test_a_sinks_error_reaches_the_caller(count):
    class Failing(ListSink):
        def write(self, frame):
            raise ZeroDivisionError

    sink = Failing()
    with pytest.raises(ZeroDivisionError):
        fuse_streams(*(ArraySource(repeat(texture(), count)) for _ in range(2)), sink)
    assert sink.finished is False


def test_bad_input_in_mid_run_is_a_failure_not_bad_usage():
    thermal = ArraySource([texture(), texture(0, 48, 48)])
    with pytest.raises(StreamfuseError, match="Stopped at frame 2") as caught:
        fused(thermal, ArraySource(textures(2)), align={"follow": False})
    assert not isinstance(caught.value, InputError)


def test_a_slow_sink_loses_no_frame_and_lets_none_pile_up():
    made, alive = [], []

    def images():
        for _ in range(60):
            made.append(weakref.ref(image := texture()))
            yield image

    class Slow(Sink):
        def write(self, frame):
            time.sleep(0.003)
            alive.append(sum(ref() is not None for ref in made))

    fuse_streams(ArraySource(images()), ArraySource(images()), Slow())
    assert len(alive) == 60
    assert max(alive) < 25
