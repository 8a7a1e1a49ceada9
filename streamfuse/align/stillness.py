"""Telling in microseconds that a camera has not moved, so that nothing has to be tracked."""

import numpy as np

_ROWS, _COLUMNS, _SAMPLES = 6, 8, 10
"""The picture is cut into blocks, and each is sampled at so many rows and columns."""
_FAINTEST_STEP, _NOISE = 8, 2
_FEWEST_EDGES = 8
_MOST_CHANGED = 0.3


class Stillness:
    """The sharpest upright and level edge that each block of a picture has."""

    def __init__(self, picture: np.ndarray) -> None:
        height, width = picture.shape
        y, x = (
            np.linspace(1, side - 2, count * _SAMPLES).astype(int).reshape(count, _SAMPLES)
            for side, count in ((height, _ROWS), (width, _COLUMNS))
        )
        places = (y[:, None, :, None] * width + x[:, None, :]).reshape(_ROWS * _COLUMNS, -1)
        pixels = picture.ravel()
        steps = np.abs([pixels[places + by] - pixels[places - by].astype(int) for by in (1, width)])
        self._places = divmod(places[np.arange(len(places)), steps.argmax(axis=2)], width)
        self._levels, steps = picture[self._places].astype(int), steps.max(axis=2)
        self._is_edge = steps >= _FAINTEST_STEP
        self._tolerance = np.where(self._is_edge, _NOISE + steps / 3, np.inf)

    def holds_in(self, picture: np.ndarray) -> bool:
        """Whether most edges of both kinds are within about a pixel of where they were."""
        changed = (np.abs(picture[self._places] - self._levels) > self._tolerance).sum(axis=1)
        edges = self._is_edge.sum(axis=1)
        return bool(edges.min() >= _FEWEST_EDGES and (changed < _MOST_CHANGED * edges).all())
