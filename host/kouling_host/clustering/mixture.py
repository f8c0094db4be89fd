"""One diagonal Gaussian mixture over a set of frames, fitted as in the paper (eq. 1-7)."""

from dataclasses import dataclass

import numpy as np

from kouling_host.acoustic.mixtures import MixtureStats
from kouling_models.arrays import Floats

COMPONENTS = 32
EM_ITERATIONS = 15
_K_MEANS_ITERATIONS = 10
_VARIANCE_FLOOR = 0.01  # of the variance over all the frames
_SMALLEST_VARIANCE = 1e-4  # keeps a product of 39 variances far from underflow


@dataclass(frozen=True, eq=False)
class Mixture:
    """M Gaussians in D dimensions."""

    weights: Floats  # (M,)
    means: Floats  # (M, D)
    variances: Floats  # (M, D)

    def statistics(self, frames: Floats) -> MixtureStats:
        """Share each of `frames` (T, D) among the Gaussians by its posteriors."""
        powers = np.hstack([frames, np.square(frames)])
        linear = self.means / self.variances
        constants = np.log(self.weights) - 0.5 * (
            np.log(2 * np.pi * self.variances) + linear * self.means
        ).sum(axis=1)
        scores = np.hstack([linear, -0.5 / self.variances]).astype(frames.dtype) @ powers.T
        scores += constants[:, None].astype(frames.dtype)
        best = scores.max(axis=0)
        # The clip keeps denormal numbers, which are very slow, out of the product below.
        shares = np.exp(np.maximum(scores - best, -40))
        totals = shares.sum(axis=0)
        shares /= totals
        sums, squares = np.split((shares @ powers).astype(np.float64), 2, axis=1)
        log_likelihood = float((best + np.log(totals)).sum(dtype=np.float64))
        return MixtureStats(shares.sum(axis=1, dtype=np.float64), sums, squares, log_likelihood)


def fit_mixture(
    frames: Floats, components: int = COMPONENTS, iterations: int = EM_ITERATIONS
) -> Mixture:
    """EM from k-means means, the global variance and equal weights. It involves no chance."""
    if len(frames) < components:
        raise ValueError(f"{len(frames)} frames cannot fit {components} components")
    centre = frames.mean(axis=0)
    frames = frames - centre  # so that single precision suffices for the squares
    variance = np.maximum(frames.var(axis=0, dtype=np.float64), _SMALLEST_VARIANCE)
    floor = np.maximum(_VARIANCE_FLOOR * variance, _SMALLEST_VARIANCE)
    mixture = Mixture(
        np.full(components, 1 / components),
        _k_means(frames, components),
        np.tile(variance, (components, 1)),
    )
    for _ in range(iterations):
        stats = mixture.statistics(frames)
        means = stats.sums / stats.occupancy[:, None]
        variances = stats.squares / stats.occupancy[:, None] - np.square(means)
        mixture = Mixture(stats.occupancy / len(frames), means, np.maximum(variances, floor))
    return Mixture(mixture.weights, mixture.means + centre, mixture.variances)


def _k_means(frames: Floats, count: int) -> Floats:
    means = frames[np.linspace(0, len(frames) - 1, count).astype(int)]
    for _ in range(_K_MEANS_ITERATIONS):
        nearest = (frames @ means.T - 0.5 * np.square(means).sum(axis=1)).argmax(axis=1)
        members = (nearest == np.arange(count)[:, None]).astype(frames.dtype)
        sizes = members.sum(axis=1, keepdims=True)
        means = np.where(sizes > 0, members @ frames / np.maximum(sizes, 1), means)
    return means.astype(np.float64)
