"""Cameras whose frames hold more than the picture: telemetry rows, or a second half of raw data."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from streamfuse.config.thermal import ProfileName
from streamfuse.errors import InputError
from streamfuse.frame import NEUTRAL, Frame
from streamfuse.temperature import Linear

_HALF = 192
_SPLIT = (256, 2 * _HALF)
_WITH_DATA_ROWS = (256, _HALF + 4)
# For each camera, the sizes that it sends and the rows of each that are not picture.
_EXTRA_ROWS = {
    "boson": {(640, 512): 0, (640, 514): 2, (320, 256): 0, (320, 258): 2},
    "infiray": {(256, _HALF): 0, _WITH_DATA_ROWS: 4},
    "lepton": {(160, 120): 0, (160, 122): 2, (80, 60): 0, (80, 63): 3},
    "p2pro": {(256, _HALF): 0, _SPLIT: _HALF},
    "tc001": {(256, _HALF): 0, _SPLIT: _HALF},
}
_SPLIT_UNIT = Linear(1 / 64)
_LEPTON_TLINEAR = slice(208, 210)
"""The telemetry's words that say whether counts are kelvin, and in which of these units."""
_LEPTON_UNITS = {(1, 0): Linear(0.1), (1, 1): Linear(0.01)}
_PLAIN_UNITS = {"lepton": Linear(0.01), "p2pro": _SPLIT_UNIT, "tc001": _SPLIT_UNIT}
_COLDEST_SCENE = -60
"""A median below this many °C shows that the counts are not in that unit."""


class Profile:
    """Cuts the picture out of each frame of one stream, and tells `say` what it found."""

    def __init__(
        self, name: ProfileName, say: Callable[[str], None], kelvin_per_count: float | None = None
    ) -> None:
        self._unit = Linear(kelvin_per_count) if kelvin_per_count else None
        self._name = name
        self._say = say
        self._telemetry_on_top: bool | None = None
        self._is_split = name != "auto"
        self._is_lossy = False

    def __call__(self, frame: Frame) -> Frame:
        if frame.calibration or frame.is_raw:  # A radiometric file holds the picture alone.
            return frame
        picture = self._picture(frame)
        is_counts = picture.luma.dtype == np.uint16 and picture.chroma is None
        return replace(picture, calibration=self._unit) if self._unit and is_counts else picture

    def _picture(self, frame: Frame) -> Frame:
        size = (frame.width, frame.height)
        for camera, sizes in _EXTRA_ROWS.items():
            if self._name in ("auto", camera) and size in sizes:
                if size == _SPLIT:
                    return self._best_half(frame)
                if size == _WITH_DATA_ROWS:
                    return self._without_data_rows(frame)
                if sizes[size]:
                    return self._without_telemetry(frame, camera, sizes[size])
                return _in_unit(frame, _PLAIN_UNITS.get(self._name))
        if self._name in _EXTRA_ROWS:
            expected = ", ".join(f"{width}×{height}" for width, height in _EXTRA_ROWS[self._name])
            raise InputError(
                f"thermal.profile is {self._name}, whose frames are {expected}, but the thermal "
                f"input is {frame.width}×{frame.height}. Set thermal.profile to auto."
            )
        return frame

    def _without_telemetry(self, frame: Frame, camera: str, rows: int) -> Frame:
        """Either end may hold the telemetry, as the camera is set. It is the end with a seam."""
        if self._telemetry_on_top is None:
            top, bottom = _seam(frame.luma, rows), _seam(frame.luma[::-1], rows)
            if max(top, bottom) > 2 * min(top, bottom):
                self._telemetry_on_top = top > bottom
        self._say(f"Thermal: a {camera.title()} frame; its {rows} telemetry rows are cropped.")
        picture = frame.crop(
            0, rows if self._telemetry_on_top else 0, frame.width, frame.height - rows
        )
        if camera != "lepton":
            return picture
        words = (frame.luma[:rows] if self._telemetry_on_top else frame.luma[-rows:]).ravel()
        return _in_unit(picture, _LEPTON_UNITS.get(tuple(words[_LEPTON_TLINEAR].tolist())))

    def _without_data_rows(self, frame: Frame) -> Frame:
        """InfiRay's 14-bit counts come as 16-bit grey, or with their high bytes as chroma."""
        picture = frame.crop(0, 0, frame.width, _HALF)
        packed = picture.to_yuyv()
        if packed is not None and np.median(packed[::8, 1::2]) < 64:
            picture = Frame(frame.time, packed.view("<u2"))
        if self._name == "auto" and picture.luma.dtype != np.uint16:
            return frame
        self._say("Thermal: an InfiRay frame; its 4 rows of data are cropped.")
        return picture

    def _best_half(self, frame: Frame) -> Frame:
        self._is_split = self._is_split or _looks_split(frame)
        if not self._is_split:
            return frame
        counts = None if self._is_lossy else _counts(frame.crop(0, _HALF, frame.width, _HALF))
        if counts is not None:
            self._say("Thermal: a P2 Pro or TC001 frame; its 16-bit half is used.")
            return _in_unit(Frame(frame.time, counts), _SPLIT_UNIT)
        self._is_lossy = True
        self._say(
            "Thermal: a P2 Pro or TC001 frame whose 16-bit half did not survive recording; its "
            "8-bit half is used. To keep the depth, record YUYV with a lossless codec."
        )
        return frame.crop(0, 0, frame.width, _HALF)


