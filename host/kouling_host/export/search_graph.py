"""Phrases to the robot's search graph, and the columns of evidence that it needs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kouling_host.acoustic.inventory import SILENCE_STATE, SILENCE_UNIT
from kouling_host.acoustic.model import Model
from kouling_host.acoustic.network import TONES
from kouling_host.export.phrases import Phrase
from kouling_host.export.scoring import Scoring
from kouling_host.lexicon.pinyin import NEUTRAL_TONE
from kouling_host.lexicon.units import TWINS, UnitKind, is_initial, merged
from kouling_models.graph import CERTAIN, FIXED_COLUMNS, PAUSE, Graph

_WORD_PARTS = 3  # a whole word is judged by its worst third


@dataclass(frozen=True)
class Sound:
    """What one place listens for: the best of some tied states, in a tone (0 for any)."""

    states: tuple[int, ...]
    tone: int = 0


@dataclass(frozen=True)
class Columns:
    """After the fixed columns come the tones, then these, in order."""

    sounds: tuple[Sound, ...]
    classes: tuple[tuple[int, ...], ...]  # each the states whose probabilities add up to a unit's

    @property
    def count(self) -> int:
        return FIXED_COLUMNS + TONES + len(self.sounds) + len(self.classes)


@dataclass(frozen=True)
class _Place:
    unit: int
    sound: Sound
    unit_states: tuple[int, ...]
    judged_tone: int


def compile_graph(
    model: Model, phrases: Sequence[Phrase], scoring: Scoring
) -> tuple[Graph, Columns]:
    # A GMM hears no tones, and a list may need twins apart; neither can spare the difference.
    owners = Counter(units for units, _ in {(merged(p.units), p.command) for p in phrases})
    chains = [
        list(
            _places(model, phrase, model.network is not None and owners[merged(phrase.units)] == 1)
        )
        for phrase in phrases
    ]
    places = [place for chain in chains for place in chain]
    sounds = {sound: i for i, sound in enumerate(dict.fromkeys(p.sound for p in places))}
    classes = {states: i for i, states in enumerate(dict.fromkeys(p.unit_states for p in places))}
    first_sound = FIXED_COLUMNS + TONES
    stay = np.array([model.stay[list(place.sound.states)].mean() for place in places])
    units = np.array([place.unit for place in places])
    log_stay = np.where(
        units == PAUSE, -scoring.pause_cost, scoring.transition_scale * np.log(stay)
    )
    log_leave = np.where(units == PAUSE, 0, scoring.transition_scale * np.log1p(-stay))
    graph = Graph(
        bounds=np.cumsum([0, *map(len, chains)]),
        command=np.array([phrase.command for phrase in phrases]),
        unit=units,
        log_stay=log_stay,
        log_leave=log_leave,
        score_column=first_sound + np.array([sounds[p.sound] for p in places]),
        unit_column=first_sound + len(sounds) + np.array([classes[p.unit_states] for p in places]),
        tone_column=np.array(
            [FIXED_COLUMNS + p.judged_tone - 1 if p.judged_tone else CERTAIN for p in places]
        ),
    )
    return graph, Columns(tuple(sounds), tuple(classes))


def _places(model: Model, phrase: Phrase, allow_twins: bool) -> Iterator[_Place]:
    inventory, last = model.inventory, len(phrase.units) - 1
    families = [
        [
            inventory.index[name]
            for name in (unit.name, TWINS.get(unit.name))
            if name in inventory.index
        ]
        for unit in phrase.units
    ]
    ids = families if allow_twins else [family[:1] for family in families]
    outside = list(range(len(inventory.names))) if phrase.anywhere else [SILENCE_UNIT]
    for i, unit in enumerate(phrase.units):
        pause_before = i > 0 and not is_initial(phrase.units[i - 1].name)
        if pause_before:
            yield _Place(PAUSE, Sound((SILENCE_STATE,)), (SILENCE_STATE,), 0)
        left = outside if i == 0 else ids[i - 1] + [SILENCE_UNIT] * pause_before
        right = outside if i == last else ids[i + 1] + [SILENCE_UNIT] * (not is_initial(unit.name))
        own, before, after = np.meshgrid(ids[i], left, right)
        unit_states = tuple(np.flatnonzero(np.isin(inventory.state_units, families[i])).tolist())
        tone = unit.tone if model.network and unit.tone != NEUTRAL_TONE else 0
        length = int(inventory.lengths[ids[i][0]])
        for position in range(length):
            states = inventory.states(own, np.array(position), before, after)
            sound = Sound(tuple(np.unique(states).tolist()), tone)
            is_word = inventory.kind is UnitKind.WORD
            part = position * min(_WORD_PARTS, length) // length if is_word else i
            # A tone shows only once much of its syllable has been heard.
            yield _Place(part, sound, unit_states, tone if position > 0 else 0)
