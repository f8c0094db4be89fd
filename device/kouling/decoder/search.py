"""Frame-synchronous Viterbi search for phrases that may start at any frame.

Scores are relative to the background model, whose own path therefore always scores zero.
"""

from dataclasses import dataclass

import numpy as np

from kouling_models.arrays import Bools, Floats, Ints
from kouling_models.graph import PAUSE, Graph

DEAD = -1e30


@dataclass(frozen=True, eq=False)
class Match:
    """One phrase, aligned to the frames from `start` up to `end`."""

    phrase: int
    score: float
    start: int
    end: int
    places: Ints  # (frames,)
    evidence: Floats  # (frames, columns)


class Search:
    """Remembers the last `history` frames, so memory is constant."""

    def __init__(self, graph: Graph, columns: int, history: int) -> None:
        self._graph, self.history = graph, history
        size = len(graph.unit)
        places = np.arange(size)
        self._entry, nowhere = size, size + 1
        previous = places - 1
        previous[graph.bounds[:-1]] = self._entry
        skipped = np.where(graph.unit[places - 1] == PAUSE, places - 2, nowhere)
        self._sources = np.stack([places, previous, skipped], axis=1)
        leave = np.concatenate([graph.log_leave, [0, 0]])
        self._costs = np.stack([graph.log_stay, leave[previous], leave[skipped]], axis=1)
        self._row_starts = 3 * places
        self._scores = np.full(size + 2, DEAD)
        self._scores[self._entry] = 0
        self._starts = np.zeros(size + 2, np.int64)
        self._last_places = graph.bounds[1:] - 1
        is_needed, sizes = graph.unit != PAUSE, np.diff(graph.bounds)
        self.lengths = np.add.reduceat(is_needed * 1, graph.bounds[:-1])  # places, less pauses
        self._ahead = np.repeat(np.cumsum(self.lengths), sizes) - np.cumsum(is_needed)
        self._passed = np.repeat(self.lengths, sizes) - self._ahead
        self._choices = np.zeros((history, size), np.int8)
        self._evidence = np.zeros((history, columns), np.float32)
        self.frames = 0

    def step(self, evidence: Floats) -> Floats:
        """Take one frame, and give the score (phrases,) of each phrase ending on it."""
        options = self._scores.take(self._sources) + self._costs
        choices = options.argmax(axis=1)
        chosen = choices + self._row_starts
        self._starts[self._entry] = self.frames
        self._starts[:-2] = self._starts.take(self._sources.take(chosen))
        self._scores[:-2] = options.take(chosen) + evidence.take(self._graph.score_column)
        slot = self.frames % self.history
        self._choices[slot], self._evidence[slot] = choices, evidence
        self.frames += 1
        return self.latest_scores()

    def latest_scores(self) -> Floats:
        return self._scores[self._last_places]

    def start_of(self, phrase: int) -> int:
        """Where the phrase that ends on the latest frame began."""
        return int(self._starts[self._last_places[phrase]])

    def best_started_before(self, frame: int) -> float:
        return float(self._scores[:-2].max(initial=DEAD, where=self._starts[:-2] < frame))

    def fewest_frames_to_end(self, least_score: float) -> int:
        """For paths with over `least_score` for each place passed, and those yet to start."""
        promising = self._scores[:-2] > least_score * self._passed
        return int(self._ahead.min(initial=self.lengths.min(), where=promising))

    def drop_started_before(self, frame: int, spared: Bools | None = None) -> None:
        dropped = self._starts[:-2] < frame
        self._scores[:-2][dropped if spared is None else dropped & ~spared] = DEAD

    def column(self, column: int, start: int, end: int) -> Floats:
        return self._evidence[
            np.arange(max(start, self.frames - self.history, 0), end) % self.history, column
        ]

    def trace(self, phrase: int, score: float, end: int) -> Match | None:
        """The path of a phrase that ended at `end`; None if it began before the history."""
        places, place, frame = [], int(self._last_places[phrase]), end
        while place != self._entry:
            frame -= 1
            if frame < max(self.frames - self.history, 0):
                return None
            places.append(place)
            place = int(self._sources[place, self._choices[frame % self.history, place]])
        evidence = self._evidence[np.arange(frame, end) % self.history]
        return Match(phrase, score, frame, end, np.array(places[::-1]), evidence)


def search_clip(graph: Graph, evidence: Floats) -> tuple[Search, Floats, Ints]:
    """Search a whole clip. Gives each phrase's best score, and the frame where that ends."""
    search = Search(graph, evidence.shape[1], len(evidence))
    scores = np.stack([search.step(row) for row in evidence])
    return search, scores.max(axis=0), scores.argmax(axis=0) + 1
