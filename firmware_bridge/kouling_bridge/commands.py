"""What the link needs to know of a command list."""

import json
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice, product
from typing import Protocol

from kouling_bridge.errors import LinkError
from kouling_bridge.frames import (
    MAX_ARGUMENTS,
    MAX_VALUE,
    VERSION_WITH_ARGUMENTS,
    VERSION_WITHOUT_ARGUMENTS,
    Arguments,
    command_message,
    fits,
)

STOP_ID = 0  # the link's own stop, in no list
MAX_ID = 0xFFFF
ANY_LIST = 0  # the fingerprint of a controller that accepts every list
NO_MODE = 0  # the modes of a list count from 1
MAX_FORMER_LISTS = 4096  # all ways to reword 12 commands

Value = int | float | str


class SlotLike(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def values(self) -> Sequence[Value]: ...
    @property
    def span(self) -> tuple[int, int, int] | None: ...
    @property
    def decimals(self) -> int: ...
    @property
    def unit(self) -> str | None: ...
    def argument(self, value: Value) -> int: ...
    def from_argument(self, argument: int) -> Value | None: ...


class CommandLike(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def text(self) -> str: ...
    @property
    def name(self) -> str | None: ...
    @property
    def aliases(self) -> Sequence[str]: ...
    @property
    def stop(self) -> bool: ...
    @property
    def stops_one_thing(self) -> bool: ...
    @property
    def send(self) -> str | None: ...
    @property
    def slots(self) -> Sequence[SlotLike]: ...
    @property
    def modes(self) -> Sequence[str]: ...
    @property
    def enters(self) -> str | None: ...
    @property
    def is_confirming(self) -> bool: ...


def sendable(commands: Sequence[CommandLike]) -> list[CommandLike]:
    """Without the phrases that only confirm another command, which no controller ever gets."""
    return [command for command in commands if not command.is_confirming]


def firmware_names(commands: Sequence[CommandLike]) -> dict[int, tuple[str, ...]]:
    """By id: the command's name, and its modes if it shares that name with another command."""
    named = [(command, command.name or command.text) for command in sendable(commands)]
    uses = Counter(name for _, name in named)
    return {c.id: (name, *sorted(c.modes if uses[name] > 1 else ())) for c, name in named}


def mode_names(commands: Sequence[CommandLike]) -> dict[int, str]:
    """By the number that a mode travels as. Reordering the list changes none."""
    names = {mode for c in sendable(commands) for mode in (*c.modes, c.enters) if mode}
    return dict(enumerate(sorted(names), NO_MODE + 1))


def mode_number(commands: Sequence[CommandLike], name: str | None) -> int:
    return next((n for n, mode in mode_names(commands).items() if mode == name), NO_MODE)


def encode_slots(command: CommandLike, slots: Mapping[str, Value]) -> Arguments:
    if unknown := slots.keys() - {slot.name for slot in command.slots}:
        raise ValueError(f"{command.text!r} has no slot {min(unknown)!r}")
    return tuple(s.argument(slots[s.name]) if s.name in slots else None for s in command.slots)


def decode_slots(command: CommandLike, arguments: Arguments) -> dict[str, Value]:
    """The values that were said, by the names of their slots."""
    said = zip(command.slots, arguments, strict=False)
    values = {slot.name: slot.from_argument(n) for slot, n in said if n is not None}
    return {name: value for name, value in values.items() if value is not None}


def named_values(slot: SlotLike) -> dict[int, str]:
    """The values that travel as their index. Numbers travel as themselves."""
    return {index: value for index, value in enumerate(slot.values) if isinstance(value, str)}


def protocol_version(commands: Sequence[CommandLike]) -> int:
    """The oldest that can carry the list. Version 1 would run a command without its values."""
    has_slots = any(command.slots for command in commands)
    return VERSION_WITH_ARGUMENTS if has_slots else VERSION_WITHOUT_ARGUMENTS


def check_commands(commands: Sequence[CommandLike]) -> None:
    """Raises LinkError unless frames can carry every command, with any of its values."""
    seen: set[int] = set()
    for command in sendable(commands):
        if not STOP_ID < command.id <= MAX_ID or command.id in seen:
            raise LinkError(
                f"{command.text!r} has id {command.id}; "
                f"the serial link needs distinct ids from 1 to {MAX_ID}"
            )
        seen.add(command.id)
        widest = [_widest_argument(slot) for slot in command.slots]
        if (
            len(widest) > MAX_ARGUMENTS
            or any(abs(value) > MAX_VALUE for value in widest)
            or not fits(command_message(command.id, widest))
        ):
            raise LinkError(
                f"the values of {command.text!r} do not fit a serial frame, which holds "
                f"{MAX_ARGUMENTS} values of up to 9 digits, and about 30 characters in all"
            )


def _widest_argument(slot: SlotLike) -> int:
    arguments = [*(slot.span or ())[:2], *map(slot.argument, slot.values)]
    return max(arguments, key=lambda n: (len(str(n)), abs(n)), default=0)


def fingerprint(commands: Sequence[CommandLike]) -> int:
    """32 bits that change with any id, name, stop flag, mode's name or meaning of a slot."""
    check_commands(commands)
    return _fingerprint(commands, firmware_names(commands))


def former_fingerprints(commands: Sequence[CommandLike]) -> Iterator[int]:
    """The list's own, and those before any rewording that kept the old text as an alias."""
    former = [
        [(command.id, alias) for alias in command.aliases]
        for command in sendable(commands)
        if command.aliases and not command.name
    ]
    renamings = (
        dict(names)
        for count in range(len(former) + 1)
        for reworded in combinations(former, count)
        for names in product(*reworded)
    )
    budget = MAX_FORMER_LISTS * 16 // max(16, len(commands))  # a long list takes longer to hash
    own = firmware_names(commands)
    for renaming in islice(renamings, budget):
        renamed = {id_: (name, *own[id_][1:]) for id_, name in renaming.items()}
        yield _fingerprint(commands, own | renamed)


def _fingerprint(commands: Sequence[CommandLike], names: dict[int, tuple[str, ...]]) -> int:
    # Modes, decimals and units add to it only where they are used, so other firmware keeps its own.
    meaning: list[object] = [
        (command.id, *names[command.id], bool(command.stop), *map(_meaning, command.slots))
        for command in sorted(sendable(commands), key=lambda command: command.id)
    ]
    meaning += mode_names(commands).values()
    return zlib.crc32(json.dumps(meaning).encode()) or ANY_LIST + 1


def _meaning(slot: SlotLike) -> tuple[object, ...]:
    scale = (slot.decimals, slot.unit) if slot.decimals or slot.unit else ()
    return slot.name, named_values(slot), *scale
