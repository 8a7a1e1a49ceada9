"""Degrees on their way from a radiometric file to the fused picture."""

import json
import logging

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from streamfuse import InputError, read_thermal
from streamfuse.batch import fuse_batch
from streamfuse.cli.main import app
from streamfuse.compose import temperatures as drawing
from streamfuse.pipeline import Sink, fuse_streams
from streamfuse.prepare.temperature_map import TemperatureMap
from tests.clips import colour_texture, read_frames, texture, write_image
from tests.thermal_files import fff, flir_counts, flir_jpeg, saved, tiff

ROWS, COLUMNS = np.mgrid[:48, :64]
CELSIUS = (10 + COLUMNS / 4).astype(np.float32)
CELSIUS[9:12, 19:22], CELSIUS[10, 20] = 50, 60
PHOTO = np.dstack([texture(1, 256, 192) // 8 + level for level in (100, 100, 110)])
# Thermal is enlarged twice, and its top left pixel lies here.
LEFT, TOP = 70, 44
HOT = LEFT + 41, TOP + 21


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # This scene has nothing to align by, and searching it would take most of each test's time.
    monkeypatch.setattr("streamfuse.pipeline.alignment.measuring._SMALLEST_SIDE", len(CELSIUS) + 1)
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (10.0, 30.0, 0.0), 3: "E", 4: (20.0, 15.0, 0.0)}
    content = flir_jpeg(flir_counts(CELSIUS), (1, exif.tobytes()), photo=PHOTO, overlay=(2, 6, -4))
    saved(tmp_path / "card/FLIR1.jpg", content)


@pytest.fixture
def labels(monkeypatch):
    written, render = [], drawing._text
    monkeypatch.setattr(drawing, "_text", lambda *a: written.append(a[0]) or render(*a))
    return written


def fused(*options, inputs=("card/FLIR1.jpg",)):
    command = ["fuse", *inputs, "-o", "out.png", "--overwrite", *options]
    assert not app(command, standalone_mode=False)
    return cv2.imread("out.png", cv2.IMREAD_COLOR_RGB).astype(int)


def middle_of(mask):
    return tuple(np.argwhere(mask).mean(axis=0)[::-1])


def is_green(picture):
    return picture[..., 1] - picture[..., 0] > 80


@pytest.mark.parametrize(
    ("options", "shift"),
    [
        ([], (0, 0)),
        (["--set", "halvings=1"], (0, 0)),
        (["--ir-crop", "4,2,56,44", "--vis-crop", "20,10,201,151"], (20, 10)),
    ],
)
def test_saved_degrees_lie_where_the_camera_stored_them(options, shift):
    picture = fused("--temperatures", "t.tiff", *options)
    degrees = tifffile.imread("t.tiff")
    assert (degrees.shape, degrees.dtype) == (picture.shape[:2], np.float32)
    assert middle_of(degrees > 40) == pytest.approx(np.subtract(HOT, shift) - 0.5, abs=0.1)
    assert degrees[100 - shift[1], 150 - shift[0]] == pytest.approx(10 + 39.75 / 4, abs=0.05)
    assert np.isnan(degrees[:, : LEFT - 4 - shift[0]]).all()
    assert not np.isnan(degrees[TOP + 6 - shift[1], LEFT + 10 - shift[0]])


def test_saved_degrees_follow_a_crop_keep_their_place_and_read_back_in_any_unit():
    picture = fused("--temperatures", "t.tiff", "--crop-to-overlap", "--unit", "f")
    assert tifffile.imread("t.tiff").shape == picture.shape[:2]
    assert tifffile.imread("t.tiff").min() == pytest.approx(50, abs=0.5)
    assert read_thermal("t.tiff").celsius.min() == pytest.approx(10, abs=0.3)
    assert Image.open("t.tiff").getexif().get_ifd(ExifTags.IFD.GPSInfo)[1] == "N"
    fused("--temperatures", "t.tiff", "--strip-metadata")
    assert not Image.open("t.tiff").getexif().get_ifd(ExifTags.IFD.GPSInfo)


def test_a_rig_or_another_photo_leaves_the_stored_alignment_out(tmp_path):
    other = str(write_image(tmp_path / "other.png", PHOTO))
    fused("--temperatures", "t.tiff", inputs=("card/FLIR1.jpg", other))
    assert not np.isnan(tifffile.imread("t.tiff")).any()
    fused("--temperatures", "t.tiff", "--set", "align.homography=1,0,0,0,1,0,0,0,1")
    assert middle_of(tifffile.imread("t.tiff") > 40) == pytest.approx((20, 10), abs=0.1)


def test_the_scene_corrects_a_stored_alignment(tmp_path):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(240, 320)), (0, 0), 3)
    scene = (128 + 60 * np.sign(noise) + 30 * noise / noise.std()).clip(0, 255).astype(np.uint8)
    counts = flir_counts(scene[30:210, 40:280] / 10)
    path = saved(tmp_path / "a.jpg", flir_jpeg(counts, photo=scene, overlay=(4 / 3, 7, -5)))
    found = np.array(fuse_streams(path, output="a.png").alignment["homography"])
    assert found @ [120, 90, 1] / (found[2] @ [120, 90, 1]) == pytest.approx([160, 120, 1], abs=1)


