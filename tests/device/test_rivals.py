"""The rivals' gains, against a plain Viterbi search of each rival in turn."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from kouling.decoder.rivals import Rivals
from kouling_host.export.vocabulary import word_list
from kouling_models.formats.graph import FIXED_COLUMNS
from kouling_models.formats.vocabulary import ENGLISH_WORDS, PAIRS, TONE_CHOICES, Vocabulary

PAUSE, MANDARIN, ENGLISH, FIRST_OWN = 0, [1, 2, 3, 4], [5, 6, 7, 8], 10


def best_score(words, scores):
    """The words in order, each state for a frame or more, starting and ending anywhere."""
    columns, follows = [], []
    ends = [None]
    for word in words:
        for column in word:
            columns.append(column)
            follows.append(ends)
            ends = [len(columns) - 1]
        columns.append(PAUSE)
        follows.append(ends)
        ends = [*ends, len(columns) - 1]
    best, old = -np.inf if words else 0.0, [-np.inf] * len(columns)
    for frame in scores:
        old = [
            frame[column] + max(old[n], *(0 if at is None else old[at] for at in follows[n]))
            for n, column in enumerate(columns)
        ]
        best = max([best, *(old[at] for at in ends if at is not None)])
    return best


def command_of(lengths, is_english):
    """The columns of its words, its graph, and a path through that."""
    bounds = np.cumsum([0, *lengths])
    words = [list(range(FIRST_OWN + start, FIRST_OWN + end)) for start, end in pairwise(bounds)]
    states = np.arange(bounds[-1])
    graph = SimpleNamespace(
        free_columns=np.arange(FIRST_OWN),
        is_pause=states < 0,
        is_english=np.full(len(states), is_english),
        score_column=FIRST_OWN + states,
        ends_word=np.isin(states + 1, bounds),
    )
    return words, graph, np.repeat(states, 2)


@pytest.mark.parametrize("is_english", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_each_gain_is_that_of_the_best_such_rival(seed, is_english):
    rng = np.random.default_rng(seed)
    words, graph, path = command_of(rng.integers(1, 5, rng.integers(2, 5)), is_english)
    passes = rng.normal(0, 3, (2, 30, words[-1][-1] + 2))
    passes[:, :, PAUSE] = -np.abs(passes[:, :, PAUSE])  # silence never beats the filler
    free = ENGLISH if is_english else MANDARIN
    passes[:, :, -1] = passes[:, :, free].max(axis=2)
    other, places = [-1, -1] if is_english else free, range(len(words))
    found = Rivals(graph, list(passes), path, 0.03).gains()
    for gains, scores in zip(found, passes, strict=True):
        added = [best_score([*words[:n], free, *words[n:]], scores) for n in range(len(words) + 1)]
        changed = max(best_score([*words[:n], other, *words[n + 1 :]], scores) for n in places)
        dropped = max(best_score(words[:n] + words[n + 1 :], scores) for n in places)
        rivals = np.array([max(added[1:-1]), max(added[0], added[-1]), changed, dropped])
        np.testing.assert_allclose(gains[:4], rivals - best_score(words, scores), atol=1e-6)
        more, fewer, same = (best_score([free] * (len(words) + n), scores) for n in (1, -1, 0))
        counted = [0, 0] if is_english else [more - same, fewer - same]
        np.testing.assert_allclose(gains[4:], counted, atol=1e-6)


@pytest.mark.parametrize(("is_english", "count"), [(False, 2), (True, 1), (True, 2)])
@pytest.mark.parametrize("seed", range(6))
def test_another_word_gains_what_all_the_other_words_do_together(seed, is_english, count):
    rng, plain = np.random.default_rng(seed), FIRST_OWN + np.arange(9)
    words, graph, path = command_of([3] * count, is_english)
    scores = rng.normal(0, 3, (24, plain[-1] + 1))
    scores[:, PAUSE] = -np.abs(scores[:, PAUSE])
    tones = scores[:, FIXED_COLUMNS:FIRST_OWN] = rng.dirichlet(np.ones(TONE_CHOICES), len(scores))
    sounds = np.append([0] * FIRST_OWN, TONE_CHOICES * np.arange(len(plain)))

    def half():
        return tuple(rng.integers(len(plain) * TONE_CHOICES, size=rng.integers(1, 4)).tolist())

    others = {(half(), half()) for _ in range(40)}
    own = [tuple(sounds[word].tolist()) for word in words]
    itself = {(word[:1], word[1:]) for word in own} if is_english else {tuple(own)}
    lists = {ENGLISH_WORDS if is_english else PAIRS: word_list(others | itself)}
    found = Rivals(graph, [scores], path, 0.03).gain_of_a_word(Vocabulary(lists, plain, sounds))

    gaps = np.log(tones / tones.max(axis=1, keepdims=True))
    toned = [
        scores[:, c] + (t and 0.7 * gaps[:, t - 1]) for c in plain for t in range(TONE_CHOICES)
    ]
    table = np.column_stack([scores, *toned, scores[:, ENGLISH].max(axis=1)])
    free, usual = [-1, -1] if is_english else MANDARIN, best_score(words, table)
    changed = [best_score([*words[:n], free, *words[n + 1 :]], table) for n in range(count)]
    at = int(np.argmax(changed))

    def sentence(halves):
        first, last = ([scores.shape[1] + sound for sound in part] for part in halves)
        return [*words[:at], first + last, *words[at + 1 :]] if is_english else [first, last]

    rivals = others | (itself - {(own[at][:1], own[at][1:]), tuple(own)})
    gains = [best_score(sentence(halves), table) - usual for halves in rivals]
    expected = np.logaddexp.reduce([*gains, -24]) - 0.5 * (max(changed) - usual)
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("is_english", "count"), [(False, 1), (False, 3), (True, 3)])
def test_a_command_of_another_length_has_no_such_word(is_english, count):
    _, graph, path = command_of([2] * count, is_english)
    listed = word_list({((0,), (5,))})
    vocabulary = Vocabulary({PAIRS: listed, ENGLISH_WORDS: listed}, np.arange(2), np.zeros(16, int))
    assert Rivals(graph, [np.ones((20, 16))], path, 0.03).gain_of_a_word(vocabulary) is None
