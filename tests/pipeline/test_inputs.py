"""Inputs and outputs that are not quite what they should be."""

import json
import logging
from functools import partial

import av
import cv2
import numpy as np
import pytest

from streamfuse.capture import Source, open_source
from streamfuse.cli.main import app
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.frame import Frame
from streamfuse.pipeline import fuse_streams, load_config
from streamfuse.pipeline.inputs import open_inputs
from streamfuse.pipeline.scoring import score_streams
from tests.align.world import look
from tests.clips import (
    ArraySource,
    ListSink,
    colour_texture,
    flat,
    texture,
    textures,
    write_clip,
    write_folder,
    write_image,
)

THERMAL_ALONE = {"preset": "fast", "fusion": {"balance": 1}, "align": "off"}


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "streamfuse")


def fused(ir, vis, /, **settings):
    sink = ListSink()
    report = fuse_streams(ir, vis, sink, config=THERMAL_ALONE | settings)
    return [frame.luma for frame in sink.frames], report


def command(line):
    app(line.split(), standalone_mode=False)


def scenes(folder, names, first_seed=0):
    """An unrelated scene for each name, but none for a dash."""
    for seed, name in enumerate(names.split(), first_seed):
        if name != "-":
            write_image(folder / f"{name}.png", texture(seed))
    return folder


class Timed(Source):
    def __init__(self, times):
        self.times = times

    def frames(self):
        return (Frame(time, flat(10 * n)) for n, time in enumerate(self.times))


@pytest.mark.parametrize("offset", [0.04, -1.5])
def test_no_offset_parts_stills_from_their_partners(tmp_path, offset):
    ir, vis = scenes(tmp_path / "ir", "a b c"), scenes(tmp_path / "vis", "a b c", 10)
    align = {"mode": "off", "offset": offset, "drift": 0.05}
    assert np.array_equal(fused(ir, vis, align=align)[0], [texture(n) for n in range(3)])
    assert np.array_equal(fused(ir / "b.png", vis / "b.png", align=align)[0], [texture(1)])
    assert score_streams(ir, ir, ir, "Q", config={"align": align}) == {"Q": pytest.approx(1)}


@pytest.mark.parametrize(
    ("ir", "vis", "seeds"),
    [
        ("IR1 - IR3 IR4", "VIS1 VIS2 VIS3 VIS4", [0, 11, 2, 3]),
        ("IR1 IR2 IR3 IR4 IR5", "- VIS2 - VIS4", [1, 3]),
        ("car_ir car2_ir", "car car2", [0, 1]),  # the two sides sort differently
        ("a b c", "x y z", [0, 1, 2]),
    ],
)
def test_stills_find_their_partners(tmp_path, ir, vis, seeds):
    pictures, _ = fused(scenes(tmp_path / "ir", ir), scenes(tmp_path / "vis", vis, 10))
    assert np.array_equal(pictures, [texture(seed) for seed in seeds])


def test_stills_that_cannot_be_paired_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"holds 2 images and .* 3.*same name"):
        fused(scenes(tmp_path / "ir", "a b"), scenes(tmp_path / "vis", "x y z"))


def test_swapped_inputs_are_refused_unless_a_palette_is_named(tmp_path):
    colour = write_image(tmp_path / "vis.png", colour_texture() // 8 + 100)
    grey = write_image(tmp_path / "ir.png", texture())
    with pytest.raises(InputError, match=r"swapped.*infrared input first.*--palette grey"):
        fused(colour, grey)
    assert fused(colour, grey, thermal={"palette": "grey"})[1].frames == 1


@pytest.mark.parametrize("colours", [cv2.COLORMAP_JET, cv2.COLORMAP_BONE, cv2.COLORMAP_INFERNO])
def test_a_palette_or_a_cast_beside_a_grey_camera_is_not_swapped(tmp_path, colours):
    ir = write_image(tmp_path / "ir.jpg", cv2.applyColorMap(look(0), colours)[..., ::-1])
    vis = write_image(tmp_path / "vis.png", look(1))
    assert open_inputs(ir, vis, load_config())[0].name == str(ir)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_visible_data_in_the_low_bits_keeps_its_brightness_and_colour(tmp_path, caplog, bits):
    picture = colour_texture()
    deep = np.rint(picture / 255 * (2**bits - 1)).astype(np.uint16)
    ir, vis = write_image(tmp_path / "ir.png", texture()), write_image(tmp_path / "vis.png", deep)
    (frame,) = open_inputs(ir, vis, load_config())[1].frames()
    assert np.abs(frame.to_rgb().astype(int) - picture).max() <= 3
    assert (f"uses {bits} of its 16 bits" in caplog.text) == (bits < 16)
    (frame,) = open_inputs(ir, vis, load_config(vis={"bits": 16}))[1].frames()
    assert frame.luma.max() < 2**bits


def test_a_deep_video_is_scaled_alike_after_a_dark_opening(tmp_path):
    deep = [texture().astype(np.uint16) * gain for gain in (1, 1, 16, 16, 16)]
    vis = write_clip(tmp_path / "vis.mkv", deep, codec="ffv1", pix_fmt="gray16le")
    frames = open_inputs(ArraySource([]), vis, load_config())[1].frames()
    assert [frame.to_grey().max() for frame in frames] == [16, 16, 254, 254, 254]


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [("a.mjpeg", "mjpeg", "yuvj420p"), ("a.h264", "libx264", "yuv420p")],
)
def test_a_stream_with_no_timestamps_takes_the_rate(tmp_path, name, codec, pix_fmt):
    source = open_source(
        write_clip(tmp_path / name, textures(9), codec=codec, pix_fmt=pix_fmt), fps=9
    )
    assert [frame.time for frame in source.frames()] == pytest.approx(np.arange(9) / 9)
    assert next(source.stretch(0.5)).time == pytest.approx(5 / 9)


