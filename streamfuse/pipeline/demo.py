"""A generated scene as two sources, so that the product can be tried with no data or camera."""

import logging
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from streamfuse.capture import Source
from streamfuse.demo.scene import RoadScene
from streamfuse.demo.world import LOOP_SECONDS
from streamfuse.frame import Frame

DEMO_DEFAULTS = {"preset": "fog", "view": {"layout": "side-by-side"}, "align": "off"}

LIVE_DEMO_DEFAULTS = {"preset": "fog", "align": {"mode": "off"}}


class SceneCamera(Source):
    def __init__(self, scene: RoadScene, role: str) -> None:
        self.name = f"the demo's {role} camera"
        self.fps = scene.fps
        self.duration = len(scene) / scene.fps
        self._count = len(scene)
        self._render = scene.thermal if role == "thermal" else scene.visible

    def frames(self) -> Iterator[Frame]:
        for index in range(self._count):
            yield Frame.from_array(self._render(index), index / self.fps)


class LiveSceneCamera(SceneCamera):
    """Shows whichever frame of the loop is due, so that two of them stay in step."""

    is_live = True

    def __init__(self, scene: RoadScene, role: str) -> None:
        super().__init__(scene, role)
        # Drawn ahead, because drawing takes as long as fusing.
        self._loop = [_subsampled(frame) for frame in super().frames()]

    def frames(self) -> Iterator[Frame]:
        while True:
            index = int(time.monotonic() * self.fps) + 1
            time.sleep(max(index / self.fps - time.monotonic(), 0))
            yield replace(self._loop[index % len(self._loop)], time=index / self.fps)


def _subsampled(frame: Frame) -> Frame:
    half = frame.width // 2, frame.height // 2
    return replace(frame, chroma=frame.chroma and frame.chroma_at(*half))


def live_demo_sources() -> tuple[Source, Source]:
    """The same scene as two cameras that never stop."""
    logging.getLogger("streamfuse").info("Drawing the scene.")
    scene = RoadScene(width=640, height=480, seconds=LOOP_SECONDS, fps=25)
    return LiveSceneCamera(scene, "thermal"), LiveSceneCamera(scene, "visible")


def demo_sources(seconds: float) -> tuple[Source, Source]:
    """The thermal and the visible camera of a foggy road at night."""
    scene = RoadScene(width=640, height=480, seconds=seconds, fps=30)
    return SceneCamera(scene, "thermal"), SceneCamera(scene, "visible")


def free_demo_name() -> Path:
    """demo.mp4, or demo-2.mp4 and so on: a second run neither fails nor replaces a file."""
    names = (Path("demo.mp4" if number == 1 else f"demo-{number}.mp4") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
