"""From what a caller names to a config and two opened sources that go together."""

import logging
import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from streamfuse.capture import DamagedSourceError, Source, open_source
from streamfuse.capture.depth import bits_in_use
from streamfuse.capture.held_still import HeldStill
from streamfuse.capture.images import ImageSource
from streamfuse.capture.in_step import in_step
from streamfuse.capture.opening import is_camera
from streamfuse.capture.sequence import SequenceSource
from streamfuse.config.job import Config, load_config
from streamfuse.config.streams import SourceSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.prepare.crop import cropped
from streamfuse.prepare.order import has_real_colour, is_grey_scene
from streamfuse.sinks import Sink

logger = logging.getLogger("streamfuse")

Input = str | os.PathLike[str] | Source
Settings = Config | str | os.PathLike[str] | Mapping[str, Any] | None


def as_config(settings: Settings, **defaults: Any) -> Config:
    """That of one pair of sources."""
    config = as_site_config(settings, **defaults)
    if config.cameras:
        raise InputError(
            f"This takes one camera, and the config has `cameras`: {', '.join(config.cameras)}. "
            "Choose one with --camera NAME, or in Python with config.cameras[NAME]. "
            "`streamfuse live`, fuse_live and Site run them all."
        )
    return config


def as_site_config(settings: Settings, **defaults: Any) -> Config:
    """A config as it is, or from its file's name, or from a mapping spelt as in a file."""
    if isinstance(settings, Config):
        return settings
    if settings is None or isinstance(settings, str | os.PathLike):
        return load_config(settings, defaults=defaults)
    if isinstance(settings, Mapping):
        return load_config(
            defaults=defaults, flags={str(k): value for k, value in settings.items()}
        )
    raise InputError(
        f"config is a {type(settings).__name__}. Give a file's name, a dict, or the result of "
        "load_config."
    )


def named_inputs(ir: Input | None, vis: Input | None, config: Config) -> tuple[Input, Input]:
    ir = config.ir.source if ir is None else ir
    vis = config.vis.source if vis is None else vis
    if vis is None and isinstance(ir, str | os.PathLike) and not is_camera(ir):
        if not open_source(ir).holds_both_views:
            raise InputError(
                f"Two inputs are needed, as {ir} holds only one view. Name the infrared input and "
                "then the visible one, or give them as `ir` and `vis` in a config."
            )
        vis = ir
    if ir is None or vis is None:
        raise InputError(
            "Two inputs are needed, infrared and then visible: name them on the command line, "
            "or as `ir` and `vis` in a config."
        )
    for each in (ir, vis):
        if not isinstance(each, str | os.PathLike | Source):
            raise InputError(
                f"An input is a {type(each).__name__}. Give a name or a Source, or pass arrays to "
                "streamfuse.fuse."
            )
    return ir, vis


def open_inputs(ir: Input | None, vis: Input | None, config: Config) -> tuple[Source, Source]:
    """The thermal and the visible source, which are one object if each frame holds both views."""
    ir, vis = named_inputs(ir, vis, config)
    is_one = same_place(ir, vis) and config.ir.fps == config.vis.fps
    second = None if is_one else _open(vis, config.vis, config.threads, "--vis-fps")
    first = _open(ir, config.ir, config.threads, "--ir-fps", partner=second)
    thermal, visible = first.view("thermal"), (second or first).view("visible")
    if visible is thermal:
        if config.ir.crop == config.vis.crop:
            _tell_of_one_view(thermal)
        return thermal, thermal
    if not isinstance(vis, Source):
        _settle_depth(visible, config.vis.bits)
    if isinstance(thermal, SequenceSource) and visible.is_still:
        logger.info("The picture %s goes with each frame of %s.", visible.name, thermal.name)
        visible = HeldStill(visible, thermal)
    require_alike(thermal, visible)
    if not (isinstance(ir, Source) or isinstance(vis, Source)):
        refuse_swapped(thermal, visible, config, _first)
    return in_step(thermal, visible), visible


