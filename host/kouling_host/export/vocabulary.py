"""The plain states of a model, and a dictionary's words spelt in them."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from kouling_host.acoustic.inventory import Inventory
from kouling_host.lexicon.common_words import english_words, mandarin_pairs
from kouling_host.lexicon.reading import Piece
from kouling_host.lexicon.units import TWINS, UnitKind, spell_reading
from kouling_models.arrays import Ints
from kouling_models.formats.vocabulary import (
    ENGLISH_WORDS,
    PAIRS,
    TONE_CHOICES,
    WordList,
)

Place = tuple[str, int]  # a unit, or the first of two twins, and a position in it
Sounds = tuple[int, ...]


@lru_cache(4)
def plain_states(inventory: Inventory) -> dict[Place, tuple[int, ...]]:
    """The tied states of each place, in any context. Silence is the first."""
    if inventory.kind is not UnitKind.PHONE:
        return {}
    states: dict[Place, set[int]] = {}
    for name, row, length in zip(
        inventory.names, inventory.first_row, inventory.lengths, strict=True
    ):
        for at in range(length):
            own = np.unique(inventory.tying[row + at]).tolist()
            states.setdefault(place_of(name, at), set()).update(own)
    return {place: tuple(sorted(own)) for place, own in states.items()}


def place_of(name: str, position: int) -> Place:
    return min(name, TWINS.get(name, name)), position


def word_lists(inventory: Inventory) -> dict[str, WordList]:
    """Of the words that the model has all the units for."""
    numbers = {place: number for number, place in enumerate(plain_states(inventory))}
    lengths = dict(zip(inventory.names, inventory.lengths.tolist(), strict=True))

    @lru_cache(None)
    def sounds(piece: Piece) -> Sounds:
        units = spell_reading([piece], UnitKind.PHONE)
        if inventory.missing(units):
            return ()
        return tuple(
            numbers[place_of(unit.name, at)] * TONE_CHOICES + unit.tone % TONE_CHOICES
            for unit in units
            for at in range(lengths[unit.name])
        )

    pairs = ((sounds(first), sounds(second)) for first, second in mandarin_pairs())
    english = filter(None, map(sounds, english_words()))
    halves = {
        PAIRS: set(filter(all, pairs)),
        ENGLISH_WORDS: {(word[: len(word) // 2], word[len(word) // 2 :]) for word in english},
    }
    return {kind: word_list(own) for kind, own in halves.items() if own}


def word_list(halves: Collection[tuple[Sounds, Sounds]]) -> WordList:
    beginnings, firsts = _tree({first for first, _ in halves})
    endings, lasts = _tree({last[::-1] for _, last in halves})
    words = sorted((firsts[first], lasts[last[::-1]]) for first, last in halves)
    return WordList(beginnings, endings, np.array(words, np.int32).T.copy())


def _tree(paths: set[Sounds]) -> tuple[Ints, dict[Sounds, int]]:
    """Its rows, and the node at which each path ends."""
    starts = {path[:end] for path in paths for end in range(len(path) + 1)}
    nodes = {path: n for n, path in enumerate(sorted(starts, key=lambda path: (len(path), path)))}
    rows = [(nodes[path[:-1]], path[-1] if path else 0) for path in nodes]
    return np.array(rows, np.int32), nodes
