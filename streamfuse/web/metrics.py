"""A run's status in Prometheus's text format. A camera's name needs no escaping."""

from collections.abc import Iterator, Sequence
from typing import Any

_OF_THE_SERVER = {"viewers": ("viewers", "gauge", "Open connections to the web view.")}
_OF_THE_RUN = {
    "healthy": ("healthy", "gauge", "1 while both cameras are fused and every sink works."),
    "fps": ("frames_per_second", "gauge", "The rate of the output."),
    "delay": ("delay_seconds", "gauge", "From a decoded pair to the sinks, 95th percentile."),
    "fusion_time": ("fusion_seconds", "gauge", "To prepare, fuse and compose, 95th percentile."),
    "skew": ("skew_seconds", "gauge", "Between the frames of a pair, 95th percentile."),
    "frames": ("frames_total", "counter", "Camera frames handed to the sinks."),
    "dropped": ("dropped_frames_total", "counter", "Frames dropped because fusion was busy."),
    "uptime": ("uptime_seconds", "gauge", "Since the run began."),
    "jpegs": ("jpegs_total", "counter", "Pictures encoded for viewers."),
}
_OF_A_CAMERA = {
    "up": ("camera_up", "gauge", "1 while the camera sends frames."),
    "frames": ("camera_frames_total", "counter", "Frames decoded."),
    "reconnections": ("camera_reconnections_total", "counter", "Returns after a loss."),
}
_OF_A_SINK = {
    "up": ("sink_up", "gauge", "1 while the sink works."),
    "dropped": ("sink_dropped_frames_total", "counter", "Frames that it was too slow for."),
}


Series = tuple[dict[str, str], dict[str, Any]]
"""Labels, and the facts that they stand for."""


def prometheus_text(statuses: Sequence[dict[str, Any]], *, is_site: bool) -> str:
    """At a site the label `camera` is a pair's name, and `role` tells thermal from visible."""
    runs = [({"camera": status["name"]} if is_site else {}, status) for status in statuses]
    lines = []
    for table, series in (
        (_OF_THE_SERVER, [({}, statuses[0])]),
        (_OF_THE_RUN, runs),
        (_OF_A_CAMERA, list(_parts(runs, "cameras", "role" if is_site else "camera"))),
        (_OF_A_SINK, list(_parts(runs, "sinks", "sink"))),
    ):
        for key, (name, kind, meaning) in table.items():
            lines += [f"# HELP streamfuse_{name} {meaning}", f"# TYPE streamfuse_{name} {kind}"]
            lines += [_line(name, labels, facts[key]) for labels, facts in series if key in facts]
    return "\n".join([*lines, ""])


def _parts(runs: list[Series], key: str, label: str) -> Iterator[Series]:
    for labels, status in runs:
        for name, facts in status.get(key, {}).items():
            yield {**labels, label: name}, facts


def _line(name: str, labels: dict[str, str], value: float | None) -> str:
    pairs = ",".join(f'{label}="{text}"' for label, text in labels.items())
    return f"streamfuse_{name}{pairs and f'{{{pairs}}}'} {'NaN' if value is None else value + 0}"
