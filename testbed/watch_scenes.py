"""Generated footage for watching: walkers, and everything that must not pass for one."""

from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from streamfuse.config.watch import WatchSettings
from streamfuse.watch.event import Event
from streamfuse.watch.lookout import Lookout
from streamfuse.watch.scene import Scene

Footage = Iterator[tuple[float, np.ndarray]]
Nuisance = Callable[[np.ndarray, float, np.random.Generator], np.ndarray | None]
"""Takes a float32 picture, the seconds since the nuisance began, and the same random numbers at
each call. Gives the disturbed picture, or None while the camera sends nothing."""

NUISANCE_SECONDS = 12


def yard(width: int = 200, height: int = 160) -> np.ndarray:
    """A background of blocks and grain, for tests that have no real one."""
    rng = np.random.default_rng(0)
    blocks = cv2.resize(
        rng.uniform(60, 130, (9, 11)), (width, height), interpolation=cv2.INTER_NEAREST
    )
    grain = cv2.GaussianBlur(rng.normal(0, 25, (height, width)), (0, 0), 1.5)
    return (cv2.GaussianBlur(blocks, (0, 0), 1) + grain).astype(np.float32)


def with_walker(
    picture: np.ndarray, x: float, feet: float, height: float, warmth: float = 60
) -> np.ndarray:
    """A figure that hides the ground, and is `warmth` levels above it."""
    figure = np.zeros((96, 48), np.float32)
    cv2.circle(figure, (24, 8), 8, 1, -1)
    cv2.rectangle(figure, (12, 18), (36, 54), 1, -1)
    stride = round(10 * np.sin(9 * x / height))
    for side in (-1, 1):
        cv2.line(figure, (24 + 6 * side, 54), (24 + side * (3 + stride), 92), 1, 10)
    scale = height / 96
    placing = np.array([[scale, 0, x - 24 * scale], [0, scale, feet - height]])
    figure = cv2.GaussianBlur(figure, (0, 0), 0.5 / scale)
    cover = cv2.warpAffine(figure, placing, picture.shape[::-1])
    level = np.sum(cover * picture) / max(cover.sum(), 1e-6) + warmth
    return (picture + cover * (level - picture)).astype(np.float32)


def as_sent(picture: np.ndarray, noise: float = 1.5) -> np.ndarray:
    grain = cv2.randn(np.empty(picture.shape, np.float32), 0, noise)
    return cv2.add(picture, grain, dtype=cv2.CV_8U)


def _cloud(shape: tuple[int, ...], x: float, y: float, radius: float) -> np.ndarray:
    """Its place and radius are shares of the picture."""
    down, across = (np.linspace(0, 1, length, dtype=np.float32) for length in shape)
    return np.outer(np.exp(-(((down - y) / radius) ** 2)), np.exp(-(((across - x) / radius) ** 2)))


def _swell(seconds: float) -> float:
    return float(np.sin(np.pi * seconds / NUISANCE_SECONDS) ** 2)


def gain_jump(picture, seconds, rng):
    gain, offset, gamma = rng.uniform(0.6, 1.5), rng.uniform(-30, 40), rng.uniform(0.7, 1.4)
    return 255 * cv2.pow(picture / 255, gamma) * gain + offset if seconds > 1 else picture


def hunting_gain(picture, seconds, rng):
    return picture * (1 + 0.25 * _swell(seconds) * float(np.sin(seconds * rng.uniform(1, 4))))


def shutter(picture, seconds, rng):
    """A flat picture, and afterwards other offsets in each column and across the lens."""
    if seconds < rng.uniform(1, 3):
        return np.full_like(picture, rng.uniform(20, 200))
    columns = rng.normal(0, 1.5, picture.shape[1]).astype(np.float32)
    return picture + columns + rng.uniform(-15, 15) * _cloud(picture.shape, 0.5, 0.5, 0.5) + 8


def reconnect(picture, seconds, rng):
    if seconds < rng.uniform(3, 8):
        return None
    warmed = 25 * _cloud(picture.shape, *rng.random(2), 0.15)
    return picture * rng.uniform(0.8, 1.2) + warmed


def noise(picture, seconds, rng):
    return picture + cv2.randn(np.empty_like(picture), 0, rng.uniform(3, 10))


def warming(picture, seconds, rng):
    """The sun on whatever is already warm in one part of the scene."""
    sun = _swell(seconds) * _cloud(picture.shape, *rng.random(2), 0.2)
    return picture + sun * (10 + 30 * (picture > picture.mean()).astype(np.float32))


