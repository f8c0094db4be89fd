"""What the link needs to know of a command list."""

import json
import zlib
from collections.abc import Sequence
from typing import Protocol

from kouling_bridge.errors import LinkError

STOP_ID = 0  # the link's own stop, in no list
MAX_ID = 0xFFFF
ANY_LIST = 0  # the fingerprint of a controller that accepts every list


class CommandLike(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def text(self) -> str: ...
    @property
    def stop(self) -> bool: ...
    @property
    def send(self) -> str | None: ...


def check_ids(commands: Sequence[CommandLike]) -> None:
    seen: set[int] = set()
    for command in commands:
        if not STOP_ID < command.id <= MAX_ID or command.id in seen:
            raise LinkError(
                f"{command.text!r} has id {command.id}; "
                f"the serial link needs distinct ids from 1 to {MAX_ID}"
            )
        seen.add(command.id)


def fingerprint(commands: Sequence[CommandLike]) -> int:
    """32 bits that change with any id, text or stop flag, and with nothing else."""
    check_ids(commands)
    meaning = sorted((command.id, command.text, bool(command.stop)) for command in commands)
    return zlib.crc32(json.dumps(meaning).encode()) or ANY_LIST + 1
