"""Weights against each kind of rival. A match that beats one gets log-odds above 0 from them."""

import numpy as np

from kouling_host.calibration.hearing import Acceptance, values_of
from kouling_host.calibration.near_misses import Edit
from kouling_host.calibration.regression import (
    FEWEST_TO_FIT,
    MARGIN,
    OF_RIVALS,
    OF_THE_PATH,
    fitted,
    quantile_slope,
    threshold_for,
)
from kouling_host.parallel import report
from kouling_models.arrays import Floats
from kouling_models.formats.confidence import (
    ANOTHER_WORD,
    ENGLISH,
    MEASURES,
    OF_LONGER,
    OTHER_SOUNDS,
    RIVAL_MEASURES,
    SHORT,
    in_both_passes,
    weights_of,
)

# The share of right matches that a rival may cost.
_LOST = {Edit.ADDED: 0.022, Edit.DROPPED: 0.007, Edit.CHANGED: 0.04}
_LOST_AT_AN_END = 0.011
# An accent lets every rival gain, which the mean fit of the sounds allows for.
_OF_THE_LENGTH = (
    *("bias", "log of the units", "log of a unit's duration", "noise"),
    *(*in_both_passes(("mean GOP",)), *OF_RIVALS),
)
# Trials are mostly cut from sentences, and their pace and noise mislead about a word said alone.
_NOT_OF_SHORT = ("log of a unit's duration", "noise")
_NOISE = MEASURES.index("noise")
_WORD_WEIGHT = -3.0


def of_short_commands(
    right: Floats, strays: Floats, allowed: float, lost_to_words: float
) -> dict[str, Floats]:
    """`allowed` of the `strays` pass. There are no rows for a model without a vocabulary."""
    right, strays = (own[own[:, SHORT] > 0] for own in (right, strays))
    if min(len(right), len(strays)) < FEWEST_TO_FIT:
        return {}
    used = [ANOTHER_WORD, *(name for name in OF_THE_PATH if name not in _NOT_OF_SHORT)]
    # The other rivals tell an English accent from another word, and only blur Mandarin's.
    sounds = fitted(
        right, strays, [*used, *OF_RIVALS * bool(right[:, ENGLISH].mean() > 0.5)], keeps_signs=False
    )
    sounds -= weights_of({"bias": threshold_for(strays @ sounds, allowed)})
    passing = right[right @ sounds >= 0]
    if not (lost_to_words and len(passing)):
        return {OTHER_SOUNDS: sounds + MARGIN}
    word = _losing(weights_of({ANOTHER_WORD: _WORD_WEIGHT}), passing, lost_to_words)
    return {OTHER_SOUNDS: sounds + MARGIN, ANOTHER_WORD: word}


def of_edits(found: list[Acceptance], passing: Floats) -> dict[str, Floats]:
    """`passing` are the right matches whose sounds fit well enough."""
    rows: dict[str, Floats] = {}
    alone = [own for own in found if not own.in_talk]
    for kind in Edit:
        own = [one for one in alone if not (kind in OF_LONGER and one.measures[SHORT])]
        kept = passing[passing[:, SHORT] == 0] if kind in OF_LONGER else passing
        used = (*OF_THE_PATH, *OF_RIVALS) if kind is Edit.CHANGED else _OF_THE_LENGTH
        right = values_of(one for one in own if one.is_right)
        false = values_of(one for one in own if one.difference is kind)
        if min(len(kept), len(false)) < FEWEST_TO_FIT:
            report(f"Too little speech to learn to refuse a command with a syllable {kind}")
            continue
        row = fitted(right, false, used, keeps_signs=False)
        rows[kind.value] = _losing(row, kept, _LOST[kind]) + MARGIN * (kind is Edit.CHANGED)
        if kind is Edit.ADDED:
            # Too few of those reach the confidence to fit a row of their own.
            rows["added at an end"] = _losing(_mirrored(row), kept, _LOST_AT_AN_END)
    return rows


def _losing(row: Floats, right: Floats, share: float) -> Floats:
    """A row that weighs the noise loses that share at every level, and so asks more in quiet."""
    odds, noise = right @ row, right[:, _NOISE] * bool(row[_NOISE])
    slope = quantile_slope(odds, noise, share) if noise.any() else 0.0
    bias = float(np.quantile(odds - slope * noise, share))
    return row - weights_of({"bias": bias, "noise": slope})


def _mirrored(row: Floats) -> Floats:
    """With the weights of a syllable added inside and of one added at an end exchanged."""
    inside, at_an_end = ([*map(MEASURES.index, in_both_passes((n,)))] for n in RIVAL_MEASURES[:2])
    mirrored = row.copy()
    mirrored[inside + at_an_end] = row[at_an_end + inside]
    return mirrored
