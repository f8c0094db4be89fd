"""Commands and their aliases, spelt in a model's units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from kouling_host.acoustic.inventory import Inventory
from kouling_host.lexicon.pinyin import UnreadableTextError, read_characters, read_pinyin
from kouling_host.lexicon.units import Unit, UnitKind, merged, spell, spell_syllables
from kouling_models.checks.common import MAX_PHRASES
from kouling_models.commands import Command, CommandSet
from kouling_models.errors import KoulingError

MOST_SYLLABLES = 12
_FEW_TOKENS = 5


@dataclass(frozen=True)
class Phrase:
    command: int  # index into the command set
    text: str
    reading: str  # pinyin; empty for a whole word
    units: tuple[Unit, ...]
    anywhere: bool = False  # may be heard amid other speech


def spell_commands(commands: CommandSet, inventory: Inventory) -> list[Phrase]:
    """Every way to say each command. Refuses one whose sounds the model lacks."""
    phrases = [
        phrase
        for index, command in enumerate(commands.commands)
        for phrase in _phrases(index, command, inventory)
    ]
    if len(phrases) > MAX_PHRASES:
        raise KoulingError(f"a bundle holds at most {MAX_PHRASES} commands and aliases")
    faults = [
        f"“{p.text}” needs {', '.join(missing)}" if p.reading else f"“{p.text}” was never recorded"
        for p in phrases
        if (missing := inventory.missing(p.units))
    ]
    if faults:
        raise KoulingError(
            f"the model lacks sounds: {'; '.join(faults)}. Train on speech that has them"
        )
    for first, second in _rivals(phrases):
        if first.units == second.units:
            raise KoulingError(
                f"“{first.text}” and “{second.text}” are both read {first.reading}, so neither "
                "could be heard; reword one, or make it an alias of the other"
            )
    return phrases


def cautions(phrases: Sequence[Phrase], inventory: Inventory) -> Iterator[str]:
    """What may make these phrases hard to hear or to tell apart."""
    for phrase in phrases:
        tokens = {unit.name: inventory.tokens[inventory.index[unit.name]] for unit in phrase.units}
        if rare := [f"{name} ({count})" for name, count in tokens.items() if count < _FEW_TOKENS]:
            yield f"“{phrase.text}” has sounds that training seldom heard: {', '.join(rare)}"
        if phrase.reading and " " not in phrase.reading:
            yield f"“{phrase.text}” is one syllable, which other speech often resembles"
    for first, second in _rivals(phrases):
        if not first.reading:
            continue
        a, b = (_merged_sounds(phrase) for phrase in (first, second))
        if len(a) == len(b) and sum(x != y for x, y in zip(a, b, strict=True)) <= 1:
            yield f"“{first.text}” and “{second.text}” sound alike, and may be confused"


def _phrases(index: int, command: Command, inventory: Inventory) -> list[Phrase]:
    texts = (command.text, *command.aliases)
    if inventory.kind is UnitKind.WORD:
        words = [Phrase(index, t, "", tuple(spell(t, UnitKind.WORD)), command.stop) for t in texts]
        # A command's text may be only a name for recordings made under its aliases.
        return words[1:] if command.aliases and inventory.missing(words[0].units) else words
    phrases = []
    for text in texts:
        pinyin = command.pinyin if text == command.text else None
        try:
            syllables = read_pinyin(pinyin) if pinyin else read_characters(text)
        except UnreadableTextError as error:
            raise KoulingError(
                f"command {error}, or give its pinyin in a .toml commands file"
            ) from error
        if len(syllables) > MOST_SYLLABLES:
            raise KoulingError(f"“{text}” is over the limit of {MOST_SYLLABLES} syllables")
        units = tuple(spell_syllables(syllables, inventory.kind))
        phrases.append(Phrase(index, text, " ".join(map(str, syllables)), units, command.stop))
    return phrases


def _rivals(phrases: Sequence[Phrase]) -> Iterator[tuple[Phrase, Phrase]]:
    return ((a, b) for a, b in combinations(phrases, 2) if a.command != b.command)


def _merged_sounds(phrase: Phrase) -> list[str]:
    return [unit.name for unit in merged(phrase.units)]
