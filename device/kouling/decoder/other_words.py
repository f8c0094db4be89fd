"""How much better a dictionary's best word fits than a part of a command does."""

import numpy as np

from kouling.decoder.curves import backwards, paused, running_sums, through
from kouling_models.arrays import Floats, Ints
from kouling_models.formats.graph import FIXED_COLUMNS
from kouling_models.formats.vocabulary import TONE_CHOICES, Vocabulary, WordList

_TONE_WEIGHT = 0.7
_SHORTLIST = 400  # words whose halves fit best apart, and are then joined
_SAME_SCORE = 0.005  # such a word is the command's own
_FARTHEST = 24.0  # behind, in score


def best_word_gain(
    vocabulary: Vocabulary,
    listed: WordList,
    scores: Floats,
    own: list[Ints],
    around: tuple[Floats, Floats],
    pause: Floats,
) -> float:
    """In score. `own` are the columns of each of the command's syllables there, or of its word.

    `around` are the curves of the rest of the command, before and after.
    """
    sums = _sums_of_sounds(vocabulary, scores)
    before, after, pause = ((curve - curve.max()).astype(np.float32) for curve in (*around, pause))
    curve = through(before, sums[vocabulary.sounds[own[0]]])
    for columns in own[1:]:
        curve = through(paused(curve, pause), sums[vocabulary.sounds[columns]])
    own_score = (curve + after).max()

    forward, backward = listed.levels
    firsts = _tree_curves(listed.beginnings, forward, before, sums)
    lasts = _tree_curves(listed.endings, backward, after[::-1], backwards(sums))[:, ::-1]
    bounds = firsts.max(axis=1).take(listed.words[0]) + lasts.max(axis=1).take(listed.words[1])
    count = min(_SHORTLIST, len(bounds))
    beginnings, endings = listed.words[:, np.argpartition(bounds, -count)[-count:]]
    halfway = paused(firsts[beginnings], pause) if own[1:] else firsts[beginnings]
    gains = (halfway + lasts[endings]).max(axis=1) - own_score
    return float(np.logaddexp.reduce(gains[np.abs(gains) > _SAME_SCORE], initial=-_FARTHEST))


def _sums_of_sounds(vocabulary: Vocabulary, scores: Floats) -> Floats:
    tones = np.log(scores[:, FIXED_COLUMNS : FIXED_COLUMNS + TONE_CHOICES].T + 1e-9)
    # The neutral tone fits as well as any, and takes the place of "none".
    gaps = _TONE_WEIGHT * np.roll(tones - tones.max(axis=0), 1, axis=0)
    gaps[0] = 0
    sounds = scores[:, vocabulary.plain_columns].T[:, None] + gaps
    return running_sums(sounds.reshape(-1, len(scores)))


def _tree_curves(tree: Ints, levels: list[slice], root: Floats, sums: Floats) -> Floats:
    curves = np.empty((len(tree), len(root)), np.float32)
    curves[0] = root
    for level in levels:
        parents, sounds = tree[level].T
        curves[level] = through(curves.take(parents, axis=0), [sums.take(sounds, axis=0)])
    return curves
