"""Allowing for microphones that a small corpus does not have."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kouling_host.features.cache import FeatureCache
from kouling_host.training.hmms import Aligned, Hmms, sample_of

_SPREAD = 1.2  # of a new microphone's offset, in deviations of the corpus's own cepstra
ENOUGH_SPEAKERS = 100  # to bring that variety themselves


def for_other_microphones(hmms: Hmms, data: Sequence[Aligned], cache: FeatureCache) -> Hmms:
    """Widen the static cepstra, which a microphone shifts. It leaves their differences alone."""
    speakers = len({item.utterance.clip.speaker for item in data})
    spread = _SPREAD * max(1 - speakers / ENOUGH_SPEAKERS, 0)
    sample = [cache.features(item.utterance.clip) for item in sample_of(data)]
    colour = slice(1, cache.front_end.cosines.shape[1])
    variances = hmms.mixtures.variances.copy()
    variances[:, colour] += spread**2 * np.concatenate(sample)[:, colour].var(axis=0)
    return replace(hmms, mixtures=replace(hmms.mixtures, variances=variances))
