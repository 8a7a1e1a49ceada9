"""The `streamfuse` command: its subcommands, and how failures become exit statuses."""

import gc
import os
import signal
import sys
import threading
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from streamfuse.cli import terminal
from streamfuse.cli.align import align
from streamfuse.cli.arguments import Commands
from streamfuse.cli.batch import batch
from streamfuse.cli.demo import demo
from streamfuse.cli.fuse import fuse
from streamfuse.cli.live import live
from streamfuse.cli.probe import probe
from streamfuse.cli.score import score
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.limits import MAX_SIDE

app = typer.Typer(
    cls=Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print("streamfuse", version("streamfuse"))
        raise typer.Exit


@app.callback()
def streamfuse(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Fuse infrared and visible video into one picture."""


# One line for each command, whose function lives in the module of the same name.
app.command()(demo)
app.command()(fuse)
app.command()(live)
app.command()(align)
app.command()(batch)
app.command()(score)
app.command()(probe)


class Terminated(BaseException):
    """SIGTERM arrived. Like Ctrl-C, it unwinds the run so that files are closed."""


def main() -> None:
    """Exit with 0 when done, 1 on failure, 2 on bad usage or input, and 130 on Ctrl-C."""
    _configure_libraries()
    gc.set_threshold(50_000)  # Imports make many lasting objects, which it would walk repeatedly.
    terminal.show_notices()
    signal.signal(signal.SIGTERM, _terminate)
    try:
        _run()
    except SystemExit as leaving:
        # A live run's thread may be deep in the compiler, which crashes if it is unloaded there.
        if any(thread.name.startswith("live-") for thread in threading.enumerate()):
            sys.stdout.flush()
            os._exit(int(leaving.code or 0))
        gc.freeze()  # Python would walk every object once more as it exits.
        raise


def _run() -> None:
    try:
        app(prog_name="streamfuse")  # Typer itself gives 2 for bad usage and 130 for Ctrl-C
    except InputError as error:
        _fail(str(error), 2)
    except (StreamfuseError, OSError) as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("Out of memory. Close other programs, or use smaller frames.", 1)
    except Terminated:
        _fail("Stopped by SIGTERM.", 1)


def _configure_libraries() -> None:
    """OpenCV and NumPy read these when they are imported."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # idle threads spin for 2¹⁸ cycles
    for thread in ("WORKER", "MAIN"):  # Spinning after each call costs more than a small picture.
        os.environ.setdefault(f"OPENCV_THREAD_POOL_ACTIVE_WAIT_{thread}", "0")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # its complaints would only repeat ours
    # A huge image is then refused by its header, before it is unpacked.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_SIDE**2))


def _terminate(*_: object) -> NoReturn:
    raise Terminated


def _fail(message: str, status: int) -> NoReturn:
    terminal.say(f"Error: {message}")
    sys.exit(status)
