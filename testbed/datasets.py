"""Finds and loads the outside data that the scripts measure on.

It lies in ../shared beside the checkout, or in the folder named by $STREAMFUSE_SHARED.
"""

import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

SHARED = Path(os.environ.get("STREAMFUSE_SHARED", Path(__file__).resolve().parents[2] / "shared"))


class Pair(NamedTuple):
    name: str
    ir: np.ndarray
    vis: np.ndarray


def shared_path(*parts: str) -> Path:
    """A file or folder under the data's root. Ends the script with a message if it is absent."""
    path = SHARED.joinpath(*parts)
    if not path.exists():
        sys.exit(
            f"This script needs {path}, which does not exist. Put the data in ../shared beside "
            "the checkout, or set STREAMFUSE_SHARED to its folder."
        )
    return path


def still_pairs(dataset: str, *, colour: bool = False) -> list[Pair]:
    """The pairs of a set such as "tno21_256" or "vifb": grey uint8, or with `vis` in RGB.

    Where a set's folders are `a` and `b`, they stand for `ir` and `vis`.
    """
    pairs = []
    sides = ("a", "b") if shared_path("data", dataset).joinpath("a").is_dir() else ("ir", "vis")
    for path in sorted(shared_path("data", dataset, sides[0]).iterdir()):
        ir, vis = (_read(shared_path("data", dataset, side, path.name)) for side in sides)
        pairs.append(Pair(path.stem, *_convert(ir, vis, colour)))
    return pairs


def clip_names() -> list[str]:
    """The names of the M3SVD clips."""
    return sorted(path.stem for path in shared_path("data", "m3svd", "ir").glob("*.mp4"))


def clip_frames(
    name: str, count: int | None = None, *, colour: bool = False
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The first `count` (ir, vis) frames of an M3SVD clip, in the form of `still_pairs`."""
    ir, vis = (_decode(shared_path("data", "m3svd", side, f"{name}.mp4")) for side in ("ir", "vis"))
    for ir_frame, vis_frame in islice(zip(ir, vis, strict=False), count):
        yield _convert(ir_frame, vis_frame, colour)


def _read(path: Path) -> np.ndarray:
    image = cv2.imread(str(path))
    if image is None:
        sys.exit(f"{path} is not an image. Copy the data again.")
    return image


def _decode(path: Path) -> Iterator[np.ndarray]:
    with av.open(path) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="bgr24")


def _convert(ir: np.ndarray, vis: np.ndarray, colour: bool) -> tuple[np.ndarray, np.ndarray]:
    visible = cv2.cvtColor(vis, cv2.COLOR_BGR2RGB if colour else cv2.COLOR_BGR2GRAY)
    return cv2.cvtColor(ir, cv2.COLOR_BGR2GRAY), visible
