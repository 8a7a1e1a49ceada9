"""Files as devices write them, through the command line."""

import av
import cv2
import numpy as np
import pytest

from streamfuse.capture import DamagedSourceError, open_source
from streamfuse.cli.main import app
from streamfuse.config.thermal import ThermalSettings
from streamfuse.frame import Frame
from streamfuse.pipeline.radiometry import read_thermal
from streamfuse.prepare.thermal import ThermalDecoder
from tests.clips import read_frames

THERMAL_ALONE = "--balance", "1", "--colour", "grey"
VISIBLE_ALONE = "--balance", "0", "--colour", "grey"


@pytest.fixture
def fused(shared, tmp_path, monkeypatch):
    def fuse(folder, *arguments, suffix=".mkv"):
        monkeypatch.chdir(shared / "field" / folder)
        out = tmp_path / f"out{suffix}"
        command = ["fuse", *arguments, "-o", str(out), "--overwrite", "--lossless"]
        assert not app(command, standalone_mode=False)
        return read_frames(out)

    return fuse


def walker(frame):
    """The left edge of the brightest upright bar."""
    columns = frame.to_grey()[125:165].mean(axis=0)
    return int(np.convolve(columns, np.ones(20), "valid").argmax())


def saturation(frame):
    return cv2.cvtColor(frame.to_rgb(), cv2.COLOR_RGB2HSV)[..., 1].mean()


def difference(frames, others):
    pairs = zip(frames, others, strict=True)
    return max(cv2.absdiff(one.to_rgb(), other.to_rgb()).mean() for one, other in pairs)


def ranks_agree(one, other):
    one = cv2.resize(one, other.shape[::-1], interpolation=cv2.INTER_AREA)
    return np.corrcoef([each.ravel().argsort().argsort() for each in (one, other)])[0, 1]


def test_names_that_are_times_keep_the_walker_in_step(fused):
    frames = fused("made/timestamp_names", "ir", "vis", *THERMAL_ALONE)
    assert walker(frames[-1]) + 10 == pytest.approx(207, abs=3)


def test_unpadded_times_are_in_order(fused):
    frames = fused("made/timestamp_names", "ir_unpadded", "vis_unpadded", *THERMAL_ALONE)
    assert [walker(frame) + 10 for frame in frames] == pytest.approx(range(27, 253, 25), abs=3)


@pytest.mark.parametrize(
    ("ir", "vis", "count"),
    [
        ("ir_mid.dav", "vis_mid.dav", 35),
        ("ir.mp4", "vis_mid.dav", 35),
        ("ir_clips", "vis_clips", 50),
    ],
)
def test_dahua(fused, shared, ir, vis, count):
    frames = fused("made/dav", ir, vis, *THERMAL_ALONE)
    assert [frame.time for frame in frames] == pytest.approx(0.04 * np.arange(count), abs=0.002)
    sent = read_frames(shared / "field/made/dav" / ir)[:count]
    assert list(map(walker, frames)) == pytest.approx(list(map(walker, sent)), abs=1)


@pytest.mark.parametrize("name", ["hlg.mp4", "pq.mp4"])
def test_hdr_comes_out_as_colourful_as_sdr_and_is_tagged_so(fused, shared, tmp_path, name):
    """The clips were made from sdr.png. vis.mp4 is no measure, as its greys have a cast."""
    frame = fused("made/phone_hdr", "ir.mp4", name, "--balance", "0")[0]
    [original] = read_frames(shared / "field/made/phone_hdr/sdr.png")
    assert saturation(frame) == pytest.approx(saturation(original), abs=2)
    with av.open(tmp_path / "out.mkv") as container:
        codec = container.streams.video[0].codec_context
        assert (codec.color_primaries, codec.color_trc, codec.colorspace) == (1, 1, 1)