def _in_unit(frame: Frame, unit: Linear | None) -> Frame:
    """Not the blank frames that a camera starts with, nor counts that are plainly no kelvins."""
    if unit is None or frame.luma.dtype != np.uint16 or frame.chroma is not None:
        return frame
    some = frame.luma[::8, ::8]
    is_kelvin = np.ptp(frame.luma) > 0 and unit(np.median(some, keepdims=True)) > _COLDEST_SCENE
    return replace(frame, calibration=unit) if is_kelvin else frame


def _seam(plane: np.ndarray, rows: int) -> float:
    return float(np.abs(plane[:rows].astype(np.float32) - plane[rows]).mean())


def _looks_split(frame: Frame) -> bool:
    """Tell a split frame from an ordinary picture of the same size."""
    upper, lower = frame.luma[:_HALF], frame.luma[_HALF:]
    if lower.min() == lower.max():  # the camera is starting
        return True
    if frame.luma.dtype == np.uint16 and frame.chroma is None:
        return bool(np.mean(upper >> 8 == NEUTRAL) > 0.9)
    # The high bytes of kelvin × 64 land in both chroma planes, which makes the half green.
    cb, cr = (np.median(plane[2:]) for plane in frame.chroma_at(4, 4))
    if max(cb, cr) < NEUTRAL - 16 and abs(cb - cr) < 16:
        return True
    # With the colour gone too, the low bytes still wrap round in bands.
    return _roughness(lower) > 3 * _roughness(upper) + 1


def _roughness(plane: np.ndarray) -> float:
    return float(cv2.absdiff(plane[1:], plane[:-1]).mean())


def _counts(lower: Frame) -> np.ndarray | None:
    """The 16-bit data of the lower half, or None if recording has damaged it."""
    if lower.luma.dtype == np.uint16:
        return lower.luma if lower.chroma is None else None
    packed = lower.to_yuyv()
    if packed is None:
        return None
    counts = packed.view("<u2")
    if not (lower.luma & 3).any():  # The cameras count in fours, which no lossy codec keeps.
        return counts
    # Where the low byte wraps round, the high byte has to carry at the very same pixel.
    wraps = np.abs(np.diff(lower.luma.astype(np.int16))) > 160
    missed = np.count_nonzero(wraps & (np.diff(packed[:, 1::2]) == 0))
    return None if missed > 0.1 * np.count_nonzero(wraps) + _HALF / 2 else counts
