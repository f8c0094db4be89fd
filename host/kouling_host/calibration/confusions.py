"""The phrases that a model would soonest take a saying for, out of many.

Stray words fire about one command in thousands, so lists drawn by chance would show too few.
"""

from collections.abc import Sequence

import numpy as np

from kouling.decoder.scorer import score_clip
from kouling.decoder.search import Search
from kouling_host.acoustic.model import Model
from kouling_host.calibration.hearing import bundle_of
from kouling_host.calibration.near_misses import Spelling, lies_in
from kouling_models.arrays import Samples


class Confusions:
    def __init__(self, model: Model, phrases: Sequence[Spelling]) -> None:
        self._phrases, self._bundle = phrases, bundle_of(model, phrases, small=True)

    def nearest(
        self, samples: Samples, said: Spelling, among: int, count: int, rng: np.random.Generator
    ) -> tuple[list[Spelling], int]:
        """The best `count` of `among` phrases drawn by chance, and how many were drawn."""
        graph = self._bundle.graph
        scores, _ = Search(graph).advance(score_clip(self._bundle, samples)).best_ends()
        drawn = rng.permutation(len(scores))[:among]
        best = graph.command[graph.finals[drawn[np.argsort(-scores[drawn])[: count + 3]]]]
        others = [self._phrases[n] for n in best if not lies_in(self._phrases[n], said)]
        return others[:count], len(drawn)
