"""From clips to an adapted model: label, screen, estimate, check, recalibrate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kouling_host.acoustic.inventory import SILENCE_STATE
from kouling_host.acoustic.model import Model
from kouling_host.adaptation import labelling
from kouling_host.adaptation.check import Check, cross_check
from kouling_host.adaptation.estimation import Estimator, Incremental
from kouling_host.adaptation.method import Method
from kouling_host.adaptation.recalibration import rebiased
from kouling_host.adaptation.screening import objections
from kouling_host.adaptation.takes import Take
from kouling_host.adaptation.targets import with_targets_moved
from kouling_host.adaptation.trial import Spelling, Trial
from kouling_host.corpus import attempt
from kouling_host.export.phrases import spell_commands
from kouling_host.parallel import batches
from kouling_models.commands import CommandSet
from kouling_models.errors import KoulingError
from kouling_models.manifest import Clip

MOST_CLIPS = 2000
_FEWEST_HEARD = 5  # fewer could all be false accepts in other speech
_MOST_PORTIONS = 20  # in incremental mode
_MOST_DOUBTFUL = 0.4  # of the takes; beyond it, those that passed cannot be trusted either


@dataclass(frozen=True)
class AdaptationPlan:
    method: Method = Method.AUTO
    commands: CommandSet | None = None  # None takes the model's own
    unsupervised: bool = False
    incremental: bool = False


@dataclass(frozen=True, eq=False)
class Outcome:
    model: Model
    takes: Sequence[Take]  # that it learnt from
    left_out: Sequence[str]  # each names a clip and the reason
    check: Check | None = None  # None if there was nothing to leave out
    refusal: str | None = None  # why `model` is still the old one


def adapt_model(model: Model, clips: Sequence[Clip], plan: AdaptationPlan) -> Outcome:
    """Adapt to `clips`, as if one person spoke them all. Raises if they are not fit to use."""
    if len(clips) > MOST_CLIPS:
        raise KoulingError(
            f"adapt takes at most {MOST_CLIPS:,} clips, not {len(clips):,}; "
            "for more, use `kouling-host train --from`"
        )
    plan = replace(plan, commands=plan.commands or model.commands)
    if plan.unsupervised:
        heard = _heard_takes(model, clips, plan)
        if len(heard) < _FEWEST_HEARD:
            why = f"it needs {_FEWEST_HEARD} commands heard with confidence, and found {len(heard)}"
            return Outcome(model, [], [], refusal=why)
        return adapt_to_takes(model, heard, plan)
    takes, left_out = [], []
    for clip in clips:
        if labelling.is_usable_text(model, clip, plan.commands):
            take = attempt(labelling.labelled_take, model, clip, plan.commands)
            if isinstance(take, KoulingError):
                left_out.append(f"{labelling.name_of(clip)}: {take}")
            else:
                takes.append(take)
    return adapt_to_takes(model, takes, plan, left_out)


def adapt_to_takes(
    model: Model, takes: Sequence[Take], plan: AdaptationPlan, left_out: Sequence[str] = ()
) -> Outcome:
    if not takes and not left_out:
        raise KoulingError("no clip has a text that the model knows; try --unsupervised")
    trial = Trial(model, takes, _rivals(model, plan.commands))
    fits = dict(zip(takes, trial.fits(model, takes), strict=True))
    doubtful = objections(takes, list(fits.values()))
    left_out = [*left_out, *(f"{take.name}: {why}" for take, why in doubtful.items())]
    takes = [take for take in takes if take not in doubtful]
    if not takes or len(doubtful) > _MOST_DOUBTFUL * len(fits):
        raise KoulingError(
            f"{len(left_out)} of {len(left_out) + len(takes)} clips cannot be used, so nothing was "
            f"adapted. Check their texts and listen to them. The first: {left_out[0]}"
        )
    estimator = Estimator(model, plan.method, shared_only=plan.unsupervised or len(takes) == 1)
    check = None
    if len(takes) > 1:
        check = cross_check(model, estimator.batch, takes, trial, [fits[take] for take in takes])
        if plan.method is Method.AUTO and check.objection:
            return Outcome(model, takes, left_out, check, check.objection)
    if plan.incremental:
        running = Incremental(estimator)
        for portion in batches(takes, -(-len(takes) // _MOST_PORTIONS)):
            running.add(portion)
        adapted = running.model
    else:
        adapted = estimator.batch(takes)
    if check:
        adapted = rebiased(adapted, check.before, check.after)
    return Outcome(_with_own_space(adapted, takes), takes, left_out, check)


def _heard_takes(model: Model, clips: Sequence[Clip], plan: AdaptationPlan) -> list[Take]:
    if plan.commands is None:
        raise KoulingError("--unsupervised needs to know the commands; give them with --commands")
    if not plan.incremental:
        return labelling.confident_takes(model, clips, plan.commands)
    running, takes = Incremental(Estimator(model, plan.method, shared_only=True)), []
    for portion in batches(clips, -(-len(clips) // _MOST_PORTIONS)):
        heard = labelling.confident_takes(running.model, portion, plan.commands)
        running.add(heard)
        takes += heard
    return takes


def _rivals(model: Model, commands: CommandSet | None) -> list[Spelling]:
    phrases = attempt(spell_commands, commands, model.inventory) if commands else []
    return [] if isinstance(phrases, KoulingError) else [phrase.units for phrase in phrases]


def _with_own_space(model: Model, takes: Sequence[Take]) -> Model:
    """The space of a model that now belongs to one speaker."""
    if model.space is None:
        return model
    features, states = [], []
    for take in takes:
        if alignment := take.alignment(model):
            path = np.repeat(alignment.states(model.inventory), model.stride)[: len(take.features)]
            features.append(take.features[: len(path)][path != SILENCE_STATE])
            states.append(path[path != SILENCE_STATE])
    space = replace(model.space, sat=None, cat=None, clusters=None)
    if features:
        space = with_targets_moved(space, np.concatenate(features), np.concatenate(states))
    return replace(model, space=space)
