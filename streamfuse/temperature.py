"""From a radiometric camera's counts to degrees Celsius."""

import math
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

Unit = Literal["C", "F"]

ZERO_CELSIUS = 273.15
"""In kelvin."""


class Calibration(Protocol):
    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """float32 °C of the same shape, and NaN where a count stands for no temperature."""


@dataclass(frozen=True)
class Linear:
    """Counts that are proportional to kelvin."""

    kelvin_per_count: float
    zero_celsius: float = ZERO_CELSIUS

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        return np.asarray(counts * self.kelvin_per_count - self.zero_celsius, np.float32)


@dataclass(frozen=True)
class Centikelvin:
    """Holds any table of degrees in 16 bits, on one scale for all frames. 0 is no temperature.

    A count is 0.01 K up to 227 °C, and from there 0.012% of the kelvins, up to 3000 °C.
    """

    _KNEE = 50_000
    _STEPS_PER_E = (65_535 - _KNEE) / math.log((3000 + ZERO_CELSIUS) / 500)

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        hot = 500 * np.exp((np.asarray(counts, float) - self._KNEE) / self._STEPS_PER_E)
        kelvin = np.where(counts > self._KNEE, hot, counts / 100)
        return np.where(counts > 0, kelvin - ZERO_CELSIUS, np.nan).astype(np.float32)

    def counts(self, celsius: np.ndarray) -> np.ndarray:
        kelvin = np.nan_to_num(celsius + ZERO_CELSIUS).clip(0, 1e4)
        hot = self._KNEE + self._STEPS_PER_E * np.log(np.maximum(kelvin, 500) / 500)
        return np.rint(np.where(kelvin > 500, hot, 100 * kelvin)).clip(0, 65_535).astype(np.uint16)


@dataclass(frozen=True)
class Planck:
    """FLIR's model: a black body at T kelvin gives R1 / (R2 · (exp(B / T) − F)) − O counts.

    The camera receives `share` of the object's own signal, and `stray` counts from elsewhere.
    """

    r1: float
    r2: float
    b: float
    f: float
    o: float
    share: float = 1.0
    stray: float = 0.0

    def signal(self, kelvin: float) -> float:
        return self.r1 / (self.r2 * (math.exp(self.b / kelvin) - self.f)) - self.o

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        own = (np.asarray(counts, float) - self.stray) / self.share + self.o
        with np.errstate(all="ignore"):
            kelvin = self.b / np.log(self.r1 / (self.r2 * own) + self.f)
            is_real = (own > 0) & (kelvin > 0) & (kelvin < 1e5)
        return np.where(is_real, kelvin - ZERO_CELSIUS, np.nan).astype(np.float32)


def in_unit[Degrees: (float, np.ndarray)](celsius: Degrees, unit: Unit) -> Degrees:
    return celsius * 1.8 + 32 if unit == "F" else celsius
