"""A live run in one call, for one pair of cameras or for several."""

import os
from collections.abc import Callable, Sequence

from streamfuse.errors import InputError
from streamfuse.pipeline.inputs import Input, Settings, as_site_config
from streamfuse.pipeline.live.api import Live
from streamfuse.pipeline.live.figures import LiveReport
from streamfuse.pipeline.live.site import Site, SiteReport
from streamfuse.sinks import Sink
from streamfuse.watch.event import Event


def fuse_live(
    ir: Input | None = None,
    vis: Input | None = None,
    sinks: Sink | Sequence[Sink] = (),
    *,
    config: Settings = None,
    report_file: str | os.PathLike[str] | None = None,
    on_event: Callable[[Event], object] | None = None,
) -> LiveReport | SiteReport:
    """Fuse two cameras until something ends the run: all that `streamfuse live` does.

    `ir` and `vis` are addresses, cameras, files or one's own sources, and default to those in
    `config`. `sinks` join those that `config` names; with none at all, the web view is served.
    `on_event` turns watching on, and gets each event's start, progress and end on its own thread.
    Raises InputError for a wrong password or settings that cannot be used.
    A config with `cameras` runs them all, and gives a SiteReport.
    """
    config = as_site_config(config)
    if config.cameras and (ir or vis or sinks):
        raise InputError(
            "The config has `cameras`, which name their own sources and sinks. Give no others, or "
            "choose one camera with --camera NAME."
        )
    run: Site | Live
    if config.cameras:
        run = Site(config, report_file=report_file, on_event=on_event)
    else:
        run = Live(ir, vis, sinks, config=config, report_file=report_file, on_event=on_event)
    with run:
        run.wait()
    return run.report
