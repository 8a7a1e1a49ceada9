"""Settings of what is read, what is shown and what is written."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from streamfuse.config.align import FrameSize
from streamfuse.config.section import Location, Section

PIPE = "-"
"""As an output's name, it is the standard output."""
Half = Literal["left", "right", "top", "bottom"]
Crop = Half | tuple[int, int, int, int]


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip()
    if not re.fullmatch(r"[0-9]{1,9}(:[0-5]?[0-9]){0,2}(\.[0-9]*)?|\.[0-9]+", text):
        raise ValueError("it should be seconds or H:M:S, such as 90, 1:30 or 0:01:30.5")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


Seconds = Annotated[float, Field(ge=0, le=1e9), BeforeValidator(_seconds)]


def names_camera(text: str) -> bool:
    """An address, a USB camera's index, or usb:NAME. A file of that name comes first."""
    return bool(re.fullmatch(r"(?s)\s*[A-Za-z][A-Za-z0-9+]+://.*|[0-9]{1,2}|usb:.+", text))


class LoginSettings(Section):
    user: str | None = None
    """In place of USER@ in the address."""
    password_env: str | None = None
    """The environment variable that holds the password."""
    password_file: Location = None
    """A file whose first line is the password."""
    certificate: Location = None
    """A PEM or DER file of the only certificates to trust: the device's or its authority's."""
    fingerprint: str | None = None
    """The SHA-256 fingerprint of the device's own certificate, to trust that one alone."""

    @field_validator("fingerprint")
    @classmethod
    def _as_plain_hex(cls, text: str | None) -> str | None:
        if text is None:
            return None
        digits = re.sub(r"^sha-?256( fingerprint)?[=:]|[\s:-]", "", text.strip().lower())
        if not re.fullmatch(r"[0-9a-f]{64}", digits):
            raise ValueError("it should be a SHA-256 fingerprint, which has 64 hexadecimal digits")
        return digits


class SourceSettings(LoginSettings):
    main_key = "source"

    source: Location = Field(default=None, repr=False)
    """A video, a still, a folder of images or clips, a pattern like frames/*.png, or a camera."""
    fps: float | None = Field(default=None, ge=0.001, le=1000)
    """Frames a second of images (30 unless given), a video with no timestamps, or a USB camera."""
    size: FrameSize | None = None
    """The frame size to ask a USB camera for, such as 640x512."""
    pixel_format: str | None = Field(default=None, pattern=r"^\w+$")
    """The format to ask a USB camera for, such as gray16le or mjpeg."""
    clock: Literal["auto", "name", "name-end", "tag", "tag-end", "none"] = "auto"
    """Where clips have their recorded time, and if it marks their end. `none` joins by name."""
    crop: Crop | None = None
    """The part of the picture to use: a half, or [x, y, width, height] in pixels."""

    @field_validator("crop", mode="before")
    @classmethod
    def _read_crop(cls, value: Any) -> Any:
        if value in (None, "left", "right", "top", "bottom"):
            return value
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        if not re.fullmatch(r"(\s*[0-9]{1,9}\s*,){3}\s*[0-9]{1,9}\s*", text):
            raise ValueError("it should be left, right, top, bottom or X,Y,WIDTH,HEIGHT in pixels")
        return tuple(map(int, text.split(",")))


class VisibleSettings(SourceSettings):
    bits: int | None = Field(default=None, ge=8, le=16)
    """The bits in use in 16-bit images or 16-bit grey video: found from the values unless given."""


class ViewSettings(Section):
    colour: Literal["natural", "grey", "tint", "palette"] = "natural"
    """The visible colours; none; warm objects tinted; or a thermal palette with visible detail."""
    layout: Literal["fused", "side-by-side", "picture-in-picture"] = "fused"
    """The fused picture alone, beside both sources, or with both as insets."""
    timestamp: bool = False
    """Write the time on the picture: the date and time of cameras, or the place in a recording."""

    @field_validator("colour", "layout", mode="before")
    @classmethod
    def _any_spelling(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return value.lower().replace("_", "-").replace("gray", "grey")


class OutputSettings(Section):
    main_key = "path"

    path: Location = None
    """An .mp4, .mov or .mkv video, an image, a folder for PNG images, or - for a pipe."""
    lossless: bool = False
    """Keep every value: FFV1 in .mkv, lossless H.264 in .mp4 and .mov. Few browsers play these."""
    crf: float = Field(default=20, ge=1, le=51)
    """H.264 quality: lower is better and larger."""
    speed: Literal[
        "ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower"
    ] = "veryfast"
    """The x264 preset."""
    encoder: Literal["auto", "x264", "nvenc"] = "auto"
    """For lossy H.264. `auto` takes NVENC when fusing on a GPU, if it opens, and else x264."""
    audio: bool = True
    """Carry the visible file's sound over."""
    strip_metadata: bool = False
    """Leave out the visible file's time, position, colour profile and subtitles."""
    overwrite: bool = False
    """Replace an output that exists. An input is never replaced."""
