"""How well each small patch of infrared matches the visible picture around its mapped place."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.align.geometry import (
    grid_over,
    overlap_points,
    translation,
)
from streamfuse.align.view import Scene

_FAINTEST = 0.02
"""A patch with a weaker root-mean-square field is blank, masked or outside the picture."""


class PatchLayout(NamedTuple):
    """In pixels of a grid that covers the overlap with the area of a square of `side`."""

    side: int
    patch: int
    stride: int
    radius: int


@dataclass(frozen=True)
class Matches:
    """Patch correlations on a grid that covers the overlap of the two views."""

    to_grid: np.ndarray
    """The homography from visible pixels to the grid."""
    size: tuple[int, int]
    centres: np.ndarray
    """N×2 grid positions."""
    surfaces: np.ndarray
    """N×S×S correlations, by shift. The middle is no shift."""

    @property
    def radius(self) -> int:
        return self.surfaces.shape[1] // 2

    def peaks(self) -> tuple[np.ndarray, np.ndarray]:
        """Each patch's best shift (N×2), and the curvature of its peak (N×2×2).

        A patch on a straight edge fixes only one direction, and the curvature says which.
        """
        count, side, _ = self.surfaces.shape
        best = self.surfaces[:, 1:-1, 1:-1].reshape(count, -1).argmax(axis=1)
        y, x = np.unravel_index(best, (side - 2, side - 2))
        around = np.lib.stride_tricks.sliding_window_view(self.surfaces, (3, 3), axis=(1, 2))
        near = around[np.arange(count), y, x].astype(float)
        slope = np.stack([near[:, 1, 2] - near[:, 1, 0], near[:, 2, 1] - near[:, 0, 1]], 1) / 2
        xx = 2 * near[:, 1, 1] - near[:, 1, 0] - near[:, 1, 2]
        yy = 2 * near[:, 1, 1] - near[:, 0, 1] - near[:, 2, 1]
        xy = (near[:, 0, 2] + near[:, 2, 0] - near[:, 0, 0] - near[:, 2, 2]) / 4
        values, axes = np.linalg.eigh(np.stack([xx, xy, xy, yy], 1).reshape(-1, 2, 2))
        curvature = axes * np.maximum(values, 1e-4)[:, None] @ axes.swapaxes(1, 2)
        fraction = np.linalg.solve(curvature, slope[..., None])[..., 0].clip(-0.7, 0.7)
        return np.stack([x, y], 1) + 1 - self.radius + fraction, curvature

    def support(self, shifts: np.ndarray) -> np.ndarray:
        """The mean correlation under each of M×N×2 proposed shifts."""
        (count, side, _), radius = self.surfaces.shape, self.radius
        x, y = np.moveaxis(shifts, -1, 0)
        cells = np.rint(y) * side + np.rint(x) + (np.arange(count) * side + radius) * side + radius
        values = self.surfaces.take(cells.astype(int), mode="clip")
        return (values * (np.maximum(abs(x), abs(y)) < radius)).mean(axis=-1)


def match_patches(scene: Scene, homography: np.ndarray, layout: PatchLayout) -> Matches | None:
    """None if the views overlap too little, or show too little there."""
    side, patch, stride, radius = layout
    ir_size, vis_size = (view.size for view in scene[0])
    shared = overlap_points(homography, ir_size, vis_size)
    if len(shared) < 100:
        return None
    to_grid, (width, height) = grid_over(shared, side)
    if min(width, height) < patch:
        return None
    lefts, tops = (
        np.linspace(0, length - patch, (length - patch) // stride + 1).astype(int)
        for length in (width, height)
    )
    corners = np.stack(np.meshgrid(lefts, tops), axis=-1).reshape(-1, 2)
    padded = (width + 2 * radius, height + 2 * radius)
    correlation, energies = 0.0, np.zeros((2, len(corners)))
    for ir, vis in scene:
        ir_field = ir.on_grid(to_grid @ homography, (width, height))
        vis_field = vis.on_grid(translation(radius, radius) @ to_grid, padded)
        correlation = correlation + _correlate(ir_field, vis_field, corners, patch, radius)
        energies[0] += _energy(ir_field, corners, patch)
        energies[1] += _energy(vis_field, corners + radius, patch)
    textured = energies.min(axis=0) > len(scene) * (_FAINTEST * patch) ** 2
    if textured.sum() < 8:
        return None
    norms = np.sqrt(energies[:, textured].prod(axis=0))[:, None, None]
    surfaces = np.asarray(correlation)[textured] / norms
    return Matches(to_grid, (width, height), corners[textured] + (patch - 1) / 2, surfaces)


def _energy(field: np.ndarray, corners: np.ndarray, patch: int) -> np.ndarray:
    squares = field * field
    sums = cv2.integral(squares[..., 0] + squares[..., 1], sdepth=cv2.CV_64F)
    x, y = corners.T
    return sums[y + patch, x + patch] - sums[y, x + patch] - sums[y + patch, x] + sums[y, x]


def _correlate(
    ir: np.ndarray, vis: np.ndarray, corners: np.ndarray, patch: int, radius: int
) -> np.ndarray:
    window, shifts = patch + 2 * radius, 2 * radius + 1
    side = cv2.getOptimalDFTSize(window)
    template, region = np.zeros((2, side, side, 2), np.float32)
    surfaces = np.empty((len(corners), shifts, shifts), np.float32)
    for surface, (x, y) in zip(surfaces, corners.tolist(), strict=True):
        template[:patch, :patch] = ir[y : y + patch, x : x + patch]
        region[:window, :window] = vis[y : y + window, x : x + window]
        product = cv2.mulSpectrums(cv2.dft(region), cv2.dft(template), 0, conjB=True)
        surface[:] = cv2.idft(product)[:shifts, :shifts, 0]
    return surfaces / side**2
