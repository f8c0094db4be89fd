"""Speech, and the invented commands that it is played to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kouling_host.calibration.near_misses import Spelling, sounds
from kouling_models.arrays import Bools, Samples


@dataclass(frozen=True, eq=False)
class Saying:
    """Without `lists` or `strays`, it is tried once, on all the commands of its trial."""

    samples: Samples
    said: Spelling
    is_talk: bool = False
    lists: Sequence[Sequence[Spelling]] = ()
    strays: Sequence[Spelling] = ()  # other phrases, each listed alone
    drawn: int = 0  # how many phrases those are the nearest of


@dataclass(frozen=True, eq=False)
class TrialList:
    commands: list[Spelling]
    sayings: list[Saying]
    are_stops: bool = False

    @classmethod
    def of(cls, sayings: list[Saying]) -> "TrialList":
        """Whose commands are those that the sayings are tried on."""
        lists = (own for saying in sayings for own in (saying.strays, *saying.lists))
        return cls(distinct(units for own in lists for units in own), sayings)

    def marks(self, spellings: Iterable[Spelling]) -> Bools:
        marked = np.zeros(len(self.commands), bool)
        marked[[self._numbers[sounds(units)] for units in spellings]] = True
        return marked

    @cached_property
    def _numbers(self) -> dict[object, int]:
        return {sounds(units): number for number, units in enumerate(self.commands)}


def distinct(spellings: Iterable[Spelling]) -> list[Spelling]:
    """Of spellings that differ only in twin sounds, the last is kept."""
    return list({sounds(units): units for units in spellings}.values())
