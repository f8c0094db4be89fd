"""Reading audio files as 8 kHz mono."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kouling_models.arrays import Floats, Samples
from kouling_models.audio_file import Span, decode, open_audio
from kouling_models.errors import KoulingError

SAMPLE_RATE = 8000
MAX_CLIP_SECONDS = 3600
_DEAD_CHANNEL_POWER = 0.01  # relative to the loudest channel
_INVERTED_CORRELATION = -0.5


def read_audio(path: Path, span: Span | None = None) -> Samples:
    """The whole file, or `span` of it, mono at `SAMPLE_RATE`."""
    samples = np.concatenate(list(_stream(path, span, MAX_CLIP_SECONDS)))
    if not len(samples):
        raise KoulingError(f"{path} holds no audio")
    return samples


def stream_audio(path: Path) -> Iterator[Samples]:
    """The samples of `read_audio` in blocks, for a file or named pipe of any length."""
    return (block for block in _stream(path, None, np.inf) if len(block))


def resampler_from(rate: int) -> Any:
    """A soxr stream to `SAMPLE_RATE`, or None at that rate, which spares the robot the library."""
    if rate == SAMPLE_RATE:
        return None
    import soxr

    return soxr.ResampleStream(rate, SAMPLE_RATE, 1)


def channel_weights(blocks: Iterable[Floats]) -> Floats:
    """Weights that average the live channels, turning back any that is wired in reverse.

    Each block has shape (frames, channels); the result has shape (channels,).
    """
    scatter = np.zeros((1, 1))
    for block in blocks:
        centred = block - block.mean(axis=0, dtype=np.float64)
        scatter = scatter + centred.T @ centred
    power = np.diag(scatter)
    loudest = power.argmax()
    live = power >= _DEAD_CHANNEL_POWER * power[loudest]
    inverted = scatter[loudest] < _INVERTED_CORRELATION * np.sqrt(power * power[loudest])
    return (np.where(inverted, -1, 1) * live / live.sum()).astype(np.float32)


def _stream(path: Path, span: Span | None, max_seconds: float) -> Iterator[Samples]:
    with open_audio(path) as audio:
        rate = audio.samplerate
        weights: Floats = np.full(audio.channels, 1 / audio.channels, np.float32)
        if audio.channels > 1 and not audio.is_pipe:
            with open_audio(path) as preview:
                weights = channel_weights(decode(preview, path, span, max_seconds))
        mono: Iterator[Floats] = (
            block @ weights for block in decode(audio, path, span, max_seconds)
        )
        if (resampler := resampler_from(rate)) is None:
            yield from mono
        else:
            yield from map(resampler.resample_chunk, mono)
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
