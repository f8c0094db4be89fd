"""Reading audio files as 8 kHz mono."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

from kouling_models.arrays import Samples
from kouling_models.errors import KoulingError

SAMPLE_RATE = 8000


def read_audio(path: Path) -> Samples:
    """The whole file, mono at `SAMPLE_RATE`."""
    try:
        channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise KoulingError(f"cannot read {path}: {error.error_string}") from error
    samples = channels.mean(axis=1)
    return np.asarray(soxr.resample(samples, rate, SAMPLE_RATE) if rate != SAMPLE_RATE else samples)
