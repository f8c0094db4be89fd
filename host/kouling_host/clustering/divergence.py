"""The paper's distances between Gaussians (eq. 8-10) and between speakers' mixtures (eq. 12-14)."""

from collections.abc import Sequence

import numba
import numpy as np

from kouling_host.clustering.choices import Distance
from kouling_host.clustering.mixture import Mixture
from kouling_models.arrays import Floats

_BLOCK_SPEAKERS = 16  # few enough for their Gaussians to stay in the processor's cache
_STEP = 3  # dimensions that the compiled loop takes at once


class MixtureSet:
    """N speakers' mixtures of M Gaussians, laid out for comparing one with many."""

    def __init__(self, mixtures: Sequence[Mixture], distance: Distance) -> None:
        self._distance = distance
        self._weights = np.array([m.weights for m in mixtures], np.float64)
        # Dimensions in which all Gaussians agree change no distance.
        padding = ((0, 0), (0, 0), (0, -mixtures[0].means.shape[1] % _STEP))
        self._means = np.pad(np.array([m.means for m in mixtures], np.float64), padding)
        self._variances = np.pad(
            np.array([m.variances for m in mixtures], np.float64), padding, constant_values=0.5
        )
        self._roots = np.exp(np.log(2 * self._variances).sum(axis=2) / 2)
        self._blocks = [
            self._block(slice(start, start + _BLOCK_SPEAKERS))
            for start in range(0, len(mixtures), _BLOCK_SPEAKERS)
        ]
        self._own = np.concatenate(
            [self._dispersions(i, self._block(slice(i, i + 1))) for i in range(len(mixtures))]
        )

    def differences(self, speaker: int) -> Floats:
        """(speaker,) `Diffr` to each earlier speaker. That of a speaker to itself would be 1."""
        blocks = self._blocks[: speaker // _BLOCK_SPEAKERS + 1]
        dispersions = np.concatenate([self._dispersions(speaker, block) for block in blocks])
        return dispersions[:speaker] * (1 / self._own[speaker] + 1 / self._own[:speaker]) / 2

    def _block(self, speakers: slice) -> tuple[Floats, ...]:
        """Weights (B, M), means and variances (D, B * M), and roots (B * M,)."""
        means, variances = (
            np.concatenate(array[speakers]).T.copy() for array in (self._means, self._variances)
        )
        return self._weights[speakers], means, variances, self._roots[speakers].ravel()

    def _dispersions(self, speaker: int, block: tuple[Floats, ...]) -> Floats:
        weights, *others = block
        own = self._means[speaker], self._variances[speaker], self._roots[speaker]
        gaps, overlaps = _gaps_and_overlaps(*own, *others)
        if self._distance is Distance.MAHALANOBIS:
            distances = 2 * gaps
        elif self._distance is Distance.BHATTACHARYYA:
            distances = gaps / 4 - np.log(overlaps)
        else:
            distances = 1 - np.exp(gaps * -0.25) * overlaps
        to_each = (self._weights[speaker] @ distances).reshape(weights.shape)
        return np.asarray((to_each * weights).sum(axis=1))


@numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
def _gaps_and_overlaps(
    means: Floats,
    variances: Floats,
    roots: Floats,
    other_means: Floats,
    other_variances: Floats,
    other_roots: Floats,
) -> tuple[Floats, Floats]:
    """For each pair of Gaussians, the sum of gap² / (v₁ + v₂), and exp(-second term of eq. 9).

    The sum is kept as one fraction, whose denominator is the determinant that eq. 9 needs. So a
    pair takes no division or logarithm for each dimension.
    """
    gaps = np.zeros((len(roots), len(other_roots)))
    overlaps = np.ones((len(roots), len(other_roots)))
    for i in range(len(roots)):
        above, below = gaps[i], overlaps[i]
        for d in range(0, means.shape[1], _STEP):
            mean = means[i, d], means[i, d + 1], means[i, d + 2]
            variance = variances[i, d], variances[i, d + 1], variances[i, d + 2]
            for j in range(len(above)):
                top, bottom = above[j], below[j]
                gap, total = other_means[d, j] - mean[0], other_variances[d, j] + variance[0]
                top, bottom = top * total + gap * gap * bottom, bottom * total
                gap, total = (
                    other_means[d + 1, j] - mean[1],
                    other_variances[d + 1, j] + variance[1],
                )
                top, bottom = top * total + gap * gap * bottom, bottom * total
                gap, total = (
                    other_means[d + 2, j] - mean[2],
                    other_variances[d + 2, j] + variance[2],
                )
                above[j], below[j] = top * total + gap * gap * bottom, bottom * total
        root = roots[i]
        for j in range(len(above)):
            inverse = 1 / below[j]
            above[j], below[j] = above[j] * inverse, np.sqrt(root * other_roots[j] * inverse)
    return gaps, overlaps
