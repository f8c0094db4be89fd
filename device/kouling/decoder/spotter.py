"""Follows the search, and hands over each stretch's best phrase once nothing can overtake it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kouling.decoder.search import DEAD, Match, Search
from kouling_models.arrays import Floats
from kouling_models.bundle import Bundle

LONGEST_PHRASE_SECONDS = 6.0
_HOLD_SECONDS = 0.12  # after a phrase's end, before it is judged
_LONGEST_HOLD_SECONDS = 1.5  # while a longer phrase may still win
_PROMISING_SCORE = 4.0  # for each place passed; a path with less may be judged a little late
_OVERLAP_SECONDS = 0.06  # that two commands in a row may share


@dataclass(frozen=True, eq=False)
class Spotted:
    best: Match
    lead: float  # in score, over the best other command
    stop: Match | None  # the best stop command here, which may be `best`


class Spotter:
    def __init__(self, bundle: Bundle, most_hold: int) -> None:
        graph, frames = bundle.graph, bundle.timing.frames
        self.hold = min(frames(_HOLD_SECONDS), most_hold)
        self.longest_hold, self._overlap = frames(_LONGEST_HOLD_SECONDS), frames(_OVERLAP_SECONDS)
        self.search = Search(
            graph, bundle.columns, frames(LONGEST_PHRASE_SECONDS) + self.longest_hold
        )
        self._commands, self._promising = graph.command, _PROMISING_SCORE * self.search.lengths
        self._is_stop = np.array([bundle.commands.commands[c].stop for c in graph.command])
        self._unfinished_stops = np.repeat(self._is_stop, np.diff(graph.bounds))
        self._unfinished_stops[graph.bounds[1:] - 1] = False
        self._scores = np.full(len(graph.command), DEAD)
        self._ends = np.zeros(len(graph.command), np.int64)
        self._leader: int | None = None

    @property
    def is_waiting(self) -> bool:
        return self._leader is not None

    def step(self, evidence: Floats) -> Iterator[Spotted]:
        scores = self.search.step(evidence)
        top = int(scores.argmax())
        if scores[top] > 0:
            if self._leader is not None and self.search.start_of(top) >= self._leader_end():
                yield from self._settle()
                scores = self.search.latest_scores()
            self._record(scores)
        if self._leader is not None and self._is_settled(self._leader):
            yield from self._settle()

    def frames_to_next_end(self) -> int:
        """Until the earliest end of a phrase that fits so far; negative if that has passed."""
        ahead = self.search.fewest_frames_to_end(_PROMISING_SCORE)
        if self._leader is None or self._scores[self._leader] < self._promising[self._leader]:
            return ahead
        return min(ahead, int(self._ends[self._leader]) - self.search.frames)

    def claim(self, match: Match) -> None:
        """The match's audio is spent: nothing else may be heard in it."""
        self.search.drop_started_before(match.end - self._overlap)

    def _record(self, scores: Floats) -> None:
        better = (scores > self._scores) & (scores > 0)
        if better.any():
            self._scores[better], self._ends[better] = scores[better], self.search.frames
            self._leader = int(self._scores.argmax())

    def _leader_end(self) -> int:
        return int(self._ends[self._leader]) - self._overlap

    def _is_settled(self, leader: int) -> bool:
        waited = self.search.frames - self._ends[leader]
        if waited < self.hold:
            return False
        rival = self.search.best_started_before(self._leader_end())
        return bool(waited >= self.longest_hold or rival <= self._scores[leader])

    def _settle(self) -> Iterator[Spotted]:
        leader, stop = (
            int(self._scores.argmax()),
            int(np.where(self._is_stop, self._scores, DEAD).argmax()),
        )
        best = self._trace(leader)
        heard_stop = self._is_stop[stop] and self._scores[stop] > 0
        stop_match = (best if stop == leader else self._trace(stop)) if heard_stop else None
        others = self._scores.max(initial=DEAD, where=self._commands != self._commands[leader])
        # A stop that has begun must survive the rejection of whatever it overlaps.
        self.search.drop_started_before(self._leader_end(), spared=self._unfinished_stops)
        self._scores[:], self._leader = DEAD, None
        if best:
            yield Spotted(best, best.score - others, stop_match)

    def _trace(self, phrase: int) -> Match | None:
        return self.search.trace(phrase, float(self._scores[phrase]), int(self._ends[phrase]))
