"""A still's degrees as a TIFF of floats, which lies on the fused picture pixel for pixel."""

from PIL import ExifTags, Image

from streamfuse.frame import Frame
from streamfuse.sample import Sample
from streamfuse.sinks.destination import Destination
from streamfuse.sinks.metadata.stills import StillMetadata, metadata_for
from streamfuse.sinks.sink import Sink
from streamfuse.temperature import Unit, in_unit

_DESCRIPTIONS = {"C": "Degrees Celsius", "F": "Degrees Fahrenheit"}


class TemperatureSink(Sink):
    def __init__(self, destination: Destination, unit: Unit, *, strip_metadata: bool) -> None:
        self.name = str(destination.path)
        self._destination, self._unit, self._strips = destination, unit, strip_metadata
        self._content: bytes | None = None

    def write(self, frame: Frame) -> None:
        raise TypeError("Temperatures come from a sample, and not from its picture.")

    def write_sample(self, sample: Sample) -> None:
        if not (sample.temperatures and sample.visible):
            return
        degrees = in_unit(sample.temperatures.plane(), self._unit)
        origin = None if self._strips else sample.visible.origin
        metadata = metadata_for(origin, degrees.shape, ".tiff") or StillMetadata(Image.Exif())
        metadata.exif[ExifTags.Base.ImageDescription] = _DESCRIPTIONS[self._unit]
        self.holds_position = metadata.has_position
        self._content = metadata.encode(degrees, ".tiff")

    def close(self, *, finished: bool) -> None:
        if finished and self._content:
            self._destination.write_bytes(self._content)
