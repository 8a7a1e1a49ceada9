"""Synthetic clips and images whose right answers are known, and ways to read results back."""

from fractions import Fraction

import av
import cv2
import numpy as np

from streamfuse.capture import Source, open_source
from streamfuse.frame import Frame
from streamfuse.sinks import Sink
from testbed.pictures import texture

WIDTH, HEIGHT = 64, 48
AUDIO_RATE = 48_000


def colour_texture(seed=0, width=WIDTH, height=HEIGHT):
    return np.dstack([texture(3 * seed + channel, width, height) for channel in range(3)])


def textures(count, seed=0, width=WIDTH, height=HEIGHT):
    """A texture that drifts by a pixel a frame."""
    first = texture(seed, width, height)
    return [np.roll(first, index, axis=1) for index in range(count)]


def flat(level, width=WIDTH, height=HEIGHT):
    """A picture of one grey level or one RGB colour."""
    return np.full((height, width, *np.shape(level)), level, np.uint8)


def write_image(path, image):
    """Write grey or RGB in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    path.write_bytes(cv2.imencode(path.suffix, stored)[1].tobytes())
    return path


def write_folder(path, images):
    for index, image in enumerate(images):
        write_image(path / f"{index}.png", image)
    return path


def write_clip(
    path,
    images,
    *,
    fps=30,
    times=None,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    container_options=None,
    audio=None,
    audio_start=0.0,
    beep_at=0.5,
    configure=None,
):
    """Encode grey or RGB arrays, or av.VideoFrames, at `times` or else at a steady rate.

    `audio` names the codec of a stream 0 that is silent but for a beep at `beep_at`, on the file's
    clock. `configure` is called with the video stream before it opens.
    """
    pictures = [_picture(image, pix_fmt) for image in images]
    tick = Fraction(1, 90_000) if times else 1 / Fraction(fps)
    times = times or [index / fps for index in range(len(pictures))]
    if options is None:
        options = {"crf": "10", "preset": "veryfast"} if codec == "libx264" else {}
    with av.open(f"file:{path}", "w", container_options=container_options or {}) as container:
        sound = container.add_stream(audio, AUDIO_RATE, layout="mono") if audio else None
        stream = container.add_stream(codec, Fraction(fps), options, time_base=tick)
        stream.codec_context.width = pictures[0].width
        stream.codec_context.height = pictures[0].height
        stream.codec_context.pix_fmt = pix_fmt
        if configure:
            configure(stream)
        if sound:
            _write_beep(container, sound, audio_start, times[-1] + 1 / fps, beep_at)
        for picture, time in zip(pictures, times, strict=True):
            picture.pts, picture.time_base = round(time / tick), tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def _picture(image, pix_fmt):
    if isinstance(image, av.VideoFrame):
        return image
    if pix_fmt.startswith("gray"):
        return av.VideoFrame.from_ndarray(image, pix_fmt)
    rgb = image if image.ndim == 3 else np.dstack([image] * 3)
    return av.VideoFrame.from_ndarray(rgb, "rgb24")


def _write_beep(container, stream, start, end, beep_at):
    time = np.arange(round(start * AUDIO_RATE), round(end * AUDIO_RATE)) / AUDIO_RATE
    wave = 20_000 * np.sin(2000 * np.pi * time) * ((time >= beep_at) & (time < beep_at + 0.1))
    for offset in range(0, len(wave), 960):
        samples = wave[None, offset : offset + 960].astype(np.int16)
        sound = av.AudioFrame.from_ndarray(samples, "s16", "mono")
        sound.sample_rate, sound.time_base = AUDIO_RATE, Fraction(1, AUDIO_RATE)
        sound.pts = round(start * AUDIO_RATE) + offset
        container.mux(stream.encode(sound))
    container.mux(stream.encode(None))


def read_frames(path):
    return list(open_source(path).frames())


def beep_time(path):
    """Seconds from the first picture to the beep, and the sound's codec."""
    with av.open(f"file:{path}") as container:
        start = next(container.decode(video=0)).time
    with av.open(f"file:{path}") as container:
        codec = container.streams.audio[0].codec_context.codec.canonical_name
        for sound in container.decode(audio=0):
            samples = sound.to_ndarray()[0]
            loud = np.abs(samples) > (0.2 if samples.dtype.kind == "f" else 6000)
            if loud.any():
                return sound.time + loud.argmax() / sound.rate - start, codec
    raise AssertionError(f"{path} has no beep")


def cut_off(path, share=0.6):
    """Lose the end of a file, as a power cut does."""
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path


class ArraySource(Source):
    """Any iterable of grey or RGB arrays, at a steady rate."""

    def __init__(self, images, fps=30):
        self.images, self.fps = images, fps

    def frames(self):
        for index, image in enumerate(self.images):
            yield Frame.from_array(image, index / self.fps)


class ListSink(Sink):
    def __init__(self):
        self.frames, self.finished = [], None

    def write(self, frame):
        self.frames.append(frame)

    def close(self, *, finished):
        self.finished = finished
