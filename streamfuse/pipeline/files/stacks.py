"""Fusing files of the kinds focus and medical: stills of equal standing, taken as they are."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from streamfuse.capture import open_source
from streamfuse.capture.depth import bits_in_use
from streamfuse.capture.images import ImageSource, is_image, read_array
from streamfuse.capture.names import own_words
from streamfuse.capture.sequence import SequenceSource
from streamfuse.config.job import Config
from streamfuse.errors import InputError
from streamfuse.frame import reduce_depth
from streamfuse.limits import check_stack_size
from streamfuse.pipeline.ending import concluding, extra_destination
from streamfuse.pipeline.files.streams import Progress
from streamfuse.pipeline.inputs import Settings, as_config
from streamfuse.pipeline.report import Report
from streamfuse.sinks import open_sink
from streamfuse.sinks.images import EIGHT_BIT_SUFFIXES, FolderSink, StillSink

logger = logging.getLogger("streamfuse")

Name = str | os.PathLike[str]
_THERMAL_ONLY = ("thermal", "view", "rig", "halvings", "start", "end", "warm_up")


def fuse_stacks(
    inputs: Name | Sequence[Name] = (),
    output: Name | None = None,
    *,
    config: Settings = None,
    report_file: Name | None = None,
    progress: Progress | None = None,
) -> Report:
    """All that `streamfuse fuse --kind focus|medical` does. The kind is that of `config`.

    Stills, or one folder or pattern, are one stack. Several folders give a stack for each name.
    """
    config = as_config(config, kind="focus")
    _refuse_thermal_settings(config)
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    named = inputs or [side.source for side in (config.ir, config.vis) if side.source]
    sources = [_open(name, config.kind) for name in named]
    stacks = _stacks(sources)
    paths = [*(path for source in sources for path in source.paths), *config.paths]
    sink = _open_output(output or config.output.path, config, paths, len(stacks))
    report_to = extra_destination("report", report_file, config, paths, [sink.name])
    others = ", ".join(source.name for source in sources[1:])
    report = Report(sources[0].name, others, [sink.name], config.preset)
    with concluding(report, report_to):
        if isinstance(sink, FolderSink):
            sink.open(sources[0])
        _run(stacks, sink, config, report, progress)
    logger.info("%s", report.summary())
    return report


def _refuse_thermal_settings(config: Config) -> None:
    given = [
        key for key in _THERMAL_ONLY if getattr(config, key) != Config.model_fields[key].default
    ]
    given += ["crop"] * bool(config.ir.crop or config.vis.crop)
    given += ["fps"] * bool(config.ir.fps or config.vis.fps)
    # `auto` is the default, but to ask for it is to expect an alignment.
    is_asked = "mode" in config.align.model_fields_set and config.align.mode != "off"
    is_given = config.align.model_dump(exclude_defaults=True, exclude={"mode"})
    given += ["align"] * bool(is_asked or is_given)
    if given:
        raise InputError(
            f"The kind {config.kind} takes images as they are. Leave out the {given[0]} settings."
        )


def _open(name: Name, kind: str) -> ImageSource:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)
    source = None if path.is_file() and not is_image(path) else open_source(name)
    if isinstance(source, SequenceSource):
        raise InputError(
            f"{path} holds several pages. Save each as an image, and name their folder."
        )
    if not isinstance(source, ImageSource):
        raise InputError(
            f"The kind {kind} takes PNG, TIFF, JPEG or BMP images, which {name} is not. Export a "
            "scan, a camera's own format or a video as such images."
        )
    return source


def _stacks(sources: list[ImageSource]) -> list[Sequence[Path]]:
    if len(sources) < 2 or all(source.is_still for source in sources):
        images = [path for source in sources for path in source.images]
        check_stack_size(len(images))
        return [images]
    check_stack_size(len(sources))
    first = sources[0]
    for other in sources[1:]:
        _check_match(first, other)
    return list(zip(*(source.images for source in sources), strict=True))


def _check_match(first: ImageSource, other: ImageSource) -> None:
    remedy = "Give stills, or folders with an image for each name or number."
    if len(first.images) != len(other.images):
        raise InputError(
            f"The {len(first.images)} images of {first.name} do not match the "
            f"{len(other.images)} of {other.name}. {remedy}"
        )
    ours, theirs = own_words(first.images), own_words(other.images)
    for one, partner in zip(first.images, other.images, strict=True):
        if ours.get(one) != theirs.get(partner):
            raise InputError(f"{one} does not match {partner}. {remedy}")


def _open_output(
    name: Name | None, config: Config, inputs: list[Path], count: int
) -> StillSink | FolderSink:
    if not name:
        raise InputError("An output is needed: add -o fused.png, or `output` in a config.")
    sink = open_sink(name, config.output, inputs=inputs)
    if isinstance(sink, FolderSink) or (isinstance(sink, StillSink) and count == 1):
        return sink
    wanted = "an image (fused.png)" if count == 1 else f"a folder (fused/) for the {count} results"
    raise InputError(f"Cannot write {sink.name}. Name {wanted} as the output.")


def _run(
    stacks: list[Sequence[Path]],
    sink: StillSink | FolderSink,
    config: Config,
    report: Report,
    progress: Progress | None,
) -> None:
    from streamfuse.compute.choose import choose_device
    from streamfuse.fusion.stack import bits_used, check_memory, fuse_stack

    names_differ = len({paths[0].stem.casefold() for paths in stacks}) == len(stacks)
    try:
        device = choose_device(config.device, config.threads)
        report.device = device.description

        def check(paths: Sequence[Path], shape: tuple[int, ...]) -> None:
            check_stack_size(len(paths), shape[0] * shape[1])
            check_memory(f"The stack of {paths[0]}", len(paths), shape, config.fusion, device)

        bits = None
        if config.kind == "medical":
            # One scale for each series, or its slices would jump in brightness.
            with report.timing("read"):
                bits = np.max(
                    [list(map(bits_used, _read(each, check))) for each in stacks], 0
                ).tolist()
        for paths in stacks:
            with report.timing("read"):
                images = _read(paths, check)
            with report.timing("fuse"):
                fused = fuse_stack(
                    images, config.kind, bits=bits, device=device, settings=config.fusion
                )
            with report.timing("write"):
                if isinstance(sink, StillSink) and sink.name.lower().endswith(EIGHT_BIT_SUFFIXES):
                    fused = _in_eight_bits(fused, images, bits, config.vis.bits)
                sink.write_array(fused, paths[0].stem if names_differ else None)
            report.frames += 1
            if progress:
                progress(report.frames, len(stacks))
    finally:
        sink.close(finished=report.frames == len(stacks))


def _in_eight_bits(
    fused: np.ndarray, images: list[np.ndarray], bits: list[int] | None, given: int | None
) -> np.ndarray:
    """White is the top of the bits in use, or a 12-bit result would be nearly black."""
    if any(image.dtype == np.uint8 for image in images):
        return fused  # It is at full scale.
    depth = given or (max(bits) if bits else bits_in_use(images))
    if depth < 16 and not given:
        logger.info(
            "The images use %d of their 16 bits, and the result is brightened to match. If they "
            "are only dark, add --set vis.bits=16.",
            depth,
        )
    return reduce_depth(fused, depth, stretch=True)


def _read(
    paths: Sequence[Path], check: Callable[[Sequence[Path], tuple[int, ...]], None]
) -> list[np.ndarray]:
    """`check` may refuse the stack by its first image, which spares reading the others."""
    images = [read_array(paths[0])]
    check(paths, images[0].shape)
    for path in paths[1:]:
        images.append(read_array(path))
        if images[-1].shape[:2] != images[0].shape[:2]:
            first, this = (f"{each.shape[1]}×{each.shape[0]}" for each in (images[0], images[-1]))
            raise InputError(
                f"{paths[0]} is {first} but {path} is {this}. Register them to one size first."
            )
    return images
