"""Diagonal Gaussian mixtures, one for each state, and their sufficient statistics."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from kouling_models.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Mixtures:
    """G Gaussians in D dimensions. State s owns those from `bounds[s]` up to `bounds[s + 1]`."""

    means: Floats  # (G, D)
    variances: Floats  # (G, D)
    log_weights: Floats  # (G,)
    bounds: Ints  # (states + 1,)

    @cached_property
    def owners(self) -> Ints:
        """(G,) each Gaussian's state."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @cached_property
    def constants(self) -> Floats:
        """(G,) each weighted Gaussian's log density at its mean."""
        spread = np.log(2 * np.pi * self.variances.astype(np.float64)).sum(axis=1)
        return np.asarray(self.log_weights - 0.5 * spread)

    @cached_property
    def packed(self) -> tuple[Floats, Floats, Floats, Ints]:
        """Means, half precisions, constants and bounds, as the compiled loops take them."""
        return (
            np.ascontiguousarray(self.means, np.float32),
            np.ascontiguousarray(0.5 / self.variances, np.float32),
            self.constants.astype(np.float32),
            self.bounds.astype(np.int64),
        )

    def in_single_precision(self) -> "Mixtures":
        parts = (self.means, self.variances, self.log_weights)
        means, variances, log_weights = (part.astype(np.float32) for part in parts)
        return Mixtures(means, variances, log_weights, self.bounds)

    def log_likelihoods(self, frames: Floats) -> Floats:
        """(T, states) for `frames` (T, D)."""
        means, half_precisions = self.means.astype(np.float64), 0.5 / self.variances
        scores = frames @ (2 * means * half_precisions).T - np.square(frames) @ half_precisions.T
        scores += self.constants - (np.square(means) * half_precisions).sum(axis=1)
        return np.asarray(np.logaddexp.reduceat(scores, self.bounds[:-1], axis=1))


@dataclass(frozen=True, eq=False)
class MixtureStats:
    """Posterior-weighted sums over frames. Statistics of separate data add up."""

    occupancy: Floats  # (G,)
    sums: Floats  # (G, D)
    squares: Floats  # (G, D)
    log_likelihood: float

    def __add__(self, other: "MixtureStats") -> "MixtureStats":
        return MixtureStats(
            self.occupancy + other.occupancy,
            self.sums + other.sums,
            self.squares + other.squares,
            self.log_likelihood + other.log_likelihood,
        )


def accumulate(
    mixtures: Mixtures, frames: Floats, states: Ints, weights: Floats | None = None
) -> MixtureStats:
    """Share each of `frames` (T, D) among the Gaussians of its state, counting it `weights[t]`."""
    if frames.shape != (len(states), mixtures.means.shape[1]):
        raise ValueError(f"frames {frames.shape} do not fit {len(states)} states or the means")
    occupancy = np.zeros(len(mixtures.means))
    sums, squares = np.zeros((2, *mixtures.means.shape))
    log_likelihood = _accumulate(
        *mixtures.packed,
        np.ascontiguousarray(frames, np.float32),
        states.astype(np.int64),
        np.ones(len(states)) if weights is None else weights.astype(np.float64),
        occupancy,
        sums,
        squares,
    )
    return MixtureStats(occupancy, sums, squares, log_likelihood)


@numba.njit(cache=True, fastmath=True, inline="always")
def weighted_distance(frame: Floats, mean: Floats, half_precision: Floats) -> np.float32:
    total = np.float32(0)
    for d in range(len(frame)):
        gap = frame[d] - mean[d]
        total += gap * gap * half_precision[d]
    return total


@numba.njit(cache=True, fastmath=True, nogil=True)
def _accumulate(
    means: Floats,
    half_precisions: Floats,
    constants: Floats,
    bounds: Ints,
    frames: Floats,
    states: Ints,
    weights: Floats,
    occupancy: Floats,
    sums: Floats,
    squares: Floats,
) -> float:
    shares = np.empty(np.max(bounds[1:] - bounds[:-1]), np.float32)
    log_likelihood = 0.0
    for t in range(len(frames)):
        if weights[t] == 0:
            continue
        frame, first = frames[t], bounds[states[t]]
        count = bounds[states[t] + 1] - first
        best, total = np.float32(-1e30), 0.0
        for k in range(count):
            g = first + k
            shares[k] = constants[g] - weighted_distance(frame, means[g], half_precisions[g])
            best = max(best, shares[k])
        for k in range(count):
            # A share under 1e-6 is not worth its sums.
            shares[k] = np.exp(shares[k] - best) if shares[k] - best > -14 else 0
            total += shares[k]
        log_likelihood += weights[t] * (best + np.log(total))
        for k in range(count):
            if shares[k] > 0:
                share = weights[t] * shares[k] / total
                occupancy[first + k] += share
                own_sums, own_squares = sums[first + k], squares[first + k]
                for d in range(len(frame)):
                    own_sums[d] += share * frame[d]
                    own_squares[d] += share * frame[d] * frame[d]
    return log_likelihood
