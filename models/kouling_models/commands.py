"""Command sets: what the robot listens for."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from kouling_models.spelling import plain, same_words, text_key

__all__ = ["DEFAULT_SENSITIVITY", "Command", "CommandSet", "is_stop_word", "text_key"]

DEFAULT_SENSITIVITY = 0.5
MAX_WAKE_SECONDS = 3600
_STOP_KEYS = {"停止", "停", "煞车", "刹车", "stop"}


def is_stop_word(text: str) -> bool:
    """Whether `text` is a stop command unless flagged otherwise."""
    return text_key(text) in _STOP_KEYS


@dataclass(frozen=True)
class Command:
    id: int
    text: str
    stop: bool = False
    aliases: tuple[str, ...] = ()
    pinyin: str | None = None  # overrides the reading of `text`, as in "zuo3 zhuan3"
    sensitivity: float | None = None  # overrides the set's
    send: str | None = None  # for plain serial mode; each character is one byte (Latin-1)


@dataclass(frozen=True)
class CommandSet:
    commands: tuple[Command, ...]
    sensitivity: float = DEFAULT_SENSITIVITY  # 0 accepts least, 1 most
    wake_word: str | None = None  # the text of the command that arms the movement commands
    wake_seconds: float = 8.0

    def find(self, text: str) -> Command | None:
        """The command that `text` spells, by its own text or an alias."""
        if exact := self._by_spelling.get(plain(text)):
            return exact
        alike = self._by_key.get(text_key(text), [])
        found = {command for spelling, command in alike if same_words(spelling, text)}
        return found.pop() if len(found) == 1 else None

    @cached_property
    def _by_spelling(self) -> dict[str, Command]:
        return {
            plain(spelling): command
            for command in self.commands
            for spelling in (command.text, *command.aliases)
        }

    @cached_property
    def _by_key(self) -> dict[str, list[tuple[str, Command]]]:
        index: dict[str, list[tuple[str, Command]]] = {}
        for spelling, command in self._by_spelling.items():
            index.setdefault(text_key(spelling), []).append((spelling, command))
        return index

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "CommandSet":
        commands = tuple(
            Command(**{**command, "aliases": tuple(command["aliases"])})
            for command in fields["commands"]
        )
        return cls(**{**fields, "commands": commands})
