"""Commands as an automaton of words, built as their templates are written."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from kouling_host.grammar.automaton import Automaton, TooLargeError
from kouling_host.grammar.other_sentences import measure_named
from kouling_host.grammar.rejections import Rejections
from kouling_host.grammar.speller import Speller
from kouling_host.grammar.values import ValueState, value_states
from kouling_host.lexicon.pinyin import UnreadableTextError
from kouling_host.lexicon.reading import Word
from kouling_models.commands import templates
from kouling_models.commands.amounts.measures import MEASURES
from kouling_models.commands.amounts.words import Standing
from kouling_models.commands.command_set import Command, CommandSet
from kouling_models.commands.fields import each
from kouling_models.commands.templates import Choice, Reference, Template, ValueList
from kouling_models.errors import KoulingError
from kouling_models.text.numerals import ENGLISH, LANGUAGES, languages_of

_FEW_ENDS = 8
_MOST_ENDS = 1000

# Where the paths through a template stand: each node by the text after it that is still unread.
# Text waits so that meter[s] and 調(高|低) are read as whole words.
Ends = dict[str, int]


class _Use(NamedTuple):
    """Of a list, between two nodes."""

    source: ValueList
    slot: int
    start: int
    end: int


class Sentences:
    def __init__(self, commands: CommandSet, speller: Speller) -> None:
        self.automaton = Automaton()
        self.vocabulary: list[dict[Word, None]] = []  # of each command's templates, but numbers
        self._commands, self._speller = commands, speller
        self._rejections = Rejections(self.automaton, speller)
        self._values: dict[object, list[ValueState]] = {}
        each(self._add_command, enumerate(commands.commands))
        self.automaton.is_adding_stop = False
        self._rejections.add_negations()

    def _add_command(self, index: int, command: Command) -> None:
        automaton, self._command = self.automaton, command
        self._uses: list[_Use] = []
        self.vocabulary.append({})
        automaton.is_adding_stop = command.stop
        start, final = automaton.node(), automaton.node()
        automaton.skip(0, start)
        automaton.finals[final] = index
        try:
            for words in self._speller.phrases(command).values():
                automaton.skip(automaton.add_words(start, words), final)
                self._rejections.add_around_phrase(start, words)
            for sentence in command.sentences:
                self._languages = languages_of(re.sub(r"\{.*?\}", "", sentence)) or LANGUAGES
                ends = self._add(templates.parse(sentence), {"": start})
                automaton.skip(self._read_all(ends), final)
            for use in self._uses:
                self._add_beside_unit(use)
        except UnreadableTextError as error:
            raise KoulingError(f"{place_of(command)}: {error}") from error
        self._rejections.add_everyday_phrases(start, final)

    def _add(self, template: Template, ends: Ends) -> Ends:
        if isinstance(template, Reference):
            return {"": self._add_values(template, self._read_all(ends))}
        if isinstance(template, str):
            ends = {unread + template: node for unread, node in ends.items()}
        elif isinstance(template, Choice):
            ways = map(partial(self._add, ends=ends), template.options)
            ends = self._joined([end for way in ways for end in way.items()])
        else:
            for part in template:
                ends = self._add(part, ends)
        if len(ends) > _FEW_ENDS:
            # Only the word that is being spelt in letters or digits must still wait.
            cuts = ((re.split(r"((?a:[\w']*))\Z", text, maxsplit=1), n) for text, n in ends.items())
            ends = self._joined([(cut[1], self._read(node, cut[0])) for cut, node in cuts])
        if len(ends) > _MOST_ENDS:
            raise TooLargeError
        return ends

    def _joined(self, ends: Sequence[tuple[str, int]]) -> Ends:
        joined = {unread: self.automaton.node() for unread, _ in ends}
        for unread, node in ends:
            self.automaton.skip(node, joined[unread])
        return joined

    def _read_all(self, ends: Ends) -> int:
        return self._joined([("", self._read(node, text)) for text, node in ends.items()])[""]

    def _read(self, node: int, text: str) -> int:
        words = self._speller.words(text, self._languages)
        self.vocabulary[-1] |= dict.fromkeys(words)
        end = self.automaton.add_words(node, words)
        self._rejections.add_around_text(node, words, end)
        return end

    def _add_values(self, reference: Reference, start: int) -> int:
        automaton, slots, languages = self.automaton, self._command.slots, reference.languages
        index = [slot.name for slot in slots].index(reference.slot)
        source = self._commands.named_lists[reference.list_name]
        if (key := (source.name, slots[index], languages)) not in self._values:
            self._values[key] = value_states(source, slots[index], languages, self._speller)
        end, nodes = automaton.node(), [automaton.node() for _ in self._values[key]]
        for node, state in zip(nodes, self._values[key], strict=True):
            if state.ending is not None:
                automaton.skip(node, end, state.ending)
            for said, amount, target, branch in state.arcs:
                words = self._speller.heard(said) if isinstance(said, str) else [said]
                automaton.join(node, nodes[target], words, index, amount, branch)
                self.vocabulary[-1] |= {} if isinstance(said, str) else {said: None}
        automaton.skip(start, nodes[-1])
        entries = [self._speller.words(text, languages) for text, _ in source.entries]
        if (
            self._rejections.add_around_values(start, entries, end, bool(source.span))
            or source.span
        ):
            self._uses.append(_Use(source, index, start, end))
        return end

    def _add_beside_unit(self, use: _Use) -> None:
        """What depends on the unit that the sentence has after a number."""
        automaton, source = self.automaton, use.source
        after = ((word, end, measure_named([word])) for word, end in automaton.words_after(use.end))
        units = [(word, end, measure) for word, end, measure in after if measure]
        if not source.unit:
            self._rejections.add_other_units(use.end, units)
        one = source.value_of("1", is_last=True) if source.span else None
        for word, end, measure in units:
            if source.unit and measure.kind == MEASURES[source.unit].kind:
                raise UnreadableTextError(
                    f"[lists.{source.name}] has a unit, so it hears “{word.text}” by itself; "
                    "leave that word out of the sentence"
                )
            article = self._speller.heard("an" if word.text in ("hour", "inch") else "a")
            if one is not None and article and word.text in measure.names(ENGLISH).get("", [])[::2]:
                node, code = automaton.node(), self._command.slots[use.slot].code(one)
                automaton.join(use.start, node, article, use.slot, code)
                automaton.skip(automaton.add_words(node, [word]), end, Standing.INFORMAL)


def place_of(command: Command) -> str:
    return command.place or f"command {command.id}"
