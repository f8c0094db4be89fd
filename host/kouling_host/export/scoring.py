"""How a model's likelihoods are weighed in the search, and what a match must reach."""

from dataclasses import dataclass

from kouling_host.acoustic.model import Model
from kouling_host.acoustic.network import HINDSIGHT, LOOKAHEAD
from kouling_models.bundle import Thresholds, Timing

_BLOCK_FRAMES = 6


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


GMM_SCORING = Scoring(0.15, 0.4, 0.0, 0.15, 0.0, 1.6, 0.1)
NETWORK_SCORING = Scoring(1.0, 1.0, 0.5, 0.3, 0.7, 4.0, 0.4)
THRESHOLDS = Thresholds(movement=0.0, stop_in_speech=-0.5, stop_alone=-2.0, tie=2.0)


def scoring_for(model: Model) -> Scoring:
    return NETWORK_SCORING if model.network else GMM_SCORING


def timing_for(model: Model) -> Timing:
    lags = (LOOKAHEAD, HINDSIGHT) if model.network else (0, 0)
    return Timing(_BLOCK_FRAMES, model.stride, *lags)
