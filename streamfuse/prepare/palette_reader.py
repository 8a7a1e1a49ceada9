"""Finding a stream's palette, and holding on to it for as long as it fits."""

import logging
import math
from collections.abc import Callable
from functools import lru_cache
from typing import get_args

import numpy as np

from streamfuse.config.thermal import PaletteName
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.prepare.palette import CAST, GREY, NAMES, Colours, Palette, to_heat

_SAMPLES = 1024
_CHECK_SECONDS = 1.0
_OPTION = "--palette (thermal.palette in a config)"


class UnknownPaletteError(InputError):
    pass


@lru_cache(maxsize=8)
def spread_points(shape: tuple[int, ...], count: int) -> np.ndarray:
    """Rows and columns, 2×`count`.

    The R2 sequence covers a frame evenly from its first points on, and unlike a grid it does not
    line up with a sensor's column noise.
    """
    steps = np.outer([0.7548776662, 0.5698402910], np.arange(count)) + 0.5
    points = (steps % 1 * np.reshape(shape, (2, 1))).astype(np.intp)
    points.flags.writeable = False
    return points


class PaletteReader:
    """It looks again each second, since an operator may switch the camera's palette."""

    def __init__(
        self, named: PaletteName = "auto", say: Callable[[str, int], None] = lambda *_: None
    ) -> None:
        self._named, self._say = named, say
        self.reset()

    def reset(self) -> None:
        self._palette = Palette(self._named) if self._named in NAMES else None
        self._has_decided = False
        self._checked = -math.inf

    def heat(self, frame: Frame, points: np.ndarray) -> np.ndarray | None:
        """H×W uint8, or None where the brightness is to be taken. It looks at `points`."""
        if self._named not in NAMES and (self._named != "auto" or frame.chroma is None):
            return None
        if abs(frame.time - self._checked) >= _CHECK_SECONDS:
            colours = Colours(frame, *points[:, :_SAMPLES])
            if not colours.is_blank:
                (self._recognise if self._named == "auto" else self._check)(colours)
                self._checked, self._has_decided = frame.time, True
        return to_heat(frame, self._palette) if self._palette else None

    def heat_of_array(self, rgb: np.ndarray) -> np.ndarray | None:
        """Of a uint8 colour array. None also where its colours are no known palette."""
        points = spread_points(rgb.shape[:2], _SAMPLES)
        if np.ptp(rgb[*points], axis=1).max() <= CAST:
            return None
        self._checked, self._has_decided = -math.inf, False  # Arrays have no times.
        try:
            return self.heat(Frame.from_array(np.ascontiguousarray(rgb)), points)
        except UnknownPaletteError:
            return None

    def _check(self, colours: Colours) -> None:
        self._palette = colours.closest(self._named)
        if not colours.fits(self._named):
            self._say(
                f"The thermal picture's colours are not those of {self._named}, so hot and cold "
                f"may come out wrong. Check {_OPTION}.",
                logging.WARNING,
            )

    def _recognise(self, colours: Colours) -> None:
        held = colours.distance(self._palette) if self._palette else math.inf
        if held < 2:
            return
        found = colours.recognise()
        if found is None:
            problem = (
                "The thermal input is in colour, and its palette is not recognised. Check that the "
                f"thermal input comes first, or name the palette with {_OPTION}: "
                f"{', '.join(get_args(PaletteName)[1:])}. grey takes the brightness as it is."
            )
            if not self._has_decided:
                raise UnknownPaletteError(problem)
            self._say(problem, logging.WARNING)  # One damaged frame must not end a long run.
        elif found == GREY:
            # A cold scene in a palette that starts at black is nearly grey too.
            self._palette = self._palette if held < 4 else None
            if colours.coloured_share > 0.01 and not self._palette:
                self._say(
                    "Part of the thermal picture is in colour. Hide overlays with thermal.masks, "
                    f"or name the palette with {_OPTION}.",
                    logging.WARNING,
                )
        elif colours.distance(closest := colours.closest(found)) < 0.6 * held:
            self._palette = closest
            self._say(f"Thermal: the {found} palette is recognised and undone.", logging.INFO)
