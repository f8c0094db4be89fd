"""Playing trial lists to the decision that `listen` runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from joblib import cpu_count

from kouling.decoder.decision import Decision
from kouling.decoder.endpoint import LONGEST_PAUSE_SECONDS
from kouling.decoder.scorer import score_clip
from kouling_host.acoustic.model import Model
from kouling_host.calibration.near_misses import Edit, Spelling, difference, lies_in, sounds
from kouling_host.calibration.trials import Saying, TrialList
from kouling_host.export.compiler import assemble_bundle
from kouling_host.export.search_graph import compile_graph
from kouling_host.grammar import WordGraph
from kouling_host.parallel import batches, in_parallel
from kouling_models.arrays import Floats
from kouling_models.audio.reading import SAMPLE_RATE
from kouling_models.commands.command_set import DEFAULT_SENSITIVITY, Command, CommandSet
from kouling_models.formats.bundle import Bundle
from kouling_models.formats.confidence import MEASURES
from kouling_models.front_end.features import HOP

_SECOND_PASS = MEASURES.index("second pass's mean unit posterior")
_FEW_LISTS = 8  # are done before other processes would have started


@dataclass(frozen=True, eq=False)
class Acceptance:
    measures: Floats
    is_right: bool  # a stop is right wherever it was said, and a movement only alone
    in_talk: bool
    was_said: bool  # anywhere
    is_only: bool  # of its saying
    difference: Edit | None
    is_stray: bool  # one of the saying's `strays`


def values_of(found: Iterable[Acceptance]) -> Floats:
    return np.array([own.measures for own in found]).reshape(-1, len(MEASURES))


def bundle_of(
    model: Model, spellings: Sequence[Spelling], *, are_stops: bool = False, small: bool = False
) -> Bundle:
    commands = tuple(Command(n, str(n), are_stops) for n in range(1, len(spellings) + 1))
    words = WordGraph.of_spellings(spellings)
    words = replace(words, arcs=tuple(replace(arc, stop=are_stops) for arc in words.arcs))
    return assemble_bundle(model, CommandSet(commands), compile_graph(model, words), small=small)


def acceptances(model: Model, lists: list[TrialList]) -> list[Acceptance]:
    # Each task carries the model, which can be large.
    tasks = batches(lists, -(-len(lists) // (3 * cpu_count())))
    is_slow = len(lists) > _FEW_LISTS
    return [
        *chain(*in_parallel(partial(_of_lists, model), tasks, "Calibrating", processes=is_slow))
    ]


def _of_lists(model: Model, lists: list[TrialList]) -> list[Acceptance]:
    found: list[Acceptance] = []
    for trial in lists:
        bundle = bundle_of(model, trial.commands, are_stops=trial.are_stops)
        found += chain(*(_of_saying(bundle, trial, saying) for saying in trial.sayings))
    return found


def _of_saying(bundle: Bundle, trial: TrialList, saying: Saying) -> Iterator[Acceptance]:
    """The networks hear it once, however many short lists it is tried on."""
    samples = np.pad(saying.samples, (0, int(LONGEST_PAUSE_SECONDS * SAMPLE_RATE)))
    scores, timing = score_clip(bundle, samples), bundle.timing
    samples = np.pad(samples, (0, (timing.lookahead + 2) * timing.stride * HOP))
    for listed in [*saying.lists, *([own] for own in saying.strays)] or [()]:
        own = replace(bundle, graph=bundle.graph.only(trial.marks(listed))) if listed else bundle
        verdicts = [
            v for v in Decision(own, DEFAULT_SENSITIVITY).feed(scores, samples) if not v.rejected
        ]
        for match, values in ((verdict.match, verdict.measures) for verdict in verdicts):
            # A stop that the first pass was sure of says nothing of the second.
            if match and values is not None and (values[_SECOND_PASS] or not bundle.second):
                command = trial.commands[match.command]
                was_said = lies_in(command, saying.said)
                is_right = was_said if trial.are_stops else sounds(command) == sounds(saying.said)
                facts = is_right, saying.is_talk, was_said, len(verdicts) == 1
                is_stray = bool(listed) and listed[0] in saying.strays
                yield Acceptance(values, *facts, difference(saying.said, command), is_stray)
