"""The robot's evidence and search, for frames that are already computed.

Adaptation tries many models on the same few clips, and compiling a scorer for each would take
longer than all the rest. A test holds this to the exported scorer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numba
import numpy as np
from scipy.special import expit, softmax

from kouling.decoder.confidence import log_odds
from kouling.decoder.search import DEAD, Match
from kouling_host.acoustic.inventory import SILENCE_STATE
from kouling_host.acoustic.model import Model
from kouling_host.acoustic.network import TONES
from kouling_host.adaptation import takes
from kouling_host.export.loudness import loud_speech_of_clip
from kouling_host.export.phrases import Phrase
from kouling_host.export.scorer import log_priors
from kouling_host.export.scoring import scoring_for, thresholds_for, timing_for
from kouling_host.export.search_graph import compile_graph
from kouling_models.arrays import Bools, Floats, Ints
from kouling_models.bundle import Bundle
from kouling_models.commands import CommandSet
from kouling_models.graph import (
    BACKGROUND,
    CERTAIN,
    FIXED_COLUMNS,
    PAUSE,
    SPEECH,
    SPEECH_COMING,
    SPEECH_EARLIER,
)

_FIRST_SOUND = FIXED_COLUMNS + TONES


@dataclass(frozen=True, eq=False)
class Hearing:
    """Each phrase's best match in one clip."""

    evidence: Floats  # (T, columns)
    scores: Floats  # (phrases,)
    ends: Ints  # (phrases,)
    steps: Ints  # (T, places) how many places back each came from

    def match(self, bundle: Bundle, phrase: int) -> Match | None:
        """None if the clip is shorter than the phrase."""
        if self.scores[phrase] < DEAD / 2:
            return None
        first, place = bundle.graph.bounds[phrase], bundle.graph.bounds[phrase + 1] - 1
        places: list[int] = []
        end = int(self.ends[phrase])
        while place >= first:
            places.append(place)
            place -= int(self.steps[end - len(places), place])
        start, score = end - len(places), float(self.scores[phrase])
        return Match(phrase, score, start, end, np.array(places[::-1]), self.evidence[start:end])


class Ear:
    """Listens for `phrases` with `model`, or with any adapted form of it."""

    def __init__(self, model: Model, commands: CommandSet, phrases: Sequence[Phrase]) -> None:
        self._scoring = scoring_for(model)
        graph, columns = compile_graph(model, phrases, self._scoring)
        self._bundle = Bundle(
            commands,
            model.front_end,
            b"",
            columns.count,
            timing_for(model),
            graph,
            model.confidence_weights,
            thresholds_for(model),
        )
        self._columns = columns
        self._states = np.unique([SILENCE_STATE, *(s for x in columns.sounds for s in x.states)])
        self._sounds = _padded([np.searchsorted(self._states, x.states) for x in columns.sounds])
        self._tones = np.arange(1, TONES + 1)[:, None] == [x.tone for x in columns.sounds]
        self._classes = np.zeros((model.inventory.state_count, len(columns.classes)), np.float32)
        for number, states in enumerate(columns.classes):
            self._classes[list(states), number] = 1

    def bundle(self, model: Model) -> Bundle:
        """All that a decision needs, which is everything but the scorer."""
        return replace(self._bundle, confidence_weights=model.confidence_weights)

    def hear(
        self, model: Model, clips: Sequence[Floats], *, confidences: bool = True
    ) -> list[Hearing]:
        """`clips` are each a `fixed_part`. Without `confidences`, only scores are filled."""
        graph, scorer = self._bundle.graph, _GaussianScorer(model, self._scoring.prior_scale)
        chains = (graph.bounds, graph.unit == PAUSE, graph.log_stay, graph.log_leave)
        classes = self._classes[model.mixtures.owners] if confidences else None
        hearings = []
        for fixed in clips:
            evidence = self._evidence(model, scorer, fixed, classes)
            places = np.ascontiguousarray(evidence[:, graph.score_column])
            hearings.append(Hearing(evidence, *_search(places, *chains)))
        return hearings

    def log_odds(self, model: Model, hearing: Hearing, phrase: int) -> float:
        match = hearing.match(self._bundle, phrase)
        return log_odds(self.bundle(model), match) if match else -np.inf

    def _evidence(
        self, model: Model, scorer: "_GaussianScorer", fixed: Floats, classes: Floats | None
    ) -> Floats:
        scoring, bounds, size = self._scoring, model.mixtures.bounds, model.mixtures.means.shape[1]
        outputs = takes.outputs(model, fixed)
        gaussians = scorer.scores(outputs[:, :size])
        scores = _state_scores(gaussians, bounds, self._states) - gaussians.max(axis=1)[:, None]
        scores *= scoring.acoustic_scale
        evidence = np.zeros((len(outputs), self._columns.count), np.float32)
        evidence[:, BACKGROUND] = np.maximum(scores[:, SILENCE_STATE], -scoring.background_cost)
        evidence[:, CERTAIN] = 1
        sounds = scores[:, self._sounds].max(axis=2) - evidence[:, BACKGROUND, None]
        tones = outputs[:, size : size + TONES] if model.network else np.zeros((1, TONES))
        sounds += scoring.tone_weight * (tones - tones.max(axis=1)[:, None]) @ self._tones
        evidence[:, FIXED_COLUMNS:_FIRST_SOUND] = softmax(tones, axis=1)
        first_class = _FIRST_SOUND + len(self._sounds)
        evidence[:, _FIRST_SOUND:first_class] = sounds
        if classes is not None:
            shares = _softmax_in_place(gaussians, scorer.priors, scoring.posterior_scale)
            evidence[:, first_class:] = shares @ classes
            speech = 1 - shares[:, : bounds[SILENCE_STATE + 1]].sum(axis=1)
            if model.network:
                columns = [speech, *expit(outputs[:, size + TONES :]).T]
            else:
                now, earlier = loud_speech_of_clip(model.front_end, fixed, speech)
                columns = [now, now, earlier]
            evidence[:, [SPEECH, SPEECH_COMING, SPEECH_EARLIER]] = np.column_stack(columns)
        return evidence


