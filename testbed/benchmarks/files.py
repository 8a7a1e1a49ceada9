"""Whole runs of `streamfuse fuse`."""

from pathlib import Path

from testbed.benchmarks.run import Rows, Run
from testbed.datasets import shared_path
from testbed.road_clips import write_clips
from testbed.timing import FFMPEG, STREAMFUSE, cost_of, peak_megabytes

X264 = "-c:v", "libx264", "-preset", "veryfast", "-crf", "20"
"""What `streamfuse fuse` encodes with by default."""
BLEND = "[1]scale=1920:1080[t];[0][t]blend=all_mode=average"


def write_drone_clips(folder: Path, *options: str) -> list[Path]:
    """VTUAV's four seconds, with thermal at 640×360 and visible at 1920×1080."""
    clips = []
    for side, size in (("ir", "640x360"), ("vis", "1920x1080")):
        clips.append(folder / f"{side}.mp4")
        source = next(shared_path("data", "vtuav", side).iterdir())
        cost_of([*FFMPEG, "-i", source, "-s", size, *X264, *options, clips[-1]])
    return clips


def fuse(run: Run) -> Rows:
    """A 1080p recording against FFmpeg's blend, with starting included."""
    yield f"{run.seconds} s of 1080p", "CPU s", "× blend", "Elapsed s"
    ir, vis = clips = [run.folder / f"long-{side}.mp4" for side in ("ir", "vis")]
    for short, long in zip(write_drone_clips(run.folder), clips, strict=True):
        cost_of([*FFMPEG, "-stream_loop", -1, "-i", short, "-t", run.seconds, "-c", "copy", long])
    output = run.folder / "fused.mp4"
    blend = cost_of([*FFMPEG, "-i", vis, "-i", ir, "-filter_complex", BLEND, *X264, output])
    yield "FFmpeg's `blend`", blend.cpu, 1, blend.elapsed
    rig = run.folder / "rig.yaml"
    cost_of([*STREAMFUSE, "align", *clips, "-o", rig])
    cases = {
        "`standard`": [],
        "`fast`": ["--preset=fast"],
        "`standard`, with a rig": ["--rig", rig],
        "`fast`, with a rig": ["--preset=fast", "--rig", rig],
        "`standard`, with a rig and `halvings: 2`": ["--rig", rig, "--set=halvings=2"],
    }
    command = [*STREAMFUSE, "fuse", *clips, "-o", output, "--overwrite", "--device=cpu"]
    for label, options in cases.items():
        cost_of([*command, "--rig", rig, *options, "--end=0.2"])  # This fills the kernel cache.
        cost = cost_of([*command, *options])
        yield label, cost.cpu, cost.cpu / blend.cpu, cost.elapsed


def memory(run: Run) -> Rows:
    """The peak memory of a short and of a ten times longer video."""
    counts = 60, 600
    yield "`streamfuse fuse`, 640×480, peak MB", *(f"{count} frames" for count in counts)
    clips = [write_clips(run.folder, count) for count in (4, *counts)]
    options = ["-o", run.folder / "fused.mp4", "--overwrite", "--device", "cpu", "--preset"]
    for preset in ("standard", "mchmm"):
        # The first run is there to fill the kernel cache.
        _, *peaks = (peak_megabytes("fuse", *clip, *options, preset) for clip in clips)
        yield f"`{preset}`", *map(round, peaks)
