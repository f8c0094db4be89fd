"""Whether anyone spoke around a match."""

import numpy as np

from kouling.decoder.search import Match, Search
from kouling_models.bundle import Timing
from kouling_models.graph import COMING_FRAMES, SPEECH, SPEECH_COMING, SPEECH_EARLIER

PAUSE_SECONDS = 0.21
TALK_MEMORY_SECONDS = 1.2  # in which other speech makes a command less likely
SHORTEST_SPEECH_SECONDS = 0.15
_EDGE_SECONDS = 0.03  # next to a command, where alignment and speech detection may disagree
_STRAY_SPEECH_SECONDS = 0.06  # that a pause may hold
_CERTAINTY = 8  # a power on the probability of speech, so that doubtful noise counts little


def frames_to_wait(timing: Timing) -> int:
    """After a command's end, until the rest of its pause lies within the lookahead."""
    return timing.frames(PAUSE_SECONDS) - max(timing.lookahead - 1, 0)


class Pauses:
    def __init__(self, search: Search, timing: Timing, after_gap: bool) -> None:
        """`after_gap` says that audio was lost, so the stream may start amid speech."""
        self._search, self._timing, self._after_gap = search, timing, after_gap
        self._pause, self._edge = timing.frames(PAUSE_SECONDS), timing.frames(_EDGE_SECONDS)
        self._stray = _STRAY_SPEECH_SECONDS / timing.frame_seconds

    def before(self, match: Match) -> bool:
        if self._after_gap and match.start < self._pause:
            return False
        return self._speech_before(match, match.start - self._pause) <= self._stray

    def after(self, match: Match) -> bool:
        wait = frames_to_wait(self._timing)
        end = min(match.end + wait, self._search.frames)
        # A frame tells of the far end of its lookahead, so the near end needs an earlier frame.
        far = min(self._pause - wait, COMING_FRAMES)
        near = self._pause - wait - far
        coming = far * self._speech(SPEECH_COMING, end - 1, end)
        coming += near * self._speech(SPEECH_COMING, end - near - 1, end - near)
        return self._speech(SPEECH, match.end + self._edge, end) + coming <= self._stray

    def joins(self, end: int, match: Match) -> bool:
        """Whether at most a short silence lies between frame `end` and `match`."""
        if match.start - end > self._pause:
            return False
        return self._speech(SPEECH, end + self._edge, match.start - self._edge) <= self._stray

    def follows_talk(self, match: Match, since: int) -> bool:
        """Whether anyone spoke shortly before `match`, and after frame `since`."""
        start = match.start - self._timing.frames(TALK_MEMORY_SECONDS)
        if self._after_gap and start < 0:
            return True
        seconds = self._speech_before(match, max(start, since)) * self._timing.frame_seconds
        return seconds >= SHORTEST_SPEECH_SECONDS

    def _speech_before(self, match: Match, start: int) -> float:
        # Only once the command has been heard can distant voices be told from the speaker's.
        lag = self._timing.hindsight
        return self._speech(SPEECH_EARLIER, start + lag, match.start + lag - self._edge)

    def _speech(self, column: int, start: int, end: int) -> float:
        """How many of these frames are speech."""
        known = self._search.column(column, start, min(end, self._search.frames))
        return float(np.sum(known**_CERTAINTY))