def test_each_side_takes_its_own_rate_and_one_with_no_effect_is_told_of(tmp_path, caplog):
    write_folder(tmp_path / "ir", textures(2))
    write_clip(tmp_path / "vis.mp4", textures(6))
    command("fuse ir vis.mp4 --ir-fps 10 --vis-fps 5 --preset fast -o out/ --report out/r.json")
    report = json.loads((tmp_path / "out/r.json").read_text())
    assert (report["frames"], report["frames_without_thermal"]) == (6, 0)
    assert [line for line in caplog.messages if "no effect" in line] == [
        "The rate 5 has no effect on vis.mp4, which has its own timestamps."
    ]


@pytest.mark.parametrize("offset", [100, -100])
def test_recordings_with_no_moment_in_common_fail(tmp_path, offset):
    run = partial(fused, align={"mode": "off", "offset": offset})
    with pytest.raises(InputError, match="no moment in common"):
        run(*(write_clip(tmp_path / name, textures(3)) for name in ("ir.mp4", "vis.mp4")))
    with pytest.raises(StreamfuseError, match="no moment in common"):
        run(ArraySource(textures(3)), ArraySource(textures(3)))


def test_seconds_without_thermal_are_the_real_intervals():
    _, report = fused(Timed([0]), Timed([0, 1, 2, 4]))
    assert report.seconds_without_thermal == pytest.approx(3 + 1 / 30)


def test_a_source_counts_from_its_first_frame():
    pictures, _ = fused(Timed(1.7e9 + np.arange(3) / 30), Timed(50 + np.arange(3) / 30))
    assert [picture[0, 0] for picture in pictures] == [0, 10, 20]


@pytest.mark.parametrize("times", [[0, 0], [1, 0.5], [0, float("nan")]])
def test_times_that_do_not_rise_are_refused(times):
    with pytest.raises(InputError, match="do not rise: frame 2"):
        fused(Timed(times), Timed([0, 1]))


def test_a_config_may_be_a_name_but_not_anything(tmp_path):
    (tmp_path / "job.yaml").write_text("preset: fast")
    assert fuse_streams(Timed([0]), Timed([0]), ListSink(), config="job.yaml").preset == "fast"
    with pytest.raises(InputError, match="config is a list"):
        fuse_streams(Timed([0]), Timed([0]), ListSink(), config=[])


def test_a_file_with_two_tracks_is_not_fused_with_itself():
    with av.open("two.mkv", "w") as container:
        streams = [container.add_stream("ffv1", 30, width=64, height=48) for _ in range(2)]
        for stream in streams:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(texture(), "gray")))
    with pytest.raises(InputError, match="2 video tracks"):
        fused("two.mkv", "two.mkv")


def test_older_frames_are_removed_only_by_a_run_that_numbers_its_own(tmp_path, caplog):
    out = scenes(tmp_path / "out", "frame_000001 frame_000002 frame_000003")
    still = write_image(tmp_path / "a.png", texture())
    config = THERMAL_ALONE | {"output": {"overwrite": True}}
    fuse_streams(still, still, out, config=config)
    assert len(list(out.iterdir())) == 4
    fuse_streams(Timed([0]), Timed([0]), out, config=config)
    assert sorted(path.stem for path in out.iterdir()) == ["a", "frame_000001"]
    assert "Removed 2 older" in caplog.text


def test_align_obeys_the_configs_overwrite_and_keeps_rates_out_of_the_rig(tmp_path):
    for name in ("ir", "vis"):
        write_folder(tmp_path / name, textures(2))
    (tmp_path / "rig.yaml").write_text("old")
    points = "--point 5,5,6,6 --point 50,40,51,41"
    command(f"align ir vis {points} --offset 0 --ir-fps 9 --threads 1 --set output.overwrite=true")
    config = load_config(rig="rig.yaml")
    assert config.align.homography
    assert config.ir.fps is None


def test_score_writes_a_report(tmp_path):
    scenes(tmp_path / "a", "x y")
    command("score a a a -m Q --report r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["frames"], report["scores"]) == (2, {"Q": pytest.approx(1)})
