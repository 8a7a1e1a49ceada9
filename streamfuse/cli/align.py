"""streamfuse align"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streamfuse.cli import options

_WEB = "Click matching points in a browser, instead of a search (default 127.0.0.1:8080)."
_POINT = "One place in IR pixels, then in VIS pixels. Give 2 or more instead of a search."
_MAX_OFFSET = "The largest offset to look for, either way (default 30)."
_OWN = options.Group(
    None,
    options.Flag("--web", "web.listen", "[[HOST:]PORT]", _WEB),
    options.Flag("--point --points", "align.points", "X,Y,X,Y", _POINT, list[str]),
    options.Flag("--max-offset", "align.max_offset", "SECONDS", _MAX_OFFSET, float),
)
_SETTINGS = options.SETTINGS.without("preset", "device")


@options.takes(_OWN, options.OVERWRITE, options.SOURCES, _SETTINGS)
def align(
    ir: Annotated[
        str | None, Argument(metavar="IR", help="Infrared: a video, images, a still or a camera.")
    ] = None,
    vis: Annotated[str | None, Argument(metavar="VIS", help="Visible: likewise.")] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="RIG.yaml", help="The rig file to write.")
    ] = Path("rig.yaml"),
    preview: Annotated[
        Path | None,
        Option(metavar="FILE.png", help="The picture to check it by (default RIG.preview.png)."),
    ] = None,
    offset: Annotated[
        float | None,
        Option(metavar="SECONDS", help="What to add to IR timestamps, instead of a search."),
    ] = None,
    *,
    given: options.Given,
) -> None:
    """Find how the two cameras line up, in space and time, and save it as a rig."""
    from streamfuse.pipeline.alignment.by_hand import align_in_browser
    from streamfuse.pipeline.alignment.rig import align_streams

    # The flag decides, because a live run's config has a `web` section too.
    run = align_in_browser if "web.listen" in given.flags else align_streams
    run(ir, vis, output, preview=preview, offset=offset, config=given.load())
