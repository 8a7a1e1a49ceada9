"""streamfuse fuse"""

from typing import Annotated

from typer import Argument, Option

from streamfuse.cli import options, terminal
from streamfuse.errors import InputError

_KINDS = "a video, a folder of clips or images, a quoted pattern such as 'card/*F.MP4', or a still."
_KIND = "thermal (default), focus (a focus stack) or medical (not for diagnosis)."
_OWN = options.Group(None, options.Flag("--kind", "kind", "KIND", _KIND))


@options.takes(_OWN, options.FILE_OUTPUT, options.OVERWRITE, *options.FUSION, options.STRETCH)
def fuse(
    ir: Annotated[str | None, Argument(metavar="IR", help=f"Infrared: {_KINDS}")] = None,
    vis: Annotated[
        str | None, Argument(metavar="VIS", help="Visible: likewise, unless IR holds both views.")
    ] = None,
    more: Annotated[
        list[str] | None,
        Argument(metavar="MORE", help="Further images, with --kind focus or medical."),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="An .mp4 or .mkv, an image, a folder/, or - for a pipe.",
        ),
    ] = None,
    report: options.Report = None,
    maps: Annotated[
        str | None,
        Option(metavar="FILE.png", help="Save the first frame's subband and decision maps."),
    ] = None,
    temperatures: Annotated[
        str | None,
        Option(
            metavar="FILE.tiff",
            help="Save a still's degrees, aligned with the fused picture.",
            rich_help_panel=options.TEMPERATURES.panel,
        ),
    ] = None,
    *,
    given: options.Given,
) -> None:
    """Fuse two videos, drives, series of images or stills; or a focus stack or medical images."""
    from streamfuse.pipeline import fuse_stacks, fuse_streams

    config = given.load()
    if more and config.kind == "thermal":
        raise InputError(
            f"There are {2 + len(more)} inputs, but thermal fusion takes two. Put a pattern in "
            "quotes, or add --kind focus or --kind medical."
        )
    if (maps or temperatures) and config.kind != "thermal":
        option = "--maps" if maps else "--temperatures"
        raise InputError(f"{option} shows thermal fusion. Leave it out for the kind {config.kind}.")
    with terminal.progress_bar("Fusing") as progress:
        if config.kind == "thermal":
            fuse_streams(
                ir,
                vis,
                output,
                config=config,
                report_file=report,
                maps_file=maps,
                temperatures_file=temperatures,
                progress=progress,
            )
        else:
            inputs = [name for name in (ir, vis, *(more or ())) if name is not None]
            fuse_stacks(inputs, output, config=config, report_file=report, progress=progress)
