"""Maximum-likelihood updates of mixtures and transitions, with floors."""

import numpy as np

from kouling_host.acoustic.mixtures import Mixtures, MixtureStats
from kouling_models.arrays import Floats, Ints

VARIANCE_FLOOR = 0.05  # of the variance over all speech
_VARIANCE_PRIOR_FRAMES = 8.0  # pull the variance of a Gaussian with few frames to its state's
_FEWEST_FRAMES = 3.0  # a Gaussian with fewer is dropped, unless it is its state's best
_SPLIT_OFFSET = 0.2  # standard deviations


def flat_mixtures(states: int, mean: Floats, variance: Floats) -> Mixtures:
    means, variances = np.tile(mean, (states, 1)), np.tile(variance, (states, 1))
    return Mixtures(means, variances, np.zeros(states), np.arange(states + 1))


def state_occupancy(mixtures: Mixtures, stats: MixtureStats) -> Floats:
    return np.add.reduceat(stats.occupancy, mixtures.bounds[:-1])


def reestimate(mixtures: Mixtures, stats: MixtureStats, global_variance: Floats) -> Mixtures:
    """New weights, means and variances. A state that saw no frames keeps what it had."""
    starts, owners = mixtures.bounds[:-1], mixtures.owners
    counts, totals = stats.occupancy, state_occupancy(mixtures, stats)[owners]
    unseen = totals == 0
    means = stats.sums / np.maximum(counts, 1e-10)[:, None]
    scatter = np.maximum(stats.squares - means * stats.sums, 0)
    prior = _VARIANCE_PRIOR_FRAMES
    pooled = np.add.reduceat(scatter, starts)[owners] + prior * global_variance
    pooled /= (totals + prior)[:, None]
    variances = (scatter + prior * pooled) / (counts + prior)[:, None]
    variances = np.maximum(variances, VARIANCE_FLOOR * global_variance)
    keep = (counts >= _FEWEST_FRAMES) | (counts == np.maximum.reduceat(counts, starts)[owners])
    weights = np.where(unseen, np.exp(mixtures.log_weights), counts)[keep]
    return Mixtures(
        np.where(unseen[:, None], mixtures.means, means)[keep],
        np.where(unseen[:, None], mixtures.variances, variances)[keep],
        np.log(weights / np.bincount(owners[keep], weights)[owners[keep]]),
        np.concatenate([[0], np.cumsum(np.bincount(owners[keep]))]),
    )


def split(mixtures: Mixtures, sizes: Ints, rng: np.random.Generator) -> Mixtures:
    """Split each state's heaviest Gaussians, at most once each, towards `sizes` (states,)."""
    owners = mixtures.owners
    by_weight = np.lexsort((-mixtures.log_weights, owners))
    rank = np.empty(len(owners), np.int64)
    rank[by_weight] = np.arange(len(owners)) - mixtures.bounds[owners]
    chosen = rank < (sizes - np.diff(mixtures.bounds))[owners]
    sources = np.repeat(np.arange(len(owners)), 1 + chosen)
    side = np.where(np.diff(sources, prepend=-1) == 0, -1, 1) * chosen[sources]
    offsets = _SPLIT_OFFSET * np.sqrt(mixtures.variances) * rng.normal(size=mixtures.means.shape)
    return Mixtures(
        mixtures.means[sources] + side[:, None] * offsets[sources],
        mixtures.variances[sources],
        mixtures.log_weights[sources] - np.log(2) * chosen[sources],
        np.concatenate([[0], np.cumsum(np.bincount(owners[sources]))]),
    )


def count_visits(states: Ints, state_count: int) -> Floats:
    """(2, states): the frames spent in each state, and the times it was entered."""
    entered = states[np.diff(states, prepend=-1) != 0]
    return np.stack([np.bincount(a, minlength=state_count) for a in (states, entered)]) * 1.0


def stay_probabilities(visits: Floats) -> Floats:
    """Self-loop probabilities from `count_visits`. A state never visited gets one half."""
    frames, entries = visits
    return np.asarray(np.clip((frames - entries + 1) / (frames + 2), 0.05, 0.98))
