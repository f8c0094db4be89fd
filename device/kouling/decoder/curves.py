"""Best scores as curves over time, so that a state costs one running maximum and no loop.

A curve holds, for each of frames + 1 moments, the best score of a path that ends then. A state is
given by the running sums of its scores. Time is the last axis.
"""

from collections.abc import Sequence

import numpy as np

from kouling_models.arrays import Floats

UNREACHED = -1e6


def running_sums(scores: Floats) -> Floats:
    sums = np.zeros((*scores.shape[:-1], scores.shape[-1] + 1), scores.dtype)
    np.cumsum(scores, axis=-1, out=sums[..., 1:])
    return sums


def backwards(sums: Floats) -> Floats:
    """The running sums of the same scores, from the end."""
    return np.asarray(sums[..., -1:] - sums[..., ::-1])


def through(curve: Floats, states: Sequence[Floats] | Floats) -> Floats:
    """After a frame or more in each state."""
    for sums in states:
        entered = np.maximum.accumulate(curve - sums, axis=-1)
        curve = np.empty_like(entered)
        curve[..., 0] = UNREACHED
        np.add(entered[..., :-1], sums[..., 1:], out=curve[..., 1:])
    return curve


def paused(curve: Floats, pause: Floats) -> Floats:
    """After a pause of any length, or none."""
    return np.asarray(np.maximum.accumulate(curve - pause, axis=-1) + pause)


def prefixes(words: Sequence[Sequence[Floats] | Floats], pause: Floats) -> Floats:
    """The curves before each word and after the last. Each allows a pause, but for the first."""
    curves: list[Floats] = [np.zeros(pause.shape)]
    for word in words:
        curves.append(paused(through(curves[-1], word), pause))
    return np.stack(curves)
