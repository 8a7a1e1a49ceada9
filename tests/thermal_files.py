"""Small files in the layouts that thermal cameras write."""

import io
import struct

import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from testbed.pictures import texture

R1, R2, B, F, OFFSET = 14_000.0, 0.014, 1400.0, 1.0, -6000


def degrees(seed=0, width=64, height=48):
    """From 10 to 35.5 °C."""
    return 10 + texture(seed, width, height).astype(np.float32) / 10


def flir_counts(celsius, emissivity=1.0):
    """As seen from no distance, in a room at 20 °C."""

    def signal(celsius):
        return R1 / (R2 * (np.exp(B / (np.float64(celsius) + 273.15)) - F)) - OFFSET

    return np.rint(emissivity * signal(celsius) + (1 - emissivity) * signal(20)).astype(np.uint16)


def jpeg(image, *segments):
    """`segments` are (the number of an APP marker, its content)."""
    stored = image if image.ndim == 2 else image[..., ::-1]
    data = cv2.imencode(".jpg", stored)[1].tobytes()
    extra = (bytes([255, 0xE0 + n]) + (len(body) + 2).to_bytes(2) + body for n, body in segments)
    return b"".join([data[:2], *extra, data[2:]])


def fff(counts, *, packing="plain", emissivity=1.0, time=1e9, photo=None, overlay=(2.0, 0, 0)):
    """`overlay` is how many times wider the photo's view is, and thermal's shift in it."""
    camera = bytearray(0x390)
    struct.pack_into("<H", camera, 0, 2)
    struct.pack_into("<6f4xf", camera, 0x20, emissivity, 0, 293.15, 293.15, 293.15, 1, 0.5)
    struct.pack_into("<3f12x5f", camera, 0x58, R1, B, F, 0.0066, 0.0126, -0.0023, -0.0067, 1.9)
    struct.pack_into("<if", camera, 0x308, OFFSET, R2)
    struct.pack_into("<II", camera, 0x384, *divmod(round(time * 1000), 1000))
    packed = {
        "plain": lambda: counts.astype("<u2").tobytes(),
        "png": lambda: cv2.imencode(".png", counts.byteswap())[1].tobytes(),
        "jpeg-ls": lambda: imagecodecs.jpegls_encode(counts),
    }[packing]()
    records = {0x20: bytes(camera), 0x01: _image_record(counts, packed)}
    if photo is not None:
        records |= {0x0E: _image_record(photo, jpeg(photo)), 0x2A: struct.pack("<fhh", *overlay)}
    at, entries = 64 + 32 * len(records), b""
    for kind, record in records.items():
        entries += struct.pack(">H10xII12x", kind, at, len(record))
        at += len(record)
    header = struct.pack(">4s16x3I32x", b"FFF\0", 100, 64, len(records))
    return header + entries + b"".join(records.values())


def _image_record(image, data):
    return struct.pack("<3H26x", 2, image.shape[1], image.shape[0]) + data


def flir_jpeg(counts, *segments, **options):
    """Its preview shows something else, so that reading the preview fails a test."""
    data = fff(counts, **options)
    parts = [data[at : at + 4000] for at in range(0, len(data), 4000)]
    own = ((1, b"FLIR\0\1" + bytes([n, len(parts) - 1]) + part) for n, part in enumerate(parts))
    return jpeg(texture(99), *segments, *own)


def dji_jpeg(counts, *segments):
    exif = Image.Exif()
    exif[0x010F] = "DJI"
    data = counts.astype("<u2").tobytes()
    parts = ((3, data[at : at + 65_532]) for at in range(0, len(data), 65_532))
    preview = texture(99, 2 * counts.shape[1], 2 * counts.shape[0])
    return jpeg(preview, *(segments or [(1, exif.tobytes())]), *parts)


def irg(celsius, photo=None):
    counts = np.rint((celsius + 273.15) * 16).astype("<u2")
    header = struct.pack("<2sHIHHH114x", b"\xca\xac", 128, counts.size, *counts.shape, 0)
    return header + bytes(counts.size) + counts.tobytes() + (b"" if photo is None else jpeg(photo))


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **{"photometric": "minisblack", **options})
    return file.getvalue()


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def table(values, separator=",", point=".", title="", end="", encoding="utf-8"):
    rows = (separator.join(f"{value:.2f}".replace(".", point) for value in row) for row in values)
    return (title + "".join(f"{row}{end}\r\n" for row in rows)).encode(encoding)


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path
