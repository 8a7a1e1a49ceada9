"""The stages that every sample passes through, whether it comes from files, cameras or arrays."""

from streamfuse.pipeline.stages.align import Align
from streamfuse.pipeline.stages.colour import Colour
from streamfuse.pipeline.stages.compose import Compose
from streamfuse.pipeline.stages.decode import Decode
from streamfuse.pipeline.stages.fuse import Fuse
from streamfuse.pipeline.stages.stage import Stage
from streamfuse.pipeline.stages.temperatures import DrawTemperatures
from streamfuse.pipeline.stages.timestamp import Timestamp
from streamfuse.pipeline.stages.warp import WarpThermal
from streamfuse.pipeline.stages.watch import MarkTargets, Watch

STAGES: list[type[Stage]] = [
    Decode,
    Align,
    WarpThermal,
    Fuse,
    Watch,
    Colour,
    DrawTemperatures,
    Compose,
    MarkTargets,
    Timestamp,
]
