"""How likely a match is to be right, from measures that mean the same for any phrase."""

import math

import numpy as np

from kouling.decoder.search import Match
from kouling_models.arrays import Floats
from kouling_models.bundle import Bundle
from kouling_models.graph import BACKGROUND, CERTAIN, PAUSE

MEASURES = (
    "bias",
    "mean state gap",
    "worst unit's state gap",
    "summed state gap",
    "worst unit fit",
    "mean unit fit",
    "mean tone fit",
    "worst tone fit",
    "log of the units",
)
_LEAST_PROBABILITY = 1e-3


def measures(bundle: Bundle, match: Match) -> Floats:
    """The MEASURES of a match. Fits are log probabilities and gaps are scores; 0 is perfect."""
    graph = bundle.graph
    frames = np.flatnonzero(graph.unit[match.places] != PAUSE)
    places, evidence = match.places[frames], match.evidence
    units = graph.unit[places]
    lengths = np.bincount(units)

    def by_unit(values: Floats) -> Floats:
        return np.bincount(units, values) / lengths

    gaps = evidence[frames, graph.score_column[places]] + evidence[frames, BACKGROUND]
    gaps = -np.sqrt(np.maximum(-by_unit(gaps), 0) * 0.03 / bundle.timing.frame_seconds)
    fits = np.log(by_unit(evidence[frames, graph.unit_column[places]]) + _LEAST_PROBABILITY)
    toned = graph.tone_column[places] != CERTAIN
    heard = np.bincount(units, toned * evidence[frames, graph.tone_column[places]]) + 1e-9
    tones = np.log(heard / (np.bincount(units, toned) + 1e-9) + _LEAST_PROBABILITY)
    mean_tone = tones.sum() / max(len(np.unique(units[toned])), 1)
    pooled = [gaps.mean(), gaps.min(), gaps.sum(), fits.min(), fits.mean(), mean_tone, tones.min()]
    return np.array([1, *pooled, math.log(len(lengths))])


def log_odds(bundle: Bundle, match: Match) -> float:
    return float(bundle.confidence_weights @ measures(bundle, match))


def probability(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)
