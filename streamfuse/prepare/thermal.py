"""From a thermal camera's frame to an 8-bit plane in which hot is bright."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from streamfuse.config.thermal import ThermalSettings
from streamfuse.frame import Frame
from streamfuse.prepare.mask import Mask, draw_mask, read_mask_picture
from streamfuse.prepare.palette_reader import PaletteReader, spread_points
from streamfuse.prepare.polarity import is_black_hot
from streamfuse.prepare.profiles import Profile
from streamfuse.prepare.tone import ToneMapper
from streamfuse.temperature import Calibration, Linear

_log = logging.getLogger("streamfuse")

_TONE_SAMPLES = 4096
_BLANK_LEVELS = 8
_FINE_COUNT = 1 / 64
"""In kelvin."""


@dataclass(frozen=True, eq=False)
class Thermal:
    """A decoded thermal picture. Its planes are H×W and may be shared: never write to them."""

    plane: np.ndarray
    """uint8, hot is bright."""
    luma_range: tuple[int, int]
    """Black and white of `plane`."""
    weight: np.ndarray | None
    """float32, 0 under the masks and 1 away from them. None without masks."""
    sensed: np.ndarray
    """The picture before tone mapping, which stands still when the camera's does."""
    calibration: Calibration | None = None
    """Turns counts of `sensed` into °C, where the source is radiometric."""

    @cached_property
    def celsius(self) -> np.ndarray | None:
        """float32, and NaN where the picture is masked or nothing was measured."""
        if self.calibration is None:
            return None
        # A frame has far fewer distinct counts than pixels.
        low, high = int(self.sensed.min()), int(self.sensed.max())
        table = np.empty(high + 1, np.float32)
        table[low:] = self.calibration(np.arange(low, high + 1))
        celsius = _look_up(table, self.sensed)
        if self.weight is not None:
            celsius[self.weight == 0] = np.nan
        return celsius


