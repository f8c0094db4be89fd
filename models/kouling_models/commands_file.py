"""Reading a commands file."""

from pathlib import Path

from kouling_models.commands import Command, CommandSet

STOP_WORDS = {"停止", "停", "煞車", "刹车", "stop"}


def read_commands(path: Path, encoding: str = "utf-8-sig") -> CommandSet:
    texts = [line.strip() for line in path.read_text(encoding).splitlines() if line.strip()]
    return CommandSet(tuple(Command(i, t, t in STOP_WORDS) for i, t in enumerate(texts, 1)))
