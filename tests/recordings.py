"""Segments on disk, as a recorder leaves them."""

import io
from datetime import UTC, datetime

import av
import numpy as np

from streamfuse.sinks.segment_files import segment_name

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()
FPS = 10


def segment_content(levels, size=(64, 48), *, crf=18, is_finished=True):
    """One flat frame for each grey level, written the way version 0.1 did."""
    options = {"movflags": "hybrid_fragmented+delay_moov", "frag_duration": "400000"}
    x264 = {"tune": "zerolatency", "g": str(FPS), "crf": str(crf), "sc_threshold": "0"}
    with av.open(file := io.BytesIO(), "w", "mp4", container_options=options) as container:
        stream = container.add_stream("libx264", FPS, x264, width=size[0], height=size[1])
        for number, level in enumerate(levels):
            planes = np.full((size[1] * 3 // 2, size[0]), 128, np.uint8)
            planes[: size[1]] = level
            picture = av.VideoFrame.from_ndarray(planes, "yuv420p")
            picture.pts = number
            container.mux(stream.encode(picture))
        cut_off = file.getvalue()[:-5]
    return file.getvalue() if is_finished else cut_off


def write_segment(folder, start, levels, name="gate", number=1, **options):
    path = folder / segment_name(name, start, number, "fused", ".mp4")
    path.write_bytes(segment_content(levels, **options))
    return path


def levels_in(content):
    with av.open(io.BytesIO(content)) as container:
        return [round(each.to_ndarray()[:8].mean()) for each in container.decode(video=0)]
