"""streamfuse demo"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from streamfuse.cli import live, options, terminal
from streamfuse.errors import InputError

_VIEWS = options.Group("Live, in place of a video", *live.SINKS.only("web", "window").flags)


@options.takes(options.OVERWRITE, _VIEWS, options.PICTURE, options.SETTINGS)
def demo(
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Default: demo.mp4, or the next free name."),
    ] = None,
    seconds: Annotated[
        float | None, Option(min=0.1, max=3600, help="The length: 5 for a video, endless live.")
    ] = None,
    report: options.Report = None,
    *,
    given: options.Given,
) -> None:
    """Fuse a generated foggy road at night, beside its sources. Needs no data or camera."""
    from streamfuse.pipeline import fuse_streams
    from streamfuse.pipeline.demo import DEMO_DEFAULTS, demo_sources, free_demo_name

    if given.flags.keys() & {"web.listen", "window.show"}:
        if output:
            raise InputError("-o writes a video, and --web and --window show one live. Give one.")
        _show_live(replace(given, flags=given.flags | {"live.duration": seconds}), report)
        return
    config = given.load(DEMO_DEFAULTS)
    target = output or config.output.path or free_demo_name()
    with terminal.progress_bar("Fusing") as progress:
        fuse_streams(
            *demo_sources(seconds or 5),
            target,
            config=config,
            report_file=report,
            progress=progress,
        )


def _show_live(given: options.Given, report: Path | None) -> None:
    live.end_on_sigterm()
    from streamfuse.pipeline.demo import LIVE_DEMO_DEFAULTS, live_demo_sources
    from streamfuse.pipeline.live import fuse_live

    fuse_live(*live_demo_sources(), config=given.load(LIVE_DEMO_DEFAULTS), report_file=report)
