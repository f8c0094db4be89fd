"""The second pass, which a slow board starts during the pause that the decision waits for.

What it hears depends on the audio alone, so starting early changes no result.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Thread

from kouling.decoder.scorer import is_slow, score_again
from kouling_models.arrays import Floats, Samples
from kouling_models.errors import KoulingError
from kouling_models.formats.bundle import Bundle, Pass
from kouling_models.front_end.features import HOP


class Rescorer:
    def __init__(self, bundle: Bundle, second: Pass) -> None:
        self._score, self._frame = partial(score_again, bundle, second), bundle.timing.stride * HOP
        self._starts_early = is_slow(second)
        self._expected: tuple[range, Callable[[], Floats], Thread | None] | None = None
        self._latest: Thread | None = None

    def expect(self, start: int, samples: Samples, is_likely: Callable[[], bool]) -> None:
        """An utterance from frame `start` seems to end within these samples."""
        scores, thread = partial(self._score, samples.copy()), None
        # One at a time, so that no stop ever queues behind a pass that is no longer wanted.
        if self._starts_early and not (self._latest and self._latest.is_alive()) and is_likely():
            self._latest = thread = Thread(target=_try, args=[scores], name="second-pass")
            thread.start()
        self._expected = range(start, start + len(samples) // self._frame), scores, thread

    def scores(self, start: int, end: int, samples: Samples) -> Floats:
        """Of the frames from `start` to `end` at least, which `samples` hold."""
        if self._expected:
            frames, scores, thread = self._expected
            if start in frames and end in frames:
                if thread:
                    thread.join()
                return scores()[start - frames.start :]
        return self._score(samples)


def _try(work: Callable[[], Floats]) -> None:
    with suppress(KoulingError):  # it is raised again to whoever needs the scores
        work()
