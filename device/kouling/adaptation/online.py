"""Adapting to the speaker and the microphone while listening.

The transform is an offset to the features: the part of feature-space MLLR that a few commands can
estimate. It is always measured on the features as they came, against fixed targets, so it cannot
feed on itself.
"""

import numpy as np

from kouling.decoder.decision import Verdict
from kouling.decoder.search import search_clip
from kouling.decoder.spotter import LONGEST_PHRASE_SECONDS
from kouling_models.arrays import Floats
from kouling_models.bundle import Bundle
from kouling_models.errors import KoulingError
from kouling_models.graph import PAUSE

SURE_LOG_ODDS = -0.8  # of a command to learn from, whatever the sensitivity
_PRIOR_COMMANDS = 3.0  # that hold the offset at zero
_MEMORY_COMMANDS = 20.0
_LARGEST_OFFSET = 1.0  # for each feature, in standard deviations within a sound
_LARGEST_PULL = 2.0  # likewise, of one command


class OnlineAdapter:
    """Learns only from commands that were accepted with confidence, and forgets the oldest."""

    offset: Floats  # (F,) added to every frame of features
    commands_learnt: int
    _pull: Floats
    _weight: float

    def __init__(self, bundle: Bundle) -> None:
        if bundle.feature_targets is None:
            raise KoulingError(
                "this bundle cannot adapt, because its model had no speaker space; "
                "train and export again"
            )
        self._bundle, self._targets = bundle, bundle.feature_targets
        self._deviations = np.sqrt(self._targets[bundle.graph.score_column, 1].mean(axis=0))
        self._history = 2 * bundle.timing.frames(LONGEST_PHRASE_SECONDS)
        shape = (self._history * bundle.timing.stride, bundle.front_end.dimension)
        self._features = np.zeros(shape, np.float32)
        self._evidence = np.zeros((self._history, bundle.columns), np.float32)
        self._forget()
        self.start_stream()

    def reset(self) -> None:
        """Go back to the bundle as exported. Safe to call from a signal handler or a thread."""
        self._must_forget = True

    def start_stream(self) -> None:
        """Frames count from zero again. What was learnt stays."""
        self._features_seen = self._frames_seen = 0

    def transform(self, features: Floats) -> Floats:
        if self._must_forget:
            self._forget()
        self._features_seen = _append(self._features, self._features_seen, features)
        return features + self.offset

    def remember(self, evidence: Floats) -> None:
        self._frames_seen = _append(self._evidence, self._frames_seen, evidence)

    def learn(self, verdict: Verdict) -> None:
        bundle, graph = self._bundle, self._bundle.graph
        is_sure = verdict.log_odds >= SURE_LOG_ODDS
        is_kept = self._frames_seen - verdict.start < self._history - bundle.timing.lookahead
        if verdict.command is None or not is_sure or not is_kept:
            return
        evidence = self._evidence[np.arange(verdict.start, verdict.end) % self._history]
        search, scores, ends = search_clip(graph, evidence)
        own = np.flatnonzero(graph.command == bundle.commands.commands.index(verdict.command))
        phrase = int(own[scores[own].argmax()])
        if match := search.trace(phrase, float(scores[phrase]), int(ends[phrase])):
            places = np.repeat(match.places, bundle.timing.stride)
            times = (verdict.start + match.start) * bundle.timing.stride + np.arange(len(places))
            spoken = graph.unit[places] != PAUSE
            targets = self._targets[graph.score_column[places[spoken]]]
            self._add(best_offset(self._features[times[spoken] % len(self._features)], targets))

    def _add(self, wanted: Floats) -> None:
        kept = 1 - 1 / _MEMORY_COMMANDS
        pull = np.clip(wanted / self._deviations, -_LARGEST_PULL, _LARGEST_PULL)
        self._pull, self._weight = kept * self._pull + pull, kept * self._weight + 1
        average = self._pull / (self._weight + _PRIOR_COMMANDS)
        bounded = np.clip(average, -_LARGEST_OFFSET, _LARGEST_OFFSET)
        self.offset = (bounded * self._deviations).astype(np.float32)
        self.commands_learnt += 1

    def _forget(self) -> None:
        self._must_forget = False
        self.offset = np.zeros(self._features.shape[1], np.float32)
        self._pull = np.zeros(len(self.offset))
        self._weight, self.commands_learnt = 0.0, 0


def best_offset(features: Floats, targets: Floats) -> Floats:
    """(F,) the likeliest for `features` (T, F), given each one's mean and variance (T, 2, F)."""
    return np.asarray(np.average(targets[:, 0] - features, axis=0, weights=1 / targets[:, 1]))


def _append(ring: Floats, seen: int, rows: Floats) -> int:
    ring[np.arange(seen, seen + len(rows)) % len(ring)] = rows
    return seen + len(rows)
