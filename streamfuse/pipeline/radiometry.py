"""A thermal file's raw counts, temperatures and photo."""

import os
from dataclasses import dataclass, replace

import numpy as np

from streamfuse.capture import Source, open_source
from streamfuse.capture.images import ImageSource
from streamfuse.config.job import Config
from streamfuse.config.section import validate
from streamfuse.config.thermal import ProfileName, ThermalSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.prepare.crop import cropped
from streamfuse.prepare.profiles import Profile
from streamfuse.sinks.destination import Destination
from streamfuse.sinks.temperatures import TemperatureSink

NO_DEGREES = (
    "gives no degrees. They come from FLIR's and InfiRay's radiometric files, tables of degrees, "
    "and the raw frames of a TC001, a P2 Pro or a camera that thermal.kelvin_per_count describes."
)


@dataclass(frozen=True, eq=False)
class Thermogram:
    counts: np.ndarray
    """H×W uint16, as the camera stored them. A table of degrees is in hundredths of a kelvin."""
    celsius: np.ndarray | None
    """H×W float32, and NaN where nothing was measured. None if the file gives no degrees."""
    photo: np.ndarray | None = None
    """The visible photo that the file holds, as RGB uint8."""
    mapping: np.ndarray | None = None
    """3×3, from thermal pixels to the photo's, as the camera stored it."""


def read_thermal(
    path: str | os.PathLike[str], index: int = 0, *, profile: ProfileName = "auto"
) -> Thermogram:
    """Read a radiometric file, a table of numbers, or a 16-bit image or video.

    `index` picks a frame, and `profile` names a camera that the frame's size does not reveal.
    """
    source = open_source(path)
    thermal, visible = source.view("thermal"), source.view("visible")
    frame = thermal.frame(index) if index >= 0 else None
    if frame is None:
        raise InputError(f"{path} has no frame {index}. The first has the index 0.")
    measured = measure(frame, validate(ThermalSettings, {"read_thermal": {"profile": profile}}))
    if measured is None:
        raise InputError(
            f"{path} is an ordinary picture, with no raw thermal data. Give the file as the camera "
            "wrote it, since editors and chat programs drop that data."
        )
    photo = None
    if isinstance(visible, ImageSource) and visible is not thermal:
        photo = visible.picture(visible.images[index]).pixels
        photo = np.dstack([photo] * 3) if photo.ndim == 2 else photo
    return replace(measured, photo=photo, mapping=frame.stored_mapping)


def measure(frame: Frame, settings: ThermalSettings) -> Thermogram | None:
    """None unless the frame holds raw counts."""
    frame = Profile(settings.profile, lambda _: None, settings.kelvin_per_count)(frame)
    if frame.luma.dtype != np.uint16 or frame.chroma is not None:
        return None
    return Thermogram(
        frame.luma.copy(), frame.calibration(frame.luma) if frame.calibration else None
    )


def temperature_sink(destination: Destination, thermal: Source, config: Config) -> TemperatureSink:
    """Refuses, before any work, what could not be saved."""
    if destination.path.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(
            f"Temperatures need a TIFF. Give {destination.path} a name that ends in .tiff."
        )
    if not thermal.is_still:
        raise InputError(
            f"Temperatures are saved for one still, but {thermal.name} is a series. Give one "
            "picture, or read each frame with streamfuse.read_thermal."
        )
    part = cropped(next(thermal.frames()), config.ir.crop, "thermal")
    if (measured := measure(part, config.thermal)) is None or measured.celsius is None:
        raise InputError(f"{thermal.name} {NO_DEGREES}")
    unit, strips = config.temperature.unit, config.output.strip_metadata
    return TemperatureSink(destination, unit, strip_metadata=strips)
