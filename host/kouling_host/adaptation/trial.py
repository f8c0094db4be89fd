"""Hearing takes against their own text and against its rivals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kouling_host.acoustic.model import Model
from kouling_host.adaptation.evidence import Ear
from kouling_host.adaptation.takes import Take
from kouling_host.export.phrases import Phrase
from kouling_host.export.scoring import timing_for
from kouling_host.lexicon.units import Unit
from kouling_host.parallel import batches
from kouling_models.commands import CommandSet

Spelling = tuple[Unit, ...]

_BATCH_TAKES = 60  # whose texts are each other's rivals


@dataclass(frozen=True)
class Fit:
    """Scores are against the background, so one under 0 is no match at all."""

    seconds: float  # of the best match of any text
    score: float
    log_odds: float
    rival: Spelling | None  # the best other text
    rival_score: float
    rival_log_odds: float


class Trial:
    """`commands` are rivals of every take, beside the other takes' texts."""

    def __init__(self, model: Model, takes: Sequence[Take], commands: Sequence[Spelling]) -> None:
        self._ears: dict[Take, tuple[Ear, list[Spelling]]] = {}
        for batch in batches(takes, _BATCH_TAKES):
            spellings = list(dict.fromkeys([*commands, *(take.units for take in batch)]))
            phrases = [Phrase(i, "", "", units) for i, units in enumerate(spellings)]
            self._ears |= dict.fromkeys(batch, (Ear(model, CommandSet(()), phrases), spellings))

    def fits(self, model: Model, takes: Sequence[Take]) -> list[Fit]:
        found: dict[Take, Fit] = {}
        for ear, spellings in {id(e[0]): e for e in map(self._ears.__getitem__, takes)}.values():
            own_takes = [take for take in takes if self._ears[take][0] is ear]
            hearings = ear.hear(model, [take.versions[0] for take in own_takes])
            for take, hearing in zip(own_takes, hearings, strict=True):
                own = spellings.index(take.units)
                others = np.where(np.arange(len(spellings)) == own, -np.inf, hearing.scores)
                rival, is_heard = int(others.argmax()), others.max() > 0
                best = hearing.match(ear.bundle(model), int(hearing.scores.argmax()))
                found[take] = Fit(
                    len(best.places) * timing_for(model).frame_seconds if best else 0.0,
                    float(hearing.scores[own]),
                    ear.log_odds(model, hearing, own),
                    spellings[rival] if is_heard else None,
                    max(float(others[rival]), 0),
                    ear.log_odds(model, hearing, rival) if is_heard else -np.inf,
                )
        return [found[take] for take in takes]


def nearest_spelling(model: Model, take: Take, phrases: Sequence[Phrase]) -> Take:
    """The take as whichever of a command's spellings it fits best."""
    if len(phrases) == 1:
        return take
    (hearing,) = Ear(model, CommandSet(()), phrases).hear(
        model, [take.versions[0]], confidences=False
    )
    best = phrases[int(hearing.scores.argmax())]
    return replace(take, text=best.text, units=best.units)
