"""What reading and writing through PyAV share: opening files, and frames as NumPy planes."""

from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.plane import VideoPlane

from streamfuse.frame import Matrix

MATRIX_CODES: dict[Matrix, int] = {"bt709": 1, "bt601": 6, "bt2020": 9}
"""ITU-T H.273 matrix coefficients."""
LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
"""PyAV 18 raises on tags that are not UTF-8. PyAV 19 does not, and has no such argument."""


def file_url(path: Path) -> str:
    """Name a file so that FFmpeg takes no colon in it for a protocol."""
    return f"file:{path}"


def open_media(path: Path) -> InputContainer:
    return av.open(file_url(path), "r", **LENIENT_TAGS)


def plane_array(plane: VideoPlane, dtype: type = np.uint8) -> np.ndarray:
    """A view of the plane, which keeps its frame alive."""
    rows: np.ndarray = np.frombuffer(plane, dtype).reshape(plane.height, -1)
    return rows[:, : plane.width]
