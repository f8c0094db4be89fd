"""Mixtures, alignment and re-estimation, against scipy and exhaustive search."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from kouling_host.acoustic.alignment import Alignment, align, spread_evenly, unaligned
from kouling_host.acoustic.inventory import Inventory
from kouling_host.acoustic.mixtures import Mixtures, accumulate
from kouling_host.acoustic.trimming import trimmed
from kouling_host.features.endpoints import speech_frames
from kouling_host.lexicon.units import Unit, UnitKind
from kouling_host.training import reestimation, tying

SEEDS = st.integers(0, 10_000)


def random_mixtures(rng, sizes, dimension=3):
    weights = np.concatenate([rng.dirichlet(np.ones(size)) for size in sizes])
    shape = (sum(sizes), dimension)
    bounds = np.cumsum([0, *sizes])
    return Mixtures(rng.normal(size=shape), rng.uniform(0.5, 2, shape), np.log(weights), bounds)


def weighted_densities(mixtures, frames):
    densities = norm.logpdf(frames[:, None], mixtures.means, np.sqrt(mixtures.variances))
    return densities.sum(axis=2) + mixtures.log_weights


@given(SEEDS)
def test_likelihoods_and_statistics_equal_scipys(seed):
    rng = np.random.default_rng(seed)
    mixtures, frames = random_mixtures(rng, [2, 1, 3]), rng.normal(size=(30, 3))
    states, weights = rng.integers(3, size=30), rng.random(30)
    own = np.where(
        mixtures.owners == states[:, None], weighted_densities(mixtures, frames), -np.inf
    )
    shares = softmax(own, axis=1) * weights[:, None]
    stats = accumulate(mixtures, frames, states, weights)
    np.testing.assert_allclose(stats.occupancy, shares.sum(axis=0), atol=1e-4)
    np.testing.assert_allclose(stats.sums, shares.T @ frames, atol=1e-4)
    np.testing.assert_allclose(stats.squares, shares.T @ frames**2, atol=1e-3)
    assert stats.log_likelihood == pytest.approx(weights @ logsumexp(own, axis=1), rel=1e-5)
    chosen = mixtures.log_likelihoods(frames)[np.arange(30), states]
    np.testing.assert_allclose(chosen, logsumexp(own, axis=1))


@given(SEEDS)
def test_alignment_equals_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    inventory = Inventory.untied(UnitKind.SYLLABLE, {"a": 2, "b": 1}, {})
    mixtures, stay = random_mixtures(rng, [1] * 4), rng.uniform(0.2, 0.8, 4)
    frames = rng.normal(size=(7, 3))
    scores = weighted_densities(mixtures, frames)
    chain = np.array([0, 1, 2, 0, 3, 0])  # optional silence, a, optional pause, b, optional silence

    def score(durations):
        path, used = np.repeat(chain, durations), np.flatnonzero(durations)
        moves = (np.array(durations)[used] - 1) @ np.log(stay[chain[used]])
        return scores[np.arange(7), path].sum() + moves + np.log1p(-stay[chain[used[:-1]]]).sum()

    options = itertools.product(range(5), range(1, 6), range(1, 6), range(5), range(1, 6), range(5))
    best = max((durations for durations in options if sum(durations) == 7), key=score)
    text = unaligned([Unit("a"), Unit("b")], inventory)
    found = align(frames, text, inventory, mixtures, stay, shortest_pause=1)
    assert found.states(inventory).tolist() == np.repeat(chain, best).tolist()


@pytest.mark.parametrize("frames", [0, 1, 4])
def test_a_clip_shorter_than_its_text_does_not_align(frames):
    inventory = Inventory.untied(UnitKind.WORD, {"go": 5}, {})
    mixtures = random_mixtures(np.random.default_rng(0), [1] * 6)
    text = unaligned([Unit("go")], inventory)
    assert align(np.zeros((frames, 3)), text, inventory, mixtures, np.full(6, 0.5), 3) is None


def test_splitting_and_reestimation_recover_a_known_mixture():
    rng = np.random.default_rng(0)
    frames = np.concatenate([rng.normal(-3, 1, (3000, 2)), rng.normal(2, 0.7, (1000, 2))])
    states = np.zeros(len(frames), int)
    flat = reestimation.flat_mixtures(1, frames.mean(axis=0), frames.var(axis=0))
    mixtures, likelihoods = reestimation.split(flat, np.array([2]), rng), []
    for _ in range(60):
        stats = accumulate(mixtures, frames, states)
        mixtures = reestimation.reestimate(mixtures, stats, frames.var(axis=0))
        likelihoods.append(stats.log_likelihood)
    order = mixtures.means[:, 0].argsort()
    assert np.diff(likelihoods).min() > -0.1
    np.testing.assert_allclose(mixtures.means[order], [[-3, -3], [2, 2]], atol=0.1)
    np.testing.assert_allclose(np.sqrt(mixtures.variances[order, 0]), [1, 0.7], atol=0.05)
    np.testing.assert_allclose(np.exp(mixtures.log_weights[order]), [0.75, 0.25], atol=0.01)


@given(SEEDS, st.integers(1, 12))
def test_states_with_few_or_no_frames_stay_sound(seed, count):
    rng = np.random.default_rng(seed)
    before, states = random_mixtures(rng, [3, 2, 2]), rng.integers(2, size=count)
    stats = accumulate(before, np.ones((count, 3)), states)
    after = reestimation.reestimate(before, stats, np.ones(3))
    assert np.isfinite(after.means).all()
    assert after.variances.min() >= reestimation.VARIANCE_FLOOR
    np.testing.assert_allclose(np.bincount(after.owners, np.exp(after.log_weights)), 1)
    np.testing.assert_array_equal(after.means[after.owners == 2], before.means[before.owners == 2])
    stay = reestimation.stay_probabilities(reestimation.count_visits(states, 3))
    assert ((stay > 0) & (stay < 1)).all()


def test_transitions_follow_durations():
    visits = reestimation.count_visits(np.tile([0, 0, 0, 0, 1, 1], 1000), 2)
    np.testing.assert_allclose(reestimation.stay_probabilities(visits), [0.75, 0.5], atol=1e-3)


def test_the_tree_splits_the_context_that_matters():
    rng = np.random.default_rng(0)
    inventory = Inventory.untied(UnitKind.PHONE, {"a": 1, "b": 1, "c": 1}, {})
    parts = []
    for left, right in itertools.product([2, 3] * 10, [2, 3]):
        units = np.array([left, 1, right])
        alignment = Alignment(units, 0 * units, np.full(3, 10), np.zeros(30, int))
        means = np.repeat([10.0 * left, 5.0 * (left == 2), 10.0 * right], 10)[:, None]
        parts.append(
            tying.context_stats([(means + rng.normal(size=(30, 2)), alignment, 1)], inventory)
        )
    tied = tying.tie_states(inventory, tying.merged(parts), most_states=5, fewest_frames=50)
    (after_b, also_after_b), (after_c, also_after_c) = tied.tying[1, 2:, 2:]
    assert after_b == also_after_b != after_c == also_after_c
    assert tied.state_units.tolist() == [0, 1, 2, 3, 1]


def test_endpoints_find_the_word_and_skip_a_click():
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 0.002, 16000).astype(np.float32)
    samples[6400:10400] += rng.normal(0, 0.2, 4000)
    samples[1600:1640] += 0.5 * rng.normal(size=40)
    first, last = np.flatnonzero(speech_frames(samples + np.float32(0.2)))[[0, -1]]
    assert (first, last) == pytest.approx((80, 129), abs=2)
    assert not speech_frames(samples[11000:]).any()


def test_a_word_gives_its_quiet_tail_back_to_the_pause():
    inventory = Inventory.untied(UnitKind.WORD, {"go": 4}, {})
    speech = np.repeat([False, True, False], [10, 50, 10])
    alignment = spread_evenly(speech, unaligned([Unit("go")], inventory), inventory)
    levels = np.repeat([-70.0, -10, -68, -70], [10, 20, 30, 10])
    result = trimmed(alignment, levels, inventory, shortest_pause=6)
    assert result.durations.tolist() == [10, 20, 40]
    assert (
        result.states(inventory).tolist()
        == np.repeat([0, 1, 2, 3, 4, 0], [10, 5, 5, 5, 5, 40]).tolist()
    )