@pytest.mark.parametrize(("unit", "text"), [("C", "60.0 °C"), ("F", "140.0 °F")])
def test_the_hottest_spot_is_marked_with_its_value(labels, unit, text):
    change = np.abs(fused("--hottest", "--unit", unit) - fused()).sum(axis=2)
    assert labels == [text]
    near = change[HOT[1] - 10 : HOT[1] + 11, HOT[0] - 9 : HOT[0] + 10] > 60
    assert middle_of(near) == pytest.approx((9, 10), abs=1)


@pytest.mark.parametrize("options", [["40"], ["104", "--unit", "F"], ["40", "--colour", "grey"]])
def test_an_isotherm_covers_what_is_above_it(options):
    painted = is_green(fused("--isotherm", *options, "--temperatures", "t.tiff"))
    assert middle_of(painted) == pytest.approx(np.subtract(HOT, 0.5), abs=0.6)
    assert 16 <= painted.sum() <= 40


def test_only_the_fused_panel_is_drawn_on():
    painted = is_green(fused("--isotherm", "40", "--layout", "side-by-side"))
    assert middle_of(painted) == pytest.approx((512 + HOT[0], HOT[1]), abs=1.2)
    inset = np.s_[10:45, 195:245]
    options = "--layout", "picture-in-picture", "--align", "off"
    assert np.array_equal(fused("--isotherm", "0", *options)[inset], fused(*options)[inset])


def test_the_scale_bar_runs_from_hottest_to_coldest_in_the_palettes_colours(labels, caplog):
    bar = fused("--scale-bar", "--colour", "palette")[45:148, 245]
    values = [float(text.split()[0]) for text in labels]
    assert values == sorted(values, reverse=True)
    assert (values[0], values[-1]) == (60, 10)
    assert bar[0].sum() > 450 > 150 > bar[-1].sum()
    assert np.array_equal(fused("--scale-bar"), fused())
    assert "--colour palette" in caplog.text


def test_a_mask_hides_its_degrees(labels):
    fused("--hottest", "--set", "thermal.masks=[[18, 8, 6, 6]]")
    assert labels in (["25.7 °C"], ["25.8 °C"])


def test_an_input_without_degrees_is_named(tmp_path, caplog):
    inputs = [str(write_image(tmp_path / f"{n}.png", texture(n))) for n in (0, 1)]
    with pytest.raises(InputError, match=r"0\.png gives no degrees"):
        fused("--temperatures", "t.tiff", inputs=inputs)
    assert not (tmp_path / "out.png").exists()
    assert np.array_equal(fused("--hottest", inputs=inputs), fused(inputs=inputs))
    assert caplog.text.count("gives no degrees") == 1


@pytest.mark.parametrize(
    ("name", "words"), [("t.png", "ends in .tiff"), ("out.tiff", "both"), ("a.tiff", "is an input")]
)
def test_degrees_go_only_to_a_tiff_of_their_own(tmp_path, name, words):
    inputs = saved(tmp_path / "a.tiff", tiff(CELSIUS)), write_image(tmp_path / "a.png", PHOTO)
    with pytest.raises(InputError, match=words):
        fuse_streams(*inputs, "out.tiff", temperatures_file=name)


