"""Writing a file so that a kill or a full disk leaves the earlier one whole."""

import os
import secrets
from pathlib import Path

from kouling_models.errors import KoulingError


def write_atomic(path: Path, data: bytes) -> None:
    """Replace `path` with `data` in one step, creating its folder if need be."""
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        _sync_folder(path.parent)
    except OSError as error:
        raise KoulingError(f"cannot write {path}: {error.strerror}") from error


def _sync_folder(folder: Path) -> None:
    """Without this a power cut can undo the rename. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
