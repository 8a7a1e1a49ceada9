"""Measures watching: how soon it tells, what it mistakes, how well it names, and what it costs.

python scripts/check_watching.py [CHECK ...]

`empty` and `naming` take a few minutes each. Run `delay` on a machine that is otherwise idle.
"""

import argparse
import logging
import math
import runpy
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count, islice, product
from pathlib import Path

import cv2
import numpy as np

from streamfuse.config.watch import WatchSettings
from streamfuse.frame import Frame
from streamfuse.pipeline import Sink, Source
from streamfuse.pipeline.live import Live
from streamfuse.sample import Sample
from streamfuse.watch.detector import detect
from streamfuse.watch.lookout import Lookout
from streamfuse.watch.model import load_model
from streamfuse.watch.scene import Scene

sys.path.append(str(Path(__file__).parents[1]))
from testbed.bounds import Figure, report
from testbed.broker import Broker, Subscriber
from testbed.cameras import wait_for
from testbed.datasets import clip_frames, clip_names, shared_path, still_pairs
from testbed.timing import restart_with_steady_allocator
from testbed.watch_scenes import NUISANCE_SECONDS, NUISANCES, disturbed, reports_of, walk, yard

WALKERS = {
    "0111_1716": [(0, 210, 300)],
    "0113_1714": [(0, 28, 240), (0, 65, 240), (0, 3, 240), (3.9, 8, 250), (5.65, 8, 250)],
    "0117_1605": [(0.85, 620, 320), (2.8, 20, 300), (4.7, 15, 300), (6.4, 20, 300)],
    "tno_nato_camp": [(0, 133, 118), (4, 277, 148), (9, 164, 130)],
}
"""Model-labelled: the second at which each comes into view, and a point on them soon after."""
EMPTY_WIDTH, EMPTY_FPS = 320, 8
LIVE_FPS = 25


def clip(name: str) -> list[tuple[float, np.ndarray]]:
    if name == "tno_nato_camp":
        return [(n / 2, pair.ir) for n, pair in enumerate(still_pairs(name))]
    return [(n / 30, ir) for n, (ir, _) in enumerate(clip_frames(name))]


