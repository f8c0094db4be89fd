"""Decoded audio and features, kept on disk so that each is computed once."""

import hashlib
import io
import os
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from platformdirs import user_cache_path

from kouling_host.features.endpoints import frame_levels, speech_by_level
from kouling_models.arrays import Bools, Floats, Samples
from kouling_models.errors import KoulingError
from kouling_models.front_end import FrontEnd
from kouling_models.manifest import Clip

_REVISION = 1  # raise this when the code behind any cached array changes
# np.load parses its header with `ast`, which can fail in Python 3.11 when threads overlap.
_LOADING = threading.Lock()
# Opening a file takes longer than working on a short clip does.
_recent: "LRUCache[tuple[str, str], NDArray[Any]]" = LRUCache(100_000_000, lambda a: a.nbytes + 500)


def cached_samples(clip: Clip) -> Samples:
    """The clip's audio, rounded to half precision: 66 dB below the signal at any level."""
    return _cached(clip, "samples", lambda: clip.read().astype(np.float16)).astype(np.float32)


def cached_speech(clip: Clip) -> Bools:
    """Which of the clip's frames hold speech, by endpoint detection."""
    return _cached(clip, "speech", lambda: speech_by_level(cached_levels(clip)))


def cached_levels(clip: Clip) -> Floats:
    return _cached(clip, "levels", lambda: frame_levels(cached_samples(clip)))


class FeatureCache:
    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end
        matrices = b"".join(array.tobytes() for array in front_end.to_arrays().values())
        self.kind = f"features-{hashlib.sha256(matrices).hexdigest()[:12]}"

    def features(self, clip: Clip) -> Floats:
        return _cached(clip, self.kind, lambda: self.front_end.features(cached_samples(clip)))


def cache_folder() -> Path:
    return Path(os.environ.get("KOULING_CACHE") or user_cache_path("kouling"))


def clip_identity(clip: Clip) -> str:
    """A name that changes when the clip's file does. Raises OSError if there is no file."""
    source = clip.path.stat()
    path = os.path.abspath(clip.path)  # noqa: PTH100 (resolving links takes longer than loading)
    identity = (_REVISION, path, clip.span, source.st_size, source.st_mtime_ns)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:32]


def store(path: Path, content: bytes) -> None:
    """Atomic but not synced: an entry that a power cut spoils is computed again."""
    draft = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise KoulingError(
            f"cannot write to the cache {cache_folder()}: {error.strerror}; "
            "set KOULING_CACHE to a folder with room"
        ) from error


def _cached(clip: Clip, kind: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    try:
        name = clip_identity(clip)
    except OSError:
        return compute()  # reading the clip explains what is wrong with it
    with _LOADING:
        array = _recent.get((kind, name))
    if array is None:
        array = _load_or_make(cache_folder() / f"{kind}/{name[:2]}/{name}.npy", compute)
        with _LOADING, suppress(ValueError):  # too large to keep
            _recent[kind, name] = array
    return array.copy()


def _load_or_make(path: Path, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    try:
        with _LOADING:
            return np.asarray(np.load(path))
    except (OSError, ValueError, EOFError):
        array, buffer = compute(), io.BytesIO()
    np.save(buffer, array)
    store(path, buffer.getvalue())
    return array
