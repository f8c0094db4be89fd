"""Manifests: tables of recordings."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kouling_models.arrays import Samples
from kouling_models.audio import read_audio
from kouling_models.files import write_atomic
from kouling_models.text_file import DEFAULT_ENCODING, read_text

MANIFEST_NAME = "manifest.csv"


@dataclass(frozen=True)
class Clip:
    path: Path
    speaker: str
    text: str
    span: tuple[float, float] | None = None  # seconds, when the clip is part of a file
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)  # pace, take, group…
    origin: str = field(default="", compare=False)  # for messages, as in "train.csv row 12"

    def read(self) -> Samples:
        return read_audio(self.path)


def read_manifest(path: Path, encoding: str = DEFAULT_ENCODING) -> list[Clip]:
    path = path / MANIFEST_NAME if path.is_dir() else path
    return [
        Clip(path.parent / row.pop("path"), row.pop("speaker"), row.pop("text"), labels=row)
        for row in csv.DictReader(io.StringIO(read_text(path, encoding, 2**28)))
    ]


def write_manifest(path: Path, clips: Iterable[Clip]) -> None:
    rows = [
        {"path": os.path.relpath(c.path, path.parent), "speaker": c.speaker, "text": c.text}
        | dict(c.labels)
        for c in clips
    ]
    table = io.StringIO()
    columns = dict.fromkeys(["path", "speaker", "text", *(name for row in rows for name in row)])
    writer = csv.DictWriter(table, list(columns))
    writer.writeheader()
    writer.writerows(rows)
    write_atomic(path, table.getvalue().encode("utf-8-sig"))
