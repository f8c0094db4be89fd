import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from kouling_host.calibration.near_misses import Edit, difference, rival, words_of
from kouling_host.calibration.regression import fit_weights, quantile_slope, threshold_for
from kouling_host.lexicon.units import UnitKind, spell
from kouling_models.formats.confidence import MEASURES, weights_of


def units(text):
    return tuple(spell(text, UnitKind.PHONE))


@pytest.mark.parametrize(
    ("said", "command", "expected"),
    [
        ("前進三厘米", "前進三米", Edit.ADDED),
        ("don't go forward", "go forward", Edit.ADDED),
        ("turn off", "turn left", Edit.CHANGED),
        ("向後", "向後轉", Edit.DROPPED),
        ("前進", "前進", None),
        ("前進", "後退", None),
        ("前進三米", "前進", None),
    ],
)
def test_a_difference_is_of_one_syllable_or_word(said, command, expected):
    assert difference(units(said), units(command)) is expected


@pytest.mark.parametrize("kind", Edit)
@pytest.mark.parametrize("text", ["打開客廳燈", "get me the red cup"])
def test_a_rival_differs_as_it_was_asked_to(kind, text):
    said, other = units(text), units("後退")
    made = {rival(said, kind, other, np.random.default_rng(seed)) for seed in range(20)}
    assert {difference(said, command) for command in made} == {kind}
    assert len(made) > 1
    assert len(words_of(said)) == 5


def test_weights_recover_the_odds_that_made_the_data():
    rng, true = np.random.default_rng(0), weights_of({"bias": 1, "margin": 2, "worst GOP": -1})
    values = rng.normal(size=(8000, len(MEASURES)))
    values[:, 0] = 1
    is_right, used = rng.random(8000) < expit(values @ true), ("bias", "margin", "worst GOP")
    free = fit_weights(values, is_right, used, keeps_signs=False)
    np.testing.assert_allclose(free, true, atol=0.12)
    assert fit_weights(values, is_right, used)[MEASURES.index("worst GOP")] == 0


@pytest.mark.parametrize("allowed", [0, 1, 3.5, 20])
def test_a_threshold_passes_no_more_than_is_allowed(allowed):
    odds = np.random.default_rng(0).normal(size=50)
    assert allowed - 1 <= (odds >= threshold_for(odds, allowed)).sum() <= allowed


def test_a_quantiles_slope_follows_a_spread_that_grows():
    rng = np.random.default_rng(0)
    along = rng.random(20_000)
    odds = (1 + 2 * along) * rng.normal(size=len(along))
    assert quantile_slope(odds, along, 0.05) == pytest.approx(2 * norm.ppf(0.05), abs=0.25)
