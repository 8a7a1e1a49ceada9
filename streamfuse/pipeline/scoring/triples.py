"""Finding the two sources of each fused picture: by name among images, otherwise by time."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.capture import Source
from streamfuse.capture.images import ImageSource, read_image
from streamfuse.capture.names import partners
from streamfuse.config.job import Config
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.pipeline.files.recordings import Recordings
from streamfuse.pipeline.pairing import Timeline
from streamfuse.pipeline.runtime import Pipeline
from streamfuse.pipeline.stages import STAGES
from streamfuse.pipeline.stages.fuse import Fuse
from streamfuse.pipeline.stages.stage import Context
from streamfuse.pipeline.workers import read_ahead
from streamfuse.sample import Sample

logger = logging.getLogger("streamfuse")


class ScoredPlanes(NamedTuple):
    label: str | float
    """The fused file's name, or the frame's time in seconds."""
    planes: tuple[np.ndarray, ...]
    """Thermal, visible and fused, as H×W uint8."""
    pictures: tuple[Frame, Frame]
    """Visible and fused, with their colours."""


def named_triples(ir: ImageSource, vis: ImageSource, fused: ImageSource) -> list[tuple[Path, ...]]:
    """The images that go by one name in all three sources, whatever their formats."""
    sources = ir, vis, fused
    if all(source.is_still for source in sources):
        return [tuple(source.images[0] for source in sources)]
    thermal, results = partners(ir.images, vis.images), partners(fused.images, vis.images)
    triples: list[tuple[Path, ...]] = [
        (thermal[path], path, results[path])
        for path in vis.images
        if path in thermal and path in results
    ]
    if not triples:
        examples = ", ".join(source.images[0].name for source in sources)
        raise InputError(
            f"No file name is in all three inputs just once. They begin with {examples}. "
            "Give partners the same name, or add --fps to pair them in order, as frames."
        )
    used = {path for triple in triples for path in triple}
    if left_out := [path for source in sources for path in source.images if path not in used]:
        logger.warning(
            "Left out %d name(s) that are not in all three inputs just once, such as %s.",
            *(len({path.stem for path in left_out}), left_out[0]),
        )
    return triples


def by_name(
    recordings: Recordings, matches: list[tuple[Path, ...]], config: Config, problems: list[str]
) -> Iterator[ScoredPlanes]:
    prepare = _up_to_fusion(recordings, config)
    for index, paths in enumerate(matches):
        try:
            ir, vis, fused = (
                replace(read_image(path, bits), time=index / Source.fps, name=path.stem)
                for path, bits in zip(paths, (16, recordings.visible.bits, 16), strict=True)
            )
            yield _triple(paths[-1].name, prepare(recordings.sample(ir, vis)), fused)
        except InputError as error:
            problems.append(f"{paths[-1].name}: {error}")


def by_time(
    recordings: Recordings, fused: Source, config: Config, problems: list[str]
) -> Iterator[ScoredPlanes]:
    """One triple for each fused frame that both sources cover."""
    _, vis, _ = sources = recordings.thermal, recordings.visible, fused
    prepare = _up_to_fusion(recordings, config)
    with ExitStack() as stack:
        ir_frames, vis_frames, fused_frames = (
            stack.enter_context(read_ahead(source, problems.append)) for source in sources
        )
        thermals = recordings.timeline(ir_frames)
        visible_at = _visible_lookup(vis_frames, vis, fused)
        alone = 0
        for frame in fused_frames:
            visible = visible_at(vis.recorded_time(frame.time))
            # By the visible frame's time, which is how the fusion chose its partner.
            if visible and (thermal := thermals.at(visible.time)):
                sample = prepare(recordings.sample(thermal, visible))
                yield _triple(round(visible.time, 6), sample, frame)
            else:
                alone += 1
    if alone:
        logger.warning("Left out %d fused frame(s) that a source does not cover.", alone)
    length = vis.played_time(vis.duration or 0)
    if fused.duration and length - fused.duration > 2 / fused.fps:
        logger.warning("%s covers %.2f s of the %.2f s.", fused.name, fused.duration, length)


def _visible_lookup(
    frames: Iterator[Frame], vis: Source, fused: Source
) -> Callable[[float], Frame | None]:
    if not isinstance(fused, ImageSource):
        return Timeline(frames, vis.fps).at
    # Images have no times of their own: there is one for each visible frame, however uneven.
    numbered = enumerate(frames)
    return lambda time: next((f for n, f in numbered if n >= round(time * fused.fps)), None)


def _up_to_fusion(recordings: Recordings, config: Config) -> Pipeline:
    """The stages that come before fusion, on the CPU and at the output's full size."""
    config = config.model_copy(update={"halvings": 0, "device": "cpu", "threads": 1})
    return Pipeline(Context(config, recordings.alignment), stages=STAGES[: STAGES.index(Fuse)])


def _triple(label: str | float, sample: Sample, fused: Frame) -> ScoredPlanes:
    assert sample.visible is not None
    visible, grey = sample.visible, sample.visible.to_grey()
    thermal = sample.warped.heat.plane if sample.warped else grey
    if sample.warped and (cover := sample.warped.placement.weight) is not None:
        # Where thermal does not reach, there is only the visible picture to keep.
        thermal = cv2.blendLinear(thermal, grey, cover, 1 - cover)
    # H.264 has no odd sizes, so the encoder adds a row or column.
    fits = (
        side in (wanted, wanted + wanted % 2)
        for side, wanted in zip(fused.luma.shape, visible.luma.shape, strict=True)
    )
    if not all(fits):
        raise InputError(
            f"The fused picture is {fused.width}×{fused.height} but the visible one is "
            f"{visible.width}×{visible.height}. Score a picture of the visible size, in the "
            "`fused` layout, and repeat any crop that it was fused with."
        )
    fused = fused.crop(0, 0, visible.width, visible.height)
    planes = thermal[: visible.height, : visible.width], grey, fused.to_grey()
    return ScoredPlanes(label, planes, (visible, fused))
