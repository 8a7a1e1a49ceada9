"""Homographies between pixel grids. A pixel's centre lies at whole coordinates."""

from functools import lru_cache

import cv2
import numpy as np

Size = tuple[int, int]
"""Width and height in pixels."""

NODE_STEP = 8
"""Geometry is smooth, so it is computed at every eighth pixel and interpolated."""


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def side_of(size: Size) -> float:
    """The side of a square of the same area: one length that serves for any shape."""
    return float(np.sqrt(size[0] * size[1]))


def scaled(size: Size, factor: float) -> Size:
    return max(round(size[0] * factor), 2), max(round(size[1] * factor), 2)


def same_shape(first: Size, second: Size) -> bool:
    """Whether one size is the other enlarged, give or take rounding (854×480, 1920×1088)."""
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= 0.01


def resizing(source: Size, target: Size) -> np.ndarray:
    """The homography that `cv2.resize` applies."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Map N×2 points."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


def similarity(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The shift, zoom and tilt that best take N×2 points to others."""
    first, second = (points @ (1, 1j) for points in (before, after))
    centred = first - first.mean()
    turn = np.vdot(centred, second) / np.vdot(centred, centred)
    shift = second.mean() - turn * first.mean()
    return np.array(
        [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]
    )


@lru_cache(maxsize=32)
def grid_points(size: Size, count: int = 24) -> np.ndarray:
    """`count`×`count` points spread evenly over a frame, its corners included."""
    x, y = (np.linspace(0, side - 1, count) for side in size)
    points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    points.flags.writeable = False
    return points


@lru_cache(maxsize=32)
def nodes_of(size: Size) -> np.ndarray:
    """rows×columns×2 positions, where `cv2.resize` puts a small picture's pixels, and a spare."""
    across, down = ((np.arange(-1, side // NODE_STEP + 2) + 0.5) * NODE_STEP - 0.5 for side in size)
    nodes = np.stack(np.meshgrid(across, down), axis=-1)
    nodes.flags.writeable = False
    return nodes


def between_nodes(values: np.ndarray, size: Size) -> np.ndarray:
    """A float32 value for each pixel, from one for each of `nodes_of(size)`."""
    plane = cv2.resize(values.astype(np.float32), None, fx=NODE_STEP, fy=NODE_STEP)
    return plane[NODE_STEP:, NODE_STEP:][: size[1], : size[0]]


def inside(points: np.ndarray, size: Size) -> np.ndarray:
    x, y = points.T
    return (x >= -0.5) & (x <= size[0] - 0.5) & (y >= -0.5) & (y <= size[1] - 0.5)


def overlap_points(homography: np.ndarray, ir_size: Size, vis_size: Size) -> np.ndarray:
    """Visible pixels spread over the part of the scene that both cameras see."""
    from_ir, from_vis = project(homography, grid_points(ir_size)), grid_points(vis_size)
    from_ir = from_ir[inside(from_ir, vis_size)]
    from_vis = from_vis[inside(project(np.linalg.inv(homography), from_vis), ir_size)]
    return max(from_ir, from_vis, key=len)


def grid_over(points: np.ndarray, side: float) -> tuple[np.ndarray, Size]:
    """A grid around `points` with the area of a square of `side`: the way to it, and its size."""
    corner, extent = points.min(axis=0), np.ptp(points, axis=0) + 1
    zoom = side / np.sqrt(extent.prod())
    width, height = (max(int(length), 2) for length in extent * zoom)
    return np.diag([zoom, zoom, 1]) @ translation(*-corner), (width, height)


def distance(homography: np.ndarray, other: np.ndarray, ir_size: Size, vis_size: Size) -> float:
    """How far `other` lands from `homography`: visible pixels, averaged over the overlap."""
    points = overlap_points(homography, ir_size, vis_size)
    if not len(points):
        return np.inf
    moved = project(other @ np.linalg.inv(homography), points)
    return float(np.linalg.norm(moved - points, axis=1).mean())


def magnification(homography: np.ndarray, point: np.ndarray) -> float:
    """How much lengths grow around `point`."""
    depth = homography[2, :2] @ point + homography[2, 2]
    return float(np.sqrt(abs(np.linalg.det(homography) / depth**3)))


def keeps_frame_whole(homography: np.ndarray, size: Size) -> bool:
    """Whether the horizon of the mapping stays clear of the frame."""
    depths = grid_points(size) @ homography[2, :2] + homography[2, 2]
    return bool(depths.min() * depths.max() > 0)


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Resize without aliasing. Exact halving is several times faster than a general area mean."""
    width, height = size_of(image)
    while width >= 2 * size[0] and height >= 2 * size[1]:
        width, height = (width + 1) // 2, (height + 1) // 2
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
    if (width, height) == size:
        return image
    method = cv2.INTER_AREA if 1.3 < width / size[0] < 1.85 else cv2.INTER_LINEAR
    return cv2.resize(image, size, interpolation=method)