@pytest.mark.parametrize(
    ("folder", "ir", "vis", "count"),
    [
        ("tiff_multipage", "ir.tiff", "vis.mp4", 10),
        ("tiff_multipage", "ir.tiff", "vis.png", 10),
        ("npy_csv", "frames", "vis.mp4", 10),
        ("ros_bag", "run.bag", "run.bag", 5),
    ],
)
def test_every_frame_of_a_stack_is_fused(fused, folder, ir, vis, count):
    frames = fused(f"made/{folder}", ir, vis)
    assert len({frame.luma.tobytes() for frame in frames}) == len(frames) == count


@pytest.mark.parametrize(
    ("folder", "inputs", "clean"),
    [
        ("tiff_float32", "celsius.tif vis.png", "clean.tif vis.png"),
        ("tiff_signed16", "ir.tif vis.png", "clean.tif vis.png"),
        ("npy_csv", "frame.csv vis.png", "frame.npy vis.png"),
        ("infiray_256x196", "ir.avi vis.mp4", "clean.mkv vis.mp4"),
        ("two_tracks", "both.mkv both.mkv", "ir.mkv vis.mp4"),
    ],
)
def test_the_same_picture_as_from_a_clean_file(fused, folder, inputs, clean):
    suffix = ".png" if inputs.endswith(".png") else ".mkv"
    results = (fused(f"made/{folder}", *each.split(), suffix=suffix) for each in (inputs, clean))
    assert difference(*results) < 2


def test_where_there_is_no_number_the_visible_picture_shows(fused, shared):
    folder = shared / "field/made/tiff_float32"
    [frame] = fused("made/tiff_float32", "celsius_nan_border.tif", "vis.png", suffix=".png")
    gap = np.isnan(read_thermal(folder / "celsius_nan_border.tif").celsius)
    change = cv2.absdiff(frame.to_grey(), read_frames(folder / "vis.png")[0].to_grey())
    assert change[gap].mean() < 1 < change[~gap].mean()


def test_an_xt2s_card_pairs_by_itself(shared, tmp_path):
    card = str(shared / "field/made/dji_names/xt2")
    assert not app(["batch", card, card, "-o", str(tmp_path), "-j1"], standalone_mode=False)
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == [
        f"DJI_000{number}" for number in (2, 4, 6)
    ]


@pytest.mark.parametrize("name", ["dji_m4t_black_hot.JPG", "dji_m4t_iron.JPG", "flir_e60_car.jpg"])
def test_hot_is_bright_whatever_the_preview_shows(shared, name):
    path = shared / "field/real" / name
    plane = ThermalDecoder()(read_frames(path)[0]).plane
    assert ranks_agree(plane, read_thermal(path).counts) > 0.99


@pytest.mark.parametrize("name", ["dji_m4t_iron.JPG", "flir_i7_ducks.jpg"])
def test_a_makers_palette_is_undone_where_the_raw_data_is_gone(shared, name):
    path = shared / "field/real" / name
    preview = Frame.from_array(cv2.imread(path, cv2.IMREAD_COLOR_RGB))
    assert ranks_agree(ThermalDecoder()(preview).plane, read_thermal(path).counts) > 0.9


def test_a_real_iron_palette_is_recognised(shared):
    [frame] = read_frames(shared / "field/real/iron_palette.jpg")
    plane = ThermalDecoder()(frame).plane
    assert np.array_equal(plane, ThermalDecoder(ThermalSettings(palette="iron"))(frame).plane)
    assert plane[900:950, 520:600].mean() > 200 > 60 > plane[50:150, 100:300].mean()


def test_a_real_csq_gives_its_whole_frames_and_names_the_rest(shared):
    """In frames 0, 1, 3 and 5, eight bytes of JPEG-LS are overwritten with the double 10.5."""
    frames = []
    with pytest.raises(DamagedSourceError, match=r"damaged at 0\.00 s"):
        frames.extend(open_source(shared / "field/real/flir.csq").frames())
    assert [frame.luma.shape for frame in frames] == [(768, 1024)] * 4
    assert (frames[0].luma.min(), frames[0].luma.max()) == (13595, 16305)  # as FFmpeg gives
