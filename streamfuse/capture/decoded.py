"""From a decoder's pictures to frames: upright, progressive, square and of known colour."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorRange, VideoReformatter

from streamfuse.capture.hdr import HLG, PQ, tone_mapped
from streamfuse.frame import Frame, Matrix, reduce_depth
from streamfuse.media import plane_array

# H.273 matrix coefficients. FCC (4) is within a level of BT.601, and SMPTE 240M (7) of BT.709.
_MATRICES: dict[int, Matrix] = {
    1: "bt709", 4: "bt601", 5: "bt601", 6: "bt601", 7: "bt709", 9: "bt2020", 10: "bt2020"
}  # fmt: skip


def deinterlaced(pictures: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One progressive picture for each picture. The filter starts at the first interlaced one."""
    for _, alike in groupby(pictures, lambda each: (each.width, each.height, each.format.name)):
        for picture in alike:
            if picture.interlaced_frame:
                yield from _through_deinterlacer(picture, alike)  # noqa: B031 (takes the rest)
                break
            yield picture


def _through_deinterlacer(
    first: av.VideoFrame, rest: Iterable[av.VideoFrame]
) -> Iterator[av.VideoFrame]:
    graph = Graph()
    buffer = graph.add_buffer(
        width=first.width, height=first.height, format=first.format, time_base=first.time_base
    )
    deinterlacer = graph.add("bwdif", "mode=send_frame:deint=interlaced")
    graph.link_nodes(buffer, deinterlacer, graph.add("buffersink")).configure()
    for picture in chain([first], rest, [None]):
        graph.vpush(picture)
        try:
            while True:
                yield graph.vpull()
        except (BlockingIOError, EOFError):
            continue


class FrameMaker:
    """Wraps one stream's pictures as frames, with no copy where they are planar and upright."""

    def __init__(self, pixel_aspect: float = 1.0) -> None:
        self._pixel_aspect = pixel_aspect
        self._reformatter = VideoReformatter()

    def __call__(self, picture: av.VideoFrame, time: float) -> Frame:
        frame = self._planes(picture, time)
        if self._pixel_aspect != 1:
            frame = frame.resize(2 * round(frame.width * self._pixel_aspect / 2), frame.height)
        return _upright(frame, picture)

    def _planes(self, picture: av.VideoFrame, time: float) -> Frame:
        layout = picture.format
        depth = layout.components[0].bits
        if layout.is_rgb or layout.has_palette or layout.is_bayer:
            rgb = self._reformatter.reformat(picture, format="rgb48le" if depth > 8 else "rgb24")
            return Frame.from_array(rgb.to_ndarray(), time)
        is_grey = len(layout.components) < 3
        full_range = picture.color_range == ColorRange.JPEG or (
            picture.color_range == ColorRange.UNSPECIFIED and (is_grey or "yuvj" in layout.name)
        )
        planar = self._planar(picture, is_grey)
        depth = planar.format.components[0].bits
        luma, *colour = (
            plane_array(plane, np.uint16 if depth > 8 else np.uint8) for plane in planar.planes
        )
        is_hd = picture.width >= 1280 or picture.height > 576
        frame = Frame(
            time,
            luma,
            None if is_grey else (reduce_depth(colour[0], depth), reduce_depth(colour[1], depth)),
            full_range=full_range,
            matrix=_MATRICES.get(picture.colorspace, "bt709" if is_hd else "bt601"),
            depth=depth if depth > 8 else 16,
            primaries=picture.color_primaries,
            transfer=picture.color_trc,
        )
        is_hdr = frame.transfer in (HLG, PQ) and not is_grey
        return tone_mapped(frame, (colour[0], colour[1])) if is_hdr else frame

    def _planar(self, picture: av.VideoFrame, is_grey: bool) -> av.VideoFrame:
        """Unpack into one little-endian plane per component, keeping the values."""
        layout = picture.format
        depth = layout.components[0].bits
        bits = "" if depth <= 8 else f"{depth if depth in (9, 10, 12, 14) else 16}le"
        if is_grey:
            name = f"gray{bits}"
        else:
            halved = (layout.chroma_width(4) < 4, layout.chroma_height(4) < 4)
            sampling = {(True, True): "420", (True, False): "422"}.get(halved, "444")
            name = f"{'yuvj' if 'yuvj' in layout.name else 'yuv'}{sampling}p{bits}"
        if name != layout.name:
            return self._reformatter.reformat(picture, format=name)
        if picture.planes[0].line_size < 0:  # stored bottom row first
            picture.make_writable()
        return picture


def _upright(frame: Frame, picture: av.VideoFrame) -> Frame:
    """Apply the quarter turns and mirroring of the display matrix, as players do."""
    tag = picture.side_data.get("DISPLAYMATRIX")
    if tag is None:
        return frame
    # The stored pixel (x, y) is shown at (a·x + c·y, b·x + d·y).
    a, b, _, c, d = np.frombuffer(bytes(tag), np.int32)[:5].tolist()
    sideways = abs(b) > abs(a)
    across, down = (c, b) if sideways else (a, d)

    def turn(plane: np.ndarray) -> np.ndarray:
        plane = cv2.transpose(plane) if sideways else plane
        plane = cv2.flip(plane, 1) if across < 0 else plane
        return cv2.flip(plane, 0) if down < 0 else plane

    chroma = None if frame.chroma is None else (turn(frame.chroma[0]), turn(frame.chroma[1]))
    return replace(frame, luma=turn(frame.luma), chroma=chroma)
