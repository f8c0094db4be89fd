"""How often a corpus has the sounds of each command."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kouling_host.lexicon.pinyin import UnreadableTextError
from kouling_host.lexicon.units import UnitKind, spell
from kouling_models.commands import CommandSet, text_key
from kouling_models.manifest import Clip


@dataclass(frozen=True)
class Coverage:
    """The rarest sound of one spelling of a command."""

    command: str
    sound: str
    examples: int
    speakers: int


class SoundCounts:
    """Examples and speakers of each Mandarin initial and final, or else of each whole phrase."""

    def __init__(self, clips: Sequence[Clip], commands: CommandSet, *, mandarin: bool) -> None:
        self._kind = UnitKind.PHONE if mandarin else UnitKind.WORD
        self._commands = commands
        self._examples: Counter[str] = Counter()
        self._speakers: defaultdict[str, set[str]] = defaultdict(set)
        for clip in clips:
            with suppress(UnreadableTextError):
                for sound in self._sounds(clip.text):
                    self._examples[sound] += 1
                    self._speakers[sound].add(clip.speaker)

    def rarest(self, spelling: str) -> Coverage:
        """Raises UnreadableTextError if a Mandarin corpus cannot spell it."""
        sound = min(self._sounds(spelling), key=self._examples.__getitem__)
        shown = spelling if self._kind is UnitKind.WORD else sound
        return Coverage(spelling, shown, self._examples[sound], len(self._speakers[sound]))

    def _sounds(self, text: str) -> list[str]:
        return [unit.name for unit in spell(text, self._kind, given_pinyin(text, self._commands))]


def given_pinyin(text: str, commands: CommandSet | None) -> str | None:
    """The reading that the commands file gives for `text`. It does not apply to an alias."""
    command = commands.find(text) if commands else None
    return command.pinyin if command and text_key(command.text) == text_key(text) else None
