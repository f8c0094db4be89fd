"""The confidence's weights by logistic regression, and its thresholds by counts."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit

from kouling_models.arrays import Bools, Floats
from kouling_models.formats.confidence import MEASURES, RIVAL_MEASURES, in_both_passes, weights_of

LOWEST = -6.0  # log-odds; no threshold is set below it
OF_RIVALS = in_both_passes(RIVAL_MEASURES)
# Most trials list one command, and too few show what a margin over another is worth.
MARGIN = weights_of({"margin": 1.5})
OF_THE_PATH = tuple(name for name in MEASURES[: MEASURES.index(OF_RIVALS[0])] if name != "margin")
FEWEST_TO_FIT = 20  # of each class
_RIDGE = 1.5
_STEEPEST = 8.0
_ANY_SIGN = (
    "bias",
    "log of the units",
    "log of a unit's duration",
    "noise",
    "toneless",
    "crowding",
)


def fit_weights(
    values: Floats, is_right: Bools, used: Collection[str], *, keeps_signs: bool = True
) -> Floats:
    """With `keeps_signs`, a worse fit can never raise the confidence."""
    signs = np.where(is_right, 1.0, -1.0)

    def cost(weights: Floats) -> tuple[float, Floats]:
        margins = signs * (values @ weights)
        gradient = -(signs * expit(-margins)) @ values + _RIDGE * weights
        return np.logaddexp(0, -margins).sum() + _RIDGE / 2 * weights @ weights, gradient

    least = {name: 0 if keeps_signs and name not in _ANY_SIGN else None for name in used}
    bounds = [(least[name], None) if name in used else (0, 0) for name in MEASURES]
    return np.asarray(minimize(cost, np.zeros(len(MEASURES)), jac=True, bounds=bounds).x)


def fitted(right: Floats, false: Floats, used: Collection[str], keeps_signs: bool = True) -> Floats:
    """The log-odds are those of a match that was as likely right as false before it was heard."""
    is_right = np.arange(len(right) + len(false)) < len(right)
    weights = fit_weights(np.concatenate([right, false]), is_right, used, keeps_signs=keeps_signs)
    return weights + weights_of({"bias": np.log((len(false) + 1) / (len(right) + 1))})


def threshold_for(false_odds: Sequence[float] | Floats, allowed: float) -> float:
    """The least log-odds that lets through no more than `allowed` of these."""
    ranked = sorted([*false_odds, LOWEST], reverse=True)
    return max(float(np.interp(allowed - 1, np.arange(len(ranked)), ranked)), LOWEST) + 1e-3


def quantile_slope(odds: Floats, along: Floats, share: float) -> float:
    """Of the falling line below which that share of `odds` lies throughout."""

    def cost(slope: float) -> float:
        rest = odds - slope * along
        rest -= np.quantile(rest, share)
        return float(rest @ (share - (rest < 0)))

    return float(minimize_scalar(cost, bounds=(-_STEEPEST, 0)).x)
