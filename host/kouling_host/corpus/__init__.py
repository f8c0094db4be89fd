"""Corpora as users have them."""

from collections.abc import Sequence
from pathlib import Path

from kouling_host.corpus.layout import Layout
from kouling_host.corpus.skipping import attempt, skip_bad_clips
from kouling_models.manifest import Clip, read_manifest
from kouling_models.text_file import DEFAULT_ENCODING

__all__ = ["Layout", "attempt", "read_corpora", "skip_bad_clips"]


def read_corpora(
    paths: Sequence[Path], encoding: str = DEFAULT_ENCODING, layout: Layout = Layout.AUTO
) -> list[Clip]:
    return [clip for path in paths for clip in read_manifest(path, encoding)]
