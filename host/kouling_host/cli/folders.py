"""Checking a folder that a command will write several files into, before it starts its work."""

from collections.abc import Sequence
from pathlib import Path

from kouling_host.cli.outputs import check_output
from kouling_models.errors import KoulingError


def check_folder(
    folder: Path, inputs: Sequence[Path], names: Sequence[str], what: str, beginning: bytes
) -> None:
    """The first of `names` starts with `beginning`, and marks the others as ours to replace."""
    marker, *others = (folder / name for name in names)
    check_output(marker, what, beginning)
    for path in others:
        if path.is_dir() or (path.exists() and not marker.exists()):
            raise KoulingError(f"{path} exists and is not part of a {what}; choose another folder")
        if any(path.resolve() == source.resolve() for source in inputs):
            raise KoulingError(f"{path} is an input, and would be replaced; choose another folder")