class _GaussianScorer:
    def __init__(self, model: Model, prior_scale: float) -> None:
        mixtures = model.mixtures
        self._centre, self._is_unit = mixtures.means.mean(axis=0), model.network is not None
        means, precisions = mixtures.means - self._centre, 1 / mixtures.variances
        self.priors = (prior_scale * log_priors(model)[mixtures.owners]).astype(np.float32)
        offsets = mixtures.constants - 0.5 * (means * means * precisions).sum(axis=1) - self.priors
        squares = [] if self._is_unit else [-0.5 * precisions]
        self._matrix = np.column_stack([offsets, means * precisions, *squares]).astype(np.float32)

    def scores(self, frames: Floats) -> Floats:
        """(T, G) with priors divided out, but for a term that a frame's all have in common."""
        centred = frames - self._centre
        squares = [] if self._is_unit else [centred * centred]
        powers = np.column_stack([np.ones(len(frames)), centred, *squares]).astype(np.float32)
        return powers @ self._matrix.T


def _softmax_in_place(scores: Floats, offsets: Floats, scale: float) -> Floats:
    scores += offsets
    scores -= scores.max(axis=1)[:, None]
    scores *= scale
    # The floor keeps the exponentials out of the slow, denormal range.
    np.exp(np.maximum(scores, -60, out=scores), out=scores)
    scores /= scores.sum(axis=1)[:, None]
    return scores


def _padded(groups: Sequence[Ints]) -> Ints:
    size = max(map(len, groups))
    return np.stack([np.resize(group, size) for group in groups])


@numba.njit(cache=True, fastmath=True, nogil=True)
def _state_scores(gaussians: Floats, bounds: Ints, states: Ints) -> Floats:
    scores = np.empty((len(gaussians), len(states)), np.float32)
    for t in range(len(gaussians)):
        for i, state in enumerate(states):
            best, total = gaussians[t, bounds[state]], np.float32(0)
            for g in range(bounds[state], bounds[state + 1]):
                best = max(best, gaussians[t, g])
            for g in range(bounds[state], bounds[state + 1]):
                if gaussians[t, g] > best - 8:
                    total += np.exp(gaussians[t, g] - best)
            scores[t, i] = best + np.log(total)
    return scores


@numba.njit(cache=True, nogil=True)
def _search(
    emissions: Floats, bounds: Ints, is_pause: Bools, log_stay: Floats, log_leave: Floats
) -> tuple[Floats, Ints, Ints]:
    """What `search_clip` finds, for `emissions` (T, places)."""
    scores, steps = np.full(bounds[-1], DEAD), np.zeros(emissions.shape, np.int8)
    best, ends = np.full(len(bounds) - 1, 2 * DEAD), np.zeros(len(bounds) - 1, np.int64)
    for t in range(len(emissions)):
        for phrase in range(len(best)):
            first, last = bounds[phrase], bounds[phrase + 1] - 1
            for i in range(last, first - 1, -1):
                score = scores[i] + log_stay[i]
                for back in range(1, 3 if i > first and is_pause[i - 1] else 2):
                    arrival = scores[i - back] + log_leave[i - back] if i > first else 0.0
                    if arrival > score:
                        score, steps[t, i] = arrival, back
                scores[i] = score + emissions[t, i]
            if scores[last] > best[phrase]:
                best[phrase], ends[phrase] = scores[last], t + 1
    return best, ends, steps
