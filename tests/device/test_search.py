import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kouling.decoder.search import Search, search_clip
from kouling_models.graph import PAUSE, Graph


def random_graph(rng):
    """Two phrases; the first has an optional pause in its middle."""
    stay, places = rng.uniform(0.1, 0.9, 5), np.arange(5)
    unit = np.array([0, PAUSE, 1, 0, 0])
    return Graph(
        np.array([0, 3, 5]), np.arange(2), unit, np.log(stay), np.log1p(-stay), *[places] * 3
    )


def every_path(graph, evidence, phrase):
    places = np.arange(*graph.bounds[phrase : phrase + 2])
    lengths = [range(int(graph.unit[place] != PAUSE), len(evidence)) for place in places]
    for start, *durations in itertools.product(range(len(evidence)), *lengths):
        path = np.repeat(places, durations)
        if start + len(path) <= len(evidence):
            moves = np.where(np.diff(path), graph.log_leave[path[:-1]], graph.log_stay[path[:-1]])
            yield (
                evidence[start + np.arange(len(path)), path].sum() + moves.sum(),
                start,
                path.tolist(),
            )


@given(st.integers(0, 10_000))
def test_the_search_equals_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    graph, evidence = random_graph(rng), rng.normal(0.5, 2, (7, 5))
    search, scores, ends = search_clip(graph, evidence)
    for phrase in (0, 1):
        score, start, path = max(every_path(graph, evidence, phrase))
        match = search.trace(phrase, scores[phrase], ends[phrase])
        assert (match.score, match.start, match.places.tolist()) == (
            pytest.approx(score),
            start,
            path,
        )


def test_a_path_older_than_the_history_is_given_up():
    search = Search(random_graph(np.random.default_rng(0)), columns=5, history=10)
    for _ in range(30):
        scores = search.step(np.full(5, 5.0))
    assert search.trace(0, scores[0], 30) is None
