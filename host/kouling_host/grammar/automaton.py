"""An automaton of words that may skip from node to node, and the ways to add to it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kouling_host.lexicon.reading import Piece, Word
from kouling_models.commands.amounts.words import Standing
from kouling_models.formats.graph import NONE

MAX_ARCS = 50_000


class TooLargeError(Exception):
    """The automaton or its graph has passed its limit."""


class Arc(NamedTuple):
    target: int
    piece: Piece
    text: str  # of the word that starts here
    slot: int
    amount: int
    stop: bool
    branch: str  # arcs of different branches are not joined, which would multiply their nodes


class Automaton:
    """Node 0 is the start. A skip says nothing, but may lower the standing of its sentences."""

    def __init__(self) -> None:
        self.arcs: list[list[Arc]] = [[]]
        self.skips: list[list[tuple[int, Standing]]] = [[]]
        self.finals: dict[int, int] = {}  # each command's node, to its index
        self.words: list[list[tuple[Word, int]]] = [[]]  # from each node, with where they end
        self.is_adding_stop = False
        self._arc_count = 0

    def node(self) -> int:
        if max(self._arc_count, len(self.arcs)) > 4 * MAX_ARCS:
            raise TooLargeError
        for table in (self.arcs, self.skips, self.words):
            table.append([])
        return len(self.arcs) - 1

    def skip(self, source: int, target: int, standing: Standing = Standing.LISTED) -> None:
        self.skips[source].append((target, standing))

    def add_words(self, node: int, words: Sequence[Word]) -> int:
        """Returns the node after them."""
        for word in words:
            source, node = node, self.node()
            self.add_word(source, node, word)
        return node

    def join(
        self,
        start: int,
        end: int,
        words: Sequence[Word],
        slot: int = NONE,
        amount: int = 0,
        branch: str = "",
    ) -> None:
        nodes = [start, *(self.node() for _ in words[1:]), end]
        for at, word in enumerate(words):
            self.add_word(nodes[at], nodes[at + 1], word, slot, 0 if at else amount, branch)

    def add_word(
        self, start: int, end: int, word: Word, slot: int = NONE, amount: int = 0, branch: str = ""
    ) -> None:
        if slot == NONE:
            self.words[start].append((word, end))
        for reading in word.readings_with_pauses():
            nodes = [start, *(self.node() for _ in reading[1:]), end]
            for at, piece in enumerate(reading):
                text, share = ("", 0) if at else (word.text, amount)
                arc = Arc(nodes[at + 1], piece, text, slot, share, self.is_adding_stop, branch)
                self.arcs[nodes[at]].append(arc)
            self._arc_count += len(reading)

    def words_after(self, node: int) -> Iterator[tuple[Word, int]]:
        """The listed words that may come next, but not values, each with the node after it."""
        for source in self._after_skips({node}):
            yield from self.words[source]

    def is_within(self, start: int, end: int, pieces: int) -> bool:
        """Whether so many syllables or English words can lead from one to the other."""
        reached = self._after_skips({start})
        for _ in range(pieces):
            onward = {arc.target for node in reached for arc in self.arcs[node]}
            reached = self._after_skips({*reached, *onward})
        return end in reached

    def _after_skips(self, nodes: set[int]) -> list[int]:
        """With all that listed sentences skip to from them."""
        seen, reached = set(nodes), sorted(nodes)
        for source in reached:
            onward = {target for target, standing in self.skips[source] if not standing} - seen
            seen |= onward
            reached += sorted(onward)
        return reached
