"""Finding takes that do not say their text.

A take that the model merely gets wrong is the most useful of all, so the bar is low.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kouling_host.adaptation.takes import Take
from kouling_host.adaptation.trial import Fit, Spelling

_LEAST_SCORE = 15.0  # a second
_LARGEST_DEFICIT = 45.0  # in score a second, behind a rival text
_LEAST_LOG_ODDS = -5.0  # for a short text
_SHORT_UNITS = 8


def objections(takes: Sequence[Take], fits: Sequence[Fit]) -> dict[Take, str]:
    """Why each doubtful take should be left out."""
    texts = {take.units: f"“{take.text}”" for take in takes}
    swapped, found = _swapped(takes, fits), {}
    for take, fit in zip(takes, fits, strict=True):
        own = texts[take.units]
        is_beaten = fit.rival_score - fit.score > _LARGEST_DEFICIT * fit.seconds
        is_unsure = len(take.units) <= _SHORT_UNITS and fit.log_odds < _LEAST_LOG_ODDS
        if fit.rival and (is_beaten or take.units in swapped):
            found[take] = f"it sounds like {texts.get(fit.rival, 'another command')}, not {own}"
        elif is_unsure or fit.score <= _LEAST_SCORE * fit.seconds:
            found[take] = f"it does not sound like {own}"
    return found


def _swapped(takes: Sequence[Take], fits: Sequence[Fit]) -> set[Spelling]:
    """Texts that are each heard as the other. An accent merges two words, but never swaps them."""
    heard: dict[Spelling, list[Spelling | None]] = defaultdict(list)
    for take, fit in zip(takes, fits, strict=True):
        heard[take.units].append(fit.rival if fit.rival_score > fit.score else None)
    mistaken = {
        (said, other)
        for said, others in heard.items()
        for other in set(others)
        if other and np.mean([o == other for o in others]) > 0.5
    }
    return {said for said, other in mistaken if (other, said) in mistaken}