def smoke(picture, seconds, rng):
    x, y = seconds / NUISANCE_SECONDS, rng.uniform(0.3, 0.7)
    density = 0.6 * _swell(seconds) * _cloud(picture.shape, x, y, rng.uniform(0.1, 0.3))
    return picture + density * (float(picture.mean()) + rng.uniform(0, 40) - picture)


def shadow(picture, seconds, rng):
    return picture - 25 * _swell(seconds) * _cloud(picture.shape, seconds / 12, rng.random(), 0.15)


def plume(picture, seconds, rng):
    """Warm smoke that billows as it drifts."""
    billows = cv2.resize(
        rng.random((12, 30), np.float32), None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC
    )
    start = round(10 * seconds)
    billows = cv2.resize(billows[:, start : start + 110], picture.shape[::-1])
    density = _swell(seconds) * billows * _cloud(picture.shape, *rng.uniform(0.3, 0.7, 2), 0.25)
    return picture + 0.6 * density * (float(picture.mean()) + 40 - picture)


def sharp_shadow(picture, seconds, rng):
    """It slides in, rests for long enough to be learnt, and slides out."""
    height, width = picture.shape
    shade = np.zeros_like(picture)
    centre = round(width * (min(1.5 * _swell(seconds), 0.8) - 0.25)), round(rng.random() * height)
    cv2.ellipse(shade, centre, (width // 6, height // 6), 20, 0, 360, 1, -1)
    return picture * (1 - 0.25 * cv2.GaussianBlur(shade, (0, 0), 1.5))


def headlights(picture, seconds, rng):
    """A thermal camera sees no beam. A near-infrared one sees it light up what is there."""
    beam = _swell(seconds) * _cloud(picture.shape, 0.5 + 0.4 * np.sin(seconds), rng.random(), 0.15)
    return picture * (1 + 0.5 * beam)


def _moved(picture: np.ndarray, x: float, y: float) -> np.ndarray:
    motion = np.array([[1, 0, x], [0, 1, y]])
    return cv2.warpAffine(picture, motion, picture.shape[::-1], borderMode=cv2.BORDER_REFLECT)


def wind(picture, seconds, rng):
    reach = 0.008 * picture.shape[1] * _swell(seconds)
    return _moved(picture, reach * np.sin(7 * seconds), reach / 2 * np.sin(11 * seconds))


def pan(picture, seconds, rng):
    return _moved(picture, rng.uniform(0.05, 0.6) * picture.shape[1] * _swell(seconds), 0)


NUISANCES: list[Nuisance] = [
    gain_jump,
    hunting_gain,
    shutter,
    reconnect,
    noise,
    warming,
    smoke,
    plume,
    shadow,
    sharp_shadow,
    headlights,
    wind,
    pan,
]


def disturbed(
    background: np.ndarray, nuisance: Nuisance, seed: int, fps: float, start: float = 0
) -> Footage:
    """Three quiet seconds, the nuisance, and three more."""
    calm = background.astype(np.float32)
    cv2.setRNGSeed(seed)
    for number in range(round((NUISANCE_SECONDS + 6) * fps)):
        seconds = number / fps - 3
        is_on = 0 <= seconds < NUISANCE_SECONDS
        picture = nuisance(calm, seconds, np.random.default_rng(seed)) if is_on else calm
        if picture is not None:
            yield start + number / fps, as_sent(picture.astype(np.float32))


def walk(
    background: np.ndarray, x: float, feet: float, height: float, *, fps: float, seconds: float
) -> Footage:
    """One empty second, and then a figure that goes right at a walker's pace."""
    calm = background.astype(np.float32)
    cv2.setRNGSeed(0)
    for number in range(round(seconds * fps)):
        walked = 0.8 * height * (number / fps - 1)
        picture = with_walker(calm, x + walked, feet, height) if walked >= 0 else calm
        yield number / fps, as_sent(picture)


def reports_of(
    footage: Iterable[tuple[float, np.ndarray]], **settings
) -> list[tuple[float, Event]]:
    """What watching reports of thermal footage, each with the time at which it does."""
    reports, time = [], 0.0
    lookout = Lookout(
        WatchSettings(**settings), "test", on_event=lambda e: reports.append((time, e))
    )
    for time, picture in footage:
        lookout(Scene(time, picture.shape[::-1], picture))
    lookout.close()
    return reports
