"""Finished passes on disk, so that an interrupted run replays them and goes on."""

import hashlib
import io
import shutil
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from kouling_host.acoustic.mixtures import MixtureStats
from kouling_host.features.cache import cache_folder, clip_identity, store
from kouling_host.parallel import report
from kouling_host.training.hmms import Aligned
from kouling_host.training.passes import PassResult
from kouling_host.training.utterances import Utterance
from kouling_models.errors import KoulingError


class Checkpoints:
    """The repr of `settings` must hold all but the utterances that the passes depend on."""

    def __init__(self, utterances: Sequence[Utterance], settings: object) -> None:
        digest = hashlib.sha256(repr((version("kouling"), settings)).encode())
        for utterance in utterances:
            units = [(unit.name, unit.tone) for unit in utterance.units]
            digest.update(repr((clip_identity(utterance.clip), units, utterance.weight)).encode())
        self._folder, self._passes = cache_folder() / "checkpoints" / digest.hexdigest()[:24], 0
        if done := len(list(self._folder.glob("*.npz"))):
            report(f"Resuming after pass {done}")

    def next_pass(self, data: list[Aligned], run: Callable[[], PassResult]) -> PassResult:
        self._passes += 1
        path = self._folder / f"{self._passes}.npz"
        try:
            return _read(path, data)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            result = run()
        with suppress(KoulingError):  # a full disk, or a twin run that has just cleared up
            store(path, _packed(result))
        return result

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _packed(result: PassResult) -> bytes:
    found, buffer = [path for path in result.paths if path], io.BytesIO()
    np.savez(
        buffer,
        visits=result.visits,
        fits=np.array([path is not None for path in result.paths], bool),
        durations=np.concatenate([np.zeros(0, np.int32), *(path.durations for path in found)]),
        positions=np.concatenate([np.zeros(0, np.int16), *(path.positions for path in found)]),
        **vars(result.stats),
    )
    return buffer.getvalue()


def _read(path: Path, data: list[Aligned]) -> PassResult:
    with path.open("rb") as stream, np.load(stream) as archive:
        saved = dict(archive)
    durations, positions, paths = saved["durations"], saved["positions"], []
    for item, fits in zip(data, saved["fits"], strict=False):
        old = item.alignment
        if fits:
            own_durations, durations = np.split(durations, [len(old.durations)])
            own_positions, positions = np.split(positions, [len(old.positions)])
        paths.append(
            replace(old, durations=own_durations, positions=own_positions) if fits else None
        )
    stats = MixtureStats(
        saved["occupancy"], saved["sums"], saved["squares"], float(saved["log_likelihood"])
    )
    return PassResult(paths, stats, saved["visits"])