def backgrounds(width: int) -> list[np.ndarray]:
    """Stills of roads and fields. Whoever stands in one never moves, and so is scenery."""
    stills = [pair.ir for name in ("roadscene", "tno21") for pair in still_pairs(name)]
    return [cv2.resize(ir, (width, width * 4 // 5), interpolation=cv2.INTER_AREA) for ir in stills]


def walkers() -> Iterator[Figure]:
    for name, entries in WALKERS.items():
        starts = [(at, event) for at, event in reports_of(clip(name)) if event.phase == "start"]
        print(f"{name}: {len(starts)} events")
        for entry, x, y in entries:
            # An event is one walker's only.
            own = [s for s in starts if s[0] >= entry and _is_near(s[1].box, x, y)][:1]
            starts = [each for each in starts if each not in own]
            delay = own[0][0] - entry if own else np.inf
            yield Figure(f"Seconds to an event, {name} at {entry} s", delay, 1, at_least=False)
    rng, delays = np.random.default_rng(0), []
    for background in backgrounds(640):
        x, feet = rng.uniform(0.1, 0.9) * 640, rng.uniform(0.4, 0.95) * 512
        if background[int(feet) - 16 : int(feet), int(x) - 4 : int(x) + 16].max() < 195:
            reports = reports_of(walk(background, x, feet, 16, fps=15, seconds=2.5))
            delays.append(min([at - 1 for at, _ in reports], default=np.inf))
    label = f"Share of {len(delays)} walkers 16 px tall with an event within 1 s"
    yield Figure(label, float(np.mean(np.array(delays) <= 1)), 1)


def _is_near(box: tuple[int, ...], x: float, y: float) -> bool:
    left, top, width, height = box
    return left - 15 <= x <= left + width + 15 and top <= y <= top + height


def empty() -> Iterator[Figure]:
    """Each scene is one run, through every nuisance in a random order."""
    rng, length, raised = np.random.default_rng(0), NUISANCE_SECONDS + 6, 0
    runs = math.ceil(3600 / (length * len(NUISANCES)))
    for run, scene in enumerate(backgrounds(EMPTY_WIDTH)[::3][:runs]):
        order = [NUISANCES[index] for index in rng.permutation(len(NUISANCES))]
        footage = chain.from_iterable(
            disturbed(scene, nuisance, 100 * run + turn, EMPTY_FPS, start=turn * length)
            for turn, nuisance in enumerate(order)
        )
        for _, event in reports_of(footage):
            if event.phase == "start":
                print(f"Scene {run}, {order[int(event.start // length)].__name__}: {event}")
                raised += 1
    minutes = runs * len(NUISANCES) * length / 60
    label = f"Events in {minutes:.0f} empty minutes, {EMPTY_WIDTH} px wide at {EMPTY_FPS} a second"
    yield Figure(label, raised, 0, at_least=False)


def naming() -> Iterator[Figure]:
    judge = runpy.run_path(str(shared_path("judge", "usefulness.py")))
    model = load_model(str(shared_path("models", "yolox_nano.onnx")), 1)
    results: dict[str, list] = {"both": [], "thermal": [], "visible": []}
    for _, ir, vis, truth in judge["labelled"]():
        both = Scene(0, ir.shape[::-1], ir, visible=Frame.from_array(vis))
        scenes = both, replace(both, visible=None), replace(both, thermal=None)
        for found, scene in zip(results.values(), scenes, strict=True):
            rows = detect(model, scene, 0.03)
            found.append((rows[rows[:, 5] == 0], truth))
    precision = {name: judge["average_precision"](found) for name, found in results.items()}
    yield Figure("AP for people on MSRS, both cameras", precision["both"], 0.7)
    for name in ("thermal", "visible"):
        label = f"  above {name} alone, which has {precision[name]:.3f}"
        yield Figure(label, precision["both"] - precision[name], 0.001)


def cost() -> Iterator[Figure]:
    """At 30 frames a second every second one is looked at, and at 15 every one."""
    mertens = cv2.createMergeMertens(1, 1, 0)
    for name, step in product(clip_names(), (1, 2)):
        lookout, ours, theirs = Lookout(WatchSettings(), name), [], []
        for number, pair in islice(enumerate(clip_frames(name, 300)), 0, None, step):
            ir, vis = (cv2.resize(each, (640, 512)) for each in pair)
            scene = Scene(number / 30, (640, 512), ir, fused=Frame.from_array(vis))
            ours.append(_cpu_seconds(lookout, scene))
            if number % 6 == 0:
                theirs.append(_cpu_seconds(mertens.process, [ir, vis]))
        label = f"Mertens a frame, {name} at {30 // step} a second ({1e3 * np.mean(ours):.1f} ms)"
        yield Figure(label, np.mean(ours) / np.median(theirs), 1, at_least=False)


class _Camera(Source):
    """Shows an empty yard at 640×512, and a walker in it from when `entered` is set."""

    is_live, fps = True, LIVE_FPS

    def __init__(self) -> None:
        self.may_enter, self.entered = False, None
        pictures = walk(yard(640, 512), 200, 400, 80, fps=self.fps, seconds=3)
        self._pictures = [picture for _, picture in pictures]

    def frames(self) -> Iterator[Frame]:
        start, place = time.monotonic(), 0
        for number in count():
            time.sleep(max(start + number / self.fps - time.monotonic(), 0))
            if self.may_enter and not self.entered:
                self.entered, place = time.monotonic(), LIVE_FPS
            picture = self._pictures[min(place, 3 * LIVE_FPS - 1) if place else number % LIVE_FPS]
            place += bool(place)
            yield Frame(number / self.fps, picture)


def delay() -> Iterator[Figure]:
    """From a camera's handing over the walker's first frame to a subscriber's hearing of it."""
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        delays = [_seconds_to_tell(broker) - WatchSettings().min_duration for _ in range(5)]
    label = f"Seconds to MQTT beyond the least duration (median {np.median(delays):.2f}), worst"
    yield Figure(label, max(delays), 0.3, at_least=False)


def _seconds_to_tell(broker: Broker) -> float:
    ir, viewer, config = _Camera(), _Viewer(), {"align": "off", "watch": {"mqtt": broker.url}}
    with Subscriber(broker) as heard, Live(ir, _Camera(), viewer, config=config):
        wait_for(lambda: viewer.fused > 50, 120)
        ir.may_enter = True
        told = wait_for(lambda: [m for m in heard.messages if m.topic.endswith("/events")])
    return told[0].time - ir.entered


class _Viewer(Sink):
    """With a sink, every frame is fused on the way."""

    fused = 0

    def write(self, frame: Frame) -> None:
        pass

    def write_sample(self, sample: Sample) -> None:
        self.fused += sample.fused is not None


def _cpu_seconds(function, argument) -> float:
    start = time.process_time()
    function(argument)
    return time.process_time() - start


CHECKS = {check.__name__: check for check in (walkers, empty, naming, cost, delay)}

if __name__ == "__main__":
    restart_with_steady_allocator()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", choices=list(CHECKS))
    cv2.setNumThreads(1)
    logging.disable()
    names = parser.parse_args().checks or CHECKS
    sys.exit(not report(figure for name in names for figure in CHECKS[name]()))
