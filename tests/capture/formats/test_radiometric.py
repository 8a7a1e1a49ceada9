import tracemalloc

import numpy as np
import pytest

from streamfuse import InputError, read_thermal
from streamfuse.capture import DamagedSourceError, open_source
from streamfuse.config.thermal import ThermalSettings
from streamfuse.pipeline.probe import probe_source
from streamfuse.prepare.thermal import ThermalDecoder
from tests.clips import colour_texture, read_frames, texture, write_clip, write_image
from tests.thermal_files import (
    degrees,
    dji_jpeg,
    fff,
    flir_counts,
    flir_jpeg,
    irg,
    npy,
    saved,
    table,
    tiff,
)

CELSIUS = degrees()
COUNTS = flir_counts(CELSIUS)
INDEXED = np.c_[np.arange(-1, 48), np.vstack([np.arange(64), CELSIUS])]
WITH_DEGREES = {
    "plain.jpg": flir_jpeg(COUNTS),
    "png.JPG": flir_jpeg(COUNTS, packing="png"),
    "shiny.jpg": flir_jpeg(flir_counts(CELSIUS, 0.6), emissivity=0.6),
    "a.fff": fff(COUNTS),
    "a.csq": fff(COUNTS, packing="jpeg-ls") * 2,
    "a.irg": irg(CELSIUS),
    "celsius.tif": tiff(CELSIUS),
    "kelvin.tif": tiff(CELSIUS.astype(float) + 273.15, compression="zlib"),
    "a.npy": npy(CELSIUS),
    "fortran.npy": npy(np.asfortranarray(CELSIUS.astype(">f8"))),
    "plain.csv": table(CELSIUS),
    "marked.csv": table(CELSIUS, encoding="utf-8-sig", end=","),
    "german.csv": table(CELSIUS, ";", ",", title="Datei:;a.jpg\r\n\r\n", encoding="cp1252"),
    "quoted.csv": table(CELSIUS, ";", ",").replace(b";", b'","').replace(b"\r\n", b'"\n"')[:-1],
    "fahrenheit.txt": table(CELSIUS * 1.8 + 32, "\t", title="Unit: °F\n", encoding="utf-16"),
    "pandas.csv": table(INDEXED),
    "last separator.txt": table(INDEXED[:1], "\t") + table(INDEXED[1:], "\t", end="\t"),
    "unit below.csv": table(CELSIUS * 1.8 + 32, "|") + "Unit: °F".encode(),
    "empty rows.csv": table(CELSIUS) + (b"," * 63 + b"\r\n") * 3,
    "irbis.asc": table(CELSIUS, "\t", ",", title="[Settings]\nTempUnit=°C\n[Data]\n"),
}
WITH_DEGREES["quoted.csv"] = b'"' + WITH_DEGREES["quoted.csv"]


@pytest.mark.parametrize("name", WITH_DEGREES)
def test_a_file_gives_its_degrees(tmp_path, name):
    thermal = read_thermal(saved(tmp_path / name, WITH_DEGREES[name]))
    assert np.abs(thermal.celsius - CELSIUS).max() < 0.04
    assert (thermal.counts.dtype, thermal.photo) == (np.uint16, None)


def test_dji_gives_counts_and_no_degrees_whatever_its_palette(tmp_path):
    counts = flir_counts(degrees(0, 320, 256))
    path = saved(tmp_path / "DJI_0001_T.JPG", dji_jpeg(counts))
    thermal = read_thermal(path)
    assert np.array_equal(thermal.counts, counts)
    assert thermal.celsius is None
    [frame] = read_frames(path)
    for palette in "black-hot", "ironbow":
        plane = ThermalDecoder(ThermalSettings(palette=palette))(frame).plane
        assert np.array_equal(plane, ThermalDecoder()(frame).plane)


def test_the_photo_and_its_stored_alignment(tmp_path):
    photo = colour_texture(0, 256, 192)
    path = saved(tmp_path / "a.jpg", flir_jpeg(COUNTS, photo=photo, overlay=(2, 6, -4)))
    thermal = read_thermal(path)
    assert np.abs(thermal.photo.astype(int) - photo).mean() < 8
    assert thermal.mapping @ [31.5, 23.5, 1] == pytest.approx([127.5 + 6, 95.5 - 4, 1])
    assert thermal.mapping[0, 0] == 2
    facts = probe_source(path)
    assert (facts["lowest_celsius"], facts["highest_celsius"]) == (10, 35.5)
    assert facts["both_views"]


