"""Endpoint detection by energy, for recordings that no model has aligned yet."""

import numpy as np
from scipy.ndimage import binary_closing, binary_opening, uniform_filter1d

from kouling_models.arrays import Bools, Floats, Samples
from kouling_models.front_end import HOP

_QUIETEST_SPEECH_DB = -85.0
_LEAST_RISE_DB = 6.0  # above the background, for a recording to hold speech at all
_SPEECH_RANGE_DB = 32.0  # below the loudest frames


def frame_levels(samples: Samples) -> Floats:
    """Each 10 ms hop's power in dB of full scale, without any DC offset."""
    hops = np.pad(samples, (0, -len(samples) % HOP), "edge").reshape(-1, HOP)
    return np.asarray(10 * np.log10(np.maximum(uniform_filter1d(hops.var(axis=1), 3), 1e-12)))


def speech_frames(samples: Samples) -> Bools:
    """Which hops hold speech. Gaps under 120 ms count as speech, and clicks do not."""
    if len(samples) == 0:
        return np.zeros(0, bool)
    levels = frame_levels(samples)
    floor, peak = np.percentile(levels, [8, 97])
    if peak < _QUIETEST_SPEECH_DB or peak - floor < _LEAST_RISE_DB:
        return np.zeros(len(levels), bool)
    # Digital silence at the start of a recording says nothing of its background.
    audible = levels[levels > -110]
    floor = min(float(np.percentile(audible, 8)), peak - _LEAST_RISE_DB)
    threshold = max(floor + 0.35 * (peak - floor), peak - _SPEECH_RANGE_DB)
    loud = binary_opening(np.pad(levels > threshold, 12), np.ones(6, bool))
    return np.asarray(binary_closing(loud, np.ones(12, bool))[12:-12])
