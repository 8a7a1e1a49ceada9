"""Measures speed and memory, each beside its yardstick in the same run.

python scripts/benchmark.py [TABLE ...] [--seconds S]

Without a name it prints the tables frame, colour, fuse, live, idle and batch. `fuse`, `live` and
`idle` need ffmpeg and the outside data, and the last two mediamtx. Run it on a quiet machine.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
from testbed.benchmarks import commands, files, frames, live
from testbed.benchmarks.run import Run
from testbed.timing import restart_with_steady_allocator

USUAL = frames.frame, frames.colour, files.fuse, live.live, live.idle, commands.batch
OTHERS = frames.sizes, frames.floor, files.memory, commands.start, commands.features
TABLES = {table.__name__: table for table in (*USUAL, *OTHERS)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:10}{table.__doc__}" for name, table in TABLES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", choices=TABLES)
    parser.add_argument("--seconds", type=int, default=20, help="of each video or live run")
    options = parser.parse_args()
    if options.seconds < 1:
        parser.error("--seconds must be 1 or more")
    restart_with_steady_allocator()
    for table in [TABLES[name] for name in options.tables] or USUAL:
        with tempfile.TemporaryDirectory() as folder:
            rows = table(Run(Path(folder), options.seconds))
            heading = next(rows)
            print("|", " | ".join(heading), "|\n" + "|---" * len(heading) + "|")
            for row in rows:
                cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
                print("|", " | ".join(cells), "|", flush=True)
        print()


if __name__ == "__main__":
    main()
