"""Accept or reject. A movement command must stand alone; a stop command counts anywhere."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kouling.decoder.confidence import log_odds
from kouling.decoder.pauses import (
    PAUSE_SECONDS,
    SHORTEST_SPEECH_SECONDS,
    TALK_MEMORY_SECONDS,
    Pauses,
    frames_to_wait,
)
from kouling.decoder.search import Match
from kouling.decoder.spotter import Spotted, Spotter
from kouling.events import Reason
from kouling_models.arrays import Floats
from kouling_models.bundle import Bundle
from kouling_models.commands import DEFAULT_SENSITIVITY, Command
from kouling_models.graph import PAUSE, SPEECH

SENSITIVITY_SPAN = 8.0  # log-odds between sensitivity 0 and 1
_LONGEST_INNER_PAUSE_SECONDS = 0.5
_UNHURRIED_SECONDS = 0.5  # two syllables of running speech mostly take less


@dataclass(frozen=True)
class Verdict:
    command: Command | None
    start: int  # frames
    end: int
    log_odds: float
    rejected: Reason | None = None


class Decision:
    """Turns evidence, frame by frame, into verdicts."""

    def __init__(self, bundle: Bundle, sensitivity: float, *, after_gap: bool = False) -> None:
        """`after_gap` says that audio was lost, so the stream may start amid speech."""
        self._bundle, self._sensitivity, timing = bundle, sensitivity, bundle.timing
        self._pause, self._wait = timing.frames(PAUSE_SECONDS), frames_to_wait(timing)
        self._memory = timing.frames(TALK_MEMORY_SECONDS)
        self._spotter = Spotter(bundle, most_hold=self._wait)
        self._search = self._spotter.search
        self._pauses = Pauses(self._search, timing, after_gap)
        self._unjudged: list[Spotted] = []
        # Commands in a row, waiting for the pause after the last, each with any stop that it hid.
        self._run: list[tuple[Verdict, Match | None]] = []
        # Where each command was last rejected, though it was said apart from other speech.
        self._missed_ends: dict[Command, int] = {}
        self._accepted_end = 0
        self._movement_end = -self._pause  # of the last command that another may follow directly
        self._speech_start: int | None = None
        self._speech_end = self._explained_until = 0

    @property
    def frames_to_decide(self) -> int:
        """How much silence brings every verdict out."""
        return self._pause + 1

    @property
    def is_idle(self) -> bool:
        """Whether nobody has spoken for so long that more silence would change nothing."""
        is_open = self._speech_start is not None or self._spotter.is_waiting
        return (
            not (is_open or self._unjudged or self._run)
            and self._search.frames - self._speech_end >= self._memory
        )

    def patience(self) -> int:
        """How many frames may pass before a command can be due."""
        if self._unjudged:
            return self._wait - (self._search.frames - self._unjudged[0].best.end)
        return 1 if self._run else self._spotter.frames_to_next_end() + self._wait

    def step(self, evidence: Floats) -> Iterator[Verdict]:
        for spotted in self._spotter.step(evidence):
            self._unjudged.append(spotted)
            yield from self._judge_ready()
        if self._unjudged:
            yield from self._judge_ready()
        yield from self._follow_speech(bool(evidence[SPEECH] > 0.5))

    def _judge_ready(self) -> Iterator[Verdict]:
        while self._unjudged and self._search.frames - self._unjudged[0].best.end >= self._wait:
            spotted = self._unjudged.pop(0)
            self._explained_until = spotted.best.end
            yield from self._judge(spotted)

    def _judge(self, spotted: Spotted) -> Iterator[Verdict]:
        match, command = spotted.best, self._command(spotted.best)
        odds = log_odds(self._bundle, match)
        reason = self._objection(spotted, odds)
        if spotted.stop and (reason or command.stop) and (stop := self._as_stop(spotted.stop)):
            self._spotter.claim(spotted.stop)
            yield from self._end_run(is_alone=self._follows_run(spotted.stop))
            if self._is_alone(spotted.stop):
                self._accepted_end = stop.end
            yield stop
        elif reason or command.stop:
            yield from self._end_run(is_alone=False)
            if self._is_alone(match) and not self._follows_talk(match):
                self._missed_ends[command] = match.end
            yield Verdict(command, match.start, match.end, odds, reason or Reason.LOW_CONFIDENCE)
        else:
            self._spotter.claim(match)
            if not self._follows_run(match):
                yield from self._end_run(is_alone=False)
            self._run.append((Verdict(command, match.start, match.end, odds), spotted.stop))
            self._movement_end = self._accepted_end = match.end
            if self._pauses.after(match):
                yield from self._end_run(is_alone=True)

    def _objection(self, spotted: Spotted, odds: float) -> Reason | None:
        match, thresholds = spotted.best, self._bundle.thresholds
        if odds < self._threshold(match, self._needed_to_move(spotted)) or self._is_broken(match):
            return Reason.LOW_CONFIDENCE
        if spotted.lead < thresholds.tie:
            return Reason.NEAR_TIE
        if not (self._follows_run(match) or self._pauses.before(match)):
            return Reason.NOT_ALONE
        return None

    def _as_stop(self, match: Match) -> Verdict | None:
        odds, thresholds = log_odds(self._bundle, match), self._bundle.thresholds
        needed = thresholds.stop_alone if self._is_alone(match) else thresholds.stop_in_speech
        if odds < self._threshold(match, needed):
            return None
        return Verdict(self._command(match), match.start, match.end, odds)

    def _end_run(self, is_alone: bool) -> Iterator[Verdict]:
        run, self._run = self._run, []
        for verdict, hidden in run:
            if is_alone:
                yield verdict
            elif hidden and (stop := self._as_stop(hidden)):
                yield stop
            else:
                yield replace(verdict, rejected=Reason.NOT_ALONE)
        if run and not is_alone:
            self._movement_end, self._accepted_end = -self._pause, 0

    def _follow_speech(self, is_speech: bool) -> Iterator[Verdict]:
        """When speech ends, give up on a waiting run, and report speech that matched nothing."""
        now = self._search.frames
        if is_speech:
            self._speech_start = now - 1 if self._speech_start is None else self._speech_start
            self._speech_end = now
        elif self._speech_start is not None and now - self._speech_end >= self._pause:
            if self._spotter.is_waiting or self._unjudged:
                return
            start, self._speech_start = self._speech_start, None
            yield from self._end_run(is_alone=False)
            seconds = (self._speech_end - start) * self._bundle.timing.frame_seconds
            if self._explained_until <= start and seconds >= SHORTEST_SPEECH_SECONDS:
                yield Verdict(None, start, self._speech_end, -np.inf, Reason.NO_MATCH)

    def _follows_run(self, match: Match) -> bool:
        return self._movement_end >= 0 and self._pauses.joins(self._movement_end, match)

    def _needed_to_move(self, spotted: Spotted) -> float:
        match, thresholds = spotted.best, self._bundle.thresholds
        if self._follows_talk(match):
            return thresholds.movement_in_talk
        spoken = np.count_nonzero(self._bundle.graph.unit[match.places] != PAUSE)
        is_unhurried = spoken * self._bundle.timing.frame_seconds >= _UNHURRIED_SECONDS
        if is_unhurried and spotted.lead >= 2 * thresholds.tie and self._is_alone(match):
            return thresholds.movement
        return (thresholds.movement + thresholds.movement_in_talk) / 2

    def _is_alone(self, match: Match) -> bool:
        return self._pauses.before(match) and self._pauses.after(match)

    def _follows_talk(self, match: Match) -> bool:
        """Commands do not count as talk, nor does a missed try at this one."""
        since = max(self._accepted_end, self._missed_ends.get(self._command(match), 0))
        return self._pauses.follows_talk(match, since)

    def _is_broken(self, match: Match) -> bool:
        pauses = match.places[self._bundle.graph.unit[match.places] == PAUSE]
        longest = np.bincount(pauses, minlength=1).max() * self._bundle.timing.frame_seconds
        return bool(longest > _LONGEST_INNER_PAUSE_SECONDS)

    def _threshold(self, match: Match, default: float) -> float:
        own = self._command(match).sensitivity
        sensitivity = self._sensitivity if own is None else own
        return default - SENSITIVITY_SPAN * (sensitivity - DEFAULT_SENSITIVITY)

    def _command(self, match: Match) -> Command:
        return self._bundle.commands.commands[self._bundle.graph.command[match.phrase]]
