"""Reading a text file that a user saved."""

from pathlib import Path

from kouling_models.errors import KoulingError

DEFAULT_ENCODING = "utf-8"
_ENCODING_ADVICE = (
    "name its encoding with --encoding: cp950 for Big5, gb18030 for GBK, "
    "or utf-16 for what Excel and Notepad call Unicode"
)


def read_text(path: Path, encoding: str, max_bytes: int) -> str:
    """The file's text, without a byte-order mark and with every line ending in a line feed."""
    try:
        with path.open("rb") as stream:
            data = stream.read(max_bytes + 1)
    except OSError as error:
        raise KoulingError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise KoulingError(f"{path} is larger than the limit of {max_bytes / 2**20:g} MB")
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise KoulingError(f"{encoding} is not a text encoding; {_ENCODING_ADVICE}") from error
    except UnicodeError as error:
        raise KoulingError(f"{path} is not {encoding} text; {_ENCODING_ADVICE}") from error
    if "\0" in text:
        raise KoulingError(f"{path} is not {encoding} text; {_ENCODING_ADVICE}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
