import logging
from typing import get_args

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.capture.opening import open_source
from streamfuse.config.job import load_config
from streamfuse.config.section import validate
from streamfuse.config.thermal import PaletteName, ThermalSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.prepare.palette import NAMES, rgb_colours
from streamfuse.prepare.thermal import ThermalDecoder
from streamfuse.prepare.tone import ToneMapper

TEXT = (10, 10, 60, 14)


def decode(frame, **settings):
    frame = frame if isinstance(frame, Frame) else Frame.from_array(frame)
    return ThermalDecoder(ThermalSettings(**settings))(frame)


def error(plane, truth):
    return np.abs(plane.astype(int) - truth).mean()


def test_plain_grey_passes_untouched_and_in_silence(scene, recorded, caplog):
    caplog.set_level(logging.INFO, "streamfuse")
    for frame in Frame(0, scene()), *recorded([scene()], "gray"):
        thermal = decode(frame)
        assert thermal.plane is frame.luma
        assert (thermal.luma_range, thermal.weight) == (frame.luma_range, None)
    assert not caplog.records


@pytest.mark.parametrize("stored", ["gray14le", "gray16le"])
def test_deep_video_keeps_its_levels(scene, recorded, stored):
    counts = scene().astype(np.uint16) * 2 + 7000
    [frame] = recorded([counts], stored, "ffv1", stored)
    assert len(np.unique(decode(frame).plane)) > 150


def test_telemetry_stays_out_of_the_tone_curve_and_is_named_once(scene, caplog):
    caplog.set_level(logging.INFO, "streamfuse")
    counts = scene().astype(np.uint16) * 3 + 7000
    sent = np.vstack([counts, np.full((2, 160), 60000, np.uint16)])
    decoder = ThermalDecoder()
    planes = [decoder(Frame(time, sent)).plane for time in range(3)]
    assert np.array_equal(planes[0], decode(counts).plane)
    assert caplog.text.count("Lepton") == 1


def test_the_settings_default_to_the_tone_mappers_own_values():
    defaults = ToneMapper.__init__.__kwdefaults__
    assert ThermalSettings().model_dump(include=set(defaults)) == defaults


def test_a_locked_range_holds_in_either_polarity(scene):
    counts = scene().astype(np.uint16) + 7000
    assert np.array_equal(decode(counts, range=(7000, 7255)).plane, scene())
    assert np.array_equal(decode(counts, range=(7000, 7255), palette="black-hot").plane, ~scene())


def test_black_hot_is_inverted_within_its_own_range(scene):
    assert np.array_equal(decode(~scene(), palette="Black Hot").plane, scene())
    limited = Frame(0, np.tile(np.uint8([0, 16, 235, 255]), (16, 4)), full_range=False)
    assert decode(limited, palette="black-hot").plane[0, :4].tolist() == [251, 235, 16, 0]
    counts = scene().astype(np.uint16) * 3 + 7000
    assert error(decode(20000 - counts, palette="black-hot").plane, decode(counts).plane) < 1


def test_the_settings_name_every_palette():
    assert set(get_args(PaletteName)) == {*NAMES, "auto", "grey", "black-hot"}


@pytest.mark.parametrize("name", NAMES)
def test_a_palette_is_undone_through_h264(scene, recorded, name, caplog):
    caplog.set_level(logging.INFO, "streamfuse")
    [frame] = recorded([rgb_colours(name)[scene()]], "rgb24", crf="23")
    is_ambiguous = name in ("ironblack", "opencv-rainbow")
    thermal = decode(frame, palette=name if is_ambiguous else "auto")
    assert error(thermal.plane, scene()) < 3
    assert thermal.plane[58:62, 78:82].min() > 230
    assert is_ambiguous or f"the {name} palette" in caplog.text


def test_a_reversed_palette(scene):
    assert error(decode(rgb_colours("jet")[~scene()], reverse=True).plane, scene()) < 1


@pytest.mark.parametrize(
    "colours",
    [
        rgb_colours("ironblack"),
        rgb_colours("opencv-rainbow"),
        cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_COOL)[0],
        np.random.default_rng(0).integers(0, 256, (256, 3), np.uint8),
    ],
)
def test_unknown_colours_are_refused_unless_taken_as_grey(scene, colours):
    frame = Frame.from_array(colours[scene()])
    with pytest.raises(InputError, match=r"--palette.*thermal\.palette.*grey, black-hot, ironbow"):
        decode(frame)
    assert decode(frame, palette="gray").plane is frame.luma


def test_a_wrongly_named_palette_is_pointed_out(scene, caplog):
    decode(rgb_colours("jet")[scene()], palette="ironbow")
    assert "not those of ironbow" in caplog.text


def test_a_cast_and_a_small_overlay_pass_as_grey(scene):
    image = (scene()[..., None] * [1, 0.97, 0.92] + [0, 3, 0]).astype(np.uint8)
    image[5:15, 5:60] = (255, 0, 0)
    frame = Frame.from_array(image)
    assert decode(frame).plane is frame.luma


