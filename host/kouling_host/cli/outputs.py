"""Checking where a command will write, before it starts its work."""

import os
from pathlib import Path

from kouling_models.errors import KoulingError


def check_output(path: Path, what: str, beginning: bytes) -> None:
    """Allow a new file, or an earlier one that starts with `beginning`, and nothing else."""
    try:
        if path.is_dir():
            raise KoulingError(f"{path} is a folder; name a file for the {what}")
        if path.exists() and not path.is_file():
            raise KoulingError(f"{path} is a device or a pipe; name a file for the {what}")
        if path.exists() and path.stat().st_size:
            with path.open("rb") as stream:
                if stream.read(len(beginning)) != beginning:
                    raise KoulingError(f"{path} exists and is not a {what}; choose another name")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
    except OSError as error:
        raise KoulingError(f"cannot write {path}: {error.strerror}") from error
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise KoulingError(f"cannot write {path}: {folder} is not a folder that can be written to")


def check_model_output(path: Path) -> None:
    check_output(path, "model", b"kouling model ")
