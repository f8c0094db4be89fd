"""Corpora as users have them."""

from collections.abc import Sequence
from pathlib import Path

from kouling_models.manifest import Clip, read_manifest


def read_corpora(paths: Sequence[Path], encoding: str = "utf-8-sig") -> list[Clip]:
    return [clip for path in paths for clip in read_manifest(path, encoding)]
