"""The shearlet filter bank, which splits a detail plane by direction."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from streamfuse.compute.device import ArrayFunction
from streamfuse.compute.formula import Pixel, Value, total
from streamfuse.compute.plan import Plane, Shape
from streamfuse.fusion.interfaces import FramePlan, Pair

_LARGEST_DIRECT = 9
"""Filters up to this side are cheaper to apply tap by tap than through the FFT."""
_QUICK_ODD_FACTORS = 1, 5, 7, 9, 15, 21, 25, 27, 35, 45
"""3 is left out: with AVX-512, OpenCV takes twice as long at the lengths 768 and 1536."""


@lru_cache(maxsize=16)
def direction_filters(directions: int, side: int) -> np.ndarray:
    """Real, centred, zero-phase filters that sum to an impulse: directions × side × side."""
    r, c = np.meshgrid(*[np.fft.fftfreq(side)] * 2, indexing="ij")
    with np.errstate(divide="ignore", invalid="ignore"):
        shear = np.where(abs(c) <= abs(r), 1 + c / r, 3 - r / c)
    offset = directions * shear / 4 - (np.arange(directions)[:, None, None] + 0.5)
    distance = abs((offset + directions / 2) % directions - directions / 2)
    z = np.clip(3 * distance - 1, 0, 1)
    meyer = z**4 * (35 - 84 * z + 70 * z**2 - 20 * z**3)
    wedges = np.cos(np.pi / 2 * meyer) ** 2
    wedges[:, 0, 0] = 1 / directions
    return np.fft.fftshift(np.fft.ifft2(wedges).real, axes=(1, 2))


def fft_length(least: int) -> int:
    """The next length that is a power of two times a small odd number: FFTs like those."""
    return min(odd << ((least - 1) // odd).bit_length() for odd in _QUICK_ODD_FACTORS)


def _spectra(filters: np.ndarray, shape: Shape) -> np.ndarray:
    offsets = np.arange(filters.shape[1]) - filters.shape[1] // 2
    rows, columns = (np.exp(-2j * np.pi * np.outer(np.fft.fftfreq(n), offsets)) for n in shape)
    return np.stack([(rows @ taps @ columns.T).real for taps in filters])


def _with_remainder(detail: Value, subbands: list[Value]) -> list[Value]:
    """The subbands sum to the detail, so the last one needs no filter."""
    return [*subbands, detail - total(subbands)]


def _convolve(detail: Value, *, directions: int, side: int) -> list[Value]:
    half = side // 2
    offsets = [(dy, dx) for dy in range(-half, 1) for dx in range(-half, half + 1)][: side**2 // 2]
    folded = [detail.at(dy, dx) + detail.at(-dy, -dx) for dy, dx in offsets] + [detail]
    subbands = [
        total(tap * value for tap, value in zip(taps.flat, folded, strict=False) if abs(tap) > 1e-9)
        for taps in direction_filters(directions, side)[:-1]
    ]
    return _with_remainder(detail, subbands)


def interleave(detail: Pair[Value]) -> Pixel:
    return Pixel(detail)


def _separate(detail: Value, filtered: Sequence[Value], *, channel: int) -> list[Value]:
    return _with_remainder(detail, [both.at(0, 0, channel) for both in filtered])


class DirectionalSplit:
    """Splits planes of one size. The spectra and FFT buffers are made once and kept."""

    def __init__(self, directions: int, side: int) -> None:
        self._directions = directions
        self._side = side
        self._bank: ArrayFunction | None = None

    def analyse(self, plan: FramePlan, detail: Pair[Plane]) -> list[Pair[Plane]]:
        if self._directions == 1:
            return [detail]
        if self._side <= _LARGEST_DIRECT:
            ir, vis = (
                plan.run(_convolve, plane, directions=self._directions, side=self._side)
                for plane in detail
            )
        else:
            filtered = self._filter_by_fft(plan, detail)
            ir, vis = (plan.run(_separate, d, filtered, channel=i) for i, d in enumerate(detail))
        return [Pair(*both) for both in zip(ir, vis, strict=True)]

    def synthesise(self, plan: FramePlan, subbands: Sequence[Plane]) -> Plane:
        return subbands[0] if self._directions == 1 else plan.run(total, subbands)

    def extend(self, plan: FramePlan, plane: Plane) -> Plane:
        """The subbands have the picture's own size."""
        return plane

    def _filter_by_fft(self, plan: FramePlan, detail: Pair[Plane]) -> list[Plane]:
        # The filters are real, so the sources share one transform as its real and imaginary parts.
        shape, border = detail.ir.shape, self._side // 2
        padded = (fft_length(shape[0] + 2 * border), fft_length(shape[1] + 2 * border))
        if self._bank is None:
            filters = direction_filters(self._directions, self._side)[:-1]
            self._bank = plan.device.filter_bank(_spectra(filters, padded), shape, border)
        filtered = [Plane(padded, channels=2) for _ in range(self._directions - 1)]
        plan.call(self._bank, [plan.run(interleave, detail)], filtered)
        return [plane.crop(shape) for plane in filtered]
