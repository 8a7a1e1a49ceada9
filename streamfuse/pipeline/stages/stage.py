"""What a stage is, and what it is told about its run."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamfuse.capture.shortfall import Clock
from streamfuse.config.fusion import checked_balance
from streamfuse.config.job import Config
from streamfuse.config.section import validate
from streamfuse.config.streams import ViewSettings
from streamfuse.pipeline.alignment.alignment import Alignment
from streamfuse.sample import Sample
from streamfuse.watch.event import Event

if TYPE_CHECKING:
    from streamfuse.fusion.fuser import RegisteredFuser
    from streamfuse.sinks.segments import Archive
    from streamfuse.watch.lookout import Lookout


class PictureControls:
    """The settings that any thread may change during a run. They hold from the next sample on."""

    def __init__(self, config: Config) -> None:
        self.view = config.view
        self.balance = config.fusion.balance

    def adjust(self, *, balance: float | None = None, colour: str | None = None) -> None:
        """Changes nothing unless both values are good."""
        balance = self.balance if balance is None else checked_balance(balance)
        if colour is not None:
            self.view = validate(ViewSettings, {"view": {**dict(self.view), "colour": colour}})
        self.balance = balance


def make_fuser(config: Config) -> "RegisteredFuser":
    # The engine is slow to import: bad input is refused, and decoding begins, ahead of that.
    from streamfuse.fusion.fuser import RegisteredFuser

    return RegisteredFuser(config.preset, config.device, config.threads, settings=config.fusion)


@dataclass
class Context:
    """What the stages of one run share."""

    config: Config
    alignment: Alignment
    is_live: bool = False
    is_video: bool = True
    """False for stills that have nothing to do with each other."""
    inputs: Sequence[Path] = ()
    """The files and folders that no output may touch."""
    clock: Clock = time.monotonic
    lend_fuser: "Callable[[Config], RegisteredFuser] | None" = None
    """Gives a fuser that outlives the run, which spares short runs the set-up."""
    on_event: Callable[[Event], object] | None = None
    archive: "Archive | None" = None
    """Where a live run records."""
    lookout: "Lookout | None" = None
    """The watch stage leaves it here, for a live run's page."""
    controls: PictureControls = field(init=False)

    def __post_init__(self) -> None:
        self.controls = PictureControls(self.config)

    @cached_property
    def fuser(self) -> "RegisteredFuser":
        """Only the stages that may stall use it, because it takes seconds to make."""
        config = self.config
        if not self.is_video:
            config = config.model_copy(update={"fusion": config.fusion.for_stills()})
        return (self.lend_fuser or make_fuser)(config)


class Stage(ABC):
    """Sample in, sample out. Only `__call__` must be written.

    In a live run any picture of a sample may be missing, and any thread may ask for the status.
    """

    name = "other"
    """What the report books its time under."""
    may_stall = False
    """It works on the device. A live run makes and calls it behind the watchdog."""

    def __init__(self, context: Context) -> None:
        self.context = context

    @staticmethod
    def is_wanted(config: Config) -> bool:
        return True

    @abstractmethod
    def __call__(self, sample: Sample) -> Sample: ...

    def reset(self) -> None:  # noqa: B027
        """Forget the samples so far. It is called before one that starts afresh."""

    def close(self) -> None:  # noqa: B027
        """Called once, however the run ends."""

    def status(self) -> dict[str, Any]:
        """Plain data to add to a live run's status."""
        return {}

    def problems(self) -> list[str]:
        """Why a live run is unhealthy just now, in whole sentences."""
        return []

    def findings(self) -> dict[str, Any]:
        """Fields of the run's report. It is asked for them after `close`."""
        return {}
