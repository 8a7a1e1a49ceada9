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
    write_video(clips[0], [np.roll(scene.thermal(n), shift, axis=1) for n in numbers], count)
    write_video(clips[1], [scene.visible(n) for n in numbers], count)
    return clips


def write_video(path: Path, pictures: list[np.ndarray], count: int | None = None) -> None:
    """`count` frames that go there and back through the pictures, or each picture once."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        for picture in islice(cycle(pictures + pictures[::-1]), count or len(pictures)):
            layout = "gray" if picture.ndim == 2 else "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, layout)))
        container.mux(stream.encode(None))
