"""The sound of many clips as one unbroken signal, placed to the sample."""

import logging
from collections.abc import Iterator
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
    for sound in _decoded(piece, layout, rate):
        at = round(((sound.time or 0) - piece.start) * rate)
        if expected is not None and abs(at - expected) < _JITTER_SECONDS * rate:
            at = expected
        expected = at + sound.samples
        if at >= last:
            return
        if expected > first:
            samples = sound.to_ndarray()[:, max(first - at, 0) : round(min(last, expected)) - at]
            yield max(at, first), samples


def _decoded(piece: TrackPiece, layout: str, rate: int) -> Iterator[av.AudioFrame]:
    resampler = av.AudioResampler("fltp", layout, rate)
    try:
        with open_media(piece.path) as container:
            stream = container.streams[piece.index]
            assert isinstance(stream, AudioStream)
            for packet in container.demux(stream):
                try:
                    sounds = stream.decode(packet)
                except av.FFmpegError:
                    continue  # a damaged packet is a moment of silence
                for sound in sounds:
                    yield from resampler.resample(sound)
            yield from resampler.resample(None)
    except (av.FFmpegError, ValueError):  # the resampler refuses a change of format
        logger.warning("The sound of %s is damaged, and ends early.", piece.path)
