"""A stop counts anywhere. It has a search of its own, so that no other command can hide it."""

from functools import partial

import numpy as np

from kouling.decoder.confidence import DROWNED, measures_in, noise_beside
from kouling.decoder.endpoint import frames_to_wait
from kouling.decoder.history import LEAD_IN_SECONDS, Excerpt, History
from kouling.decoder.search import Match, Search
from kouling.decoder.verdict import Verdict, adjusted
from kouling.decoder.verifier import verified
from kouling.events import Reason
from kouling_models.commands.command_set import Command
from kouling_models.formats.bundle import Bundle
from kouling_models.formats.confidence import CROWDING
from kouling_models.formats.graph import Graph

_LONGEST_SECONDS = 4.0
_LEAST_SCORE = 10.0  # of a candidate
_DOUBTFUL = 3.0  # log-odds over the threshold


def judge_stop(
    excerpt: Excerpt,
    match: Match,
    command: Command,
    sensitivity: float,
    *,
    since: int | None = None,
    is_among_commands: bool = False,
) -> Verdict:
    """It needs more for each side on which it has no pause. Speech before `since` was a stop."""
    values, is_spoken = measures_in(excerpt, match).copy(), np.zeros(2, bool)
    if not is_among_commands:
        speech = (excerpt.speech_before(match.start, since=since), excerpt.speech_after(match.end))
        is_spoken = np.greater(speech, excerpt.stray_seconds)
        # The lower threshold is for a word that stands out; a swell in a noise has pauses too.
        drowned = np.interp(noise_beside(excerpt, match), DROWNED, (0, 1))
        values[CROWDING] = np.maximum(is_spoken, drowned).mean()
    odds, own = excerpt.confidence.of_stop(values)
    usual = own.stop_alone + float(values[CROWDING]) * (own.stop_in_speech - own.stop_alone)
    threshold = adjusted(usual, command, sensitivity) - excerpt.slack(is_stop=True)
    reason = Reason.LOW_CONFIDENCE if odds < threshold else None
    reason = Reason.NOT_ALONE if match.counts_only_alone and is_spoken.any() else reason
    return Verdict(match.start, match.end, reason, command, match, values, odds, threshold)


class StopSpotter:
    def __init__(self, bundle: Bundle, graph: Graph, history: History, sensitivity: float) -> None:
        self._bundle, self._graph, self._history = bundle, graph, history
        self._sensitivity, self._wait = sensitivity, frames_to_wait(bundle.timing)
        self._latest: list[float]  # the score of each final
        self.go_on_from(0)

    @property
    def is_deciding(self) -> bool:
        """Whether a possible stop has ended, and will be judged within a few frames."""
        return bool(self._peaks)

    @property
    def is_promising(self) -> bool:
        """Whether part of a stop seems to have been said."""
        return self.is_deciding or self._search.best_alive > 2 * _LEAST_SCORE

    def step(self, now: int) -> Verdict | None:
        """Take the frame that ends `now`. A stop is judged once its score has ceased to rise."""
        while self._search.frames < now:
            self._catch_up()
        finals, before = self._search.final_scores(now).tolist(), self._latest
        self._latest = finals
        if not self._peaks and max(finals) <= _LEAST_SCORE:
            return None
        for final, score in enumerate(finals):
            if score > max(before[final], self._peaks.get(final, (_LEAST_SCORE,))[0]):
                self._peaks[final] = score, now
        due = [(score, f) for f, (score, end) in self._peaks.items() if now - end >= self._wait]
        for _, final in sorted(due, reverse=True):
            if stop := self._stop(final, self._peaks.pop(final)[1], now):
                return stop
        return None

    def _catch_up(self) -> None:
        """By up to a second of the frames at hand, since one by one is slow."""
        start = self._search.frames
        self._search.advance(self._history.scores.between(start, start + self._frames(1)))

    def _frames(self, seconds: float) -> int:
        return self._bundle.timing.frames(seconds)

    def go_on_from(self, frame: int) -> None:
        """After a stop that this spotter, or another, has heard."""
        self._search = Search(self._graph, frame, history=self._frames(_LONGEST_SECONDS + 1))
        self._peaks: dict[int, tuple[float, int]] = {}  # score and end, by final
        self._latest, self._spent = [0.0] * len(self._graph.finals), frame

    def _stop(self, final: int, end: int, now: int) -> Verdict | None:
        if not (match := self._search.trace(final, end)):
            return None
        start = max(match.start - self._frames(LEAD_IN_SECONDS), 0)
        rule = partial(self._ruling, final, match)
        verdicts = verified(self._history, self._search, start, now, rule)
        return next((verdict for verdict in verdicts if not verdict.rejected), None)

    def _ruling(self, final: int, first: Match, excerpt: Excerpt, search: Search) -> list[Verdict]:
        match: Match | None = first
        if search is not self._search:
            match = search.trace(final, int(search.best_ends(sum(first.span) // 2)[1][final]))
        if not match or match.score <= _LEAST_SCORE:
            return []
        command = self._bundle.commands.commands[match.command]
        stop = judge_stop(excerpt, match, command, self._sensitivity, since=self._spent or None)
        is_doubtful = (
            not (stop.rejected or excerpt.is_screening)
            and stop.log_odds < stop.threshold + _DOUBTFUL
        )
        return [] if is_doubtful and self._is_other_language(excerpt, match) else [stop]

    def _is_other_language(self, excerpt: Excerpt, match: Match) -> bool:
        """Whether a movement in the other language fits better, as 上海 may beside "stop"."""
        graph, is_english = self._bundle.movement_graph, match.graph.is_english[match.states[0]]
        if not (graph and (states := (graph.is_english != is_english) & ~graph.is_pause).any()):
            return False
        search = Search(graph).advance(excerpt.scores[: match.end - excerpt.start])
        return search.best_in(states) > match.score
