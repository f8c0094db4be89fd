"""The classes of plain states that any syllable passes through, for a command's rivals."""

from collections.abc import Sequence

import numpy as np

from kouling_host.acoustic.inventory import Inventory
from kouling_host.export.vocabulary import Place, place_of
from kouling_host.lexicon.english import VOWELS
from kouling_host.lexicon.units import is_english


def free_syllable_classes(
    inventory: Inventory, places: Sequence[Place]
) -> tuple[tuple[int, ...], ...]:
    """Of `places`: silence, the four quarters of a Mandarin syllable, and those of an English."""
    if not places:
        return ()
    units = zip(inventory.names, inventory.lengths, strict=True)
    lengths = {place_of(name, 0)[0]: length for name, length in units}
    names = np.array([name for name, _ in places])
    progress = np.array([(at + 0.5) / lengths[name] for name, at in places])
    initial, final = np.char.endswith(names, "-"), np.char.startswith(names, "-")
    vowel = np.isin(names, list(VOWELS))
    consonant = np.array([*map(is_english, names)]) & ~vowel
    mandarin = [initial, *(final & (np.floor(3 * progress) == third) for third in range(3))]
    english = [
        consonant | vowel & (progress <= 0.5),
        vowel,
        vowel,
        consonant | vowel & (progress >= 0.5),
    ]
    return ((0,), *(tuple(np.flatnonzero(own).tolist()) or (0,) for own in (*mandarin, *english)))
