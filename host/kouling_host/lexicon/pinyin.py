"""Chinese characters to toned pinyin syllables, as they are spoken."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache

from opencc import OpenCC
from pypinyin import Style, lazy_pinyin, load_phrases_dict
from pypinyin.constants import PINYIN_DICT
from pypinyin.contrib.tone_convert import to_normal, to_tone3

from kouling_models.errors import KoulingError

NEUTRAL_TONE = 5
_NUMERALS = "第初〇零一二三四五六七八九十"
# Words that robots hear, for which pypinyin picks another reading.
_READINGS = {
    "煞车": "shā chē",
    "倒车": "dào chē",
    "倒退": "dào tuì",
    "转圈": "zhuàn quān",
    "调头": "diào tóu",
    "原地": "yuán dì",
}


class UnreadableTextError(KoulingError):
    """Text that has no Mandarin reading."""


@dataclass(frozen=True)
class Syllable:
    letters: str  # with v for ü
    tone: int  # 1 to 4, or NEUTRAL_TONE, which matches any pitch

    def __str__(self) -> str:
        return f"{self.letters}{self.tone}"


def is_chinese(character: str) -> bool:
    return ord(character) in PINYIN_DICT


def read_characters(text: str) -> list[Syllable]:
    """The reading of traditional or simplified text. Punctuation is skipped."""
    text = unicodedata.normalize("NFKC", text)
    foreign = "".join(dict.fromkeys(c for c in text if c.isalnum() and not is_chinese(c)))
    if foreign:
        raise UnreadableTextError(
            f"“{text}” has “{foreign}”, which has no pinyin; write it in Chinese characters"
        )
    simplified = _simplifier().convert("".join(text.split()))
    phrases = "".join(c if is_chinese(c) else " " for c in simplified).split()
    if not phrases:
        raise UnreadableTextError(f"“{text}” has no Chinese characters")
    return [syllable for phrase in phrases for syllable in _read_phrase(phrase)]


def read_pinyin(spelling: str) -> list[Syllable]:
    """Syllables typed with spaces between, as `zuo3 zhuan3`, `zuǒ zhuǎn` or without tones."""
    spelling = unicodedata.normalize("NFKC", spelling).lower().replace("u:", "v")
    words = re.findall(r"[^\s\d'’,-]+\d?|\d", spelling)
    syllables = [_syllable(to_tone3(word) if word.isalpha() else word) for word in words]
    if not syllables or any(s.letters not in _known_syllables() or s.tone > 5 for s in syllables):
        raise UnreadableTextError(
            f"“{spelling}” is not pinyin; write syllables apart, as in “zuo3 zhuan3”"
        )
    return _third_tone_sandhi(syllables)


def _read_phrase(phrase: str) -> list[Syllable]:
    syllables = [_marked_syllable(word) for word in lazy_pinyin(phrase, Style.TONE)]
    for i, character in enumerate(phrase[:-1]):
        falls_next = syllables[i + 1].tone == 4
        counts = (i > 0 and phrase[i - 1] in _NUMERALS) or phrase[i + 1] in _NUMERALS + "月号"
        if character == "不" and falls_next:
            syllables[i] = replace(syllables[i], tone=2)
        elif character == "一":
            syllables[i] = replace(syllables[i], tone=1 if counts else 2 if falls_next else 4)
    return _third_tone_sandhi(syllables)


def _third_tone_sandhi(syllables: list[Syllable]) -> list[Syllable]:
    following = [s.tone for s in syllables[1:]] + [0]
    return [
        replace(syllable, tone=2) if syllable.tone == tone == 3 else syllable
        for syllable, tone in zip(syllables, following, strict=True)
    ]


@cache
def _marked_syllable(word: str) -> Syllable:
    return _syllable(to_tone3(word))


def _syllable(word: str) -> Syllable:
    tone = int(word[-1]) if word[-1].isdecimal() else NEUTRAL_TONE
    return Syllable(word.rstrip("0123456789").replace("ü", "v"), tone or NEUTRAL_TONE)


@cache
def _simplifier() -> OpenCC:
    """pypinyin knows the readings of whole words only in simplified characters."""
    load_phrases_dict({word: [[s] for s in spelt.split()] for word, spelt in _READINGS.items()})
    return OpenCC("t2s")


@cache
def _known_syllables() -> frozenset[str]:
    marked = {reading for readings in PINYIN_DICT.values() for reading in readings.split(",")}
    return frozenset(map(to_normal, marked))