class ThermalDecoder:
    """Decodes the frames of one stream, in order: profile, palette, masks, then tone."""

    def __init__(self, settings: ThermalSettings | None = None, *, quiet: bool = False) -> None:
        self._quiet = quiet
        self._settings = settings = settings or ThermalSettings()
        self._said: set[str] = set()
        self._mask_picture = (
            read_mask_picture(Path(settings.mask_picture)) if settings.mask_picture else None
        )
        self._layout: _Layout | None = None
        is_stated = settings.palette != "auto" or settings.reverse or not settings.detect_black_hot
        self.is_black_hot: bool | None = settings.palette == "black-hot" if is_stated else None
        """None until a picture has told. It holds for the whole stream."""
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far, as before an unrelated one. Notices are not repeated."""
        settings = self._settings
        self._profile = Profile(settings.profile, self._say, settings.kelvin_per_count)
        self._tone = ToneMapper(settings.range, min_span=settings.min_span, settle=settings.settle)
        self._palette = PaletteReader(settings.palette, self._say)
        self._last: tuple[Frame, Thermal] | None = None

    def decided_settings(self) -> ThermalSettings:
        """For decoders that take up the same stream further on, and must keep its polarity."""
        palette = "black-hot" if self.is_black_hot else self._settings.palette
        return self._settings.model_copy(update={"palette": palette, "detect_black_hot": False})

    def __call__(self, frame: Frame) -> Thermal:
        if self._last is None or self._last[0] is not frame:
            dt = 0.0 if self._last is None else frame.time - self._last[0].time
            self._last = frame, self._decode(self._profile(frame), dt)
        return self._last[1]

    def _decode(self, frame: Frame, dt: float) -> Thermal:
        gaps = frame.luma == 0 if frame.has_gaps else None
        if self._layout is None or not self._layout.suits(frame.luma.shape, gaps):
            self._layout = _Layout(frame.luma.shape, self._settings, self._mask_picture, gaps)
        layout, mask = self._layout, self._layout.mask
        heat = None if frame.is_raw else self._palette.heat(frame, layout.points)
        sensed, (black, white) = (
            (frame.luma, frame.luma_range) if heat is None else (heat, (0, 255))
        )
        sensed = mask.fill(sensed) if mask else sensed
        is_reversed = self._runs_backwards(frame, sensed, is_grey=heat is None)
        calibration = None
        if sensed.dtype == np.uint16:
            calibration = frame.calibration
            self._tone.min_span = self._min_span(calibration)
            plane, (black, white) = self._tone_map(sensed, layout, dt, is_reversed), (0, 255)
        else:
            plane = cv2.addWeighted(sensed, -1, sensed, 0, black + white) if is_reversed else sensed
            if self._settings.range is not None:
                self._say("thermal.range has no effect on an 8-bit picture.", logging.WARNING)
        return Thermal(plane, (black, white), mask.weight if mask else None, sensed, calibration)

    def _min_span(self, calibration: Calibration | None) -> float:
        """The setting is meant for fine counts, and would leave coarse ones without contrast."""
        step = calibration.kelvin_per_count if isinstance(calibration, Linear) else _FINE_COUNT
        return max(self._settings.min_span * min(1, _FINE_COUNT / step), 1)

    def _tone_map(
        self, counts: np.ndarray, layout: "_Layout", dt: float, is_reversed: bool
    ) -> np.ndarray:
        self._say("Thermal: raw counts, tone-mapped to 8 bits.")
        samples = counts[*layout.points]
        if not is_reversed:
            return _look_up(self._tone.curve(samples, dt), counts)
        if self._settings.range is not None:
            return _look_up(~self._tone.curve(samples), counts)
        return _look_up(self._tone.curve(~samples, dt), ~counts)

    def _runs_backwards(self, frame: Frame, sensed: np.ndarray, *, is_grey: bool) -> bool:
        """The first picture that shows anything decides, and only plain 8-bit grey can be wrong."""
        if frame.is_raw:
            self.is_black_hot = bool(self.is_black_hot)
            return False
        if self.is_black_hot is None and np.ptp(sensed) >= _BLANK_LEVELS:
            grey = replace(frame, luma=sensed)
            self.is_black_hot = is_grey and sensed.itemsize == 1 and is_black_hot(grey.to_grey())
            if self.is_black_hot:
                self._say(
                    "Thermal: the scene shows that the picture is black-hot, so it is inverted. "
                    "If that is wrong, add --palette white-hot."
                )
        is_inverted = bool(self.is_black_hot) and is_grey
        return is_inverted != self._settings.reverse

    def _say(self, message: str, level: int = logging.INFO) -> None:
        if not self._quiet and message not in self._said:
            self._said.add(message)
            _log.log(level, message)


def _look_up(table: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """In strips that fit the cache, since NumPy widens the indices to 64 bits."""
    plane = np.empty(counts.shape, table.dtype)
    for top in range(0, len(counts), 32):
        table.take(counts[top : top + 32], out=plane[top : top + 32], mode="wrap")
    return plane


class _Layout:
    """What depends on the picture's size: its mask, and the unmasked pixels that are sampled."""

    def __init__(
        self,
        shape: tuple[int, ...],
        settings: ThermalSettings,
        picture: np.ndarray | None,
        gaps: np.ndarray | None,
    ) -> None:
        self._shape, self._gaps = shape, gaps
        hidden = draw_mask(shape, settings.masks, picture)
        if gaps is not None:
            hidden[gaps] = 255
        self.mask = Mask(hidden) if hidden.any() else None
        points = spread_points(shape, _TONE_SAMPLES)
        self.points = points[:, self.mask.known[*points]] if self.mask else points

    def suits(self, shape: tuple[int, ...], gaps: np.ndarray | None) -> bool:
        if gaps is None or self._gaps is None:
            return shape == self._shape and gaps is self._gaps
        return np.array_equal(gaps, self._gaps)
