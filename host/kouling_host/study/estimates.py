"""Means over runs, with 95% intervals from resampling both the runs and the test speakers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kouling_host.study.runs import Result
from kouling_models.arrays import Floats

_RESAMPLES = 4000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def mean_accuracy(results: Sequence[Result]) -> Estimate:
    errors, totals = _resampled(results)
    return _estimate(1 - errors / totals)


def errors_saved(results: Sequence[Result], baseline: Sequence[Result]) -> Estimate | None:
    """The share of the baseline's errors that is gone. Both list the same pools in order.

    None if the baseline made no error.
    """
    errors, base = _resampled(results)[0], _resampled(baseline)[0]
    return _estimate(1 - errors[base > 0] / base[base > 0]) if base[0] else None


def _resampled(results: Sequence[Result]) -> tuple[Floats, Floats]:
    """Errors and clips, first as observed. Equal shapes get equal draws, which pairs them."""
    totals = np.array([result.total for result in results])
    errors = totals - np.array([result.correct for result in results])
    rng = np.random.default_rng(0)
    runs, speakers = (
        np.vstack([np.ones(n), rng.multinomial(n, [1 / n] * n, _RESAMPLES)]) for n in totals.shape
    )
    return (runs @ errors * speakers).sum(axis=1), (runs @ totals * speakers).sum(axis=1)


def _estimate(values: Floats) -> Estimate:
    return Estimate(float(values[0]), *np.percentile(values, [2.5, 97.5]).tolist())
