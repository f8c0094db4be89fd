"""Cross-validation: judging an adaptation on recordings that it did not learn from."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import log_softmax

from kouling_host.acoustic.inventory import SILENCE_STATE
from kouling_host.acoustic.model import Model
from kouling_host.adaptation.estimators import view
from kouling_host.adaptation.estimators.statistics import log_likelihood
from kouling_host.adaptation.finishing import finished
from kouling_host.adaptation.takes.scoring import Fit, RivalScorer
from kouling_host.adaptation.takes.take import Take, observations
from kouling_host.calibration.recalibration import recalibrated
from kouling_host.evaluation.conditions import AS_RECORDED, Conditions
from kouling_host.evaluation.judgement import Errors, Judgement, count_errors, errors_of
from kouling_host.evaluation.trials import Decoding, run_folds
from kouling_host.export.compiler import assemble_bundle
from kouling_host.export.search_graph import Columns, compile_graph
from kouling_host.grammar import compile_commands
from kouling_host.parallel import in_parallel, quietly
from kouling_models.formats.graph import Graph
from kouling_models.formats.manifest import Clip

_LEAST_GAIN = 0.05  # nats a frame
_CLIP_FOLDS, _SPEAKER_FOLDS = 3, 5

Folds = Mapping[Clip, int]


@dataclass(frozen=True)
class HeldOutResult:
    """What adapting does for recordings that it has not learnt from."""

    gain: float  # in their log probability, for each frame of speech
    before: Errors  # no clips are counted if none says a command
    after: Errors

    def objection(self, chance: float) -> str | None:
        """Counts may rise by `chance`."""
        fits_better = self.gain >= _LEAST_GAIN
        judgement = Judgement.of_counts(self.before, self.after, chance, fits_better=fits_better)
        return judgement.objection

    def __str__(self) -> str:
        fit = f"They match their texts {'better' if self.gain >= _LEAST_GAIN else 'no better'}."
        return "Each recording was tested on a model that had not learnt from it. " + (
            self.before.change_to(self.after) if self.before.command_clips else fit
        )


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """A model for each fold, adapted from `start` on the takes of the other folds."""

    start: Model
    folds: Folds
    models: Sequence[Model]
    rivals: Sequence[tuple[float, float]]  # as `recalibrated` takes them
    gain: float

    def errors(
        self,
        clips: Sequence[Clip],
        conditions: Conditions = AS_RECORDED,
        *,
        small: bool = False,
        large: bool = False,
    ) -> Errors:
        """As `eval` counts them. The model must have commands."""
        commands = self.start.commands
        assert commands
        models = (recalibrated(model, self.rivals) for model in self.models)
        bundles = [
            assemble_bundle(model, commands, self._states, small=small, large=large)
            for model in models
        ]
        heard_by = [(clip, bundles[self.folds[clip]]) for clip in clips]
        return count_errors(run_folds(heard_by, Decoding(), conditions), commands)

    @cached_property
    def _states(self) -> tuple[Graph, Columns]:
        """A list with amounts takes seconds to compile, and every fold's is the same."""
        start = self.start
        assert start.commands
        return compile_graph(start, compile_commands(start.commands, start.inventory).graph)

    def finding(self, clips: Sequence[Clip]) -> HeldOutResult:
        commands = self.start.commands
        if not (commands and any(commands.match(clip.text) for clip in clips)):
            return HeldOutResult(self.gain, Errors(), Errors())
        before = errors_of(assemble_bundle(self.start, commands, self._states), clips)
        with quietly():  # any clip that cannot be read has just been reported
            return HeldOutResult(self.gain, before, self.errors(clips))


def cross_validate(
    model: Model,
    adapt: Callable[[Sequence[Take]], Model],
    takes: Mapping[Take, Clip],
    folds: Folds,
    scorer: RivalScorer,
    *,
    discriminative: bool = False,
) -> CrossValidation:
    """A `discriminative` method is judged by the states' posteriors, not by the likelihood."""
    gain = partial(_gain, model, discriminative=discriminative)

    def run(fold: int) -> tuple[Model, list[tuple[Fit, Fit, float, int]]]:
        left_out = [take for take, clip in takes.items() if folds[clip] == fold]
        own = {take: clip for take, clip in takes.items() if folds[clip] != fold}
        adapted = finished(adapt(list(own)), model, own)
        fits = zip(
            scorer.fits(model, left_out), scorer.fits(adapted, left_out), left_out, strict=True
        )
        return adapted, [(old, new, *gain(adapted, take)) for old, new, take in fits]

    runs = list(in_parallel(run, range(max(folds.values()) + 1)))
    before, after, nats, frames = zip(*(row for _, rows in runs for row in rows), strict=True)
    rivals = [
        (old.rival_log_odds, new.rival_log_odds)
        for old, new in zip(before, after, strict=True)
        if old.rival and new.rival
    ]
    models = [adapted for adapted, _ in runs]
    return CrossValidation(model, folds, models, rivals, sum(nats) / max(sum(frames), 1))


def folds_by_clip(clips: Sequence[Clip]) -> Folds:
    """A text's clips go to different folds."""
    turns = Counter({text: i for i, text in enumerate(dict.fromkeys(c.text for c in clips))})
    folds = {}
    for clip in clips:
        folds[clip] = turns[clip.text] % _CLIP_FOLDS
        turns[clip.text] += 1
    return folds


def folds_by_speaker(clips: Sequence[Clip]) -> Folds:
    folds = {name: i % _SPEAKER_FOLDS for i, name in enumerate(sorted({c.speaker for c in clips}))}
    return {clip: folds[clip.speaker] for clip in clips}


def _gain(old: Model, new: Model, take: Take, *, discriminative: bool) -> tuple[float, int]:
    """On the old model's alignment, which can only favour the old model."""
    alignment = take.alignment(old)
    if alignment is None:
        return 0.0, 0
    states = alignment.states(old.inventory)
    fixed, states = take.versions[0][states != SILENCE_STATE], states[states != SILENCE_STATE]

    def score(model: Model) -> float:
        frames = observations(model, fixed)
        if discriminative:
            posteriors = log_softmax(model.mixtures.log_likelihoods(frames), axis=1)
            return float(posteriors[np.arange(len(states)), states].sum())
        gaussians = view.gaussians_of(model)
        penalties = np.logaddexp.reduceat(gaussians.log_weights, gaussians.bounds[:-1])
        fit = log_likelihood(gaussians, view.frames_of(model, frames), states)
        return fit - penalties[states].sum() + len(frames) * view.log_stretch(model, old)

    return score(new) - score(old), len(states)
