"""Adding the likely other sentences to an automaton, as paths that reject."""

from collections.abc import Sequence
from functools import cache

from kouling_host.grammar import other_sentences
from kouling_host.grammar.automaton import Automaton
from kouling_host.grammar.other_sentences import AmountInText, amounts_in, measure_named
from kouling_host.grammar.speller import Speller
from kouling_host.lexicon.pinyin import Syllable
from kouling_host.lexicon.reading import Piece, Word
from kouling_models.commands.amounts.measures import Measure
from kouling_models.commands.amounts.words import Standing, Words
from kouling_models.formats.graph import NONE
from kouling_models.text.numerals import ENGLISH, MANDARIN

_SHORT_COMMAND = 3  # words, in its shortest sentence
_MOST_NUMBERS = 16  # of texts that end differently, since each costs about 100 arcs


class Rejections:
    """Nothing is added around a stop, nor for a speller that has no rejections."""

    def __init__(self, automaton: Automaton, speller: Speller) -> None:
        self._automaton, self._speller = automaton, speller
        self._final = automaton.node()
        automaton.finals[self._final] = NONE
        self._numbers: dict[object, int] = {}
        self._everyday: int | None = None

    def add_negations(self) -> None:
        arcs = (arc for own in self._automaton.arcs for arc in own if not arc.stop)
        for language in sorted({_language(arc.piece) for arc in arcs}) if self._is_on else ():
            negations = self._start_of(other_sentences.NEGATIONS[language], self._final)
            self._automaton.skip(0, negations, Standing.NEGATION)

    def add_everyday_phrases(self, start: int, final: int) -> None:
        """After the first word of a short command that has more.

        A longer one is not taken for them, and a row of them could outbid it if it has an accent.
        """
        automaton = self._automaton
        firsts = [*automaton.words_after(start)] if self._is_on else []
        for word, end in firsts if automaton.is_within(start, final, _SHORT_COMMAND) else ():
            if _language(word.readings[0][0]) == ENGLISH and any(automaton.words_after(end)):
                endings = other_sentences.EVERYDAY_ENDINGS
                self._everyday = self._everyday or self._start_of(endings, self._final)
                self._automaton.skip(end, self._everyday, Standing.UNLISTED)

    def add_around_phrase(self, start: int, words: Sequence[Word]) -> None:
        for amount in amounts_in(words):
            is_numbered = amount.before and (amount.is_in_digits or not amount.after)
            if amount.unit or is_numbered:
                self._add_other_amounts(start, amount, self._final, words)

    def add_around_text(self, start: int, words: Sequence[Word], end: int) -> None:
        for amount in amounts_in(words):
            if amount.unit:
                self._add_other_amounts(start, amount, end, words)

    def add_around_values(
        self, start: int, entries: Sequence[Sequence[Word]], end: int, has_range: bool
    ) -> bool:
        """Returns whether any of the values is a bare number."""
        amounts = {amount: words for words in entries for amount in amounts_in(words)}
        bare = [amount for amount in amounts if not any(amount[:3])]
        for amount, words in amounts.items():
            if not has_range and (amount.unit or amount in bare):
                self._add_other_amounts(start, amount, end, words)
        return bool(bare)

    def add_other_units(self, start: int, listed: Sequence[tuple[Word, int, Measure]]) -> None:
        """`listed` are the units that may follow a number, each with the node after it."""
        by_language = {_language(word.readings[0][0]): end for word, end, _ in listed}
        for language, end in by_language.items() if self._is_on else ():
            names = [[word] for word, _, _ in listed if _language(word.readings[0][0]) == language]
            others = self._start_of_other_units(names, language, end)
            self._automaton.skip(start, others, Standing.UNLISTED)

    @property
    def _is_on(self) -> bool:
        return self._speller.has_rejections and not self._automaton.is_adding_stop

    def _add_other_amounts(
        self, start: int, amount: AmountInText, end: int, words: Sequence[Word]
    ) -> None:
        automaton, context = self._automaton, amount.unit or amount.before[-1:] or words
        for language in sorted({_language(r[0]) for word in context for r in word.readings}):
            key = amount.unit, amount.after, end, language
            if not self._is_on or (
                key not in self._numbers and len(self._numbers) >= _MOST_NUMBERS
            ):
                continue
            if key not in self._numbers:
                tail, after_number = automaton.node(), automaton.node()
                automaton.skip(automaton.add_words(tail, amount.after), end)
                automaton.skip(automaton.add_words(after_number, amount.unit), tail)
                if amount.unit:
                    others = self._start_of_other_units([amount.unit], language, tail)
                    automaton.skip(after_number, others)
                numbers = other_sentences.any_number(language)
                self._numbers[key] = self._start_of(numbers, after_number)
            first = automaton.node()
            automaton.skip(start, first, Standing.UNLISTED)
            automaton.skip(automaton.add_words(first, amount.before), self._numbers[key])

    def _start_of_other_units(
        self, listed: Sequence[Sequence[Word]], language: str, end: int
    ) -> int:
        measures = [measure for measure in map(measure_named, listed) if measure]
        start = self._start_of(other_sentences.other_units(measures, language), end)
        part = self._start_of(other_sentences.part_after_unit(language), end)
        for name in listed:
            self._automaton.join(start, part, name)
        return start

    def _start_of(self, words: Words, end: int) -> int:
        """Adds `words`, without their amounts, so that they lead to `end`."""
        automaton = self._automaton

        @cache
        def node_of(words: Words) -> int:
            node = automaton.node()
            if words.ending is not None:
                automaton.skip(node, end)
            for step in words.steps:
                if heard := self._speller.heard(step.text):
                    automaton.join(node, node_of(step.rest), heard)
            return node

        return node_of(words)


def _language(piece: Piece) -> str:
    return MANDARIN if isinstance(piece, Syllable) else ENGLISH
