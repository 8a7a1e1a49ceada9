"""From frames to the packets of a video stream."""

from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from streamfuse.canvas import letterbox
from streamfuse.config.streams import OutputSettings
from streamfuse.frame import UNSPECIFIED, Frame
from streamfuse.media import MATRIX_CODES, plane_array
from streamfuse.sinks import nvenc

TICK = Fraction(1, 360_000)
"""Whole numbers of these make a frame at 9, 24, 25, 30 and 60 Hz and at the NTSC rates."""
_KEYFRAME_SECONDS = 4
_BT709 = 1
_PIXEL_FORMATS = {(2, 2): "yuv420p", (2, 1): "yuv422p", (1, 1): "yuv444p"}


class Encoder:
    """Adds a stream shaped like `first` to a container. Later frames are fitted to it.

    Lossy video is what every browser plays: H.264, 4:2:0, limited range and even sides.
    A `live` stream holds no frame back, and has a keyframe each second at any rate.
    """

    def __init__(
        self,
        container: OutputContainer,
        first: Frame,
        fps: float,
        settings: OutputSettings,
        threads: int | None = None,
        *,
        on_gpu: bool = False,
        live: bool = False,
    ) -> None:
        self._next_keyframe = 0.0 if live else float("inf")
        self._size = first.width, first.height
        self._full_range = settings.lossless and first.full_range
        self._interval = round(1 / (fps * TICK))
        self._last_pts = -1
        self._lead: int | None = None
        self._held: list[av.VideoFrame] = []
        self._is_mp4 = container.format.name in ("mp4", "mov")
        rate = Fraction(fps).limit_denominator(1001)
        is_ffv1 = settings.lossless and container.format.name == "matroska"
        if is_ffv1:
            self.stream = container.add_stream("ffv1", rate, {"level": "3"}, time_base=TICK)
        elif options := nvenc.nvenc_options(settings, self._size, on_gpu=on_gpu):
            self.stream = container.add_stream(nvenc.CODEC, rate, options, time_base=TICK)
        else:
            quality = {"qp": "0"} if settings.lossless else {"crf": str(settings.crf)}
            options = {"preset": settings.speed, **quality}
            options |= {"tune": "zerolatency", "forced-idr": "1"} if live else {}
            self.stream = container.add_stream("libx264", rate, options, time_base=TICK)
        codec = self.stream.codec_context
        codec.width, codec.height = (side if is_ffv1 else side + side % 2 for side in self._size)
        sampling = first.subsampling() if settings.lossless else (2, 2)
        self._pixel_format = _PIXEL_FORMATS.get(sampling, "yuv444p")
        if is_ffv1 and first.luma.dtype == np.uint16:  # raw thermal counts
            self._pixel_format = "gray16le"
        codec.pix_fmt = self._pixel_format
        codec.gop_size = 1 if is_ffv1 else max(round(_KEYFRAME_SECONDS * fps), 1)
        codec.thread_type = "SLICE" if live else "AUTO"
        codec.thread_count = threads or 0
        codec.color_range = ColorRange.JPEG if self._full_range else ColorRange.MPEG
        codec.colorspace = MATRIX_CODES[first.matrix]
        # Untagged video and images are in practice sRGB, whose primaries are BT.709's.
        codec.color_primaries = _BT709 if first.primaries in (0, UNSPECIFIED) else first.primaries
        codec.color_trc = _BT709 if first.transfer in (0, UNSPECIFIED) else first.transfer

    def encode(self, frame: Frame, *, keyframe: bool = False) -> list[av.Packet]:
        picture = self._picture(frame)
        picture.pts = self._last_pts = max(round(frame.time / TICK), self._last_pts + 1)
        picture.time_base = TICK
        if keyframe or frame.time >= self._next_keyframe:
            picture.pict_type, self._next_keyframe = PictureType.I, frame.time + 0.98
        self._held.append(picture)
        reorders = self._is_mp4 and self.stream.codec_context.has_b_frames
        return self._release(keep=2 if reorders else 0)

    def _picture(self, frame: Frame) -> av.VideoFrame:
        codec = self.stream.codec_context
        picture = av.VideoFrame(codec.width, codec.height, self._pixel_format)
        if self._pixel_format == "gray16le":
            plane_array(picture.planes[0], np.uint16)[:] = frame.luma
            return picture
        luma, cb, cr = (plane_array(plane) for plane in picture.planes)
        frame = letterbox(frame.to_range(full=self._full_range), *self._size)
        _fill(luma, frame.luma)
        across, down = round(codec.width / cb.shape[1]), round(codec.height / cb.shape[0])
        chroma = frame.chroma_at(-(-frame.width // across), -(-frame.height // down))
        _fill(cb, chroma[0])
        _fill(cr, chroma[1])
        return picture

    def flush(self) -> list[av.Packet]:
        # An MP4 ends where its last fragment does, so the last frame shown is stored last.
        for picture in self._held:
            picture.pict_type = PictureType.P
        packets = self._release(keep=0) + self._timed(self.stream.encode(None))
        if packets and self._is_mp4:
            catch_up(packets[-1], self._lead or 0)
        return packets

    def _release(self, keep: int) -> list[av.Packet]:
        packets = []
        while len(self._held) > keep:
            packets += self.stream.encode(self._held.pop(0))
        return self._timed(packets)

    def _timed(self, packets: list[av.Packet]) -> list[av.Packet]:
        """Give packets a duration, without which the last frame is not shown."""
        for packet in packets:
            packet.duration = self._interval
            if self._lead is None:
                self._lead = (packet.pts or 0) - (packet.dts or 0)
        return packets


def catch_up(last: av.Packet, lead: int) -> None:
    """Decode the last packet no further ahead than the first, which is `lead` ticks.

    An MP4 states its length in decoding time, which falls behind where the frame rate drops.
    """
    last.dts = max(last.dts or 0, (last.pts or 0) - lead)


def _fill(target: np.ndarray, plane: np.ndarray) -> None:
    """Copy a plane, and repeat its last row and column where the target was padded to even."""
    height, width = plane.shape
    target[:height, :width] = plane
    target[:height, width:] = plane[:, -1:]
    target[height:] = target[height - 1]
