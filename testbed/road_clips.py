"""Videos of the demo's road, played there and back so that they loop with no scene cut."""

from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

from streamfuse.demo.scene import RoadScene

FPS = 30
LOOP = 30
"""Frames before a video turns back."""


def write_clips(folder: Path, count: int, loop: int = LOOP, shift: int = 0) -> list[Path]:
    """A thermal and a visible video at 640×480, with thermal `shift` pixels to the right."""
    scene, numbers = RoadScene(640, 480), range(min(loop, count))
    clips = [folder / f"{name}-{count}.mp4" for name in ("ir", "vis")]
    _encode(clips[0], [np.roll(scene.thermal(n), shift, axis=1) for n in numbers], count)
    _encode(clips[1], [scene.visible(n) for n in numbers], count)
    return clips


def write_loop(path: Path, pictures: list[np.ndarray], seconds: int) -> None:
    """Encode the pictures there and back, once, and repeat the packets."""
    once = path.with_stem("once")
    _encode(once, pictures, 2 * len(pictures))
    with av.open(path, "w") as container:
        with av.open(once) as source:
            stream = container.add_stream_from_template(source.streams.video[0])
        for start in range(0, seconds, 2 * LOOP // FPS):
            with av.open(once) as source:
                for packet in filter(lambda each: each.size, source.demux(video=0)):
                    shift = round(start / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    container.mux(packet)


def _encode(path: Path, pictures: list[np.ndarray], count: int) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        for picture in islice(cycle(pictures + pictures[::-1]), count):
            layout = "gray" if picture.ndim == 2 else "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, layout)))
        container.mux(stream.encode(None))
