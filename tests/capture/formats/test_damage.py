"""Whatever is done to a file, it is read or is named with the cause."""

import os
import pickle
import struct
import tracemalloc
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.capture import DamagedSourceError, open_source
from streamfuse.capture.formats import redux
from streamfuse.errors import InputError
from tests.clips import colour_texture, read_frames
from tests.thermal_files import (
    degrees,
    dji_jpeg,
    fff,
    flir_counts,
    flir_jpeg,
    irg,
    jpeg,
    npy,
    saved,
    table,
    tiff,
)

CELSIUS = degrees(0, 32, 24)
COUNTS, PHOTO = flir_counts(CELSIUS), colour_texture()
FILES = {
    "plain.jpg": jpeg(PHOTO),
    "flir.jpg": flir_jpeg(COUNTS, packing="png", photo=PHOTO),
    "dji.jpg": dji_jpeg(flir_counts(degrees(0, 256, 192))),
    "a.seq": fff(COUNTS) * 3,
    "a.csq": fff(COUNTS, packing="jpeg-ls") * 2,
    "a.irg": irg(CELSIUS, PHOTO),
    "a.tif": tiff(CELSIUS),
    "stack.tif": tiff(np.array([COUNTS] * 2), compression="lzw"),
    "a.npy": npy(np.array([CELSIUS] * 2)),
    "a.csv": table(CELSIUS, title="°C\n"),
    "a.raw": redux.HEADER + flir_counts(degrees(0, 256, 384)).tobytes(),
    "a.png": cv2.imencode(".png", COUNTS)[1].tobytes(),
    "a.webp": cv2.imencode(".webp", PHOTO, [cv2.IMWRITE_WEBP_QUALITY, 90])[1].tobytes(),
}
PLACES = st.integers(0, 200) | st.integers(0, 1200) | st.integers(0, 200_000)
BYTES = st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, b"\x7f\xff\xff\x7f", bytes(64)])
EDITS = st.lists(st.tuples(PLACES, BYTES), min_size=1, max_size=5)


def damaged(content, edits, kept):
    data = bytearray(content)
    for place, replacement in edits:
        place %= len(data)
        data[place : place + len(replacement)] = replacement
    return bytes(data[:kept])


def read_both_views(path):
    with suppress(InputError, DamagedSourceError):
        for role in "thermal", "visible":
            for frame in open_source(path).view(role).frames():
                assert 16 <= min(frame.luma.shape) <= max(frame.luma.shape) <= 8192
                if frame.calibration:
                    assert not np.isinf(frame.calibration(frame.luma)).any()


@pytest.mark.parametrize("name", FILES)
@given(edits=EDITS, kept=st.none() | PLACES)
def test_damage_raises_nothing_unexpected(tmp_path_factory, name, edits, kept):
    path = tmp_path_factory.getbasetemp() / f"damaged {name}"
    read_both_views(saved(path, damaged(FILES[name], edits, kept)))


@pytest.mark.parametrize("name", ["ros_bag/run.bag", "dav/ir_mid.dav", "two_tracks/both.mkv"])
@given(edits=EDITS, kept=st.none() | PLACES)
def test_damaged_containers(tmp_path_factory, shared, name, edits, kept):
    original = shared / "field/made" / name
    path = tmp_path_factory.getbasetemp() / original.name
    read_both_views(saved(path, damaged(original.read_bytes(), edits, kept)))


@pytest.mark.parametrize(
    "options",
    [[], [cv2.IMWRITE_JPEG_PROGRESSIVE, 1], [cv2.IMWRITE_JPEG_OPTIMIZE, 1]],
    ids=["baseline", "progressive", "optimised"],
)
def test_a_jpeg_with_4_kb_zeroed_is_named_wherever_that_is(tmp_path, options):
    data = cv2.imencode(".jpg", colour_texture(0, 320, 240), options)[1].tobytes()
    for at in range(100, len(data) - 4096, 1499):
        path = saved(tmp_path / "a.jpg", data[:at] + bytes(4096) + data[at + 4096 :])
        with pytest.raises(InputError, match=r"a\.jpg is damaged"):
            open_source(path)


