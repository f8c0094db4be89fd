"""How much better a dictionary's best word fits than a part of a command does."""

import numpy as np

from kouling.decoder.curves import UNREACHED, paused, running_sums, through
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
    sounds = _scores_of_sounds(vocabulary, scores)
    (before, after), sums = around, running_sums(sounds.T.astype(float))
    curve = through(before, sums[vocabulary.sounds[own[0]]])
    for columns in own[1:]:
        curve = through(paused(curve, pause), sums[vocabulary.sounds[columns]])
    own_score = (curve + after).max()

    firsts = _tree_curves(listed.beginnings, before, sounds)
    lasts = _tree_curves(listed.endings, after[::-1], sounds[::-1])[::-1]
    bounds = firsts.max(axis=0).take(listed.words[0]) + lasts.max(axis=0).take(listed.words[1])
    count = min(_SHORTLIST, len(bounds))
    beginnings, endings = listed.words[:, np.argpartition(bounds, -count)[-count:]]
    halfway = paused(firsts.T[beginnings], pause) if own[1:] else firsts.T[beginnings]
    gains = (halfway + lasts.T[endings]).max(axis=1) - own_score
    return float(np.logaddexp.reduce(gains[np.abs(gains) > _SAME_SCORE], initial=-_FARTHEST))


def _scores_of_sounds(vocabulary: Vocabulary, scores: Floats) -> Floats:
    """(frames, sounds)"""
    tones = np.log(scores[:, FIXED_COLUMNS : FIXED_COLUMNS + TONE_CHOICES] + 1e-9)
    # The neutral tone fits as well as any, and takes the place of "none".
    gaps = _TONE_WEIGHT * np.roll(tones - tones.max(axis=1, keepdims=True), 1, axis=1)
    gaps[:, 0] = 0
    sounds = scores[:, vocabulary.plain_columns, None] + gaps[:, None]
    return np.asarray(sounds.reshape(len(scores), -1), np.float32)


def _tree_curves(tree: Ints, root: Floats, sounds: Floats) -> Floats:
    """(frames + 1, nodes). With thousands of nodes, a step for each frame is the quicker way."""
    parents, own = tree.T.astype(np.intp, order="C")
    curves = np.empty((len(root), len(tree)), np.float32)
    curves[0], curves[:, 0] = UNREACHED, root
    for old, new, frame in zip(curves, curves[1:, 1:], sounds, strict=False):
        np.maximum(old[1:], old.take(parents[1:]), out=new)
        new += frame.take(own[1:])
    return curves
