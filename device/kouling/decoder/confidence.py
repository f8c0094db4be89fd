"""How likely a match is to be right, from measures that mean the same for any phrase."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kouling.decoder.history import LEAD_IN_SECONDS, Excerpt
from kouling.decoder.rivals import Rivals
from kouling.decoder.search import WIDEST_MARGIN, Match
from kouling_models.arrays import Floats, Ints
from kouling_models.formats.confidence import (
    ANOTHER_WORD,
    MEASURES,
    PASS_MEASURES,
    RIVAL_MEASURES,
    SHORT,
)
from kouling_models.formats.graph import CERTAIN, ENGLISH_SHARE, FILLER, Graph
from kouling_models.front_end.features import HOP

DROWNED = (0.7, 0.95)  # in the measure of noise: from 9 dB above the sound around, to 1.5
_LEAST_PROBABILITY = 1e-3
_CLEAN_DB = 30.0
_SLIGHT_GAIN = 8.0  # in score; larger gains count by their logarithm
_SHORT_UNITS = 4  # two syllables; in more, one poor unit tells less


def measures(
    graph: Graph,
    passes: Sequence[Floats],
    states: Ints,
    frame_seconds: float,
    *,
    noise: float = 0.0,
    margin: float = WIDEST_MARGIN,
) -> Floats:
    """The MEASURES of a path through `states`, one for each row of each pass's frame scores.

    Its crowding and its rivals are left at zero.
    """
    entered = np.diff(states, prepend=-1) != 0
    frames = np.flatnonzero(~graph.is_pause[states])
    states, entered = states[frames], entered[frames]
    starts = np.flatnonzero(entered & graph.begins_unit[states])
    lengths, toned = np.diff(starts, append=len(states)), graph.tone_column[states] != CERTAIN
    count, toned_lengths = len(starts), np.add.reduceat(toned * 1, starts)
    columns = np.stack(
        [graph.score_column[states], graph.unit_column[states], graph.tone_column[states]]
    )
    english = np.count_nonzero(graph.is_english[states[starts]]) / count
    fits = [[0.0] * len(PASS_MEASURES)] * 2
    for number, scores in enumerate(passes):
        values = scores[frames, columns]
        values[0] += scores[frames, FILLER]
        values[2] *= toned
        sums = np.add.reduceat(values, starts, axis=1)
        gops = -np.sqrt(np.maximum(-sums[0] / lengths, 0) * 0.03 / frame_seconds)
        units = np.log(sums[1] / lengths + _LEAST_PROBABILITY)
        tones = np.log((sums[2] + 1e-9) / (toned_lengths + 1e-9) + _LEAST_PROBABILITY)
        total, worst, syllables = gops.sum(), gops.min(), np.count_nonzero(toned_lengths)
        fits[number] = [
            *(total / count, worst, total, units.min(), units.sum() / count),
            *(tones.sum() / max(syllables, 1), tones.min()),
            units @ (toned_lengths == 0) / max(count - syllables, 1),
            -worst * worst * _SHORT_UNITS / max(count, _SHORT_UNITS),
            _own_language(graph, scores, frames, states),
        ]
    duration = math.log(min(len(states) * frame_seconds / count, 0.3) / 0.3)
    toneless = max(1 - 2 * np.count_nonzero(toned_lengths) / count, 0)
    closeness = math.exp(-margin / 4) - math.exp(-WIDEST_MARGIN / 4)
    context = [duration, toneless, english, noise, -closeness]
    values = [1, math.log(count), *fits[0], *fits[1], *context]
    return np.array(values + [0] * (len(MEASURES) - len(values)), float)


@lru_cache(8)  # several rules may ask about one match
def measures_in(
    excerpt: Excerpt,
    match: Match,
    span: tuple[int, int] | None = None,
    margin: float = WIDEST_MARGIN,
) -> Floats:
    """Of the match, or of the frames in `span`. Copy the result before changing it."""
    start, end = span or match.span
    states, noise = (
        match.states[start - match.start : end - match.start],
        max(noise_beside(excerpt, match)),
    )
    passes, seconds = excerpt.between(start, end), excerpt.timing.frame_seconds
    return measures(match.graph, passes, states, seconds, noise=noise, margin=margin)


def with_rivals(values: Floats, excerpt: Excerpt, match: Match, room: tuple[int, int]) -> Floats:
    """`values` with the match's rivals measured, which may reach into `room`."""
    if not len(match.graph.free_columns):
        return values
    reach, seconds = excerpt.timing.frames(LEAD_IN_SECONDS), excerpt.timing.frame_seconds
    passes = excerpt.between(max(room[0], match.start - reach), min(room[1], match.end + reach))
    rivals, values = Rivals(match.graph, passes, match.states, seconds), values.copy()
    gains = rivals.gains().ravel()
    values[MEASURES.index(RIVAL_MEASURES[0]) :][: len(gains)] = np.arcsinh(gains / _SLIGHT_GAIN)
    if excerpt.vocabulary and (gain := rivals.gain_of_a_word(excerpt.vocabulary)) is not None:
        values[[MEASURES.index(ANOTHER_WORD), SHORT]] = math.asinh(gain / _SLIGHT_GAIN), 1
    return values


def probability(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)


def _own_language(graph: Graph, scores: Floats, frames: Ints, states: Ints) -> float:
    if not len(graph.free_columns):
        return 0.0
    english = scores[frames, graph.free_columns[ENGLISH_SHARE]]
    own = np.where(graph.is_english[states], english, 1 - english)
    return -(math.log(max(own.sum() / len(own), 0.1)) ** 2)


@lru_cache(8)
def noise_beside(excerpt: Excerpt, match: Match) -> list[float]:
    """Before the match and after it: from 0 in quiet, to 1 when the sound is as loud as it."""
    start, end = ((at - excerpt.start) * excerpt.timing.stride * HOP for at in match.span)

    def power(part: Floats) -> float:
        return float(np.square(part).sum()) / (len(part) or 1) + 1e-12

    sound = np.diff(excerpt.samples[max(start - 2400, 0) : end + 1600])
    start, end = min(start, 2400), end - max(start - 2400, 0)
    own, sides = power(sound[start:end]), (sound[: max(start - 480, 0)], sound[end + 480 :])
    return [min(max(1 - 10 * math.log10(own / power(side)) / _CLEAN_DB, 0), 1) for side in sides]
