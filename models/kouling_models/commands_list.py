"""Reading a list of commands as Notepad or Excel saves it."""

import re
from pathlib import Path
from typing import Any

from kouling_models.errors import KoulingError
from kouling_models.spelling import plain
from kouling_models.table import Table, parse_number, parse_table
from kouling_models.text_file import tidy

# Where a command was written, for messages, and its fields as TOML would give them.
Draft = tuple[str, dict[str, Any]]

_COLUMNS = {
    "text": ("command", "commands", "指令", "命令", "口令"),
    "id": ("編號", "编号"),
    "aliases": ("alias", "別名", "别名"),
    "pinyin": ("拼音",),
    "stop": (),
    "sensitivity": (),
    "send": (),
}
_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks", "備註", "备注"}
_TITLE = re.compile(r"\b(commands|list)\b|指令|命令|口令|清[單单]|列表|[:：]$", re.IGNORECASE)
_SEPARATORS = "\t,;，；、|"
_NUMBERED = re.compile(r"(\d{1,9})\s*(?:[.．](?!\d)|[)）:：\t,;，；、])\s*(.+)")
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "是"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "否"), False
)


def parse_list(text: str, path: Path) -> list[Draft]:
    """The commands of a plain list, or of a table whose header names its columns."""
    text = re.sub(r"(?m)^[^\S\n]*[#＃].*$|\Asep=.$", "", text)
    if re.search(r"^[^\S\n]*(\[\[|\w+ *=)", text, re.MULTILINE):
        raise KoulingError(f"{path} looks like TOML; end its name with .toml")
    lines = [(number, _bare(line)) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if tidy(line)]
    table = parse_table(text, path, _COLUMNS)
    if table and "text" in table.columns:
        if len(table.columns) > 1:
            return _table_drafts(table, path)
        lines = _below_heading(lines, table, path)
    elif lines and _TITLE.search(lines[0][1]):
        number, line = lines.pop(0)
        if not line.endswith((":", "：")):
            raise KoulingError(
                f"{path} line {number}: {line!r} may be a title. If so, start the line with #; "
                "if it is a command, put the heading `command` on a line above it"
            )
    return [_line_draft(f"{path} line {number}", line) for number, line in lines]


def _bare(line: str) -> str:
    """`line` without the empty cells, quotes or bullet around it."""
    line = re.sub(rf"^[\s{_SEPARATORS}]+", "", line)
    line = re.sub(rf"^[\s{_SEPARATORS}]+", "", line[::-1])[::-1]
    return re.sub(r"^(?:[-*]\s|[•・‧])\s*", "", re.sub(r'^"([^"]*)"$', r"\1", line)).strip()


def _below_heading(lines: list[tuple[int, str]], table: Table, path: Path) -> list[tuple[int, str]]:
    above = [line for number, line in lines if number < table.header_number]
    below = [(number, line) for number, line in lines if number > table.header_number]
    # "text" may be a command in mid-list, and then the lines above it are no title.
    if above and (len(above) > 2 or dict(lines)[table.header_number].casefold() == "text"):
        raise KoulingError(
            f"{path} line {table.header_number} may be a heading. If so, start the lines above "
            "it with #; if it is a command, put the heading `command` on the first line"
        )
    return below


def _line_draft(place: str, line: str) -> Draft:
    fields: dict[str, Any] = {}
    if numbered := _NUMBERED.fullmatch(line):
        fields["id"], line = int(numbered[1]), _bare(numbered[2])
    line = re.split(r"\s[#＃]", line)[0].strip()
    if separator := re.search(f"[{_SEPARATORS}]", line):
        raise KoulingError(
            f"{place}: {separator[0]!r} splits {line[:60]!r}. Write one command a line, without "
            "that mark, or add a header row that names the columns, such as text,send"
        )
    return place, fields | {"text": line}


def _table_drafts(table: Table, path: Path) -> list[Draft]:
    drafts = []
    for row in table.rows:
        place = f"{path} row {row.number}"
        if row.fault:
            raise KoulingError(f"{place}: {row.fault}")
        cells = {name: cell for name, cell in row.cells.items() if name not in _REMARKS}
        if cells:
            drafts.append((place, {name: _value(name, cell) for name, cell in cells.items()}))
    return drafts


def _value(column: str, cell: str) -> Any:
    """A cell as its column's type. One that does not fit stays text, for the checks to refuse."""
    if column in ("id", "sensitivity"):
        number = parse_number(cell)
        return int(number) if number.is_integer() else number
    if column == "stop":
        return _FLAGS.get(plain(cell), cell)
    if column == "aliases":
        return [alias for alias in re.split(f"[{_SEPARATORS}/]", cell) if alias.strip()]
    return cell
