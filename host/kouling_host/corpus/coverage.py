"""How often a corpus has the sounds of each command."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kouling_host.lexicon.pinyin import UnreadableTextError
from kouling_host.lexicon.units import UnitKind, spell
from kouling_models.commands import Command, CommandSet
from kouling_models.manifest import Clip


@dataclass(frozen=True)
class Coverage:
    """The rarest sound of one spelling of a command."""

    command: str
    sound: str
    examples: int
    speakers: int


class SoundCounts:
    """Examples and speakers of each Mandarin initial and final, or else of each whole command."""

    def __init__(self, clips: Sequence[Clip], commands: CommandSet, *, mandarin: bool) -> None:
        self._mandarin = mandarin
        self._examples: Counter[str] = Counter()
        self._speakers: defaultdict[str, set[str]] = defaultdict(set)
        for clip in clips:
            for sound in self._sounds(clip.text, commands.find(clip.text)):
                self._examples[sound] += 1
                self._speakers[sound].add(clip.speaker)

    def rarest(self, command: Command, spelling: str) -> Coverage:
        """Raises UnreadableTextError if a Mandarin corpus cannot spell it."""
        sounds = [command.text]
        if self._mandarin:
            pinyin = command.pinyin if spelling == command.text else None
            sounds = [unit.name for unit in spell(spelling, UnitKind.PHONE, pinyin)]
        sound = min(sounds, key=self._examples.__getitem__)
        return Coverage(spelling, sound, self._examples[sound], len(self._speakers[sound]))

    def _sounds(self, text: str, command: Command | None) -> list[str]:
        if not self._mandarin:
            return [command.text] if command else []
        with suppress(UnreadableTextError):
            return [unit.name for unit in spell(text, UnitKind.PHONE)]
        return []
