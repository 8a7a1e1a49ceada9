"""streamfuse live"""

import signal
import sys
from typing import Annotated, NoReturn

from typer import Argument

from streamfuse.cli import options
from streamfuse.cli.options import Flag, Group
from streamfuse.errors import InputError

_KINDS = "an rtsp:// or http:// address, a USB camera's index or path, or a file to replay."
# fmt: off
SINKS = Group(
    "Sinks (with none, the web view is served)",
    Flag("--web", "web.listen", "[[HOST:]PORT]",
         "Serve the view to browsers (default 127.0.0.1:8080)."),
    Flag("--window", "window.show", "", "Show a window."),
    Flag("--fullscreen", "window.show window.fullscreen", "", "Show a full-screen window."),
    Flag("--record", "record.folder", "DIR", "Record in segments."),
    Flag("--record-raw", "record.raw", "", "Record both cameras' own streams too."),
    Flag("--record-raw-only", "record.raw_only", "",
         "Record only those, to be fused later. Nothing is fused until somebody looks."),
    Flag("--record-cap", "record.max_size", "SIZE",
         "Delete this recorder's oldest segments above a size, such as 200GB."),
    Flag("--publish", "publish.url", "URL", "Send to an RTSP server."),
)
# fmt: on
_USB = Group(
    "USB cameras",
    Flag("--ir-size", "ir.size", "WxH", "Such as 640x512."),
    Flag("--ir-format", "ir.pixel_format", "NAME", "mjpeg, yuyv422, gray16le…"),
    Flag("--vis-size", "vis.size", "WxH", "Such as 1920x1080."),
    Flag("--vis-format", "vis.pixel_format", "NAME", "mjpeg, yuyv422…"),
)
_OWN = Group(
    None,
    Flag("--duration", "live.duration", "SECONDS", "Stop after this.", float),
    Flag("--output -o", "output.path", "-", "Write H.264 in MPEG-TS to a pipe."),
    Flag("--loop", "live.loop", "", "Replay files over and over."),
)


@options.takes(_OWN, options.OVERWRITE, SINKS, _USB, *options.FUSION)
def live(
    ir: Annotated[str | None, Argument(metavar="IR", help=f"Infrared: {_KINDS}")] = None,
    vis: Annotated[str | None, Argument(metavar="VIS", help="Visible: likewise.")] = None,
    report: options.Report = None,
    *,
    given: options.Given,
) -> None:
    """Fuse two cameras as they run, or all of a config's: watch, record and publish."""
    end_on_sigterm()
    from streamfuse.pipeline.live import fuse_live

    if given.flags.get("output.path", "-") != "-":
        raise InputError("`live` takes only `-o -`, for a pipe. To keep files, use --record DIR.")
    config = given.load()
    fuse_live(ir, vis, config=config, report_file=report)


def end_on_sigterm() -> None:
    """It is how a service is meant to end, and so no failure."""

    def leave(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A second one must not cut the files off.
        sys.exit(0)

    signal.signal(signal.SIGTERM, leave)