@pytest.mark.parametrize("options", [[], [cv2.IMWRITE_JPEG_OPTIMIZE, 1]])
def test_a_flat_or_padded_jpeg_is_whole(tmp_path, options):
    image = np.zeros((960, 1280, 3), np.uint8)
    image[:48, :64] = PHOTO
    data = cv2.imencode(".jpg", image, options)[1].tobytes()
    padded = jpeg(colour_texture(0, 1280, 16))[:-2] + bytes(9) + data[-2:]
    for content in data, data + bytes(5000), padded:
        assert read_frames(saved(tmp_path / "a.jpg", content))[0].width == 1280


@pytest.mark.parametrize(
    ("name", "stated", "huge"),
    [
        ("a.seq", struct.pack("<3H", 2, 32, 24), struct.pack("<3H", 2, 60_000, 60_000)),
        (
            "a.irg",
            struct.pack("<IHH", 768, 24, 32),
            struct.pack("<IHH", 36 * 10**8, 60_000, 60_000),
        ),
        ("a.npy", b"(2, 24, 32), }      ", b"(2, 60000, 60000), }"),
        ("a.tif", struct.pack("<HHII", 256, 4, 1, 32), struct.pack("<HHII", 256, 4, 1, 10**8)),
        ("plain.jpg", struct.pack(">BHH", 8, 48, 64), struct.pack(">BHH", 8, 60_000, 60_000)),
    ],
)
def test_a_huge_declared_size_is_refused_before_it_is_allocated(tmp_path, name, stated, huge):
    read_frames(saved(tmp_path / name, FILES[name]))
    path = saved(tmp_path / name, FILES[name].replace(stated, huge))
    tracemalloc.start()
    with pytest.raises(InputError, match="8192"):
        open_source(path)
    assert tracemalloc.get_traced_memory()[1] < 10**6
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.npy", npy(np.array([{}], object)), "objects"),
        ("a.npy", npy(np.zeros((96, 128, 20), np.uint8)), "frames last"),
        ("a.npy", pickle.dumps(CELSIUS), "pickle"),
        ("a.is2", b"PK\3\4" + bytes(100), "Fluke"),
        ("a.seq", b"\xed\xfe" + bytes(2000), "another format"),
        ("a.h5", b"\x89HDF\r\n" + bytes(100), "HDF5"),
        ("log.csv", b"time,height\n" + b"1,2\n" * 50, "no table of temperatures"),
        ("commas.csv", table(CELSIUS, ",", ","), "before their decimals"),
    ],
)
def test_an_intact_file_that_is_not_read_is_named_for_what_it_is(tmp_path, name, content, words):
    with pytest.raises(InputError, match=words) as caught:
        open_source(saved(tmp_path / name, content))
    assert "cut off" not in str(caught.value)


@pytest.mark.parametrize(("name", "size"), [("a.csv", 50_000_001), ("a.irg", 1_000_000_001)])
def test_a_file_past_its_limit_is_refused_unread(tmp_path, name, size):
    path = saved(tmp_path / name, FILES[name])
    os.truncate(path, size)
    with pytest.raises(InputError, match="the limit"):
        open_source(path)


def test_a_stack_past_its_limit_is_refused(tmp_path):
    content = FILES["a.npy"].replace(b"(2, 24, 32), }      ", b"(1000001, 24, 32), }")
    with pytest.raises(InputError, match="1,000,000 frames"):
        open_source(saved(tmp_path / "a.npy", content))


@pytest.mark.parametrize("kept", [20, 3000, 100_000, -5000])
def test_a_cut_off_heic_is_named(tmp_path, shared, kept):
    content = (shared / "field/real/iphone.heic").read_bytes()[:kept]
    with pytest.raises(InputError, match=r"a\.heic is damaged"):
        open_source(saved(tmp_path / "a.heic", content))