def require_alike(one: Source, other: Source) -> None:
    if one.is_still != other.is_still:
        still, series = (one, other) if one.is_still else (other, one)
        raise InputError(
            f"{still.name} is one picture but {series.name} is a series. Give only stills, or only "
            "videos and folders."
        )


def same_place(one: Input | Sink, other: Input | Sink) -> bool:
    if isinstance(one, Source | Sink) or isinstance(other, Source | Sink):
        return one is other
    return os.path.realpath(one) == os.path.realpath(other)


def _open(
    name: Input,
    settings: SourceSettings,
    threads: int | None,
    option: str,
    partner: Source | None = None,
) -> Source:
    source = open_source(name, fps=settings.fps, threads=threads, clock=settings.clock)
    if isinstance(name, Source):
        return source
    if partner and not settings.fps and _has_a_frame_for_each(source, partner):
        logger.info("%s has a frame for each of %s, and takes its rate.", name, partner.name)
        return open_source(name, fps=partner.fps)
    if settings.fps and (
        source.is_still or not math.isclose(source.fps, settings.fps, rel_tol=1e-3)
    ):
        reason = "is one picture" if source.is_still else "has its own timestamps"
        logger.warning("The rate %g has no effect on %s, which %s.", settings.fps, name, reason)
    elif source.lacks_timestamps and not settings.fps:
        logger.info(
            "%s has no timestamps, and is taken at %g frames a second. %s sets another rate.",
            *(name, source.fps, option),
        )
    return source


def _has_a_frame_for_each(source: Source, video: Source) -> bool:
    """Whether it is a series without times, and exactly as long as a video of another rate."""
    is_untimed = source.lacks_timestamps or (
        isinstance(source, ImageSource) and not source.has_clock
    )
    if not (is_untimed and source.duration and video.footage and video.duration):
        return False
    counts = {round((each.duration or 0) * each.fps) for each in (source, video)}
    return len(counts) == 1 and not source.is_still and source.fps != video.fps


def _tell_of_one_view(source: Source) -> None:
    if source.video_tracks > 1:
        raise InputError(
            f"{source.name} holds {source.video_tracks} video tracks, and nothing tells which is "
            "thermal. Put a bag's topic after its name, as in run.bag/thermal/image. Copy a "
            "video's tracks to files of their own, as `ffmpeg -i FILE -map 0:v:1 -c copy "
            "second.mkv` does with the second."
        )
    logger.warning(
        "%s is both inputs. If it holds both views, give --ir-crop and --vis-crop.", source.name
    )


def _settle_depth(visible: Source, given: int | None) -> None:
    visible.bits = given or bits_in_use(visible.deep_samples())
    if visible.bits < 16 and not given:
        logger.info(
            "%s uses %d of its 16 bits, and is brightened to match. If it is only dark, add "
            "--set vis.bits=16.",
            *(visible.name, visible.bits),
        )


def refuse_swapped(
    thermal: Source, visible: Source, config: Config, frame_of: Callable[[Source], Frame | None]
) -> None:
    """`frame_of` gives a frame of either source, and is called only if that is needed."""
    settings = config.thermal
    if settings.palette != "auto" or settings.masks or settings.mask_picture:
        return
    first = frame_of(thermal)
    if not (first and has_real_colour(cropped(first, config.ir.crop, "thermal"), settings)):
        return
    second = frame_of(visible)
    if second and is_grey_scene(cropped(second, config.vis.crop, "visible")):
        raise InputError(
            f"The inputs look swapped: {thermal.name} is in colours that are no known palette, and "
            f"{visible.name} is grey. Give the infrared input first and the visible one second. "
            "If the order is right, add --palette grey, or name the palette."
        )


def _first(source: Source) -> Frame | None:
    with suppress(DamagedSourceError):  # it is for the run to report damage
        return next(source.frames(), None)
    return None
