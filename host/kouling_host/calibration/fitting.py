"""A confidence for each pass and language, from what the decoder accepts on trial lists."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kouling_host.acoustic.model import Model
from kouling_host.calibration.hearing import Acceptance, acceptances, values_of
from kouling_host.calibration.near_misses import Edit
from kouling_host.calibration.regression import (
    FEWEST_TO_FIT,
    LOWEST,
    MARGIN,
    OF_THE_PATH,
    fitted,
    threshold_for,
)
from kouling_host.calibration.rivals import of_edits, of_short_commands
from kouling_host.calibration.trial_lists import ListMaker
from kouling_host.calibration.trials import TrialList
from kouling_host.calibration.whole_words import whole_word_confidence
from kouling_host.export.scoring import scoring_for
from kouling_host.export.vocabulary import word_lists
from kouling_host.lexicon.units import UnitKind
from kouling_host.parallel import in_parallel
from kouling_host.training.recordings import Recordings
from kouling_models.arrays import Floats
from kouling_models.audio.reading import SAMPLE_RATE
from kouling_models.errors import KoulingError
from kouling_models.formats.confidence import (
    CROWDING,
    Confidence,
    Thresholds,
    weights_of,
)

Hearing = Callable[[Confidence, list[TrialList]], list[Acceptance]]


@dataclass(frozen=True)
class ErrorRates:
    """What thresholds are set for, with ten movements and two stops."""

    movements: float  # share of other words said alone
    stops: float
    stops_an_hour: float  # of talk
    # The share of right matches that is refused since another word fits better. English words are
    # often one sound apart, as "go bad" is from "go back", and their sounds alone would pass.
    lost_to_words: float = 0.0


# Trial lists are cut from the very speech that is played to them, so real ones fare better.
MANDARIN_RATES = ErrorRates(0.0022, 0.0027, 3)
ENGLISH_RATES = ErrorRates(0.012, 0.008, 5, lost_to_words=0.05)
GMM_RATES = ErrorRates(0.015, 0.02, 20)

_THRESHOLD = -0.85  # of a movement, so that a confidence of 0.3 just passes in every model
_CROWDED = 1.5  # log-odds
_VALUES_MISSED = 0.01
_STRAYS_A_SAYING = 0.35  # that should pass, out of the phrases drawn for it
_MORE_BEFORE_WORDS = 2.5  # times the strays pass the first look, if a vocabulary follows
_MOVEMENTS, _STOPS = 10, 2


@dataclass(frozen=True, eq=False)
class Trials:
    """In one language."""

    rates: ErrorRates
    movements: list[TrialList]
    stops: list[TrialList]

    def halved(self) -> "Trials":
        """For a pass that is ten times as slow."""
        return Trials(self.rates, self.movements[::2], self.stops[::2])


def calibrate(model: Model, recordings: Recordings, lists: int, seed: int) -> Model:
    """Each kind of trial gets `lists` lists, and half as many in a second language."""
    has_words = model.network and model.inventory.kind is UnitKind.PHONE
    model = replace(
        model, unadapted=None, word_lists=word_lists(model.inventory) if has_words else {}
    )
    languages = make_trials(model, recordings, lists, seed)
    first = fit_confidence(replace(model, second_pass=None), languages)
    model = replace(model, confidence=first)
    if model.teacher:
        large = fit_confidence(model.with_teacher(), [own.halved() for own in languages])
        model = replace(model, teacher=replace(model.teacher, confidence=large))
    if model.second_pass:
        model = _judging_by(model, fit_confidence(model, languages))
    return model


def make_trials(model: Model, recordings: Recordings, lists: int, seed: int) -> list[Trials]:
    parts = recordings.by_language() if model.network else [recordings]
    makers = [ListMaker(part, model, seed) for part in parts]

    def made(language: int, kind: int, make: Callable[..., TrialList]) -> list[TrialList]:
        numbers = range(max(lists // (1 + language), 1))
        return list(in_parallel(make, [np.random.default_rng([seed, kind, n]) for n in numbers]))

    def trials(language: int, maker: ListMaker) -> Trials:
        rates = ENGLISH_RATES if maker.is_english else MANDARIN_RATES
        rates = rates if model.network else GMM_RATES
        drawn = round(_STRAYS_A_SAYING * _MOVEMENTS / rates.movements)
        movements = made(language, 0, partial(maker.of_movements, drawn))
        return Trials(
            rates, movements, made(language, 2, partial(maker.of_stops, makers[language - 1]))
        )

    return [trials(*own) for own in enumerate(makers)]


def fit_confidence(model: Model, languages: Sequence[Trials]) -> Confidence:
    """For the model's last pass. Any pass before it must be calibrated already."""

    def hear(confidence: Confidence, lists: list[TrialList]) -> list[Acceptance]:
        return acceptances(_judging_by(model, confidence), lists)

    first, *english = (_confidence(model, hear, trials) for trials in languages)
    return replace(first, english=english[0]) if english else first


