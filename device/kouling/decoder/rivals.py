"""Whether something else fits better: the command with one syllable or word more, less or changed.

A free syllable takes the best state of each of four classes in turn.
"""

from collections.abc import Sequence

import numpy as np

from kouling.decoder.curves import backwards, paused, prefixes, running_sums, through
from kouling.decoder.other_words import best_word_gain
from kouling_models.arrays import Floats, Ints
from kouling_models.formats.graph import FREE_ENGLISH, FREE_MANDARIN, FREE_SILENCE, Graph
from kouling_models.formats.vocabulary import ENGLISH_WORDS, PAIRS, Vocabulary

_OF_AN_ACCENT = 0.5  # the share of what any sounds gain that some word will gain by chance


class Rivals:
    """Of the words on `path`, anywhere within the frames. Curves are (passes, frames + 1)."""

    def __init__(self, graph: Graph, passes: Sequence[Floats], path: Ints, frame_seconds: float):
        states = path[(np.diff(path, prepend=-1) != 0) & ~graph.is_pause[path]]
        self._graph, self._last_pass = graph, passes[-1]
        self._is_english = graph.is_english[states].mean() > 0.5
        classes = graph.free_columns[FREE_ENGLISH if self._is_english else FREE_MANDARIN]
        columns = [graph.free_columns[FREE_SILENCE], *classes, *graph.score_column[states]]
        scores = np.stack([own[:, columns].T for own in passes], axis=1).astype(float)
        sums, anything = running_sums(scores), scores[1 : 1 + len(classes)].max(axis=0)
        self._pause, *syllable = sums[: 1 + len(classes)]
        repeats = max(round(0.03 / frame_seconds), 1)
        self._syllable = [own for own in syllable for _ in range(repeats)]
        cuts = np.flatnonzero(graph.ends_word[states[:-1]]) + 1
        self._words, words = np.split(states, cuts), np.split(sums[1 + len(classes) :], cuts)
        self._before = prefixes(words, self._pause)
        reversed_words = [backwards(word[::-1]) for word in words[::-1]]
        self._after = prefixes(reversed_words, backwards(self._pause))[::-1, :, ::-1]
        # An English word may be of any length.
        other = [running_sums(anything)] * 2 if self._is_english else self._syllable
        changed = paused(through(self._before[:-1], other), self._pause) + self._after[1:]
        self._changed = changed.max(axis=2)

    def gains(self) -> Floats:
        """(passes, RIVAL_MEASURES) in score."""
        before, after, count = self._before, self._after, len(self._words)
        own = before[-1].max(axis=1)
        added = (paused(through(before, self._syllable), self._pause) + after).max(axis=2)
        dropped = (before[:-1] + after[1:]).max(axis=(0, 2))
        inside = added[1:-1].max(axis=0) if count > 1 else own
        at_an_end, changed = added[[0, -1]].max(axis=0), self._changed.max(axis=0)
        gains, counted = np.stack([inside, at_an_end, changed, dropped]) - own, [0 * own] * 2
        if not self._is_english:
            free = prefixes([self._syllable] * (count + 1), self._pause)
            fewer, same, more = free[-3:].max(axis=2)
            counted = [more - same, fewer - same]
        return np.asarray(np.concatenate([gains, counted]).T.clip(-200, 200))

    def gain_of_a_word(self, vocabulary: Vocabulary) -> float | None:
        """In the last pass: for two syllables, or for the worse of up to two English words.

        An accent lets any sounds fit better, which is no sign that another word was said.
        """
        is_english = [bool(self._graph.is_english[word[0]]) for word in self._words]
        if is_english not in ([False, False], [True], [True, True]):
            return None
        if not (listed := vocabulary.lists.get(ENGLISH_WORDS if self._is_english else PAIRS)):
            return None
        of_any_sounds = self._changed[:, -1] - self._before[-1, -1].max()
        first = int(of_any_sounds.argmax()) if self._is_english else 0
        end = first + 1 if self._is_english else 2
        own = [self._graph.score_column[word] for word in self._words[first:end]]
        around = self._before[first, -1], self._after[end, -1]
        gain = best_word_gain(vocabulary, listed, self._last_pass, own, around, self._pause[-1])
        return gain - _OF_AN_ACCENT * float(of_any_sounds.max())
