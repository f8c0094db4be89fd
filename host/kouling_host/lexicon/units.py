"""Splitting a phrase into the units that have HMMs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

from pypinyin.contrib.tone_convert import to_finals, to_initials

from kouling_host.lexicon.pinyin import Syllable, is_chinese, read_characters, read_pinyin
from kouling_models.commands import text_key

SILENCE = "<silence>"
BACKGROUND = "<other speech>"

# Finals that are too rare to train, or spelt apart from one that sounds the same.
_SAME_FINAL = {"o": "uo", "io": "iou", "ueng": "eng", "ê": "ei", "": "en"}
# Sounds that many speakers merge, above all in Taiwan and the south, or that context decides.
_MERGED = [
    ("z-", "zh-"),
    ("c-", "ch-"),
    ("s-", "sh-"),
    ("y-", "yu-"),
    ("-i(z)", "-i(zh)"),
    ("-in", "-ing"),
    ("-en", "-eng"),
]
TWINS = {name: twin for pair in _MERGED for name, twin in (pair, pair[::-1])}


class UnitKind(StrEnum):
    PHONE = "phone"  # Mandarin initials and finals
    SYLLABLE = "syllable"
    WORD = "word"


@dataclass(frozen=True)
class Unit:
    name: str  # an initial ends in a hyphen and a final starts with one: "zh-", "-uan"
    tone: int = 0  # 0 for a unit that carries none


def is_initial(name: str) -> bool:
    return name.endswith("-")


def merged(units: Iterable[Unit]) -> tuple[Unit, ...]:
    """The units as a speaker who merges all twins would say them."""
    return tuple(Unit(min(u.name, TWINS.get(u.name, u.name)), u.tone) for u in units)


def is_mandarin(texts: Iterable[str]) -> bool:
    """Whether most of the texts are mostly Chinese characters."""
    votes = [2 * sum(map(is_chinese, text)) > sum(map(str.isalnum, text)) for text in texts if text]
    return 2 * sum(votes) > len(votes)


def spell(text: str, kind: UnitKind, pinyin: str | None = None) -> list[Unit]:
    """The units of `text`, read as `pinyin` if that is given. Raises UnreadableTextError."""
    if kind is UnitKind.WORD:
        return [Unit(text_key(text))]
    return spell_syllables(read_pinyin(pinyin) if pinyin else read_characters(text), kind)


def spell_syllables(syllables: Sequence[Syllable], kind: UnitKind) -> list[Unit]:
    if kind is UnitKind.SYLLABLE:
        return [Unit(syllable.letters, syllable.tone) for syllable in syllables]
    units = []
    for syllable in syllables:
        initial, final = _initial_and_final(syllable.letters)
        units += [Unit(initial), Unit(final, syllable.tone)]
    return units


@cache
def _initial_and_final(letters: str) -> tuple[str, str]:
    initial, final = to_initials(letters), to_finals(letters)
    if final == "i" and initial in ("z", "c", "s"):
        final = "i(z)"
    elif final == "i" and initial in ("zh", "ch", "sh", "r"):
        final = "i(zh)"
    # A syllable with no consonant still starts with a glide or a glottal onset.
    initial = initial or {"i": "y", "u": "w", "v": "yu"}.get(final[:1], "'")
    return f"{initial}-", f"-{_SAME_FINAL.get(final, final)}"
