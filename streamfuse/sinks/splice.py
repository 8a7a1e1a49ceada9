"""Decoding sound, and joining that of many clips into one signal, placed to the sample."""

import logging
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import numpy as np
from av.audio.stream import AudioStream

from streamfuse.capture.source import AudioTrack, TrackPiece
from streamfuse.media import open_media

logger = logging.getLogger("streamfuse")

_BLOCK = 4096
_JITTER_SECONDS = 0.02
"""Timestamps may be this far from the count of samples before the sound is moved to fit them."""


def spliced(track: AudioTrack, layout: str, rate: int) -> Iterator[av.AudioFrame]:
    """The pieces at their times from 0, with silence between them and without end after them."""
    silence = np.zeros((av.AudioLayout(layout).nb_channels, _BLOCK), np.float32)
    position = 0

    def frame(samples: np.ndarray) -> av.AudioFrame:
        nonlocal position
        sound = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", layout)
        sound.sample_rate, sound.time_base, sound.pts = rate, Fraction(1, rate), position
        position += sound.samples
        return sound

    for piece in track:
        for at, samples in _within(piece, layout, rate):
            while position < at:
                yield frame(silence[:, : at - position])
            if position - at < samples.shape[1]:
                yield frame(samples[:, position - at :])
    while True:
        yield frame(silence)


def _within(piece: TrackPiece, layout: str, rate: int) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks of samples, each with the place of its first one in the output."""
    first, last = round(piece.since * rate), piece.until * rate
    expected = None
    for sound in _sound_of(piece, layout, rate):
        at = round(((sound.time or 0) - piece.start) * rate)
        if expected is not None and abs(at - expected) < _JITTER_SECONDS * rate:
            at = expected
        expected = at + sound.samples
        if at >= last:
            return
        if expected > first:
            samples = sound.to_ndarray()[:, max(first - at, 0) : round(min(last, expected)) - at]
            yield max(at, first), samples


def _sound_of(piece: TrackPiece, layout: str, rate: int) -> Iterator[av.AudioFrame]:
    try:
        with open_media(piece.path) as container:
            stream = container.streams[piece.index]
            assert isinstance(stream, AudioStream)
            yield from decoded(stream, container.demux(stream), layout, rate)
    except av.FFmpegError:
        logger.warning("The sound of %s is damaged, and ends early.", piece.path)


def decoded(
    stream: AudioStream,
    packets: Iterable[av.Packet],
    layout: str,
    rate: int,
    since: float = -math.inf,
) -> Iterator[av.AudioFrame]:
    """The sound from the timestamp `since` on, as planar floats in one layout and rate."""
    resampler, form = av.AudioResampler("fltp", layout, rate), None
    for packet in packets:
        try:
            sounds = stream.decode(packet)
        except av.FFmpegError:
            continue  # a damaged packet is a moment of silence
        for sound in (each for each in sounds if (each.pts or 0) >= since):
            before, form = form, (sound.format.name, sound.layout.name, sound.rate)
            if before not in (None, form):  # broadcasts change it
                resampler = av.AudioResampler("fltp", layout, rate)
            yield from resampler.resample(sound)
    yield from resampler.resample(None)
