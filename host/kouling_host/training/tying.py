"""Context-dependent states, tied by a decision tree with questions found from the data."""

import heapq
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array

from kouling_host.acoustic.alignment import Alignment
from kouling_host.acoustic.inventory import Inventory
from kouling_models.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class ContextStats:
    keys: Ints  # (K,) indices into an array (positions of all units, left unit, right unit)
    moments: Floats  # (K, 1 + 2 D): frames, their sum, and the sum of their squares


def context_stats(
    parts: Iterable[tuple[Floats, Alignment, float]], inventory: Inventory
) -> ContextStats:
    """From each utterance's frames, alignment and weight."""
    units, keys, moments = len(inventory.names), [], []
    for frames, alignment, weight in parts:
        rows = alignment.per_frame(inventory.first_row[alignment.units]) + alignment.positions
        left, right = (alignment.per_frame(side) for side in alignment.contexts())
        keys.append((rows * units + left) * units + right)
        moments.append(weight * np.hstack([np.ones_like(frames[:, :1]), frames, frames * frames]))
    return _grouped(np.concatenate(keys), np.concatenate(moments))


def merged(parts: Iterable[ContextStats]) -> ContextStats:
    keys, moments = zip(*((part.keys, part.moments) for part in parts), strict=True)
    return _grouped(np.concatenate(keys), np.concatenate(moments))


def tie_states(
    inventory: Inventory, stats: ContextStats, most_states: int, fewest_frames: float
) -> Inventory:
    """Split positions by context, best gain in likelihood first, up to `most_states`."""
    units, positions = len(inventory.names), len(inventory.tying)
    rows, *sides = np.unravel_index(stats.keys, (positions, units, units))
    by_row = np.zeros((positions, stats.moments.shape[1]))
    np.add.at(by_row, rows, stats.moments)
    # A left neighbour is heard by how it ends, and a right neighbour by how it starts.
    edges = (inventory.first_row + inventory.lengths - 1, inventory.first_row)
    floor = 0.01 * _mean_and_variance(by_row.sum(axis=0))[1]
    questions = [_similar_sets(_mean_and_variance(by_row[e])[0] / np.sqrt(floor)) for e in edges]
    tying = np.tile(np.arange(positions, dtype=np.int16)[:, None, None], (1, units, units))
    splits: list[tuple[float, int, int, int, Bools, Ints]] = []
    order = itertools.count()

    def propose(state: int, members: Ints) -> None:
        for side in (0, 1):
            answers = questions[side][:, sides[side][members]]
            gains = _gains(answers, stats.moments[members], fewest_frames, floor)
            if gains.max() > 0:
                question = questions[side][gains.argmax()]
                heapq.heappush(splits, (-gains.max(), next(order), state, side, question, members))

    for row in range(1, positions):
        propose(row, np.flatnonzero(rows == row))
    sizes = {row: int((rows == row).sum()) for row in range(positions)}
    while splits and len(sizes) < most_states:
        *_, state, side, question, members = heapq.heappop(splits)
        if sizes[state] != len(members):
            continue  # the state has since been split on its other side
        new_state, table = len(sizes), tying[rows[members[0]]]
        table[(table == state) & (question[None, :] if side else question[:, None])] = new_state
        yes = question[sides[side][members]]
        for child, share in ((state, members[~yes]), (new_state, members[yes])):
            sizes[child] = len(share)
            propose(child, share)
    return replace(inventory, tying=tying)


def _grouped(keys: Ints, moments: Floats) -> ContextStats:
    distinct, groups = np.unique(keys, return_inverse=True)
    membership = csr_array((np.ones(len(keys)), (groups, np.arange(len(keys)))))
    return ContextStats(distinct, membership @ moments)


def _mean_and_variance(moments: Floats) -> tuple[Floats, Floats]:
    mean, square = np.split(moments[..., 1:] / np.maximum(moments[..., :1], 1e-10), 2, axis=-1)
    return mean, square - np.square(mean)


def _similar_sets(points: Floats) -> Bools:
    """(sets, points): each point alone, and every cluster of a hierarchical clustering."""
    sets = list(np.eye(len(points), dtype=bool))
    for first, second, *_ in linkage(points, "ward"):
        sets.append(sets[int(first)] | sets[int(second)])
    return np.array(sets)


def _gains(answers: Bools, moments: Floats, fewest_frames: float, floor: Floats) -> Floats:
    def log_likelihood(part: Floats) -> Floats:
        variance = np.maximum(_mean_and_variance(part)[1], floor)
        return np.asarray(-0.5 * part[..., 0] * np.log(variance).sum(axis=-1))

    whole, yes = moments.sum(axis=0), answers @ moments
    gains = log_likelihood(yes) + log_likelihood(whole - yes) - log_likelihood(whole)
    return np.where(np.minimum(yes[:, 0], whole[0] - yes[:, 0]) >= fewest_frames, gains, 0)
