"""Groups around centres: the paper's modified k-means, and indices that judge a grouping."""

import numpy as np

from kouling_models.arrays import Floats, Ints

_STOP_RATIO = 0.98


def assign(distances: Floats, centres: Ints) -> Ints:
    """(N,) each speaker's group, as a position in `centres`. A centre is in its own."""
    groups = distances[:, centres].argmin(axis=1)
    groups[centres] = np.arange(len(centres))
    return groups


def modified_k_means(differences: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The centres by eq. 15-17, from the table of `Diffr`, whose diagonal is 1."""
    centres = rng.choice(len(differences), count, replace=False)
    distortion = differences[:, centres].min(axis=1).sum(dtype=np.float64)
    while True:
        groups = assign(differences, centres)
        centres = np.array(
            [_centre(differences, np.flatnonzero(groups == g)) for g in range(count)]
        )
        earlier, distortion = distortion, differences[:, centres].min(axis=1).sum(dtype=np.float64)
        if distortion > _STOP_RATIO * earlier:
            return centres


def calinski_harabasz(distances: Floats, centres: Ints) -> float | None:
    """Eq. 18, with each distance as a squared length and a group's centroid left implicit.

    The scatter about a centroid is the sum of squared lengths between pairs over their number of
    points, so on squared Euclidean distances this is the usual index. None if it is undefined.
    """
    size, count, groups = len(distances), len(centres), assign(distances, centres)
    within = sum(_scatter(distances[np.ix_(groups == g, groups == g)]) for g in range(count))
    if count == 1 or within <= 0:
        return None
    return (_scatter(distances) - within) / (count - 1) / (within / (size - count))


def dunn(distances: Floats, centres: Ints) -> float | None:
    """The least distance between groups over the greatest within one. None if it is undefined."""
    groups = assign(distances, centres)
    together = groups[:, None] == groups
    widest = float(distances.max(initial=0, where=together))
    if len(centres) == 1 or widest <= 0:
        return None
    return max(float(distances.min(initial=np.inf, where=~together)), 0) / widest


def _centre(differences: Floats, members: Ints) -> int:
    # The logarithm of the diagonal is 0, so a group of one keeps its member.
    logs = np.log(differences[np.ix_(members, members)])
    return int(members[logs.sum(axis=1, dtype=np.float64).argmin()])


def _scatter(distances: Floats) -> float:
    return float(distances.sum(dtype=np.float64)) / (2 * len(distances))
