"""A dictionary's words, as rivals of a command.

They are spelt in plain states, which stand for one position of a unit in any context. A sound is
the number of a plain state times `TONE_CHOICES`, plus its tone or 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from kouling_models.arrays import Ints
from kouling_models.formats.container import Arrays, prefixed, under

TONE_CHOICES = 5
PAIRS, ENGLISH_WORDS = KINDS = "pairs", "English"  # the first are of Mandarin syllables


@dataclass(frozen=True, eq=False)
class WordList:
    """Each word is cut in two, since far fewer halves differ than words do.

    The halves lie in two trees, whose rows are a node's parent and its sound. Node 0 is the root.
    """

    beginnings: Ints  # (nodes, 2)
    endings: Ints  # (nodes, 2), from a word's last sound backwards
    words: Ints  # (2, words) a node of each tree


def lists_to_arrays(lists: Mapping[str, WordList]) -> Arrays:
    return {
        f"{kind}.{part.name}": getattr(own, part.name)
        for kind, own in lists.items()
        for part in fields(own)
    }


def lists_from_arrays(arrays: Arrays) -> dict[str, WordList]:
    return {kind: WordList(**own) for kind in KINDS if (own := under(kind, arrays))}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The lists of a bundle's languages, and their place in its frame scores."""

    lists: Mapping[str, WordList]
    plain_columns: Ints  # (plain states,) their scores against the filler
    sounds: Ints  # (columns,) the sound of each column that a state of the graph listens to

    def to_arrays(self) -> Arrays:
        places = {"plain_columns": self.plain_columns, "sounds": self.sounds}
        return places | prefixed("lists", lists_to_arrays(self.lists))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Vocabulary":
        lists = lists_from_arrays(under("lists", arrays))
        return cls(lists, arrays["plain_columns"], arrays["sounds"])
