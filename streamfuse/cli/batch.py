"""streamfuse batch"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from streamfuse.cli import options, terminal
from streamfuse.errors import InputError

if TYPE_CHECKING:
    from streamfuse.batch import Outcome

_WORKERS = "Workers"
_SCREENFUL = 20
_INPUTS = "Two folders or quoted patterns, infrared first; or one that holds both, such as a card."
_OVERWRITE = "Replace files that no batch wrote, or that were edited."
_OWN = options.Group(None, options.Flag("--overwrite", "output.overwrite", "", _OVERWRITE))


@options.takes(options.FILE_OUTPUT, _OWN, *options.FUSION, options.STRETCH)
def batch(
    inputs: Annotated[list[str] | None, Argument(metavar="IR VIS", help=_INPUTS)] = None,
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
    """Fuse every pair of videos or stills in folders. A second run does only what is new."""
    from streamfuse.batch import fuse_batch

    ir, vis, *_ = *(inputs or []), None, None
    if inputs and len(inputs) > 2:
        raise InputError(f"There are {len(inputs)} inputs, not two. Put each pattern in quotes.")
    config = given.load()
    with terminal.progress_bar("Fusing", "tasks") as progress:
        result = fuse_batch(
            *(ir, vis, output),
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
    shown = result.leftovers if dry_run else result.leftovers[:_SCREENFUL]
    for path in shown:
        terminal.say(f"Warning: {path} has no partner.")
    if rest := len(result.leftovers) - len(shown):
        terminal.say(f"Warning: {rest} more have no partner. --dry-run lists them all.")
    for group in result.ambiguous:
        terminal.say(f"Ambiguous: {', '.join(group)}. Rename one, or pair them with --list.")
    if not dry_run and len(result.pairs) > _SCREENFUL:  # they have scrolled out of sight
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