def test_the_palette_is_found_after_a_blank_start_and_followed_when_switched(scene, caplog):
    decoder = ThermalDecoder()
    decoder(Frame.from_array(np.full((120, 160, 3), (0, 135, 0), np.uint8)))
    for time, name in (0.03, "jet"), (2, "ironbow"), (4, "turbo"):
        plane = decoder(Frame.from_array(rgb_colours(name)[scene()], time)).plane
        assert error(plane, scene()) < 1.5
    decoder(Frame.from_array(np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8), 6))
    assert "not recognised" in caplog.text
    assert error(decoder(Frame.from_array(rgb_colours("turbo")[scene()], 6.1)).plane, scene()) < 1.5


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_what_lies_under_a_mask_changes_nothing(scene, depth):
    clean = scene().astype(depth)
    marked = clean.copy()
    marked[10:24, 10:70:2] = np.iinfo(depth).max
    thermal = decode(marked, masks=[TEXT])
    assert np.array_equal(thermal.plane, decode(clean, masks=[TEXT]).plane)
    assert marked[10, 10] == np.iinfo(depth).max
    assert np.abs(np.diff(thermal.sensed[4:30, 4:76].astype(int), axis=0)).max() <= 8
    assert thermal.weight.dtype == np.float32
    assert thermal.weight[10:24, 10:70].max() == 0
    assert thermal.weight[30:].min() == 1


def test_a_masked_colour_bar_does_not_hide_the_palette(scene):
    for image in cv2.cvtColor(scene(), cv2.COLOR_GRAY2RGB), rgb_colours("jet")[scene()]:
        image[:, 120:] = (255, 0, 255)
        with pytest.raises(InputError):
            decode(image)
        assert error(decode(image, masks=[(120, 0, 40, 120)]).plane[:, :110], scene()[:, :110]) < 1


@given(st.lists(st.tuples(*[st.integers(0, 39)] * 2, *[st.integers(1, 9)] * 2), max_size=5))
def test_any_masks_leave_a_flat_picture_flat(masks):
    assert (decode(np.full((41, 53), 90, np.uint8), masks=masks).plane == 90).all()


@pytest.mark.parametrize(
    ("keep", "hide"), [(0, 255), (0, 1), ((255, 255, 255, 0), 255), ((0, 0, 0, 255), 255)]
)
def test_a_mask_picture_equals_its_rectangles_at_any_scale(scene, tmp_path, keep, hide):
    picture = np.full((240, 320, np.size(keep)), keep, np.uint8)
    picture[20:48, 20:140] = hide
    cv2.imencode(".png", picture)[1].tofile(path := tmp_path / "máscara.png")
    expected = decode(scene(), masks=[TEXT]).weight
    assert np.array_equal(decode(scene(), mask_picture=str(path)).weight, expected)


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (None, "cannot read"),
        (np.zeros((120, 160), np.uint8), "no white"),
        (np.full((120, 160), 255, np.uint8), "nearly all"),
        (np.eye(50, dtype=np.uint8), "50×50"),
    ],
)
def test_a_bad_mask_picture_is_refused(scene, tmp_path, picture, message):
    if picture is not None:
        cv2.imwrite(tmp_path / "mask.png", picture)
    with pytest.raises(InputError, match=message):
        decode(scene(), mask_picture=str(tmp_path / "mask.png"))


def test_a_rectangle_outside_the_picture_is_refused(scene):
    with pytest.raises(InputError, match="outside the 160×120"):
        decode(scene(), masks=[(600, 10, 20, 20)])


@pytest.mark.parametrize("bad", [{"range": [9, 2]}, {"palette": "x"}, {"masks": [[0, 0, 0, 5]]}])
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        validate(ThermalSettings, {"a test": bad})


def test_a_config_finds_its_mask_picture_beside_itself(scene, tmp_path):
    (tmp_path / "masks").mkdir()
    cv2.imwrite(tmp_path / "masks/text.png", np.eye(120, 160, dtype=np.uint8))
    (tmp_path / "gate.yaml").write_text("thermal:\n  mask_picture: masks\\text.png\n")
    settings = load_config(tmp_path / "gate.yaml", preset="mchmm").thermal
    assert ThermalDecoder(settings)(Frame(0, scene())).weight.diagonal().max() == 0


def test_real_grey_pictures_pass_untouched(shared):
    for folder in (shared / "data").glob("*/ir"):
        for path in sorted(folder.iterdir())[:4]:
            frame = next(open_source(path).frames())
            assert decode(frame).plane is frame.luma, path


def test_a_real_dji_picture_has_hot_ground_under_a_cold_sky(shared, caplog):
    caplog.set_level(logging.INFO, "streamfuse")
    plane = decode(next(open_source(shared / "data/thermal_raw/dji").frames())).plane
    assert "raw counts" in caplog.text
    assert plane[:50].mean() < 30 < plane[280:330].mean() < plane[420:].mean()


def test_a_real_drive_is_steady_and_uses_the_range(shared):
    frames = open_source(shared / "data/thermal_raw/driving_16bit").frames()
    planes = [thermal.plane for thermal in map(ThermalDecoder(), frames)]
    assert np.abs(np.diff([plane.mean() for plane in planes])).max() < 1.5
    assert np.ptp(planes[-1]) > 220


@pytest.mark.parametrize("name", ["ironbow", "lava", "arctic", "rainbow", "rainbow-hc"])
def test_a_palette_in_videos_levels_is_undone(scene, name):
    pale = np.rint(16 + rgb_colours(name) * (219 / 255)).astype(np.uint8)
    assert error(decode(pale[scene()]).plane, scene()) < 1.5


@pytest.mark.parametrize(
    "name", ["iron_palette.jpg", "flir_e60_car.jpg", "flir_i7_ducks.jpg", "dji_m4t_iron.JPG"]
)
def test_the_makers_own_iron_is_undone(shared, name, caplog):
    caplog.set_level(logging.INFO, "streamfuse")
    decode(cv2.imread(str(shared / "field/real" / name))[..., ::-1].copy())
    assert "the ironbow palette is recognised" in caplog.text
