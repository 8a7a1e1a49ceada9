"""A still's EXIF, XMP and colour profile, without what identifies the camera or its owner."""

import io
import logging
import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from streamfuse.frame import Origin
from streamfuse.sinks.metadata.xmp import Xmp

logger = logging.getLogger("streamfuse")

_Tag, _Ifd = ExifTags.Base, ExifTags.IFD
# Tags are listed to be kept, since makers add tags of their own, and put anything in them.
_MAIN = """ImageDescription Make Model XResolution YResolution ResolutionUnit Software DateTime
    Copyright"""
_EXPOSURE = """ExifVersion DateTimeOriginal DateTimeDigitized OffsetTime OffsetTimeOriginal
    OffsetTimeDigitized SubsecTime SubsecTimeOriginal SubsecTimeDigitized ColorSpace ExposureTime
    FNumber ExposureProgram ISOSpeedRatings ShutterSpeedValue ApertureValue BrightnessValue
    ExposureBiasValue MaxApertureValue SubjectDistance MeteringMode LightSource Flash ExposureMode
    WhiteBalance SceneCaptureType LensSpecification LensMake LensModel"""
_OPTICS = """FocalLength FocalLengthIn35mmFilm DigitalZoomRatio FocalPlaneXResolution
    FocalPlaneYResolution FocalPlaneResolutionUnit"""
_PRIVATE = """Artist CameraOwnerName BodySerialNumber LensSerialNumber CameraSerialNumber"""
_SHORTEST_SECRET = 4
_PNG_CHUNKS = b"eXIf", b"iTXt", b"tEXt", b"zTXt"
_HEIC = re.compile(rb"....ftyp", re.DOTALL)

_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 1},
    "TIFF": {},  # Pillow writes GPS tags only into an uncompressed one.
    "WEBP": {"lossless": True, "method": 0},
}
_FORMATS = {
    ".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".webp": "WEBP"
}  # fmt: skip


@dataclass(frozen=True)
class StillMetadata:
    exif: Image.Exif
    xmp: Xmp | None = None
    profile: bytes = b""

    @property
    def has_position(self) -> bool:
        in_exif = ExifTags.GPS.GPSLatitude in self.exif.get(_Ifd.GPSInfo, {})
        return in_exif or bool(self.xmp and self.xmp.has_position)

    def encode(self, pixels: np.ndarray, suffix: str) -> bytes:
        """`pixels` are grey or RGB in 8 bits, or grey floats for a TIFF."""
        kind, xmp = _FORMATS[suffix.lower()], bytes(self.xmp or b"")
        exif = Image.Exif()
        exif.update(self.exif)
        if xmp and kind == "TIFF":
            exif[_Tag.XMLPacket] = xmp
        options = {**_OPTIONS[kind], "exif": exif.tobytes(), "xmp": xmp}
        if self.profile[16:20] == (b"RGB " if pixels.ndim == 3 else b"GRAY"):
            options["icc_profile"] = self.profile
        if xmp and kind == "PNG":
            options["pnginfo"] = text = PngImagePlugin.PngInfo()
            text.add_itxt("XML:com.adobe.xmp", xmp.decode())
        Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
        return file.getvalue()


def metadata_for(
    origin: Origin | None, shape: tuple[int, ...], suffix: str
) -> StillMetadata | None:
    """For a picture of that shape and format, made from `origin`. None if there is none to keep."""
    if origin is None or suffix.lower() not in _FORMATS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _cleaned(_read(origin.path), origin, (shape[1], shape[0]))
    except Image.UnidentifiedImageError:  # such as a table of numbers
        return None
    except Exception:  # Broken metadata makes Pillow raise errors of every type.
        logger.warning("The metadata of %s is damaged, and is left out.", origin.path)
        return None


class _Stored(NamedTuple):
    main: dict[int, Any]
    details: dict[int, Any]
    position: dict[int, Any]
    xmp: Xmp | None
    profile: bytes


def _read(path: Path) -> _Stored:
    with path.open("rb") as file:
        if _HEIC.match(file.read(8)):
            import pi_heif

            exif, found = Image.Exif(), pi_heif.open_heif(path).info
            exif.load(found.get("exif") or b"")
        else:
            image = Image.open(file)
            exif, found = _exif_of(image, path), image.info
        tags = dict(exif), exif.get_ifd(_Ifd.Exif), exif.get_ifd(_Ifd.GPSInfo)
    return _Stored(*tags, Xmp.parse(found.get("xmp") or b""), found.get("icc_profile") or b"")


def _exif_of(image: Image.Image, path: Path) -> Image.Exif:
    """Pillow decodes a whole PNG in case metadata follows the pixels, which most do not have."""
    if image.format == "PNG" and not any(map(path.read_bytes().__contains__, _PNG_CHUNKS)):
        return Image.Exif()
    return image.getexif()


def _cleaned(stored: _Stored, origin: Origin, size: tuple[int, int]) -> StillMetadata | None:
    main, details, position, xmp, profile = stored
    secrets = [*map(str, _picked(main | details, _PRIVATE).values()), *(xmp.secrets if xmp else ())]
    secrets = [text for each in secrets if len(text := each.strip("\0 ")) >= _SHORTEST_SECRET]
    secrets = [text for text in secrets if text.strip("0")]
    # A wider layout, or a photo that a thermal file holds, is not what that lens saw.
    is_same_lens = not origin.is_inside and size[0] <= origin.size[0] and size[1] <= origin.size[1]
    kept = _picked(details, f"{_EXPOSURE} {_OPTICS if is_same_lens else ''}", secrets)
    if length := kept.get(_Tag.FocalLengthIn35mmFilm):
        closer = math.hypot(*origin.size) / math.hypot(*size)
        kept[_Tag.FocalLengthIn35mmFilm] = min(round(length * closer), 65_535)
    exif = Image.Exif()
    exif.update(_picked(main, _MAIN, secrets))
    if position:
        exif[_Ifd.GPSInfo] = position
    if not (kept or xmp or profile or position or _Tag.Make in exif or _Tag.DateTime in exif):
        return None
    exif[_Tag.Orientation] = 1
    exif[_Ifd.Exif] = kept | {_Tag.ExifImageWidth: size[0], _Tag.ExifImageHeight: size[1]}
    if xmp:
        is_unmoved = is_same_lens and size == origin.size and main.get(_Tag.Orientation, 1) == 1
        xmp.clean(secrets, keep_geometry=is_unmoved)
    metadata = StillMetadata(exif, xmp, profile)
    for suffix in ".jpg", ".tif":  # Values of the wrong type fail only when they are written.
        metadata.encode(np.zeros((1, 1), np.uint8), suffix)
    return metadata


def _picked(tags: dict[int, Any], names: str, secrets: list[str] | None = None) -> dict[int, Any]:
    found = ((tag, tags[tag]) for name in names.split() if (tag := int(_Tag[name])) in tags)
    return {
        tag: value
        for tag, value in found
        if not (isinstance(value, str) and any(secret in value for secret in secrets or ()))
    }
