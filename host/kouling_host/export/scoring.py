"""How a model's likelihoods are weighed in the search, and what a match must reach."""

from dataclasses import dataclass

from kouling_host.acoustic.model import Model
from kouling_host.export.loudness import LOUDNESS_HINDSIGHT
from kouling_models.bundle import Thresholds, Timing

_BLOCK_FRAMES, _LONGEST_BLOCK_FRAMES = 3, 300


@dataclass(frozen=True)
class Scoring:
    """Costs are for each scored frame."""

    acoustic_scale: float  # on log-likelihoods
    posterior_scale: float  # likewise, before the softmax that gives units' probabilities
    prior_scale: float  # how much of the states' priors is divided out
    transition_scale: float
    tone_weight: float
    background_cost: float  # below the best state, for speech that is no command
    pause_cost: float  # for silence between a command's syllables


GMM_SCORING = Scoring(
    acoustic_scale=0.15,
    posterior_scale=0.4,
    prior_scale=0.0,
    transition_scale=0.15,
    tone_weight=0.0,
    background_cost=3.0,
    pause_cost=0.1,
)
NETWORK_SCORING = Scoring(
    acoustic_scale=1.0,
    posterior_scale=1.0,
    prior_scale=0.4,
    transition_scale=0.3,
    tone_weight=0.7,
    background_cost=5.0,
    pause_cost=0.4,
)
# Running speech offers thousands of chances an hour to hear a command, and lone words few.
_THRESHOLDS = Thresholds(
    movement=-1.3, movement_in_talk=-1.3, stop_in_speech=-0.4, stop_alone=-3.0, tie=3.0
)
# Only a network that hears sounds and tones can be trusted with a doubtful lone word.
_PHONETIC_THRESHOLDS = Thresholds(
    movement=-2.8, movement_in_talk=0.2, stop_in_speech=-0.7, stop_alone=-3.5, tie=6.0
)


def thresholds_for(model: Model) -> Thresholds:
    return _PHONETIC_THRESHOLDS if model.hears_tones else _THRESHOLDS


def scoring_for(model: Model) -> Scoring:
    return NETWORK_SCORING if model.network else GMM_SCORING


def timing_for(model: Model) -> Timing:
    network = model.network
    lags = (network.lookahead, network.hindsight) if network else (0, LOUDNESS_HINDSIGHT)
    return Timing(_BLOCK_FRAMES, _LONGEST_BLOCK_FRAMES, model.stride, *lags)
