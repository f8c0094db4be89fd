import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import logsumexp

from kouling_host.clustering.choices import Distance
from kouling_host.clustering.divergence import MixtureSet
from kouling_host.clustering.mixture import Mixture, fit_mixture

PAPER_DISTANCES = [Distance.MAHALANOBIS, Distance.BHATTACHARYYA, Distance.HELLINGER]


def random_mixture(rng, size, dimensions, scale=1.0):
    shape = (size, dimensions)
    means, variances = rng.normal(0, 0.5, shape), rng.uniform(0.3, 3, shape)
    return Mixture(rng.dirichlet(np.ones(size)), scale * means, scale**2 * variances)


def between_gaussians(distance, mean, variance, other_mean, other_variance):
    """Eq. 8-10 with full matrices."""
    middle, gap = np.diag(variance + other_variance) / 2, mean - other_mean
    mahalanobis = gap @ np.linalg.solve(middle, gap)
    own = sum(np.linalg.slogdet(np.diag(v))[1] for v in (variance, other_variance))
    bhattacharyya = mahalanobis / 8 + (np.linalg.slogdet(middle)[1] - own / 2) / 2
    values = (mahalanobis, bhattacharyya, 1 - np.exp(-bhattacharyya))
    return values[PAPER_DISTANCES.index(distance)]


def difference(distance, a, b):
    def dispersion(x, y):
        return sum(
            w * u * between_gaussians(distance, m, v, n, s)
            for w, m, v in zip(x.weights, x.means, x.variances, strict=True)
            for u, n, s in zip(y.weights, y.means, y.variances, strict=True)
        )

    return dispersion(a, b) / dispersion(a, a) / 2 + dispersion(b, a) / dispersion(b, b) / 2


@given(
    st.sampled_from(PAPER_DISTANCES),
    st.sampled_from([1, 2, 13, 39]),
    st.sampled_from([0.02, 1, 30]),
    st.integers(0, 1000),
)
def test_differences_follow_the_papers_equations(distance, dimensions, scale, seed):
    rng = np.random.default_rng(seed)
    mixtures = [random_mixture(rng, 3, dimensions, scale) for _ in range(19)]
    row = MixtureSet(mixtures, distance).differences(18)
    expected = [difference(distance, mixtures[18], mixtures[i]) for i in (0, 15, 16, 17)]
    assert row[[0, 15, 16, 17]] == pytest.approx(expected, rel=1e-9)


def test_the_reference_hellinger_distance_is_the_integral():
    overlap, _ = integrate.quad(
        lambda x: np.sqrt(stats.norm.pdf(x, 0, 1) * stats.norm.pdf(x, 1.5, 2)), -30, 30
    )
    gaussians = np.array([[0.0], [1], [1.5], [4]])
    assert between_gaussians(Distance.HELLINGER, *gaussians) == pytest.approx(1 - overlap)


@pytest.mark.parametrize("distance", PAPER_DISTANCES)
def test_a_speaker_differs_from_itself_by_one(distance):
    mixture = random_mixture(np.random.default_rng(0), 32, 39)
    assert MixtureSet([mixture, mixture], distance).differences(1) == pytest.approx([1])


def test_statistics_match_scipys_densities():
    rng = np.random.default_rng(1)
    mixture, frames = random_mixture(rng, 4, 5), rng.normal(size=(50, 5))
    scores = np.log(mixture.weights) + stats.norm.logpdf(
        frames[:, None], mixture.means, np.sqrt(mixture.variances)
    ).sum(axis=2)
    shares, found = np.exp(scores - logsumexp(scores, 1, keepdims=True)), mixture.statistics(frames)
    assert found.log_likelihood == pytest.approx(logsumexp(scores, 1).sum())
    assert found.occupancy == pytest.approx(shares.sum(axis=0))
    assert found.sums == pytest.approx(shares.T @ frames)
    assert found.squares == pytest.approx(shares.T @ frames**2)


def test_em_recovers_a_known_mixture_and_never_loses_likelihood():
    rng = np.random.default_rng(2)
    frames = np.float32([*rng.normal(-60, 1, (3000, 2)), *rng.normal(-52, 2, (1000, 2))])
    fits = [fit_mixture(frames, 2, iterations) for iterations in (0, 1, 2, 15)]
    assert (
        np.diff([fit.statistics(frames * np.float64(1)).log_likelihood for fit in fits]) > 0
    ).all()
    assert fits[-1].weights == pytest.approx([0.75, 0.25], abs=0.01)
    assert fits[-1].means[:, 0] == pytest.approx([-60, -52], abs=0.2)
    assert fits[-1].variances[:, 0] == pytest.approx([1, 4], rel=0.15)


def test_identical_frames_give_a_finite_mixture():
    mixture = fit_mixture(np.ones((40, 39), np.float32))
    assert np.isfinite(mixture.means).all()
    assert mixture.variances.min() > 0
