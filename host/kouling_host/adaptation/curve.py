"""Accuracy against the amount of adaptation speech, for every method."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from kouling.decoder.decision import Decision
from kouling_host.acoustic.model import Model
from kouling_host.adaptation.estimation import Estimator
from kouling_host.adaptation.evidence import Ear, Hearing
from kouling_host.adaptation.labelling import labelled_take
from kouling_host.adaptation.method import Method
from kouling_host.adaptation.pipeline import AdaptationPlan, adapt_to_takes
from kouling_host.adaptation.takes import Take, fixed_part, trimmed
from kouling_host.corpus import attempt, skip_bad_clips
from kouling_host.export.phrases import spell_commands
from kouling_host.parallel import progress
from kouling_models.arrays import Floats, Samples
from kouling_models.audio import SAMPLE_RATE
from kouling_models.commands import Command, CommandSet
from kouling_models.errors import KoulingError
from kouling_models.manifest import Clip

_CLOSING_SILENCE = SAMPLE_RATE * 3 // 10  # which brings a verdict out, as `Recognizer.flush` does


@dataclass(frozen=True)
class Point:
    method: Method | None  # None is the unadapted model
    clips: int
    seconds: float  # of speech, for the average speaker
    correct: dict[str, int]  # by speaker
    total: int

    @property
    def accuracy(self) -> float:
        return sum(self.correct.values()) / self.total


class Judge:
    """The robot's decision on clips whose `fixed` part is computed once for every adapted model."""

    def __init__(self, model: Model, commands: CommandSet, *, forced: bool) -> None:
        self._model, self._commands, self._forced = model, commands, forced
        self._ear = Ear(model, commands, spell_commands(commands, model.inventory))

    def fixed(self, samples: Samples) -> Floats:
        """Forced choice has no use for the pauses, which are half of the work."""
        sound = trimmed(samples) if self._forced else np.pad(samples, (0, _CLOSING_SILENCE))
        return fixed_part(self._model, sound)

    def heard(self, model: Model, clips: Sequence[Floats]) -> list[Command | None]:
        hearings = self._ear.hear(model, clips, confidences=not self._forced)
        return [self._decide(model, hearing) for hearing in hearings]

    def _decide(self, model: Model, hearing: Hearing) -> Command | None:
        bundle = self._ear.bundle(model)
        if self._forced:
            return self._commands.commands[bundle.graph.command[hearing.scores.argmax()]]
        decision = Decision(bundle, self._commands.sensitivity)
        verdicts = (verdict for row in hearing.evidence for verdict in decision.step(row))
        return next((verdict.command for verdict in verdicts if not verdict.rejected), None)


def measure_curve(
    model: Model,
    adaptation: Sequence[Clip],
    test: Sequence[Clip],
    commands: CommandSet,
    methods: Sequence[Method],
    amounts: Sequence[int],
    *,
    forced: bool,
) -> list[Point]:
    """Each speaker of both corpora adapts on their first clips, and is tested on their commands.

    Only `auto` screens, checks and recalibrates; the other methods are the bare estimators.
    """
    learning, testing = (by_speaker(clips, commands) for clips in (adaptation, test))
    if not (speakers := sorted(learning.keys() & testing.keys())):
        raise KoulingError("no speaker says a command in both corpora")
    if both := {(c.path, c.span) for c in adaptation} & {(c.path, c.span) for c in test}:
        raise KoulingError(f"{len(both)} clips are in both corpora, which would flatter the curve")
    judge, total = Judge(model, commands, forced=forced), 0
    estimators = {method: Estimator(model, method, bare=True) for method in methods}
    correct: dict[tuple[Method | None, int], dict[str, int]] = defaultdict(dict)
    seconds: dict[int, float] = defaultdict(float)
    for speaker in progress(speakers, "Adapting", len(speakers)):
        takes = takes_in_turn(model, learning[speaker], commands, max(amounts))
        sounds = skip_bad_clips(testing[speaker], [attempt(c.read) for c in testing[speaker]])
        fixed = [judge.fixed(samples) for _, samples in sounds]
        expected = [commands.find(clip.text) for clip, _ in sounds]
        total += len(sounds)
        for amount in amounts:
            seconds[amount] += sum(take.seconds for take in takes[:amount]) / len(speakers)
        for key, adapted in _models(model, estimators, takes, amounts, commands):
            pairs = zip(judge.heard(adapted, fixed), expected, strict=True)
            correct[key][speaker] = sum(heard == said for heard, said in pairs)
    return [Point(*key, seconds[key[1]], counts, total) for key, counts in correct.items()]


def by_speaker(clips: Sequence[Clip], commands: CommandSet) -> dict[str, list[Clip]]:
    grouped = defaultdict(list)
    for clip in clips:
        if commands.find(clip.text):
            grouped[clip.speaker].append(clip)
    return grouped


def takes_in_turn(
    model: Model, clips: Sequence[Clip], commands: CommandSet, most: int
) -> list[Take]:
    """One speaker's first take of each command, then the second. The name shuffles the commands."""
    rng = np.random.default_rng(zlib.crc32(clips[0].speaker.encode()))
    order = [commands.commands[i] for i in rng.permutation(len(commands.commands))]
    rounds = zip_longest(*([c for c in clips if commands.find(c.text) == own] for own in order))
    chosen = [clip for one_of_each in rounds for clip in one_of_each if clip][:most]
    made = [attempt(labelled_take, model, clip, commands) for clip in chosen]
    return [take for _, take in skip_bad_clips(chosen, made)]


def auto_model(model: Model, takes: Sequence[Take], commands: CommandSet) -> Model:
    """What a user is left with after `adapt`, which is the old model if it refuses the takes."""
    outcome = attempt(adapt_to_takes, model, takes, AdaptationPlan(commands=commands))
    return model if isinstance(outcome, KoulingError) else outcome.model


def _models(
    model: Model,
    estimators: dict[Method, Estimator],
    takes: Sequence[Take],
    amounts: Sequence[int],
    commands: CommandSet,
) -> Iterator[tuple[tuple[Method | None, int], Model]]:
    yield (None, 0), model
    for method, estimator in estimators.items():
        for amount in amounts:
            if method is Method.AUTO:
                yield (method, amount), auto_model(model, takes[:amount], commands)
            else:
                yield (method, amount), estimator.batch(takes[:amount])
