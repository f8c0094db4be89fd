"""Follows the frame scores, and has each utterance judged when it has ended."""

from collections.abc import Iterator
from dataclasses import replace

from kouling.decoder.endpoint import LONGEST_PAUSE_SECONDS, SURE_SPEECH, Endpointer
from kouling.decoder.history import BRIEF_SECONDS, LEAD_IN_SECONDS, TALK_MEMORY_SECONDS, History
from kouling.decoder.search import Search
from kouling.decoder.stops import StopSpotter
from kouling.decoder.transcript import transcribe
from kouling.decoder.utterances import SHORTEST_SPEECH_SECONDS, UtteranceJudge
from kouling.decoder.verdict import Verdict
from kouling.events import Reason
from kouling_models.arrays import Floats, Samples
from kouling_models.formats.bundle import Bundle
from kouling_models.formats.graph import FILLER, SPEECH, SPEECH_COMING

_WAITING_MARGIN = 6.0  # in score: an unfinished command that is further behind is not waited for
_HOPELESS_SCORE = 45.0  # that a path lacks against a perfect match, if that is half of it too


class Decision:
    def __init__(self, bundle: Bundle, sensitivity: float, *, after_gap: bool = False) -> None:
        """`after_gap` says that audio was lost, so the stream may start amid speech."""
        self._bundle, self._frames, graph = bundle, bundle.timing.frames, bundle.stop_graph
        hearers = bundle.hearers
        self._histories = [History(own, after_gap) for own in hearers]
        self._history, self._endpointer = self._histories[0], Endpointer(bundle.timing)
        self._spotters = [
            StopSpotter(own, graph, history, sensitivity)
            for own, history in zip(hearers[::-1], self._histories[::-1], strict=True)
            if graph
        ]
        self._judge = UtteranceJudge(bundle, self._history, sensitivity)
        self._search: Search | None = None  # of the utterance in progress
        self._stops: list[Verdict] = []  # heard in it
        self._now = self._start = self._speech_start = self._spent = self._breath = 0
        self._perfect_score = 0.0

    @property
    def frames_to_decide(self) -> int:
        """How much silence brings every verdict out."""
        return self._frames(LONGEST_PAUSE_SECONDS) + 1

    @property
    def is_settled(self) -> bool:
        """Whether every frame so far has had its verdict."""
        return not (self._search or any(spotter.is_deciding for spotter in self._spotters))

    @property
    def is_idle(self) -> bool:
        """Whether nobody has spoken for so long that more silence would change nothing."""
        return not self._search and self._endpointer.silence >= self._frames(TALK_MEMORY_SECONDS)

    def patience(self) -> int:
        """How many frames may pass before a command is likely to be due."""
        if self._is_near():
            return self._endpointer.frames_until_due
        return self._endpointer.wait + self._frames(0.27)

    def _is_near(self) -> bool:
        if not self._search:
            return False
        lack = self._perfect_score - self._followed(self._search).best_alive
        is_command_near = lack < max(_HOPELESS_SCORE, self._perfect_score / 2)
        return is_command_near or any(spotter.is_promising for spotter in self._spotters)

    def feed(self, scores: Floats, samples: Samples) -> Iterator[Verdict]:
        """`samples` are the audio that is new with these frame scores, which lag it."""
        for number, history in enumerate(self._histories):
            history.scores.append(
                scores[:, number * self._bundle.columns :][:, : self._bundle.columns]
            )
            history.samples.append(samples)
        for speech, coming, filler in scores[:, [SPEECH, SPEECH_COMING, FILLER]].tolist():
            self._now += 1
            if stop := self._spotted():
                self._stops.append(stop)
                yield replace(stop, breath=self._breath)
            is_speech = speech > (SURE_SPEECH if self._search else 0.5)
            self._endpointer.step(is_speech, coming)
            if is_speech and not self._search:
                self._open()
            if search := self._search:
                self._perfect_score -= filler
                if self._endpointer.foresees_end:
                    self._expect_verification()
                if self._has_ended(search):
                    yield from self._close(search)

    def _spotted(self) -> Verdict | None:
        for spotter in self._spotters:
            if stop := spotter.step(self._now):
                for each in self._spotters:
                    each.go_on_from(stop.end)
                return stop
        return None

    def _expect_verification(self) -> None:
        if (rescorer := self._history.rescorer) and self._now - self._start < self._frames(
            BRIEF_SECONDS
        ):
            rescorer.expect(self._start, self._history.sound(self._start, self._now), self._is_near)

    def _open(self) -> None:
        self._speech_start, self._perfect_score = self._now - 1, 0.0
        self._start = max(self._speech_start - self._frames(LEAD_IN_SECONDS), self._spent)
        self._search = Search(self._bundle.graph, self._start, in_a_row=True)
        self._stops = [stop for stop in self._stops if stop.end > self._start]

    def _has_ended(self, search: Search) -> bool:
        endpointer, length = self._endpointer, self._now - self._start

        def is_unfinished() -> bool:
            # A path that rejects must not cut off the first words of a listed sentence.
            is_listed = any(match.command >= 0 for match in self._followed(search).best_row(1))
            rival = is_listed * (search.best_complete - _WAITING_MARGIN)
            return search.best_unfinished > max(rival, 0)

        def quiet() -> float:
            start = self._now - endpointer.silence - endpointer.wait
            end = self._now + self._bundle.timing.lookahead
            return self._history.excerpt(self._start, self._now).longest_quiet(start, end)

        # A stop that is about to be judged overrules the rest of its breath.
        is_held = any(spotter.is_deciding for spotter in self._spotters)
        if is_held and endpointer.wait <= endpointer.silence < self.frames_to_decide:
            return False
        return endpointer.has_ended(length, is_unfinished, quiet)

    def _close(self, search: Search) -> Iterator[Verdict]:
        self._followed(search)
        speech_end = self._now - self._endpointer.silence
        is_cut = self._endpointer.silence < self._endpointer.wait
        verdicts = [] if is_cut else self._judge.judge(search, self._start, self._stops)
        is_speech = speech_end - self._speech_start >= self._frames(SHORTEST_SPEECH_SECONDS)
        if not (verdicts or self._stops) and is_speech:
            verdicts = [Verdict(self._speech_start, speech_end, Reason.NO_MATCH)]
        if verdicts and verdicts[0].rejected:
            verdicts = [self._explained(verdicts[0], search)]
        samples = self._history.sound(self._start, self._now).copy()
        verdicts = [replace(verdict, breath=self._breath, samples=samples) for verdict in verdicts]
        if verdicts or self._stops:  # and not a click, whose frames may yet begin a word
            self._spent = self._now
        self._search, self._stops, self._breath = None, [], self._breath + 1
        yield from verdicts

    def _explained(self, rejection: Verdict, search: Search) -> Verdict:
        """With what was heard, and whether that was the first part of a command."""
        lack = self._perfect_score - search.best_unfinished
        is_broken_off = (
            self._endpointer.is_unfinished
            and search.best_unfinished > search.best_complete
            and 2 * lack < _HOPELESS_SCORE + self._perfect_score / 2
        )
        return replace(
            rejection,
            rejected=Reason.LONG_PAUSE if is_broken_off else rejection.rejected,
            heard=transcribe(self._bundle, self._history.scores.between(self._start, self._now)),
        )

    def _followed(self, search: Search) -> Search:
        return search.advance(self._history.scores.between(search.frames, self._now))
