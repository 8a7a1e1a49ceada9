"""A camera's compressed packets, as they are handed on to be recorded."""

from dataclasses import dataclass
from typing import NamedTuple

BARE_FORMATS = {"h264": "h264", "hevc": "hevc", "mjpeg": "mjpeg", "mpeg4": "m4v"}
"""The codecs that can be copied, and FFmpeg's format for a bare stream of each."""


class CodedPacket(NamedTuple):
    content: bytes
    stamp: float
    """When its picture is shown, in seconds on the camera's clock."""
    is_keyframe: bool


class Coding(NamedTuple):
    codec: str
    headers: bytes
    """What a decoder must be given before a keyframe, if the camera sends that apart."""
    size: tuple[int, int]
    reorder_depth: int
    """The packets by which a picture comes late, because of B-frames."""


@dataclass(frozen=True)
class Sent:
    """The packets that came between one frame and the next."""

    coding: Coding
    packets: tuple[CodedPacket, ...]
    number: int
    """It counts from 0 in each connection, so a gap shows."""
    stamp: float
    """The frame's own, which ties the packets' stamps to its time."""
