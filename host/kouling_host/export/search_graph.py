"""A graph of words to the robot's graph of states, and the frame scores that it needs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from kouling_host.acoustic.inventory import SILENCE_STATE, SILENCE_UNIT
from kouling_host.acoustic.model import Model
from kouling_host.acoustic.network import TONES
from kouling_host.export.free_syllable import free_syllable_classes
from kouling_host.export.scoring import scoring_for
from kouling_host.export.vocabulary import Place, plain_states
from kouling_host.grammar import WordArc, WordGraph
from kouling_host.lexicon.pinyin import NEUTRAL_TONE
from kouling_host.lexicon.units import (
    SILENCE,
    TWINS,
    Unit,
    UnitKind,
    is_english,
    is_too_short_to_spot,
    merged,
)
from kouling_models.arrays import Ints
from kouling_models.errors import KoulingError
from kouling_models.formats.checks.parts import MAX_STATES
from kouling_models.formats.graph import CERTAIN, FIXED_COLUMNS, FREE_COLUMNS, NEGATION, NONE, Graph

FIRST_SENONE_COLUMN = FIXED_COLUMNS + TONES
# In score. A negation need only beat other speech, and must not outbid an accented command.
_NEGATION_COST = 12.0
_WORD_PARTS = 3  # a whole word is judged by its worst third

Context = frozenset[int]  # the units that may stand on one side


@dataclass(frozen=True)
class SenoneSet:
    """What one state of the graph listens for: the best of some tied states, in a tone or 0."""

    states: tuple[int, ...]
    tone: int = 0


@dataclass(frozen=True)
class Columns:
    """After the fixed columns come the tones, then these, and last the best unit."""

    senones: tuple[SenoneSet, ...]
    units: tuple[tuple[int, ...], ...]  # each the states whose posteriors add up to a unit's
    plain: Mapping[Place, tuple[int, ...]]  # the plain states of the graph's languages
    free: tuple[tuple[int, ...], ...]  # which of those make each of `Graph.free_columns`
    shows_plain: bool  # whether they have columns too, which only a vocabulary needs

    @property
    def free_columns(self) -> Ints:
        return self._first_free + np.arange(FREE_COLUMNS if self.free else 0)

    @property
    def plain_columns(self) -> Ints:
        return (
            self._first_free
            + len(self.free_columns)
            + np.arange(len(self.plain) * self.shows_plain)
        )

    @property
    def count(self) -> int:
        return self._first_free + len(self.free_columns) + len(self.plain_columns) + 1

    @property
    def _first_free(self) -> int:
        return FIRST_SENONE_COLUMN + len(self.senones) + len(self.units)


@dataclass(frozen=True)
class _State:
    senones: SenoneSet
    unit_states: tuple[int, ...]
    begins_unit: bool = True
    judged_tone: int = 0
    is_english: bool = False


_PAUSE = _State(SenoneSet((SILENCE_STATE,)), (SILENCE_STATE,))


def compile_graph(model: Model, words: WordGraph) -> tuple[Graph, Columns]:
    arcs, chains = zip(*sorted(_chains(model, words), key=lambda pair: pair[0].source), strict=True)
    states, scoring = [state for chain in chains for state in chain], scoring_for(model)
    if len(states) > MAX_STATES:
        raise KoulingError(f"the commands need more than the limit of {MAX_STATES:,} states")
    senones = {own: i for i, own in enumerate(dict.fromkeys(s.senones for s in states))}
    units = {own: i for i, own in enumerate(dict.fromkeys(s.unit_states for s in states))}
    places = np.array([senones[state.senones] for state in states])
    stay = np.array([model.stay[list(own.states)].mean() for own in senones])[places]
    is_pause = np.array([state is _PAUSE for state in states])
    nodes = np.arange(max(arc.target for arc in arcs) + 1)
    firsts = (arc for arc in words.arcs if arc.stop and arc.source == 0)
    short = [arc.target for arc in firsts if is_too_short_to_spot(arc.units)]
    languages = {state.is_english for state in states if state is not _PAUSE}
    plain = {
        place: own
        for place, own in plain_states(model.inventory).items()
        if place[0] == SILENCE or is_english(place[0]) in languages
    }
    free = free_syllable_classes(model.inventory, [*plain])
    columns = Columns(tuple(senones), tuple(units), plain, free, bool(model.word_lists))
    homophones = [(node, other) for node, own in words.homophones.items() for other in own]
    graph = Graph(
        homophones=np.array(homophones, np.int64).reshape(-1, 2),
        free_columns=columns.free_columns,
        command=np.array([words.finals.get(node, NONE) for node in nodes]),
        counts_only_alone=np.isin(nodes, short),
        **{
            name: np.array([getattr(arc, name) for arc in arcs])
            for name in ("source", "target", "slot", "amount")
        },
        bounds=np.cumsum([0, *map(len, chains)]),
        begins_unit=np.array([state.begins_unit for state in states]),
        is_english=np.array([state.is_english for state in states]),
        log_stay=np.where(is_pause, -scoring.pause_cost, scoring.transition_scale * np.log(stay)),
        log_leave=np.where(is_pause, 0, scoring.transition_scale * np.log1p(-stay)),
        score_column=FIRST_SENONE_COLUMN + places,
        unit_column=FIRST_SENONE_COLUMN
        + len(senones)
        + np.array([units[s.unit_states] for s in states]),
        tone_column=np.array(
            [FIXED_COLUMNS + s.judged_tone - 1 if s.judged_tone else CERTAIN for s in states]
        ),
    )
    is_negation = (graph.command == NEGATION) & ~graph.goes_on(graph.command >= 0)
    graph.log_leave[graph.bounds[1:][is_negation[graph.target]] - 1] -= _NEGATION_COST
    return graph, columns


def _chains(model: Model, words: WordGraph) -> Iterator[tuple[WordArc, list[_State]]]:
    """The states of each arc, and of a pause at each node that allows one.

    A state listens for its unit in any of the contexts that the graph allows there.
    """
    index, unit_states = model.inventory.index, cache(_unit_states)
    # A GMM hears no tones, and a list may need twins apart; neither can spare the difference.
    apart = _twins_apart(words) if model.network else set(words.arcs)

    def own(arc: WordArc) -> list[Context]:
        twins = {} if arc in apart and not (arc.stop and model.network) else TWINS
        names = ((unit.name, twins.get(unit.name)) for unit in arc.units)
        return [frozenset(index[name] for name in pair if name in index) for pair in names]

    ids, anything = {arc: own(arc) for arc in words.arcs}, frozenset(index.values())
    lefts, rights = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for arc in words.arcs:
        lefts[arc.target] |= ids[arc][-1]
        rights[arc.source] |= ids[arc][0]
    breaks = {arc.target for arc in words.arcs if not arc.units[-1].joined}
    for node in breaks & rights.keys():
        yield WordArc(node, node, ()), [_PAUSE]
    for node in breaks | {0} | words.finals.keys():
        lefts[node].add(SILENCE_UNIT)
        rights[node].add(SILENCE_UNIT)
    for arc in words.arcs:
        left = anything if arc.stop and arc.source == 0 else frozenset(lefts[arc.source])
        right = (
            anything if arc.stop and arc.target in words.finals else frozenset(rights[arc.target])
        )
        sides = [left, *ids[arc], right]
        parts = (unit_states(model, unit, *sides[i : i + 3]) for i, unit in enumerate(arc.units))
        yield arc, [state for part in parts for state in part]


def _unit_states(
    model: Model, unit: Unit, left: Context, own: Context, right: Context
) -> list[_State]:
    inventory = model.inventory
    family = [inventory.index[n] for n in (unit.name, TWINS.get(unit.name)) if n in inventory.index]
    all_states = tuple(np.flatnonzero(np.isin(inventory.state_units, family)).tolist())
    tone = unit.tone if model.network and unit.tone != NEUTRAL_TONE else 0
    length, parts = (
        int(inventory.lengths[family[0]]),
        _WORD_PARTS if inventory.kind is UnitKind.WORD else 1,
    )
    units, before, after = np.ix_(list(own), list(left), list(right))
    return [
        _State(
            SenoneSet(
                tuple(np.unique(inventory.states(units, np.array(at), before, after)).tolist()),
                tone,
            ),
            all_states,
            at * parts // length != (at - 1) * parts // length,
            tone if at > 0 else 0,  # a tone shows only once much of its syllable has been heard
            is_english(unit.name),
        )
        for at in range(length)
    ]


def _twins_apart(words: WordGraph) -> set[WordArc]:
    """The arcs whose twin sounds are all that tells two sentences apart."""
    onward: dict[int, dict[tuple[Unit, ...], list[WordArc]]] = defaultdict(dict)
    for arc in words.arcs:
        onward[arc.source].setdefault(merged(arc.units), []).append(arc)
    apart: set[WordArc] = set()

    @cache
    def can_end_alike(first: int, second: int) -> bool:
        found = min(words.finals.get(node, NONE) for node in (first, second)) >= 0
        for sound, arcs in onward[first].items():
            for a, b in product(arcs, onward[second].get(sound, ())):
                if a.target == b.target or can_end_alike(a.target, b.target):
                    found = True
                    apart.update((a, b) * (a.units != b.units))
        return found

    for node in list(onward):
        can_end_alike(node, node)
    return apart
