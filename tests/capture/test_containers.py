import av
import cv2
import numpy as np
import pytest

from streamfuse.capture import open_source
from streamfuse.config.job import load_config
from streamfuse.errors import InputError
from streamfuse.pipeline.inputs import open_inputs
from streamfuse.prepare.thermal import ThermalDecoder
from tests.clips import (
    colour_texture,
    flat,
    read_frames,
    texture,
    write_clip,
    write_folder,
    write_image,
)


@pytest.mark.parametrize(
    "names",
    [
        ["1700000000.95", "1700000001.0", "1700000001.1"],
        ["1700000000950000000", "1700000001000000000", "1700000001100000000"],
        ["ir_1700000000950", "ir_1700000001000", "ir_1700000001100"],
        ["9.95", "10.0", "10.1"],
        ["20240131_235959_950", "20240201_000000_000", "20240201_000000_100"],
    ],
)
def test_names_that_are_times_give_the_order_and_the_times(tmp_path, names):
    for level, name in enumerate(names):
        write_image(tmp_path / f"{name}.png", flat(level))
    frames = read_frames(tmp_path)
    assert [frame.luma[0, 0] for frame in frames] == [0, 1, 2]
    assert [frame.time for frame in frames] == pytest.approx([0, 0.05, 0.15], abs=1e-4)


@pytest.mark.parametrize("thermal_first", [True, False])
def test_two_tracks_are_told_apart(tmp_path, thermal_first):
    images = [np.dstack([texture()] * 3), colour_texture()][:: 1 if thermal_first else -1]
    with av.open(tmp_path / "both.mkv", "w") as container:
        streams = [container.add_stream("ffv1", 10, width=64, height=48) for _ in images]
        for stream, image in zip(streams, images, strict=True):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)) + stream.encode())
    thermal, visible = open_inputs(tmp_path / "both.mkv", None, load_config())
    assert np.ptp(next(thermal.frames()).chroma[0]) < 3 < np.ptp(next(visible.frames()).chroma[0])


def test_one_input_that_holds_one_view_is_not_enough(tmp_path):
    with pytest.raises(InputError, match="Two inputs"):
        open_inputs(write_image(tmp_path / "a.png", texture()), None, load_config())
    with pytest.raises(InputError, match=r"b\.png does not exist"):
        open_inputs(tmp_path / "b.png", None, load_config())


def hlg(nits):
    scene = (nits / 1000) ** (1 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def pq(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 + 32 * 2413 * power) / (4096 + 32 * 2392 * power)) ** (2523 / 32)


@pytest.mark.parametrize(("encode", "transfer"), [(hlg, 18), (pq, 16)])
def test_hdr_keeps_its_colours_and_its_highlights(tmp_path, encode, transfer):
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    shown = np.array([[100, 100, 100], [150, 40, 40], [40, 130, 90]])
    light = np.vstack([(shown / 255) ** 2.4, [[2, 2, 2], [4, 4, 4], [4, 0.05, 0.05]]])
    red, green, blue = encode(203 * (to_bt2020 @ light.T))
    luma = 0.2627 * red + 0.678 * green + 0.0593 * blue
    yuv = [64 + 876 * luma, 512 + 896 * (blue - luma) / 1.8814, 512 + 896 * (red - luma) / 1.4746]
    picture = av.VideoFrame(96, 16, "yuv420p10le")
    for plane, levels in zip(picture.planes, yuv, strict=True):
        rows = np.frombuffer(plane, np.uint16).reshape(plane.height, -1)
        rows[:, : plane.width] = np.rint(levels).repeat(plane.width // 6)

    def tag(stream):
        codec = stream.codec_context
        codec.color_primaries, codec.colorspace, codec.color_trc = 9, 9, transfer

    options = {"codec": "ffv1", "pix_fmt": "yuv420p10le", "configure": tag}
    [frame] = read_frames(write_clip(tmp_path / "a.mkv", [picture], **options))
    colours = frame.to_rgb()[8, 8::16].astype(int)
    assert (frame.matrix, frame.primaries, frame.transfer) == ("bt709", 1, 1)
    assert np.abs(colours[:3] - shown).max() <= 3
    assert 215 < colours[3, 0] < colours[4, 0] - 5 < 250
    assert colours[5, 0] > 4 * colours[5, 1:].max()


def test_a_real_phones_hdr_is_as_colourful_as_ffmpeg_makes_it(shared):
    frame = next(open_source(shared / "field/real/iphone_hdr.MOV").frames())
    assert cv2.cvtColor(frame.to_rgb(), cv2.COLOR_RGB2HSV)[..., 1].mean() == pytest.approx(31, 0.1)


def test_a_real_heic_is_one_upright_still(shared):
    source = open_source(shared / "field/real/iphone.heic")
    assert source.is_still
    assert next(source.frames()).luma.shape == (4032, 3024)


@pytest.mark.parametrize(("name", "count"), [("ir_mid.dav", 35), ("vis_clips", 50)])
def test_dahuas_frames_are_evenly_spaced(shared, name, count):
    times = [frame.time for frame in read_frames(shared / "field/made/dav" / name)]
    assert times == pytest.approx(0.04 * np.arange(count), abs=0.002)


def test_a_bags_topics_are_told_apart(shared):
    path = shared / "field/made/ros_bag/run.bag"
    thermal, visible = (list(each.frames()) for each in open_inputs(path, path, load_config()))
    assert [(frame.luma.shape, frame.luma.dtype) for frame in thermal] == [((120, 160), "u2")] * 5
    assert [frame.chroma is not None for frame in visible] == [True] * 5


@pytest.mark.parametrize("name", ["ir.avi", "ir16.mkv"])
def test_infirays_rows_of_data_are_cropped(shared, name):
    folder = shared / "field/made/infiray_256x196"
    sent, clean = (ThermalDecoder()(read_frames(folder / n)[0]) for n in (name, "clean.mkv"))
    assert np.array_equal(sent.plane, clean.plane)


@pytest.mark.parametrize(("count", "fps"), [(6, 10), (7, 30)])
def test_frames_without_times_take_the_rate_of_a_video_as_long(tmp_path, count, fps):
    ir = write_folder(tmp_path / "ir", [texture()] * count)
    vis = write_clip(tmp_path / "vis.mp4", [colour_texture()] * 6, fps=10)
    assert open_inputs(ir, vis, load_config())[0].fps == fps
