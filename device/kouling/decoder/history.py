"""The recent stream, and excerpts of it as one pass or both hear them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kouling.decoder.endpoint import CERTAINTY, LONGEST_UTTERANCE_SECONDS, PAUSE_SECONDS
from kouling.decoder.ring import Ring
from kouling.decoder.second_pass import Rescorer
from kouling_models.arrays import Floats, Samples
from kouling_models.audio.levels import FRAME_SAMPLES, frame_levels, speech_frames
from kouling_models.audio.reading import SAMPLE_RATE
from kouling_models.formats.bundle import Bundle, Timing
from kouling_models.formats.confidence import Confidence
from kouling_models.formats.graph import COMING_FRAMES, SPEECH, SPEECH_COMING, SPEECH_EARLIER
from kouling_models.formats.vocabulary import Vocabulary
from kouling_models.front_end.features import HOP

TALK_MEMORY_SECONDS = 1.2  # in which other speech makes a command less likely
BRIEF_SECONDS = 3.0  # a longer utterance is mostly talk, and the second pass hears only a part
LEAD_IN_SECONDS = 0.3  # heard before a candidate
_EDGE_SECONDS = 0.03  # next to a command, where alignment and speech detection may disagree


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The frames from `start` up to `end`, and what is known of speech around them."""

    timing: Timing
    confidence: Confidence
    vocabulary: Vocabulary | None
    start: int
    end: int
    passes: tuple[Floats, ...]  # (frames, columns) each
    samples: Samples  # from `start`, and past `end` by the lookahead
    speech: Floats  # from TALK_MEMORY_SECONDS before `start`, to the end of the lookahead
    is_screening: bool = False  # a second pass will follow, so doubt goes to the candidate

    @property
    def stray_seconds(self) -> float:
        """The speech that a pause may hold."""
        return 0.15 if self.is_screening else 0.06

    def slack(self, is_stop: bool = False) -> float:
        """In log-odds. Stops are sought amid all speech, and each second pass is dear."""
        return self.is_screening * (3.0 if is_stop else 4.0)

    @cached_property
    def scores(self) -> Floats:
        return np.asarray(sum(self.passes[1:], self.passes[0]) / len(self.passes))

    def between(self, start: int, end: int) -> list[Floats]:
        return [scores[start - self.start : end - self.start] for scores in self.passes]

    def seconds_of_speech(self, start: int, end: int) -> float:
        origin = self.start - self.timing.frames(TALK_MEMORY_SECONDS)
        frames = self.speech[max(start - origin, 0) : max(end - origin, 0)]
        return float(frames.sum()) * self.timing.frame_seconds

    def longest_quiet(self, start: int, end: int) -> float:
        """In seconds, by loudness alone, since a network takes a fading word for a pause."""
        frame, loud = self.timing.stride * HOP, speech_frames(frame_levels(self.samples))
        first, last = (max(at - self.start, 0) * frame // FRAME_SAMPLES for at in (start, end))
        edges = np.flatnonzero(np.r_[True, loud[first:last], True])
        return float(np.diff(edges).max() - 1) * FRAME_SAMPLES / SAMPLE_RATE

    def speech_before(
        self, frame: int, seconds: float = PAUSE_SECONDS, since: int | None = None
    ) -> float:
        start = frame - self.timing.frames(seconds)
        start = start if since is None else max(start, since)
        return self.seconds_of_speech(start, frame - self.timing.frames(_EDGE_SECONDS))

    def speech_after(self, frame: int, until: int | None = None) -> float:
        end = frame + self.timing.frames(PAUSE_SECONDS) if until is None else until
        return self.seconds_of_speech(frame + self.timing.frames(_EDGE_SECONDS), end)


class History:
    def __init__(self, bundle: Bundle, after_gap: bool) -> None:
        """`after_gap` says that audio was lost, so the stream may start amid speech."""
        self._bundle, self._after_gap, timing = bundle, after_gap, bundle.timing
        self._frame = timing.stride * HOP
        size = timing.frames(LONGEST_UTTERANCE_SECONDS + 2 * TALK_MEMORY_SECONDS)
        self.scores, self.samples = Ring(size, bundle.columns), Ring(size * self._frame)
        self.rescorer = Rescorer(bundle, bundle.second) if bundle.second else None

    def excerpt(self, start: int, end: int) -> Excerpt:
        """As the first pass heard it by frame `end`."""
        bundle, timing = self._bundle, self._bundle.timing
        speech = self._speech(start - timing.frames(TALK_MEMORY_SECONDS), end) ** CERTAINTY
        heard = (self.scores.between(start, end),), self.sound(start, end), speech
        confidence, is_screening = bundle.first.confidence, bool(bundle.second)
        return Excerpt(timing, confidence, bundle.vocabulary, start, end, *heard, is_screening)

    def sound(self, start: int, end: int) -> Samples:
        """Of these frames, and of the lookahead after them."""
        end += self._bundle.timing.lookahead
        return self.samples.between(start * self._frame, end * self._frame)

    def with_second_pass(self, start: int, end: int) -> Excerpt:
        """As both passes hear it. Sound counts as speech only where they agree."""
        first, second = self.excerpt(start, end), self._bundle.second
        if not (second and self.rescorer):
            return first
        scores = self.rescorer.scores(start, end, first.samples)
        speech = first.speech.copy()
        shared = speech[first.timing.frames(TALK_MEMORY_SECONDS) :][: len(scores)]
        shared[:] = np.sqrt(shared * scores[: len(shared), SPEECH].clip(0) ** CERTAINTY)
        passes = (*first.passes, scores[: end - start])
        return replace(
            first, confidence=second.confidence, passes=passes, speech=speech, is_screening=False
        )

    def _speech(self, start: int, end: int) -> Floats:
        timing = self._bundle.timing
        rows, lag = self.scores.between(max(start, 0), end), timing.vad_delay
        # Only once a command has been heard can distant voices be told from the speaker's.
        heard = [rows[lag:, SPEECH_EARLIER], rows[max(len(rows) - lag, 0) :, SPEECH]]
        # A frame tells of the far end of its lookahead, so the near end needs an earlier frame.
        ahead = max(timing.lookahead - 1, 0)
        tellers = (
            len(rows)
            - 1
            - np.where(np.arange(ahead, 0, -1) > COMING_FRAMES, ahead - COMING_FRAMES, 0)
        )
        unheard = np.full(max(-start, 0), self._after_gap, np.float32)
        return np.concatenate([unheard, *heard, rows[tellers.clip(0), SPEECH_COMING]])
