"""Cutting out the part of a frame that the settings name."""

from streamfuse.config.streams import Crop
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.limits import check_frame_size


def cropped(frame: Frame, crop: Crop | None, role: str) -> Frame:
    x, y, width, height = crop_box(frame, crop)
    if x + width > frame.width or y + height > frame.height:
        raise InputError(
            f"The crop {x},{y},{width},{height} reaches outside the {role} picture, which is "
            f"{frame.width}×{frame.height}. A crop is X,Y,WIDTH,HEIGHT."
        )
    check_frame_size(f"The {role} picture", width=width, height=height)
    return frame if crop is None else frame.crop(x, y, width, height)


def crop_box(frame: Frame, crop: Crop | None) -> tuple[int, int, int, int]:
    if isinstance(crop, tuple):
        return crop
    width = frame.width // 2 if crop in ("left", "right") else frame.width
    height = frame.height // 2 if crop in ("top", "bottom") else frame.height
    x = frame.width - width if crop == "right" else 0
    y = frame.height - height if crop == "bottom" else 0
    return x, y, width, height
