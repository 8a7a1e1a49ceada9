"""streamfuse batch"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from streamfuse.cli import options, terminal

if TYPE_CHECKING:
    from streamfuse.batch import Outcome

_WORKERS = "Workers"
_OVERWRITE = "Replace files that no batch wrote, or that were edited."
_OWN = options.Group(None, options.Flag("--overwrite", "output.overwrite", "", _OVERWRITE))


@options.takes(options.FILE_OUTPUT, _OWN, *options.FUSION, options.STRETCH)
def batch(
    ir_dir: Annotated[str | None, Argument(metavar="IR_DIR", help="Infrared files.")] = None,
    vis_dir: Annotated[
        str | None, Argument(metavar="VIS_DIR", help="Visible files. It may be the same folder.")
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="DIR", help="The folder to write to.")
    ] = None,
    pairs: Annotated[
        Path | None,
        Option("--list", metavar="FILE.csv", help="Pair by a list with columns ir, vis, output."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the pairs, and fuse none.")] = False,
    video_format: Annotated[
        str | None, Option(metavar="EXT", help="mp4, mov or mkv (default mp4; mkv if lossless).")
    ] = None,
    still_format: Annotated[str, Option(metavar="EXT", help="png, jpg, tiff and others.")] = "png",
    report: Annotated[
        Path | None, Option("--report", metavar="FILE.json", help="Write each pair's outcome.")
    ] = None,
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            metavar="N",
            help="Processes on this machine (default: one for each GPU, or else each core).",
            rich_help_panel=_WORKERS,
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on this Dask cluster.", rich_help_panel=_WORKERS),
    ] = None,
    chunk: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Split videos into chunks of up to this length (default: to suit the workers).",
            rich_help_panel=_WORKERS,
        ),
    ] = None,
    *,
    given: options.Given,
) -> None:
    """Fuse every pair of videos or stills in two folders. A second run does only what is new."""
    from streamfuse.batch import fuse_batch

    config = given.load()
    with terminal.progress_bar("Fusing", "tasks") as progress:
        result = fuse_batch(
            *(ir_dir, vis_dir, output),
            pairs=pairs,
            config=config,
            jobs=jobs,
            scheduler=scheduler,
            chunk=chunk,
            video_format=video_format,
            still_format=still_format,
            dry_run=dry_run,
            report_file=report,
            on_pair=_list if dry_run else _tell,
            progress=progress,
        )
    for path in result.leftovers:
        terminal.say(f"Warning: {path} has no partner.")
    for group in result.ambiguous:
        terminal.say(f"Ambiguous: {', '.join(group)}. Rename one, or pair them with --list.")
    if not dry_run and len(result.pairs) > 20:  # they have scrolled out of sight
        for outcome in result.pairs:
            if outcome.problems:
                _tell(outcome)
    terminal.say(result.summary())
    if not result.ok:
        raise Exit(1)


def _list(outcome: "Outcome") -> None:
    cells = outcome.status, outcome.ir, outcome.vis, outcome.output, *outcome.problems
    print("\t".join(map(terminal.printable, cells)))


def _tell(outcome: "Outcome") -> None:
    frames = f" ({outcome.frames} frames)" if outcome.frames > 1 else ""
    terminal.say(f"{outcome.status:10} {outcome.output}{frames}")
    if outcome.beside and outcome.status == "done":
        terminal.say(f"{'':10} It has a new name, as {outcome.beside} was taken by another result.")
    for line in [*outcome.problems, *(f"Warning: {text}" for text in outcome.warnings)]:
        terminal.say(f"{'':10} {line}")
