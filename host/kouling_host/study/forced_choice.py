"""Forced choice on one test set, for the hundreds of models that a study trains.

Gaussian models are scored on features computed once, and only as far as the choice needs. The
graph and the weights are the exported bundle's, so the answers are the robot's.
"""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

from kouling.decoder.search import DEAD
from kouling.recognizer import recognize_clip
from kouling_host.acoustic.inventory import SILENCE_STATE
from kouling_host.acoustic.model import Model
from kouling_host.corpus import attempt, skip_bad_clips
from kouling_host.export.compiler import compile_bundle
from kouling_host.export.phrases import Phrase, spell_commands
from kouling_host.export.scoring import scoring_for
from kouling_host.export.search_graph import compile_graph
from kouling_host.features.cache import FeatureCache, cached_samples
from kouling_host.parallel import in_parallel
from kouling_models.arrays import Bools, Floats, Ints
from kouling_models.commands import Command, CommandSet
from kouling_models.errors import KoulingError
from kouling_models.graph import PAUSE
from kouling_models.manifest import Clip


@dataclass(frozen=True, eq=False)
class Answers:
    is_right: Bools  # (clips,)
    lacking: tuple[str, ...]  # commands with a sound that the model lacks; their clips are wrong


class ForcedChoice:
    def __init__(self, clips: Sequence[Clip], commands: CommandSet) -> None:
        spoken = [clip for clip in clips if commands.find(clip.text)]
        if not spoken:
            raise KoulingError("no clip of the test corpus has the text of a command")
        outcomes = in_parallel(lambda clip: attempt(_checksum, clip), spoken, "Reading the test")
        readable = skip_bad_clips(spoken, list(outcomes))
        self.clips, self.commands = [clip for clip, _ in readable], commands
        contents = (commands, [(clip.text, checksum) for clip, checksum in readable])
        self.fingerprint = hashlib.sha256(repr(contents).encode()).hexdigest()

    def answers(self, model: Model) -> Answers:
        known = tuple(c for c in self.commands.commands if _can_say(model, c))
        lacking = tuple(c.text for c in self.commands.commands if c not in known)
        if not known:
            return Answers(np.zeros(len(self.clips), bool), lacking)
        heard = choices(model, CommandSet(known), self.clips)
        said = (self.commands.find(clip.text) for clip in self.clips)
        return Answers(np.array([a == b for a, b in zip(heard, said, strict=True)]), lacking)


def choices(model: Model, commands: CommandSet, clips: Sequence[Clip]) -> list[Command | None]:
    """The nearest command to each clip."""
    if model.network or model.transform is not None:
        bundle = compile_bundle(model, commands)
        results = (recognize_clip(bundle, cached_samples(clip), forced=True) for clip in clips)
        return [commands.find(result.command or "") for result in results]
    phrases, cache = spell_commands(commands, model.inventory), FeatureCache(model.front_end)
    search = _GaussianSearch(model, phrases)
    best = (phrases[search.best_phrase(cache.features(clip))] for clip in clips)
    return [commands.commands[phrase.command] for phrase in best]


def _checksum(clip: Clip) -> int:
    return zlib.crc32(cached_samples(clip).tobytes())


def _can_say(model: Model, command: Command) -> bool:
    return isinstance(attempt(spell_commands, CommandSet((command,)), model.inventory), list)


class _GaussianSearch:
    def __init__(self, model: Model, phrases: Sequence[Phrase]) -> None:
        self._scoring, mixtures = scoring_for(model), model.mixtures
        self._graph, columns = compile_graph(model, phrases, self._scoring)
        self._place_sounds = self._graph.score_column - self._graph.score_column.min()
        states = sorted({SILENCE_STATE, *(s for sound in columns.sounds for s in sound.states)})
        self._state_spans = np.stack([mixtures.bounds[states], mixtures.bounds[1:][states]], axis=1)
        self._sound_states = np.searchsorted(states, [s for x in columns.sounds for s in x.states])
        self._sound_bounds = np.cumsum([0, *(len(sound.states) for sound in columns.sounds)])
        self._centre = mixtures.means.mean(axis=0)
        means = mixtures.means - self._centre
        linear = means / mixtures.variances
        constants = mixtures.constants - 0.5 * (linear * means).sum(axis=1)
        self._matrix = np.column_stack([linear, -0.5 / mixtures.variances, constants]).astype("f4")

    def best_phrase(self, features: Floats) -> int:
        centred, graph = (features - self._centre).T, self._graph
        powers = np.vstack([centred, np.square(centred), np.ones(len(features))], dtype="f4")
        gaussians = self._matrix @ powers
        scale = np.float32(self._scoring.acoustic_scale)
        states = scale * _pooled(gaussians, self._state_spans)
        anything = scale * gaussians.max(axis=0) - np.float32(self._scoring.background_cost)
        states -= np.maximum(states[SILENCE_STATE], anything)
        scores = _best_scores(
            states,
            self._sound_states,
            self._sound_bounds,
            self._place_sounds,
            graph.bounds,
            graph.unit == PAUSE,
            graph.log_stay,
            graph.log_leave,
        )
        return int(scores.argmax())


@numba.njit(cache=True, fastmath=True, nogil=True)
def _pooled(gaussians: Floats, spans: Ints) -> Floats:
    """(states, T): the log of the summed likelihoods of each span of `gaussians` (G, T)."""
    pooled = np.empty((len(spans), gaussians.shape[1]), np.float32)
    for state in range(len(spans)):
        row = pooled[state]
        row[:] = gaussians[spans[state, 0]]
        for g in range(spans[state, 0] + 1, spans[state, 1]):
            other = gaussians[g]
            for t in range(len(row)):
                # log(1 + exp(-gap)) to within 0.004, in a form that vectorises.
                near = max(
                    np.float32(1) - abs(row[t] - other[t]) * np.float32(0.0945), np.float32(0)
                )
                near *= near
                near *= near
                row[t] = max(row[t], other[t]) + np.float32(0.6931) * near * near
    return pooled


@numba.njit(cache=True, fastmath=True, nogil=True)
def _best_scores(
    states: Floats,
    sound_states: Ints,
    sound_bounds: Ints,
    place_sounds: Ints,
    bounds: Ints,
    is_pause: Bools,
    log_stay: Floats,
    log_leave: Floats,
) -> Floats:
    """(phrases,) each phrase's best score over any stretch of the frames."""
    frames = states.shape[1]
    best = np.empty(len(bounds) - 1)
    for phrase in range(len(best)):
        first, end = bounds[phrase], bounds[phrase + 1]
        # Row i, column t: the score of leaving the chain's place i - 1 just before frame t.
        leaving = np.full((end - first + 1, frames + 1), DEAD)
        leaving[0] = 0
        for place in range(first, end):
            sound, row = place_sounds[place], place - first
            evidence = states[sound_states[sound_bounds[sound]]]
            for other in sound_states[sound_bounds[sound] + 1 : sound_bounds[sound + 1]]:
                evidence = np.maximum(evidence, states[other])
            skipped = row - 1 if row and is_pause[place - 1] else row
            score = DEAD
            for t in range(frames):
                score = max(score + log_stay[place], leaving[row, t], leaving[skipped, t])
                score += evidence[t]
                leaving[row + 1, t + 1] = score + log_leave[place]
        best[phrase] = leaving[-1].max() - log_leave[end - 1]
    return best
