"""streamfuse score"""

import csv
import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from streamfuse.cli import options, terminal
from streamfuse.errors import InputError

if TYPE_CHECKING:
    from streamfuse.pipeline.scoring import Row

_FPS = "Take folders as frames at this rate, not as named stills."
_OWN = options.Group(None, options.Flag("--fps", "ir.fps vis.fps", "RATE", _FPS, float))
_SHARED = options.SOURCES.without("fps"), options.ALIGNMENT


@options.takes(_OWN, options.OVERWRITE, *_SHARED, options.SETTINGS.without("preset", "device"))
def score(
    ir: Annotated[str, Argument(metavar="IR", help="Infrared: a still, a folder or a video.")],
    vis: Annotated[str, Argument(metavar="VIS", help="Visible: likewise.")],
    fused: Annotated[str, Argument(metavar="FUSED", help="Their fusion: likewise.")],
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metrics",
            "-m",
            metavar="NAMES",
            help="Such as Qabf,colour,flicker. Default: all that apply.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the means as JSON.")] = False,
    as_csv: Annotated[bool, Option("--csv", help="Print a CSV row for each picture.")] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.json", help="Write the means, the count and the time.")
    ] = None,
    *,
    given: options.Given,
) -> None:
    """Measure how well fused stills, folders or videos keep what their sources show."""
    if as_json and as_csv:
        raise InputError("--json and --csv both print to standard output. Give one of them.")
    from streamfuse.pipeline.scoring import PartlyScoredError, score_streams

    config = given.load()
    names = " ".join(metrics).replace(",", " ").split() if metrics else None
    means: dict[str, float] | None = None
    try:
        with terminal.progress_bar("Scoring") as progress:
            means = score_streams(
                *(ir, vis, fused, names),
                config=config,
                report_file=report,
                on_row=_CsvPrinter() if as_csv else None,
                # Rows on the screen show progress themselves, and a bar would cut into them.
                progress=None if as_csv and sys.stdout.isatty() else progress,
            )
    except PartlyScoredError as error:
        means = error.means
        raise
    finally:
        if means is not None and not as_csv:
            print(json.dumps(means, indent=2) if as_json else _table(means))


def _table(means: dict[str, float]) -> str:
    return "\n".join(f"{name:<8}{value:>10.4f}" for name, value in means.items())


class _CsvPrinter:
    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
        self._writer = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        self._has_header = False

    def __call__(self, row: "Row") -> None:
        label = row.label
        if not self._has_header:
            self._writer.writerow(["file" if isinstance(label, str) else "time", *row.scores])
            self._has_header = True
        # A spreadsheet would run such a name as a formula, quoted or not.
        if isinstance(label, str) and (label[0] in "=+-@" or label[0].isspace()):
            label = f"'{label}"
        values = (None if value is None else round(value, 8) for value in row.scores.values())
        self._writer.writerow([label, *values])
