"""What every receiver of frames offers."""

from abc import ABC, abstractmethod

from streamfuse.capture.source import Source
from streamfuse.frame import Frame
from streamfuse.sample import Sample


class Sink(ABC):
    """Takes the output. Only `write` must be written. All calls come on the sink's own thread."""

    name: str = "the sink"
    """What messages call it."""
    fused_on_gpu: bool = False
    """Set before the first `write`."""
    holds_position: bool = False
    """What it wrote says where it was taken. It is known after `close`."""
    problem: str | None = None
    """Why it is not working just now, for a live run to show."""

    @property
    def needs_picture(self) -> bool:
        """A live run spares itself the fusion for as long as no sink does."""
        return True

    def open(self, visible: Source) -> None:  # noqa: B027
        """Called before any work, with the source whose timing and sound the output has."""

    @abstractmethod
    def write(self, frame: Frame) -> None:
        """Take the next frame. It may be kept, but not changed."""

    def write_sample(self, sample: Sample) -> None:
        """What a run calls. Override it for more than the picture, such as targets or degrees."""
        self.fused_on_gpu = sample.fused_on_gpu
        self.write(sample.output)

    def close(self, *, finished: bool) -> None:  # noqa: B027
        """Called once after `open`, however the run ends. `finished` means that all frames came."""
