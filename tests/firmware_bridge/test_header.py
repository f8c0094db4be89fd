import re
import subprocess
from dataclasses import replace

import pytest
from pypinyin import lazy_pinyin

from kouling_bridge import LinkError, command_header, fingerprint
from kouling_models.commands import Command
from requirements import require_programs
from simulated_uno import SKETCH


def test_the_example_has_the_header_of_the_ten_commands(ten_commands):
    shipped = (SKETCH / "kouling_commands.h").read_text(encoding="utf-8")
    assert shipped == command_header(ten_commands, lazy_pinyin)


def test_the_fingerprint_follows_ids_texts_and_stop_flags_only(ten_commands):
    first, *rest = ten_commands
    original = fingerprint(ten_commands)
    assert fingerprint([*rest, replace(first, aliases=("走",), sensitivity=0.1)]) == original
    for change in ({"id": 11}, {"text": "走"}, {"stop": True}):
        assert fingerprint([replace(first, **change), *rest]) != original


@pytest.mark.parametrize("ids", [[0], [65536], [2, 2]])
def test_ids_that_the_link_cannot_carry_are_refused(ids):
    with pytest.raises(LinkError, match="distinct ids from 1 to 65535"):
        command_header([Command(id_, "go") for id_ in ids])


def test_a_constant_follows_its_word_when_the_list_is_reordered():
    header = command_header([Command(1, "turn left"), Command(2, "前進")], lazy_pinyin)
    assert "KOULING_CMD_TURN_LEFT 1 " in header
    assert "KOULING_CMD_QIAN_JIN 2 " in header


@pytest.mark.parametrize("romanise", [lazy_pinyin, str.split])
def test_any_text_gives_a_header_that_compiles(tmp_path, romanise):
    require_programs("cc")
    texts = ["a */ b", "a /* b", "a\nb", "a\\", "??/", "前進", "錢進", "1,2", "!", "يمين", "é", '"']
    commands = [Command(id_, text, stop=id_ == 3) for id_, text in enumerate(texts, 1)]
    header = command_header(commands, romanise)
    names = re.findall(r"#define (KOULING_CMD_\w*)", header)
    checks = [f"{name} == {id_}" for id_, name in enumerate(names, 1)]
    checks += [f"KOULING_IS_STOP({id_}) == {int(id_ in (0, 3))}" for id_ in range(5)]
    source = tmp_path / "use.c"
    source.write_text(f'{header}_Static_assert({" && ".join(checks)}, "");\n', encoding="utf-8")
    assert len(set(names)) == len(texts)
    subprocess.run(["cc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", source], check=True)
