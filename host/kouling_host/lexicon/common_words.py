"""Words that people may say, whether or not anyone has listed them."""

import re
from collections import Counter
from collections.abc import Iterator

from kouling_host.lexicon import cedict, english
from kouling_host.lexicon.pinyin import Syllable, is_chinese, is_pinyin, read_pinyin

_FEWEST_USES = 3  # of an English word, in the Chinese dictionary's definitions


def mandarin_pairs() -> Iterator[tuple[Syllable, ...]]:
    """Each reading of two syllables, with a third tone before another raised as it is said."""
    readings = {
        reading.lower()
        for word, reading, _ in cedict.all_senses()
        if len(word) == 2 and all(map(is_chinese, word))
    }
    for reading in sorted(readings):
        spoken = re.sub(r"3(?= \D+3)", "2", reading)
        if len(spoken.split()) == 2 and all(map(is_pinyin, spoken.split())):
            yield read_pinyin(spoken)


def english_words() -> Iterator[english.Phones]:
    """CMUdict is mostly names, so the words are those that CC-CEDICT's definitions use."""
    senses = {text for _, _, text in cedict.all_senses()}
    uses = Counter(re.findall(r"\b[a-z']+\b(?!\d)", " ".join(senses)))
    for word in sorted(word for word, count in uses.items() if count >= _FEWEST_USES):
        yield from english.look_up(word)