def _judging_by(model: Model, confidence: Confidence) -> Model:
    if model.second_pass:
        return replace(model, second_pass=replace(model.second_pass, confidence=confidence))
    return replace(model, confidence=confidence)


def _confidence(model: Model, hear: Hearing, trials: Trials) -> Confidence:
    found, rates = hear(Confidence.accepting_all(), trials.movements), trials.rates
    found = [own for own in found if own.is_only and not (own.in_talk and own.was_said)]
    right, tie = values_of(own for own in found if own.is_right), scoring_for(model).tie
    if not len(right):
        raise KoulingError("the model recognises none of its own training speech; check the corpus")
    if model.inventory.kind is UnitKind.WORD:
        is_right = np.array([own.is_right for own in found])
        return whole_word_confidence(values_of(found), is_right, bool(model.network), tie)
    # No fit of the sounds can show a syllable that the path has passed over.
    others = values_of(
        own for own in found if not own.is_right and own.difference is not Edit.ADDED
    )
    weights = fitted(right, others, OF_THE_PATH)
    strays = values_of(own for own in found if own.is_stray)
    drawn = sum(saying.drawn for own in trials.movements for saying in own.sayings)
    allowed = rates.movements * drawn / _MOVEMENTS
    short = of_short_commands(right, strays, allowed, rates.lost_to_words)
    more = _MORE_BEFORE_WORDS if short else 1
    movement = max(threshold_for(strays @ weights, more * allowed), LOWEST / 2)
    rivals = short | of_edits(found, right[right @ weights >= movement])
    stop_weights, alone, amid = _for_stops(hear, weights, trials.stops, rates)
    value = min(movement, float(np.quantile(right @ weights, _VALUES_MISSED)))
    return Confidence(
        weights + MARGIN + weights_of({"bias": _THRESHOLD - movement}),
        Thresholds(_THRESHOLD, amid, alone, value + _THRESHOLD - movement, tie, _CROWDED),
        rivals={name: row + weights_of({"bias": _THRESHOLD}) for name, row in rivals.items()},
        stops=stop_weights,
    )


def _for_stops(
    hear: Hearing, weights: Floats, lists: list[TrialList], rates: ErrorRates
) -> tuple[Floats, float, float]:
    """Their weights, and their thresholds alone and amid speech."""
    found = hear(Confidence(weights, Thresholds(100, LOWEST / 2, LOWEST, 100, 0)), lists)
    right, false = (values_of(o for o in found if o.is_right == kind) for kind in (True, False))
    if min(len(right), len(false)) >= FEWEST_TO_FIT:
        weights = fitted(right, false, [name for name in OF_THE_PATH if name != "crowding"])
    in_talk, share = (
        np.array([o.in_talk for o in found if not o.is_right], bool),
        false[:, CROWDING],
    )
    (words, hours), odds = _amounts(lists), false @ weights
    alone = threshold_for(odds[~in_talk & (share < 0.5)], rates.stops * words / _STOPS)
    # The threshold amid speech at which each false stop would only just pass.
    passing = alone + (odds - alone) / np.maximum(share, 1e-3)
    allowed = rates.stops_an_hour * hours / _STOPS
    return weights, alone, max(threshold_for(passing[in_talk & (share >= 0.5)], allowed), alone)


def _amounts(lists: list[TrialList]) -> tuple[int, float]:
    """The words said alone and the hours of talk, each times the commands that heard them."""
    pairs = [(len(own.commands), saying) for own in lists for saying in own.sayings]
    samples = sum(count * len(saying.samples) for count, saying in pairs if saying.is_talk)
    return sum(count for count, own in pairs if not own.is_talk), samples / SAMPLE_RATE / 3600
