"""The whole decoder, for one unbroken stream at 8 kHz."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

import numpy as np

from kouling.decoder.decision import Decision
from kouling.decoder.pacer import Pacer
from kouling.decoder.scorer import Scorer
from kouling.decoder.verdict import Verdict
from kouling_models.arrays import Floats, Samples
from kouling_models.audio.reading import SAMPLE_RATE
from kouling_models.formats.bundle import Bundle
from kouling_models.front_end.features import HOP

# Heard before a stream. With no room to compare it to, a network takes an opening vowel for a hum.
_QUIET_ROOM = np.frombuffer(Random(0).randbytes(2400), np.int8) * np.float32(1.4e-6)


@dataclass(frozen=True, eq=False)
class TimedVerdict:
    """In seconds from the stream's first sample. They can lie a little outside the stream."""

    verdict: Verdict
    start: float
    end: float
    decided: float


class Decoder:
    def __init__(
        self,
        bundle: Bundle,
        sensitivity: float | None = None,
        *,
        after_gap: bool = False,
        transform: Callable[[Floats], Floats] | None = None,
    ) -> None:
        """`after_gap` says that audio was lost, so the stream may start amid speech."""
        own = bundle.commands.sensitivity if sensitivity is None else sensitivity
        self._bundle, self._pacer, self._scorer = bundle, Pacer(bundle), Scorer(bundle, transform)
        self._decision = Decision(bundle, own, after_gap=after_gap)
        self._lead_in = len(_QUIET_ROOM) if bundle.first.encoder and not after_gap else 0

    @property
    def samples_wanted(self) -> int:
        """No verdict can come until so many more have been fed."""
        return self._pacer.samples_wanted if self._pacer.samples_used else 1

    def feed(self, samples: Samples) -> Iterator[TimedVerdict]:
        front_end = self._bundle.first.front_end
        if not self._pacer.samples_used:
            samples = np.concatenate([_QUIET_ROOM[: self._lead_in], samples])
        for block in self._pacer.feed(samples):
            heard = block[front_end.before : len(block) - front_end.after]
            yield from map(self._timed, self._decision.feed(self._scorer.score(block), heard))
            self._pacer.plan(self._decision.patience(), self._decision.is_idle)

    def flush(self) -> Iterator[TimedVerdict]:
        """End the stream as if silence followed."""
        timing, pacer = self._bundle.timing, self._pacer
        frame, margin = timing.stride * HOP, self._bundle.first.front_end.after
        scored = (timing.lookahead + 1) * frame + margin  # by then, the last sample has been
        most = scored + self._decision.frames_to_decide * frame + pacer.longest
        fed = 0
        while fed < scored or (fed < most and not self._decision.is_settled):
            fed += (count := self.samples_wanted)
            yield from self.feed(np.zeros(count, np.float32))

    def _timed(self, verdict: Verdict) -> TimedVerdict:
        frame, pacer = self._bundle.timing.stride * HOP, self._pacer
        start, end = (at * frame + pacer.samples_skipped for at in (verdict.start, verdict.end))
        times = ((at - self._lead_in) / SAMPLE_RATE for at in (start, end, pacer.samples_used))
        return TimedVerdict(verdict, *times)


def decode_clip(bundle: Bundle, samples: Samples) -> list[Verdict]:
    decoder = Decoder(bundle)
    return [timed.verdict for timed in (*decoder.feed(samples), *decoder.flush())]