def test_a_gap_has_no_degrees_and_no_weight(tmp_path):
    celsius = CELSIUS.copy()
    celsius[:, :10] = np.nan
    path = saved(tmp_path / "a.tif", tiff(celsius))
    assert np.array_equal(np.isnan(read_thermal(path).celsius), np.isnan(celsius))
    weight = ThermalDecoder()(read_frames(path)[0]).weight
    assert (weight[:, :10].max(), weight[:, 20:].min()) == (0, 1)


def test_signed_counts_keep_their_order(tmp_path):
    values = texture().astype(np.int16) * 4 - 500
    thermal = read_thermal(saved(tmp_path / "a.tif", tiff(values)))
    assert np.ptp(thermal.counts.astype(int) - values) == 0
    assert thermal.celsius is None


def test_a_video_of_a_named_camera_gives_degrees(tmp_path):
    frames = [np.uint16((degrees(seed, 160, 120) + 273.15) * 100) for seed in range(2)]
    path = write_clip(tmp_path / "a.mkv", frames, codec="ffv1", pix_fmt="gray16le")
    assert read_thermal(path).celsius is None
    celsius = read_thermal(path, 1, profile="lepton").celsius
    assert np.abs(celsius - degrees(1, 160, 120)).max() < 0.02


def test_what_has_no_raw_data_or_no_such_frame_is_named(tmp_path):
    with pytest.raises(InputError, match="ordinary picture"):
        read_thermal(write_image(tmp_path / "a.jpg", colour_texture()))
    with pytest.raises(InputError, match="no frame 1"):
        read_thermal(saved(tmp_path / "a.fff", fff(COUNTS)), 1)


@pytest.mark.parametrize("pack", [tiff, npy])
def test_a_stack_is_a_series(tmp_path, pack):
    stack = np.array([degrees(seed) for seed in range(5)])
    path = saved(tmp_path / f"a.{pack.__name__}", pack(stack))
    assert [frame.time for frame in open_source(path, fps=10).frames()] == [0, 0.1, 0.2, 0.3, 0.4]
    assert np.abs(read_thermal(path, 3).celsius - stack[3]).max() < 0.01


def test_a_sequence_keeps_its_times_and_what_is_whole(tmp_path):
    frames = [fff(COUNTS + n, time=1e9 + time) for n, time in enumerate([0, 0.1, 0.2, 0.5, 0.6])]
    frames[1] = frames[1][:2000] + bytes(1024) + frames[1][3024:]
    read = []
    with pytest.raises(DamagedSourceError, match=r"damaged at 0\.10 s"):
        read.extend(open_source(saved(tmp_path / "a.seq", b"".join(frames))).frames())
    assert [frame.time for frame in read] == [0, 0.2, 0.5, 0.6]
    with pytest.raises(DamagedSourceError, match="cut off after frame 2"):
        read_frames(saved(tmp_path / "b.seq", b"".join(frames[2:])[:-500]))


def test_a_long_sequence_takes_no_more_memory_than_its_index(tmp_path):
    def peak(count):
        path = saved(tmp_path / f"{count}.seq", fff(COUNTS[:16, :16]) * count)
        tracemalloc.start()
        assert sum(1 for _ in open_source(path).frames()) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    short = min(peak(100), peak(100))
    assert peak(2000) - short < 2000 * 64


@pytest.mark.parametrize(
    ("name", "shape", "counts", "celsius"),
    [
        # The degrees of the three JPEGs are flyr 5.1's, and those of the IRG infiray-irg 1.6's.
        ("flir_e60_car.jpg", (240, 320), None, (-10.34, 14.95)),
        ("flir_i7_ducks.jpg", (120, 120), None, (7.21, 23.24)),
        ("flir_c2_panel.jpg", (60, 80), None, (4.03, 17.87)),
        ("infiray.irg", (256, 192), None, (25.85, 49.23)),
        ("flir.seq", (480, 640), (17220, 20817), None),
        ("flir.fff", (240, 320), (17899, 19192), None),
        ("dji_m4t_black_hot.JPG", (512, 640), (17640, 18848), None),
    ],
)
def test_real_files(shared, name, shape, counts, celsius):
    thermal = read_thermal(shared / "field/real" / name)
    values = thermal.counts if counts else thermal.celsius
    assert values.shape == shape
    assert (values.min(), values.max()) == pytest.approx(counts or celsius, abs=0.01)
