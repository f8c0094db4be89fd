"""Judging an adaptation on takes that it did not see."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kouling_host.acoustic.inventory import SILENCE_STATE
from kouling_host.acoustic.model import Model
from kouling_host.adaptation import view
from kouling_host.adaptation.statistics import log_likelihood
from kouling_host.adaptation.takes import Take, observations
from kouling_host.adaptation.trial import Fit, Trial

_FOLDS = 3
_LEAST_GAIN = 0.05  # nats a frame
_CHANCE_ERRORS = 0.1  # of the takes: a word left out meets rivals that were adapted


@dataclass(frozen=True)
class Check:
    """Each take, heard by a model that was adapted on others."""

    before: Sequence[Fit]
    after: Sequence[Fit]
    gain: float  # in log-likelihood, for each frame of speech

    @property
    def errors(self) -> tuple[int, int]:
        """Before and after."""
        before, after = (
            sum(fit.score <= fit.rival_score for fit in fits) for fits in (self.before, self.after)
        )
        return before, after

    @property
    def objection(self) -> str | None:
        before, after = self.errors
        if after - before > max(1, _CHANCE_ERRORS * len(self.before)):
            return f"errors on the clips left out rose from {before} to {after}"
        if self.gain < _LEAST_GAIN:
            return f"the clips left out fit no better ({self.gain:+.2f} nats a frame)"
        return None

    def __str__(self) -> str:
        before, after = self.errors
        return (
            f"On {len(self.before)} clips left out in turn: log-likelihood {self.gain:+.2f} a "
            f"frame; {before} wrong before, {after} after"
        )


def cross_check(
    model: Model,
    adapt: Callable[[Sequence[Take]], Model],
    takes: Sequence[Take],
    trial: Trial,
    before: Sequence[Fit],
) -> Check:
    """`before` is how `model` hears `takes`, of which there must be two or more."""
    folds, gains = _folds(takes), []
    after: dict[Take, Fit] = {}
    for fold in np.unique(folds):
        left_out = [take for take, own in zip(takes, folds, strict=True) if own == fold]
        adapted = adapt([take for take in takes if take not in left_out])
        after |= dict(zip(left_out, trial.fits(adapted, left_out), strict=True))
        gains += [_gain(model, adapted, take) for take in left_out]
    nats, frames = np.sum(gains, axis=0)
    return Check(before, [after[take] for take in takes], float(nats / max(frames, 1)))


def _folds(takes: Sequence[Take]) -> list[int]:
    """A text's takes go to different folds."""
    first = {units: i for i, units in enumerate(dict.fromkeys(take.units for take in takes))}
    seen: Counter[object] = Counter()
    folds = []
    for take in takes:
        folds.append((first[take.units] + seen[take.units]) % _FOLDS)
        seen[take.units] += 1
    return folds


def _gain(old: Model, new: Model, take: Take) -> tuple[float, int]:
    """On the old model's alignment, which can only favour the old model."""
    alignment = take.alignment(old)
    if alignment is None:
        return 0.0, 0
    states = alignment.states(old.inventory)
    speech = states != SILENCE_STATE
    scores = []
    for model in (old, new):
        frames = view.frames_of(model, observations(model, take.versions[0][speech]))
        jacobian = len(frames) * view.log_stretch(model, old)
        gaussians = view.gaussians_of(model)
        handicaps = np.logaddexp.reduceat(gaussians.log_weights, gaussians.bounds[:-1])
        fit = log_likelihood(gaussians, frames, states[speech]) - handicaps[states[speech]].sum()
        scores.append(fit + jacobian)
    return scores[1] - scores[0], int(speech.sum())
