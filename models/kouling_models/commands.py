"""Command sets: what the robot listens for."""

from dataclasses import asdict, dataclass
from typing import Any

DEFAULT_SENSITIVITY = 0.5


def text_key(text: str) -> str:
    """The form in which two spellings of one phrase are equal."""
    return " ".join(text.casefold().split())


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
        key = text_key(text)
        for command in self.commands:
            if key in map(text_key, (command.text, *command.aliases)):
                return command
        return None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "CommandSet":
        commands = tuple(
            Command(**{**command, "aliases": tuple(command["aliases"])})
            for command in fields["commands"]
        )
        return cls(**{**fields, "commands": commands})


def is_stop_word(text: str) -> bool:
    return text_key(text) in {"停止", "停", "煞車", "煞车", "刹车", "剎車", "stop"}
