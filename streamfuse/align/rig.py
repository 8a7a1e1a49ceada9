"""Two cameras' geometry at the sizes that their frames really have."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamfuse.align.geometry import (
    Size,
    grid_points,
    keeps_frame_whole,
    overlap_points,
    project,
    resizing,
    same_shape,
    similarity,
    size_of,
)
from streamfuse.align.points import check_points, fit_points
from streamfuse.config.align import AlignSettings, LensSettings
from streamfuse.errors import InputError

_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-3)


class Lens:
    """Moves N×2 pixels between a camera's picture and the one that an ideal lens would give."""

    def __init__(self, settings: LensSettings, made_for: Size, size: Size, name: str) -> None:
        self.matrix = resizing(made_for, size) @ np.array(settings.camera_matrix)
        self.distortion = np.array(settings.distortion)
        self._size, self._name = size, name
        self._maps: dict[Size, tuple[np.ndarray, np.ndarray]] = {}
        self._reach = np.inf
        frame = grid_points(size)
        straight = self.undistort(frame)
        error = np.linalg.norm(self.distort(straight) - frame, axis=1)
        if not np.median(error) < 0.5:
            raise InputError(
                f"align.{name}_lens does not fit a {size[0]}×{size[1]} picture. Check its numbers, "
                f"and give the size that was calibrated as align.{name}_size."
            )
        self._reach = 1.05 * np.linalg.norm(self._rays(straight[error < 0.5]), axis=1).max()

    def undistort(self, points: np.ndarray) -> np.ndarray:
        # OpenCV 5 folded the variant that takes a stopping rule into the plain function.
        solve = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        lens = self.matrix, self.distortion
        return solve(points[:, None], *lens, R=None, P=self.matrix, criteria=_UNTIL_EXACT)[:, 0]

    def distort(self, points: np.ndarray) -> np.ndarray:
        # Beyond the frame the polynomial turns back, and would show the picture a second time.
        rays = self._rays(points)
        excess = np.maximum(np.linalg.norm(rays, axis=1, keepdims=True) / self._reach, 1)
        rays = np.c_[rays / excess, np.ones(len(rays))]
        bent, _ = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), self.matrix, self.distortion)
        return self.matrix[:2, 2] + (bent[:, 0] - self.matrix[:2, 2]) * excess

    def straightened(self, picture: np.ndarray) -> np.ndarray:
        """One of the camera's pictures, at any resolution, as an ideal lens would give it."""
        size = size_of(picture)
        if size not in self._maps:
            matrix = resizing(self._size, size) @ self.matrix
            self._maps[size] = cv2.initUndistortRectifyMap(
                matrix, self.distortion, np.eye(3), matrix, size, cv2.CV_32FC1
            )
        maps = self._maps[size]
        return cv2.remap(picture, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def reframed(self, change: np.ndarray, size: Size) -> "Lens":
        """The same lens, for frames that the homography `change` has scaled and cut to `size`."""
        settings = LensSettings.model_validate(self.as_keys(change))
        return Lens(settings, size, size, self._name)

    def as_keys(self, change: np.ndarray | None = None) -> dict[str, np.ndarray]:
        matrix = self.matrix if change is None else change @ self.matrix
        return {"camera_matrix": matrix, "distortion": self.distortion}

    def _rays(self, points: np.ndarray) -> np.ndarray:
        return project(np.linalg.inv(self.matrix), points)


@dataclass(frozen=True, eq=False)
class Rig:
    ir_size: Size
    vis_size: Size
    homography: np.ndarray
    """From infrared to visible pixels, both free of lens distortion."""
    ir_lens: Lens | None = None
    vis_lens: Lens | None = None

    @classmethod
    def from_settings(cls, settings: AlignSettings, ir_size: Size, vis_size: Size) -> "Rig":
        """Follow a change of resolution, and refuse a change of shape.

        With no mapping, or with alignment off, the two pictures are laid edge to edge.
        """
        if settings.mode == "off":
            return cls(ir_size, vis_size, resizing(ir_size, vis_size))
        ir_made, vis_made = settings.ir_size or ir_size, settings.vis_size or vis_size
        _check_shape("infrared", ir_made, ir_size)
        _check_shape("visible", vis_made, vis_size)
        ir_lens = Lens(settings.ir_lens, ir_made, ir_size, "ir") if settings.ir_lens else None
        vis_lens = Lens(settings.vis_lens, vis_made, vis_size, "vis") if settings.vis_lens else None
        to_ir, to_vis = resizing(ir_made, ir_size), resizing(vis_made, vis_size)
        if settings.points:
            points = np.array(settings.points)
            check_points(points, ir_made, vis_made)
            ir = _undistorted(ir_lens, project(to_ir, points[:, :2]))
            vis = _undistorted(vis_lens, project(to_vis, points[:, 2:]))
            homography = fit_points(np.hstack([ir, vis]), ir_size, vis_size)
        elif settings.homography:
            homography = to_vis @ np.array(settings.homography) @ np.linalg.inv(to_ir)
        else:
            homography = resizing(ir_size, vis_size)
        if not keeps_frame_whole(homography, ir_size):
            raise InputError(
                "align.homography folds the infrared picture. It should map infrared pixels to "
                "visible pixels, with the shift in its last column."
            )
        return cls(ir_size, vis_size, homography / homography[2, 2], ir_lens, vis_lens)

    @property
    def sizes(self) -> tuple[Size, Size]:
        return self.ir_size, self.vis_size

    def as_settings(self, others: AlignSettings) -> AlignSettings:
        """This geometry, with the `others` for all else."""
        geometry = {
            "homography": self.homography / self.homography[2, 2],
            "points": (),
            "ir_size": self.ir_size,
            "vis_size": self.vis_size,
            "ir_lens": self.ir_lens and self.ir_lens.as_keys(),
            "vis_lens": self.vis_lens and self.vis_lens.as_keys(),
        }
        return AlignSettings.model_validate({**dict(others), **geometry})

    def to_infrared(self, points: np.ndarray) -> np.ndarray:
        """Where N×2 pixels of the visible picture lie in the infrared one."""
        back = np.linalg.inv(self.homography)
        mapped = _undistorted(self.vis_lens, points) @ back[:, :2].T + back[:, 2]
        straight = mapped[:, :2] / np.maximum(mapped[:, 2:], 1e-3)  # past the horizon is far away
        return self.ir_lens.distort(straight) if self.ir_lens else straight

    def moved(self, before: np.ndarray, after: np.ndarray) -> "Rig":
        """The rig that puts at N×2 visible pixels `after` what this one puts at `before`.

        It differs by a shift, a zoom and a tilt.
        """
        change = similarity(*(_undistorted(self.vis_lens, points) for points in (before, after)))
        return replace(self, homography=change @ self.homography)

    def distance_to(self, other: "Rig") -> float:
        """How far apart the two put thermal, as a share of the overlap's side."""
        shared = overlap_points(self.homography, self.ir_size, self.vis_size)
        if not len(shared):
            return np.inf
        moved = project(other.homography @ np.linalg.inv(self.homography), shared)
        apart = float(np.linalg.norm(moved - shared, axis=1).mean())
        return apart / float(np.sqrt((np.ptp(shared, axis=0) + 1).prod()))


def _undistorted(lens: Lens | None, points: np.ndarray) -> np.ndarray:
    return lens.undistort(points) if lens else points


def _check_shape(name: str, made_for: Size, size: Size) -> None:
    if not same_shape(made_for, size):
        raise InputError(
            f"The rig was made for {made_for[0]}×{made_for[1]} {name} frames, but these are "
            f"{size[0]}×{size[1]}, a different shape and so a different view. Restore the "
            "camera's mode and crop, or make a new rig with `streamfuse align`."
        )
