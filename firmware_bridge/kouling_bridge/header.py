"""The C header that tells a sketch the ids of the commands."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from kouling_bridge.commands import STOP_ID, CommandLike, fingerprint


def command_header(
    commands: Sequence[CommandLike], romanise: Callable[[str], Sequence[str]] = str.split
) -> str:
    """The header's text. `romanise` gives the words of a command, in Latin letters if it can.

    Constants are named for the words, not the ids: a sketch keeps its meaning when the list is
    reordered, and fails to compile when a command that it uses is gone.
    """
    names = _constant_names([command.text for command in commands], romanise)
    stop_ids = [STOP_ID, *(command.id for command in commands if command.stop)]
    lines = [
        "/* Written by `kouling-host export --header`. Export again instead of editing. */",
        "#ifndef KOULING_COMMANDS_H",
        "#define KOULING_COMMANDS_H",
        "",
        f"#define KOULING_FINGERPRINT 0x{fingerprint(commands):08X}UL",
        "",
        *(
            f"#define {name} {command.id} /* {_comment(command.text)} */"
            for name, command in zip(names, commands, strict=True)
        ),
        "",
        f"#define KOULING_IS_STOP(id) ({' || '.join(f'(id) == {id_}' for id_ in stop_ids)})",
        "",
        "#endif",
    ]
    return "\n".join(lines) + "\n"


def _constant_names(texts: list[str], romanise: Callable[[str], Sequence[str]]) -> list[str]:
    names = ["_".join(_identifier_words(" ".join(romanise(text)))) for text in texts]
    uses = Counter(names)
    # Homophones are told apart by their code points. No other name has a lower-case letter.
    return [
        f"KOULING_CMD_{name}"
        + ("" if name and uses[name] == 1 else "".join(f"_u{ord(char):04X}" for char in text))
        for name, text in zip(names, texts, strict=True)
    ]


def _identifier_words(text: str) -> list[str]:
    words = re.findall(r"[A-Za-z0-9]+|[^\W_]", text)
    return [word.upper() if word.isascii() else f"U{ord(word):04X}" for word in words]


def _comment(text: str) -> str:
    # Each of these could end the comment, splice lines or make a trigraph.
    return "".join(char if char.isprintable() and char not in "*\\?" else "_" for char in text)
