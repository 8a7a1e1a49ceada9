"""A thermal file's raw counts, temperatures and photo."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamfuse.capture.formats import open_reader
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.prepare.profiles import Profile


@dataclass(frozen=True, eq=False)
class Thermogram:
    counts: np.ndarray
    """H×W uint16, as the camera stored them. A table of degrees is in hundredths of a kelvin."""
    celsius: np.ndarray | None
    """H×W float32, and NaN where nothing was measured. None if the file gives no degrees."""
    photo: np.ndarray | None
    """The visible photo that the file holds, as RGB uint8."""
    mapping: np.ndarray | None
    """3×3, from thermal pixels to the photo's, as the camera stored it."""


def read_thermal(path: str | os.PathLike[str], index: int = 0) -> Thermogram:
    """Read a radiometric file, a table of numbers or a 16-bit image. `index` picks a frame."""
    with open_reader(Path(os.path.expanduser(path))) as reader:  # noqa: PTH111 (Path's can raise)
        if not -reader.count <= index < reader.count:
            raise InputError(f"{path} holds {reader.count} frame(s), so there is no index {index}.")
        picture = reader.read(index % reader.count)
        photo = picture.photo and picture.photo().pixels
    frame: Frame = Profile("auto", lambda _: None)(picture.frame())
    if frame.luma.dtype != np.uint16 or frame.chroma is not None:
        raise InputError(
            f"{path} is an ordinary picture, with no raw thermal data. Give the file as the camera "
            "wrote it, since editors and chat programs drop that data."
        )
    if photo is not None and photo.ndim == 2:
        photo = np.dstack([photo] * 3)
    celsius = frame.calibration(frame.luma) if frame.calibration else None
    return Thermogram(frame.luma.copy(), celsius, photo, picture.mapping)
