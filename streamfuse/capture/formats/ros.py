"""The image messages of ROS 1 and ROS 2 bags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from streamfuse.capture.formats import common
from streamfuse.capture.formats.jpeg import Jpeg
from streamfuse.capture.formats.reader import (
    DamageError,
    FormatError,
    Picture,
    check_size,
    decoding,
)
from streamfuse.capture.formats.values import from_numbers

_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# For each encoding: the type of a sample, the samples in a pixel, and OpenCV's way to RGB.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    "mono8": ("u1", 1, None), "8uc1": ("u1", 1, None), "mono16": ("u2", 1, None),
    "16uc1": ("u2", 1, None), "16sc1": ("i2", 1, None), "32fc1": ("f4", 1, None),
    "rgb8": ("u1", 3, None), "rgb16": ("u2", 3, None), "rgba8": ("u1", 4, cv2.COLOR_RGBA2RGB),
    "bgr8": ("u1", 3, cv2.COLOR_BGR2RGB), "bgr16": ("u2", 3, cv2.COLOR_BGR2RGB),
    "8uc3": ("u1", 3, cv2.COLOR_BGR2RGB), "bgra8": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY), "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2), "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGRBG2RGB),
}  # fmt: skip


class Message(NamedTuple):
    recorded: int
    """Nanoseconds on the bag's clock."""
    taken: int
    """Nanoseconds on the camera's, or on the bag's where the camera gave none."""
    content: Any

    def picture(self) -> Picture:
        with decoding("image"):
            if hasattr(self.content, "encoding"):
                return _uncompressed(self.content)
            data = self.content.data.tobytes()
        is_jpeg = data.startswith(b"\xff\xd8")
        return Picture(Jpeg.parse(data).pixels()) if is_jpeg else common.decode(data)


class Bag:
    def __init__(self, reader: Any) -> None:
        self._reader = reader
        # The standard definitions, so that no code is generated from those in the file.
        if isinstance(reader, rosbag1.Reader):
            self._parse = get_typestore(Stores.ROS1_NOETIC).deserialize_ros1
        else:
            self._parse = get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr
        self._connections = [c for c in reader.connections if c.msgtype in _TYPES and c.msgcount]
        self.end: int = reader.end_time

    @property
    def topics(self) -> dict[str, int]:
        """Each image topic, and its number of messages."""
        topics = dict.fromkeys((each.topic for each in self._connections), 0)
        for each in self._connections:
            topics[each.topic] += each.msgcount
        return topics

    def messages(self, topic: str, start: int | None = None) -> Iterator[Message]:
        connections = [each for each in self._connections if each.topic == topic]
        with decoding("ROS"):
            for connection, recorded, data in self._reader.messages(connections, start=start):
                content: Any = self._parse(data, connection.msgtype)
                stamp = content.header.stamp
                yield Message(recorded, stamp.sec * 10**9 + stamp.nanosec or recorded, content)


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    with decoding("ROS"):
        reader = (rosbag1.Reader if path.suffix.lower() == ".bag" else rosbag2.Reader)(path)
        try:
            reader.open()
        except rosbag1.ReaderError as error:
            if re.search("index", str(error), re.IGNORECASE):
                raise FormatError("has no whole index. Run `rosbag reindex` on it.") from None
            raise
    try:
        yield Bag(reader)
    finally:
        reader.close()


def _uncompressed(image: Any) -> Picture:
    check_size(image.width, image.height)
    if image.encoding.lower() not in _ENCODINGS:
        raise FormatError(
            f"has images in the encoding {image.encoding[:40]!r}, which is not read. Record them "
            "as mono8, mono16, rgb8 or bgr8."
        )
    sample, channels, conversion = _ENCODINGS[image.encoding.lower()]
    dtype = np.dtype((">" if image.is_bigendian else "<") + sample)
    row = image.width * channels * dtype.itemsize
    if image.step < row or image.data.size != image.step * image.height:
        raise DamageError("an image does not have the length that it states")
    values = np.ascontiguousarray(image.data.reshape(image.height, -1)[:, :row]).view(dtype)
    values = values.astype(sample).reshape(image.height, image.width, channels)
    if conversion is not None:
        values = cv2.cvtColor(values, conversion)
    return from_numbers(values[..., 0] if values.shape[2] == 1 else values)
