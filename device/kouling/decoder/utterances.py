"""The one result of an utterance: a stop, or movements if nothing else was said, or a rejection."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

from kouling.decoder.confidence import measures_in
from kouling.decoder.history import BRIEF_SECONDS, TALK_MEMORY_SECONDS, Excerpt, History
from kouling.decoder.movements import judge_movement
from kouling.decoder.search import Match, Search
from kouling.decoder.stops import judge_stop
from kouling.decoder.verdict import Verdict
from kouling.decoder.verifier import verified
from kouling.events import Reason
from kouling_models.commands.command_set import Command
from kouling_models.formats.bundle import Bundle
from kouling_models.formats.graph import NEGATION, UNLISTED

SHORTEST_SPEECH_SECONDS = 0.15
MOST_IN_A_ROW = 4
_LONGEST_ROW = MOST_IN_A_ROW + 2  # that is traced
_NEAR_WIN = 6.0  # in score
_LATEST_SECONDS = 1.0  # after its end, for a command that noise held up


class UtteranceJudge:
    def __init__(self, bundle: Bundle, history: History, sensitivity: float) -> None:
        self._commands, self._frames = bundle.commands.commands, bundle.timing.frames
        self._history, self._sensitivity = history, sensitivity
        self._stop_finals = bundle.graph.finals_of([command.stop for command in self._commands])
        self._last: Verdict | None = None  # the latest command, or try at one, said apart from talk
        self._negations: list[int] = []  # the ends of the latest

    def judge(self, search: Search, start: int, stops: list[Verdict]) -> list[Verdict]:
        """For the utterance that `search` has followed. Its `stops` have been given already."""
        verdicts = verified(self._history, search, start, search.frames, self._ruling)
        if stops:
            verdicts = verdicts if self._holds_the_stop(verdicts, stops) else []
        for verdict in [*stops, *verdicts][-1:]:
            is_try = verdict.command and verdict.rejected is not Reason.NOT_ALONE
            excerpt = partial(self._history.excerpt, start, search.frames)
            if not verdict.rejected or (
                is_try and not self._follows_talk(excerpt(), verdict.start)
            ):
                self._last = verdict
        return verdicts

    def _ruling(self, excerpt: Excerpt, search: Search) -> list[Verdict]:
        row = search.best_row(_LONGEST_ROW)
        if len(excerpt.passes) == 1:
            negations = (
                m.end for m in row if m.command == NEGATION and self._is_plausible(excerpt, m)
            )
            self._negations = [*self._negations[-1:], *negations]
        stop = self._stop_in(excerpt, row) or self._hidden_stop(excerpt, search, row)
        return [stop] if stop else self._movements_in(excerpt, search, row)

    def _hidden_stop(self, excerpt: Excerpt, search: Search, row: list[Match]) -> Verdict | None:
        """A longer command that fits a little better must not hide a stop after a shorter one."""
        after = sum(row[-1].span) // 2 if row else excerpt.end
        other = search.best_row_ending(self._stop_finals, _LONGEST_ROW, after)
        return self._stop_in(excerpt, other) if other[1:] else None

    def _stop_in(self, excerpt: Excerpt, row: list[Match]) -> Verdict | None:
        stops = [match for match in row if match.command >= 0 and self._command(match).stop]
        is_among_commands = bool(stops and row[1:]) and self._are_commands(excerpt, row)
        if not is_among_commands and excerpt.end - excerpt.start > self._frames(BRIEF_SECONDS):
            return None
        verdicts = (self._of_stop(excerpt, match, is_among_commands) for match in stops)
        return next((verdict for verdict in verdicts if not verdict.rejected), None)

    def _are_commands(self, excerpt: Excerpt, row: list[Match]) -> bool:
        """Whether little but commands was said, however doubtful they are as movements."""
        strays = [excerpt.speech_after(a.end, b.start - 1) for a, b in pairwise(row)]
        strays.append(excerpt.speech_before(row[0].start) * (len(row) < _LONGEST_ROW))
        return max(*strays, excerpt.speech_after(row[-1].end)) <= excerpt.stray_seconds and all(
            match.command >= 0 and self._is_plausible(excerpt, match) for match in row
        )

    def _movements_in(self, excerpt: Excerpt, search: Search, row: list[Match]) -> list[Verdict]:
        verdicts: list[Verdict] = []
        run: list[Verdict] = []  # the latest commands that follow each other directly
        starts = [*(match.start for match in row[1:]), excerpt.end]
        for match, limit in zip(row, starts, strict=False):
            joins = (
                bool(run)
                and match.start - run[-1].end <= self._frames(_LATEST_SECONDS)
                and excerpt.speech_after(run[-1].end, match.start - 1) <= excerpt.stray_seconds
            )
            room = (run[-1].end if joins else excerpt.start, limit)
            verdicts.append(self._of_match(excerpt, search, match, room, joins))
            if not verdicts[-1].rejected:
                run = [*run, verdicts[-1]] if joins else verdicts[-1:]
        if not run:
            return sorted(verdicts, key=lambda verdict: verdict.log_odds)[-1:]
        if self._is_alone(excerpt, run):
            return run
        return [replace(max(run, key=lambda verdict: verdict.log_odds), rejected=Reason.NOT_ALONE)]

    def _of_match(
        self, excerpt: Excerpt, search: Search, match: Match, room: tuple[int, int], joins: bool
    ) -> Verdict:
        if match.command < 0:
            odds, thresholds = excerpt.confidence.of(measures_in(excerpt, match))
            is_heard = match.command == UNLISTED and self._is_plausible(excerpt, match)
            verdict = Verdict(*match.span, Reason.UNLISTED if is_heard else Reason.NO_MATCH)
            # A near win for a sentence that is not listed may go the other way in both passes.
            if search.margin_over_listed(match, room[1]) < _NEAR_WIN * excerpt.is_screening:
                verdict = replace(verdict, threshold=thresholds.movement - excerpt.slack())
            return replace(verdict, log_odds=odds)
        command, sensitivity = self._command(match), self._sensitivity
        if command.stop:
            stop = self._of_stop(excerpt, match, is_among_commands=False)
            return replace(stop, rejected=stop.rejected or Reason.NOT_ALONE)
        is_crowded = (
            joins
            or excerpt.speech_after(match.end) > excerpt.stray_seconds
            or self._follows_talk(excerpt, match.start, command)
        )
        verdict = judge_movement(excerpt, search, match, room, command, sensitivity, is_crowded)
        gaps = (match.start + 1 - end for end in self._negations)
        if not verdict.rejected and any(0 <= g <= self._frames(TALK_MEMORY_SECONDS) for g in gaps):
            return replace(verdict, rejected=Reason.NEGATED)
        others = tuple(self._commands[n] for n in match.graph.homophones_at(match.node))
        return replace(verdict, homophones=others)

    def _of_stop(self, excerpt: Excerpt, match: Match, is_among_commands: bool) -> Verdict:
        own = self._command(match), self._sensitivity
        return judge_stop(excerpt, match, *own, is_among_commands=is_among_commands)

    def _command(self, match: Match) -> Command:
        return self._commands[match.command]

    def _is_alone(self, excerpt: Excerpt, run: list[Verdict]) -> bool:
        last = run[-1].end
        after = max(excerpt.speech_after(last), excerpt.speech_after(last, excerpt.end))
        return (
            max(excerpt.speech_before(run[0].start), after) <= excerpt.stray_seconds
            and excerpt.end - last <= self._frames(_LATEST_SECONDS)
            and (len(run) <= MOST_IN_A_ROW or excerpt.is_screening)
        )

    def _is_plausible(self, excerpt: Excerpt, match: Match) -> bool:
        """As lenient as for a stop, for what can only keep the robot still."""
        odds, thresholds = excerpt.confidence.of_stop(measures_in(excerpt, match))
        return odds >= thresholds.stop_alone - excerpt.slack(is_stop=True)

    def _follows_talk(self, excerpt: Excerpt, start: int, command: Command | None = None) -> bool:
        """Commands do not count as talk, nor does a missed try at this one."""
        last = self._last
        is_excused = last and (not last.rejected or command in (None, last.command))
        since = last.end if last and is_excused else None
        return excerpt.speech_before(start, TALK_MEMORY_SECONDS, since) >= SHORTEST_SPEECH_SECONDS

    def _holds_the_stop(self, verdicts: list[Verdict], stops: list[Verdict]) -> bool:
        """A stop overrules the rest of its breath, but not a longer command that it is part of."""
        if len(verdicts) != 1 or len(stops) != 1 or verdicts[0].rejected:
            return False
        (whole,), (part,), beyond = verdicts, stops, self._frames(SHORTEST_SPEECH_SECONDS) + 2
        before, after = part.start - whole.start, whole.end - part.end
        outlasts = after if whole.command and whole.command.stop else max(before, after)
        return whole.command != part.command and outlasts >= beyond > -min(before, after)
