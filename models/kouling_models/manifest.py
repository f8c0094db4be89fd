"""Manifests: tables of recordings."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kouling_models.arrays import Samples
from kouling_models.audio import read_audio


@dataclass(frozen=True)
class Clip:
    path: Path
    speaker: str
    text: str
    span: tuple[float, float] | None = None  # seconds, when the clip is part of a file
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)  # pace, take, group…

    def read(self) -> Samples:
        return read_audio(self.path)


def read_manifest(path: Path, encoding: str = "utf-8-sig") -> list[Clip]:
    with path.open(encoding=encoding, newline="") as stream:
        return [
            Clip(path.parent / row.pop("path"), row.pop("speaker"), row.pop("text"), labels=row)
            for row in csv.DictReader(stream)
        ]