def test_a_sequence_goes_with_one_photo_and_each_frame_has_its_own_degrees(tmp_path, labels):
    frames = (fff(flir_counts(CELSIUS + n), time=1e9 + n / 10) for n in range(3))
    inputs = saved(tmp_path / "a.seq", b"".join(frames)), write_image(tmp_path / "a.png", PHOTO)
    config = {"temperature.hottest": True, "view.colour": "grey"}
    fuse_streams(*inputs, "out.mp4", config=config)
    assert [frame.time for frame in read_frames("out.mp4")] == pytest.approx([0, 0.1, 0.2])
    assert labels == ["60.0 °C", "61.0 °C", "62.0 °C"]
    with pytest.raises(InputError, match="one still"):
        fuse_streams(*inputs, "other.mp4", temperatures_file="t.tiff")


def test_a_place_of_the_picture_has_the_degrees_that_are_saved():
    class Keeper(Sink):
        def write(self, frame): ...

        def write_sample(self, sample):
            self.temperatures = sample.temperatures

    fuse_streams("card/FLIR1.jpg", output=(sink := Keeper()), config={"halvings": 1})
    plane = sink.temperatures.plane()
    for y, x in np.random.default_rng(0).integers(0, plane.shape, (200, 2)):
        expected = None if np.isnan(plane[y, x]) else pytest.approx(plane[y, x], abs=0.01)
        assert sink.temperatures.at((x + 0.5) / 256, (y + 0.5) / 192) == expected
    assert sink.temperatures.at(1.5, float("nan")) is None


@given(st.integers(4, 120), st.integers(4, 120), st.floats(1, 4))
def test_one_hot_pixel_is_found_on_any_grid(x, y, stride):
    celsius = np.zeros((128, 128), np.float32)
    celsius[y, x] = 80
    line = np.arange(0, 128, stride, dtype=np.float32)
    spot = TemperatureMap(celsius, np.meshgrid(line, line), None, (len(line),) * 2).hottest()
    assert spot == pytest.approx((x / stride, y / stride, 80), abs=1.01)


def test_a_folder_of_such_files_gives_what_each_gives_alone(tmp_path, caplog):
    caplog.set_level(logging.INFO, "streamfuse")
    other = flir_jpeg(flir_counts(CELSIUS), photo=colour_texture(1, 256, 192), overlay=(3, 0, 0))
    saved(tmp_path / "card/FLIR2.jpg", other)
    config = {"temperature": {"hottest": True, "isotherm": 40}}
    report = fuse_batch("card", output="batch", config=config, jobs=1)
    assert "1 of the new outputs holds a position" in report.summary()
    fuse_streams("card", output="series/", config=config)
    for name, has_position in ("FLIR1", True), ("FLIR2", False):
        caplog.clear()
        options = "--hottest", "--isotherm", "40", "--report", "report.json"
        alone = fused(*options, inputs=[f"card/{name}.jpg"])
        for folder in "batch", "series":
            assert np.array_equal(cv2.imread(f"{folder}/{name}.png", cv2.IMREAD_COLOR_RGB), alone)
        assert ("holds a position" in caplog.text) == has_position
        facts = json.loads((tmp_path / "report.json").read_bytes())
        assert facts["with_position"] == ["out.png"] * has_position
    changed = fuse_batch("card", output="batch", config={"temperature.isotherm": 30}, jobs=1)
    assert [pair.status for pair in changed.pairs] == ["done"] * 2


def test_a_real_flir_photo_is_fused_alone(shared):
    path = str(shared / "field/real/flir_c2_panel.jpg")
    assert fused("--temperatures", "t.tiff", inputs=[path]).shape == (480, 640, 3)
    degrees = np.nan_to_num(tifffile.imread("t.tiff"))
    assert degrees.max() == pytest.approx(17.9, abs=0.3)
    assert cv2.minMaxLoc(degrees)[3] == pytest.approx((378, 293), abs=12)  # the right-hand breaker
