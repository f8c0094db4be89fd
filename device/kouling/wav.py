"""Saving a recording."""

import io
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from kouling_models.arrays import Samples
from kouling_models.audio import SAMPLE_RATE
from kouling_models.files import write_atomic


def to_int16(samples: Samples) -> NDArray[np.int16]:
    return np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)


def write_wav(path: Path, samples: Samples) -> None:
    encoded = io.BytesIO()
    soundfile.write(encoded, to_int16(samples), SAMPLE_RATE, format="WAV")
    write_atomic(path, encoded.getvalue())
